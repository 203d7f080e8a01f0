"""From a goal to a pull request: one candidate, judged before anything leaves the machine."""

import asyncio
import contextlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from shop_script import BUG, RIGHT, WRONG, replies

from remit.delivery import allow
from remit.host.scripted import ScriptedModel, Submit
from remit.host.testing import FakeAdapter
from remit.owner import RetryStage, Unmet
from remit.workflows import built_in
from remit.workflows.shipping.engineering.checks import Verdict
from support import until, waiting_for

UAT = "feature/uat3-base"
ITEM = "half a cent rounds up"
UNTIL_CHECKS = "workspace.*", "checks.run"


def outputs(state):
    return {node.id: node.output for node in state.nodes}


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


async def test_w5_failed_check_goes_back_to_the_agent_with_the_investigation(yard):
    async with yard.host(replies) as host:
        task = await yard.open(host, yard.job | {"investigation": "forged"}, "investigation", "engineering")
        state = await task.settled()
    assert (state.status, state.stages[1].repairs) == ("accepted", 1)
    job = yard.briefs[-1]["job"]
    assert (job["goal"], job["investigation"]) == ("Round up.", state.stages[0].result)
    (setback,) = job["setbacks"]
    assert setback["edits"][0]["new"] == WRONG
    assert "98.1, which rounds down" in setback["results"][0]["ran"]["stderr"]
    (branch,) = yard.branches()
    assert yard.git("log", "--format=%s", f"{UAT}..{branch}") == "Round half a cent up"
    assert RIGHT in yard.git("show", f"{branch}:prices.py")


async def test_w6_it_asks_for_what_is_missing_and_never_defaults_to_main(yard):
    async with yard.host() as host:
        task = await host.open_task("Fix it", {"repository": "nope"}, [], [built_in("engineering", yard.config)])
        state = await task.settled()
        assert set(state.question.missing) == {"repository", "environment", "criteria"}
        await task.answer({"repository": "shop", "environment": "main", "criteria": [ITEM]})
        state = await task.settled()
        assert "`environment` (one of uat3)" in state.question.text
        await task.answer({"environment": "uat3"})
        await task.result()
    assert [pull["base"]["ref"] for pull in yard.github.pulls] == [UAT]


@pytest.mark.parametrize("branch", ["main", UAT, "release/1.0"])
async def test_w6_it_pushes_to_no_branch_but_its_own(yard, branch):
    yard.edit("required_checks", 'branches = ["main", "feature/*"]\nrequired_checks')
    state = await yard.run("engineering", yard.job | {"branch": branch})
    assert (state.error.code, state.error.node) == ("NOT_CONFIGURED", "target")


async def test_w7_w9_v6_v7_candidate_is_the_remote_branch_merged_with_its_frozen_base(yard):
    head = yard.commit("remit/mine", {"mine.txt": "mine"}, UAT)
    base = yard.commit(UAT, {"theirs.txt": "theirs"})
    code = "open('mine.txt'), open('theirs.txt'); print('3 passed, 2 skipped')"
    yard.edit('"test_prices.py"]', f'"-c", {json.dumps(code)}]\nskips = "browser tests"')
    async with yard.host(authorize=allow(*UNTIL_CHECKS, "scenarios.run", "git.push", "github.*")) as host:
        run = await yard.start(host, "engineering", yard.job | {"branch": "remit/mine"})
        state = await run.settled()
        yard.commit(UAT, {"later.txt": "later"})
        (Path(outputs(state)["clone"]["clone"]) / "prices.py").write_text("edited after the checks")
        await host.effects.approve(state.effect_id)
        state = await run.settled()
    seen = outputs(state)
    assert (state.result["state"], state.result["base"]) == ("open", base)
    tree, *parents = yard.git("show", "-s", "--format=%T %P", "remit/mine").split()
    assert parents == [head, base]
    assert tree == seen["edit"]["tree"] == seen["checks"]["candidate"] == seen["acceptance"]["candidate"]
    assert (seen["edit"]["changed"], seen["plan"]["plan"]) == (["prices.py"], "Use whole cents.")
    assert f"+    return {RIGHT}" in seen["edit"]["diff"]
    (check,), (scenario,) = seen["checks"]["results"], seen["acceptance"]["results"]
    assert (check["passed"], check["ran"]["exit"], check["skipped"]) == (True, 0, "browser tests; 2 skipped")
    assert "theirs.txt" in check["ran"]["command"]
    assert check["ran"]["seconds"] > 0
    assert (scenario["expected"], scenario["actual"]) == ("total=95", "total=95")
    assert (seen["acceptance"]["cleanup"], yard.quotes()) == ("confirmed", [])
    assert "skipping browser tests; 2 skipped" in yard.github.pulls[0]["body"]
    assert yard.left_over() == set()


async def test_w8_w13_no_change_is_still_checked_and_delivered_and_all_must_agree(yard):
    yard.commit(UAT, yard.fixed())
    workflow = built_in("engineering", yard.config)
    async with yard.host(yard.submits([])) as host:
        run = await host.start(workflow, yard.job)
        result = await run.result()
        seen = {id: await run.output(node) for id, node in workflow.nodes.items()}
    assert (seen["edit"].changed, seen["checks"].passed, seen["acceptance"].passed) == ([], True, True)
    assert yard.github.pulls[0]["head"]["sha"] == result.commit == yard.tip(result.branch)

    def verdict(node=None, **changes):
        given = seen | ({node: seen[node].model_copy(update=changes)} if node else {})
        stage = SimpleNamespace(requirement=SimpleNamespace(**yard.job), result=result, output=given.get)
        return workflow.contract.validate_completion(stage)

    assert verdict() is True
    other = "0" * 40
    for node, changes in [
        ("checks", {"candidate": other}),
        ("acceptance", {"candidate": other}),
        ("acceptance", {"results": []}),
        ("acceptance", {"cleanup": "failed"}),
        ("commit", {"tree": other}),
        ("push", {"commit": other}),
        ("pull", {"number": 99}),
    ]:
        assert isinstance(verdict(node, **changes), Unmet), (node, changes)


async def test_w10_item_that_the_stage_proves_needs_a_scenario(yard):
    async with yard.host() as host:
        state = await (await yard.open(host, yard.job, "engineering", item="it is fast")).settled()
    assert (state.reason, state.stages[0].failure.code) == ("blocked", "NOT_CONFIGURED")
    assert "no scenario 'it is fast'" in state.error.message
    assert not yard.briefs


async def test_w10_w11_scenario_that_exits_0_with_the_wrong_value_fails_and_is_cleaned_up(yard):
    serves = "import os; open(os.environ['DATABASE'] + '.pid', 'w').write(str(os.getpid()))\n"
    yard.commit(UAT, {"__main__.py": serves + (yard.folder / "shop" / "__main__.py").read_text()})
    state = await yard.run("engineering", yard.job, yard.submits([]))
    assert state.error.code == "SCENARIO_FAILED"
    assert "expected 'total=95', and got 'total=94'" in state.error.message
    assert (state.error.evidence[0]["cleanup"], yard.quotes(), yard.branches()) == ("confirmed", [], [])
    assert not is_running(int((yard.folder / "uat.db.pid").read_text()))


async def test_w11_clean_up_that_fails_bars_the_commit_until_it_is_mended(yard):
    yard.command("cleanup", "if not IMAGES.with_name('mended').exists(): sys.exit('the database is away')")
    async with yard.host() as host:
        task = await yard.open(host, yard.job, "engineering")
        state = await task.settled()
        assert (state.reason, state.stages[0].failure.code, state.stages[0].repairs) == ("blocked", "NOT_CLEANED_UP", 0)
        assert "git.commit" not in [effect.adapter for effect in await host.effects.list()]
        (yard.folder / "mended").touch()
        await task.decide(RetryStage())
        await task.result()
    assert yard.quotes() == []


async def test_w12_verdict_on_another_candidate_is_caught_before_the_commit(yard, make_host):
    stale = FakeAdapter(lambda trial: Verdict(passed=True, candidate="0" * 40, results=[]))
    workflow, model = built_in("engineering", yard.config), ScriptedModel(yard.submits(yard.right()))
    host = await make_host([workflow], adapters={"scenarios.run": stale}, authorize=allow("*"), model=model)
    state = await (await host.start(workflow, yard.job)).settled()
    assert (state.error.code, state.error.node, yard.branches()) == ("NOT_VERIFIED", "commit", [])


async def test_w12_pull_request_is_read_back(yard):
    def overtaken(method, path, answer):
        if method == "POST":
            yard.commit("remit/mine", {"unchecked.txt": ""})
        return answer()

    yard.github.meddle = overtaken
    state = await yard.run("engineering", yard.job | {"branch": "remit/mine"})
    assert (state.error.code, state.error.node) == ("BRANCH_MOVED", "change")


async def test_w9_check_that_rewrites_the_candidate_proves_nothing(yard):
    yard.edit('"test_prices.py"]', """"-c", "open('prices.py', 'a').write('# built')"]""")
    state = await yard.run("engineering", yard.job)
    assert (state.error.code, yard.branches()) == ("CHECK_FAILED", [])
    assert "changed prices.py" in state.error.message


async def test_w9_untidy_repository_and_a_check_that_runs_git_do_not_pass_for_a_rewrite(yard):
    (yard.folder / "shop.git" / "info").mkdir()
    (yard.folder / "shop.git" / "info" / "attributes").write_text("* -text")  # So that the CRs are committed.
    yard.commit(UAT, {"dos.txt": b"a\r\nb\r\n", ".gitattributes": "*.txt text"})
    yard.edit('"test_prices.py"]', """"-c", "import os; os.utime('dos.txt', (1, 1)); os.system('git init')"]""")
    assert (await yard.run("engineering", yard.job)).status == "succeeded"


async def test_w9_each_try_of_the_checks_finds_nothing_of_the_last(yard):
    code = "import os; print(sorted(os.listdir()), open('test_prices.py').read()); os.system('git init -q')\n"
    code += "open('built', 'w'); open('test_prices.py', 'r+').write('#'); os.remove('__main__.py'); 1 / 0"
    yard.edit('"test_prices.py"]', f'"-c", {json.dumps(code)}]')
    async with yard.host() as host:
        run = await yard.start(host, "engineering", yard.job)
        first = (await run.settled()).error.evidence[0]["results"][0]["ran"]["stdout"]
        await run.retry()
        state = await run.settled()
    assert [node.attempts for node in state.nodes if node.id == "checks"] == [2]
    assert state.error.evidence[0]["results"][0]["ran"]["stdout"] == first
    assert first.startswith("['__main__.py', 'prices.py', 'test_prices.py'] from prices")


async def test_checks_get_a_bare_environment_and_find_nothing_of_the_workers_above_them(yard, monkeypatch):
    monkeypatch.setenv("CLOUD_PASSWORD", "a-made-up-password")
    yard.git("--git-dir=../.git", "init")
    # Where dotenv, pytest, npm and remit itself would look for the worker's `.env`, code and ledger.
    code = f"import pathlib; assert not pathlib.Path.cwd().is_relative_to({str(yard.folder)!r})\n"
    code += "from os import *; from subprocess import call\n"
    code += "print(*environ, listdir(environ['HOME']), call(['git', 'status']))"
    yard.edit('"test_prices.py"]', f'"-c", {json.dumps(code)}]')
    async with yard.host(authorize=allow(*UNTIL_CHECKS)) as host:
        state = await (await yard.start(host, "engineering", yard.job)).settled()
    *names, home, status = outputs(state)["checks"]["results"][0]["ran"]["stdout"].split()
    names = {name for name in names if not name.startswith(("REMIT_PROCESS_", "LC_", "LANG"))}
    assert (names, home, status) == ({"GIT_CEILING_DIRECTORIES", "HOME", "PATH", "TMPDIR"}, "[]", "128")


async def test_copy_that_is_lost_before_the_scenarios_is_built_again(yard):
    yard.edit('"test_prices.py"]', """"-c", "open('built', 'w')"]""")
    yard.command("scenario", "open('built')")
    async with yard.host(authorize=allow(*UNTIL_CHECKS)) as host:
        run = await yard.start(host, "engineering", yard.job)
        state = await run.settled()
        (built,) = yard.folder.parent.rglob("built")
        shutil.rmtree(built.parent)
        await host.effects.approve(state.effect_id)
        assert outputs(await run.settled())["acceptance"]["passed"]


async def test_patch_that_does_not_apply_or_leaves_the_clone_goes_back_to_the_agent(yard):
    yard.commit(UAT, {"out": yard.folder, "link": yard.config, "dos.txt": b"\xef\xbb\xbfa\r\nb\r\n", "bin": b"\xff"})
    yard.edit("required_checks", 'protected = ["tests/", "/ci", "./ops/*"]\nrequired_checks')
    bad = {
        "does not occur": {"path": "prices.py", "old": "nothing like it", "new": ""},
        "more than once": {"path": "prices.py", "old": "cents", "new": ""},
        "exists": {"path": "prices.py", "new": ""},
        "there is no file": {"path": "none.py", "old": "a"},
        "not UTF-8": {"path": "bin", "old": "a"},
        "inside the clone": {"path": "../escaped", "new": "x"},
        "not a plain path": {"path": str(yard.folder / "escaped"), "new": "x"},
        "git's own": {"path": ".git/hooks/pre-push", "new": "x"},
        "is git's": {"path": "sub/.GIT/config", "new": "x"},
        "leads through": {"path": "out/escaped", "new": "x"},
        "is a link": {"path": "link", "delete": True},
        "protected": {"path": ".github/workflows/ci.yml", "new": "x"},
        "'tests/a.py' is protected": {"path": "tests/a.py", "new": "x"},
        "'CI/a/b' is protected": {"path": "CI/a/b", "new": "x"},
        "'ops/a' is protected": {"path": "ops/a", "new": "x"},
        "too long": {"path": f"new/{'é' * 200}", "new": "x"},
    }
    good = [
        *yard.right(),
        {"path": "dos.txt", "old": "a\nb", "new": "a\nc\nb"},
        {"path": "new/-é $(x).txt", "new": "new"},
        {"path": "bin", "delete": True},
    ]
    script = yard.submits(*([edit] for edit in bad.values()), good)
    script.insert(-1, Submit({"subject": "Fixes #1 [skip ci]", "plan": "x", "edits": good}))
    async with yard.host(script, allow("workspace.*")) as host:
        run = await yard.start(host, "engineering", yard.job)
        seen = outputs(await run.settled())
        for words, said in zip([*bad, "one plain line"], await yard.corrections(run), strict=True):
            assert words in said
    assert seen["edit"]["changed"] == ["bin", "dos.txt", "new/-é $(x).txt", "prices.py"]
    assert Path(seen["clone"]["clone"], "dos.txt").read_bytes() == b"\xef\xbb\xbfa\r\nc\r\nb\r\n"
    assert not list(yard.folder.rglob("escaped"))


async def test_conflict_with_the_base_is_the_agents_to_resolve(yard):
    text = (yard.folder / "shop" / "prices.py").read_text()
    yard.commit(UAT, {"old.txt": "renamed twice"})
    ours = {"prices.py": text.replace(BUG, RIGHT), "old.txt": None, "ours.txt": "renamed twice"}
    theirs = {"prices.py": text.replace(BUG, WRONG), "old.txt": None, "theirs.txt": "renamed twice"}
    head, base = yard.commit("remit/mine", ours, UAT), yard.commit(UAT, theirs)
    conflict = f"<<<<<<< {head}\n    return {RIGHT}\n=======\n    return {WRONG}\n>>>>>>> {base}\n"
    half = [{"path": "prices.py", "old": WRONG, "new": "0"}]
    whole = [
        {"path": "prices.py", "old": conflict, "new": f"    return {RIGHT}\n"},
        {"path": "ours.txt", "old": "twice", "new": "twice"},
        {"path": "theirs.txt", "delete": True},
    ]
    async with yard.host(yard.submits([], half, whole)) as host:
        run = await yard.start(host, "engineering", yard.job | {"branch": "remit/mine"})
        await run.result()
        assert ["still has its conflict" in said for said in await yard.corrections(run)] == [True, True]
    assert yard.briefs[0]["conflicts"] == ["old.txt", "ours.txt", "prices.py", "theirs.txt"]
    assert yard.git("show", "-s", "--format=%P", "remit/mine").split() == [head, base]


async def test_push_never_replaces_what_someone_else_has_pushed(yard):
    async with yard.host(authorize=allow(*UNTIL_CHECKS, "scenarios.run", "git.commit")) as host:
        run = await yard.start(host, "engineering", yard.job | {"branch": "remit/mine"})
        state = await run.settled()
        theirs = yard.commit("remit/mine", {"theirs.txt": ""}, UAT)
        await host.effects.approve(state.effect_id)
        assert (await run.settled()).error.code == "E_REF_MOVED"
    assert yard.tip("remit/mine") == theirs


async def test_two_tasks_take_turns_with_one_uat_database(yard, ledger):
    yard.ledger = ledger
    yard.git("branch", "feature/uat4-base")
    uat4 = '[repositories.shop.environments.uat4]\nbranch = "feature/uat4-base"\ndatabase = "UAT"\n'
    yard.edit(
        "[repositories.shop.production]", f'{uat4}env.DATABASE = "{{here}}/uat.db"\n[repositories.shop.production]'
    )
    note = "print(sys.argv[1], file=open(IMAGES.with_name('turns'), 'a'), flush=True)"
    yard.command("scenario", note)
    yard.command("cleanup", f"import time\nwhile not IMAGES.with_name('go').exists(): time.sleep(0.01)\n{note}")
    async with yard.host() as host:
        first = await yard.open(host, yard.job, "engineering")
        await until(yard.quotes)
        second = await yard.open(host, yard.job | {"environment": "uat4"}, "engineering")

        async def started():
            return (await second.state()).stages[0].run_id

        await waiting_for(await host.run(await until(started)), "resource")
        (yard.folder / "go").touch()
        await asyncio.gather(first.result(), second.result())
    assert (yard.folder / "turns").read_text().split() == ["scenario", "cleanup"] * 2
    assert (len(yard.branches()), yard.quotes()) == (2, [])
