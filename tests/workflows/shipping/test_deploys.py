"""A deploy is believed only from the running service."""

import hashlib

import httpx
import pytest

from remit.delivery import allow
from remit.engine import Failure
from support import until

UAT = "feature/uat3-base"
COUNT = "print(told('commit'), file=open(IMAGES.with_name('builds'), 'a'), flush=True)"


@pytest.fixture(autouse=True)
def open_shop(yard):
    yard.open_shop()
    yard.command("build", COUNT)


def builds(yard):
    return (yard.folder / "builds").read_text().split() if (yard.folder / "builds").exists() else []


def price(yard, name):
    return httpx.get(f"{yard.hosting.urls[name]}/quote/test/105/10", timeout=30).json()["total"]


async def test_w15_v7_the_exact_merge_is_built_deployed_and_read_back(yard):
    given, before = yard.in_uat(), yard.hosting.processes["uat"]
    yard.commit(UAT, {"prices.py": "a later commit"})
    live = (await yard.run("uat-deploy", given)).result
    (image,) = (yard.folder / "images").glob(f"{given['commit']}*")
    assert live == given | {
        "state": "deployed",
        "version": given["commit"][:12],
        "image": f"sha256:{hashlib.sha256(image.read_bytes()).hexdigest()}",
        "ready": True,
        "endpoint": f"{yard.hosting.urls['uat']}/",
    }
    assert before.returncode is not None
    assert (price(yard, "uat"), price(yard, "production")) == (95, 94)

    assert (await yard.run("uat-deploy", given)).result == live
    assert (builds(yard), len(yard.hosting.deploys), yard.left_over()) == ([given["commit"]], 1, set())


async def test_w15_commit_outside_the_branch_is_not_built(yard):
    assert (await yard.run("uat-deploy", yard.in_uat(yard.candidate()["commit"]))).error.code == "NOT_MERGED"
    assert builds(yard) == []


async def test_deploy_that_reports_success_while_the_old_version_answers_is_left_to_a_person(yard):
    yard.edit("status_url", "rollout_seconds = 0.01\nstatus_url")
    yard.hosting.meddle = lambda method, path, answer: (200, {"deployed": True}, {})
    given = yard.in_uat()
    async with yard.host() as host:
        run = await yard.start(host, "uat-deploy", given)
        state = await run.settled()
        assert (state.reason, state.error.code) == ("outcome", "E_MISMATCH")
        assert "runs version v1.0.0" in state.error.message
        yard.hosting.restart("uat", given["commit"], given["commit"][:12])
        await host.effects.reconcile(state.effect_id)
        assert (await run.result()).commit == given["commit"]
    assert yard.hosting.count("POST") == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"ready": True', '"ready": False', "is not ready"),
        ('f"sha256:', 'f"other:', "image other:"),
        ("send_response(200)", 'send_response(200 if self.path == "/status" else 500)', "does not answer"),
    ],
)
async def test_w15_each_part_of_the_read_back_counts(yard, old, new, words):
    yard.edit("status_url", "rollout_seconds = 0.01\nstatus_url")
    commit = yard.commit(UAT, {"__main__.py": (yard.folder / "shop" / "__main__.py").read_text().replace(old, new)})
    async with yard.host() as host:
        run = await yard.start(host, "uat-deploy", yard.in_uat(commit))
        state = await run.settled()
        assert words in state.error.message
        await host.effects.resolve(state.effect_id, Failure("BROKEN", "It does not work."))
        assert (await run.settled()).status == "failed"


async def test_slow_rollout_is_waited_for_and_not_asked_for_again(yard):
    held = []
    yard.hosting.meddle = lambda method, path, answer: (held.append(answer), (202, {}, {}))[1]
    async with yard.host() as host:
        run = await yard.start(host, "production-release", yard.release())

        async def is_pending():
            return (error := (await run.state()).error) and error.code == "E_PENDING"

        await until(is_pending)
        held[0]()
        assert (await run.result()).version == "v2"
    assert len(held) == 1


async def test_w16_build_that_has_definitely_failed_is_made_again_for_the_same_commit(yard):
    yard.command("build", "if len(IMAGES.with_name('builds').read_text().split()) == 1: sys.exit('out of disk')")
    given = yard.in_uat()
    async with yard.host() as host:
        state = await (await yard.open(host, given, "uat-deploy")).settled()
    assert (state.status, state.stages[0].repairs, builds(yard)) == ("accepted", 1, [given["commit"]] * 2)


async def test_w16_build_whose_outcome_is_in_doubt_is_not_made_again(yard):
    yard.command(
        "find_build", "if IMAGES.with_name('builds').exists() and not IMAGES.with_name('back').exists(): sys.exit(1)"
    )
    async with yard.host() as host:
        run = await yard.start(host, "uat-deploy", yard.in_uat())
        await until(lambda: host.effects.list(state="unknown"))
        (yard.folder / "back").touch()
        await run.result()
    assert len(builds(yard)) == 1


async def test_w16_nothing_older_is_built_or_deployed_over_what_is_newer(yard):
    oldest = yard.in_uat(yard.commit(UAT, {"a.txt": ""}))
    older, newer = yard.in_uat(), yard.in_uat(yard.commit(UAT, {"b.txt": ""}))
    async with yard.host(authorize=allow("uat.build")) as host:
        runs = [await yard.start(host, "uat-deploy", given) for given in (newer, older)]
        for run, state in [(run, await run.settled()) for run in runs]:
            await host.effects.approve(state.effect_id)
            await run.settled()
        runs.append(await yard.start(host, "uat-deploy", oldest))
        errors = [(await run.settled()).error for run in runs[1:]]
    assert [(each.code, each.node) for each in errors] == [("NEWER_RUNNING", "deploy"), ("NEWER_RUNNING", "build")]
    assert yard.hosting.deploys == [("uat", newer["commit"][:12])]
    assert oldest["commit"] not in builds(yard)


async def test_w17_release_checks_the_merge_then_asks_tags_builds_and_reads_back(yard, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "a-made-up-token")
    yard.edit("deploy_url", 'deploy_token_env = "DEPLOY_TOKEN"\ndeploy_url')
    given, unmerged = yard.release(), yard.candidate()
    for wrong in ({"pull": unmerged["pull"], "commit": unmerged["commit"]}, {"commit": yard.tip("main^")}):
        assert (await yard.run("production-release", given | wrong)).error.code == "NOT_MERGED"
    async with yard.host(authorize=allow("git.*", "github.*", "uat.*")) as host:
        run, seen = await yard.start(host, "production-release", given), []
        while (state := await run.settled()).reason == "approval":
            adapter = (await host.effects.get(state.effect_id)).adapter
            seen.append((adapter, yard.tip("v2"), len(builds(yard)), len(yard.hosting.deploys)))
            await host.effects.approve(state.effect_id)
    commit = given["commit"]
    assert seen == [
        ("production.tag", "", 0, 0),
        ("production.build", commit, 0, 0),
        ("production.deploy", commit, 1, 0),
    ]
    assert (state.result["version"], state.result["commit"], price(yard, "production")) == ("v2", commit, 95)
    assert yard.hosting.requests[0][2]["Authorization"] == "Bearer a-made-up-token"


async def test_tag_that_is_taken_is_never_moved_and_another_is_asked_for(yard):
    yard.git("tag", "-a", "-m", "old", "v2", old := yard.tip("main"))
    async with yard.host() as host:
        task = await yard.open(host, given := yard.release(), "production-release")
        assert (await task.settled()).question.missing == ["tag"]
        await task.answer({"tag": "--not a tag"})
        assert (await task.settled()).reason == "input"
        await task.answer({"tag": "v3"})
        assert (await task.result()).version == "v3"
    assert (yard.tip("v2^{}"), yard.tip("v3")) == (old, given["commit"])


async def test_build_gets_only_the_secrets_that_are_passed_and_none_is_stored(yard, monkeypatch):
    monkeypatch.setenv("REGISTRY", "a-made-up-login")
    yard.edit("status_url", 'pass_env = ["REGISTRY"]\nstatus_url')
    yard.command("build", "sys.exit(f\"{os.environ['REGISTRY']} and {os.environ.get('SHOP_GITHUB_TOKEN')}\")")
    state = await yard.run("uat-deploy", yard.in_uat())
    assert state.error.code == "E_BUILD_FAILED"
    assert "*** and None" in state.error.message
    assert "a-made-up-login" not in state.model_dump_json()


async def test_digest_that_holds_a_passed_variable_is_refused_with_the_cause(yard, monkeypatch):
    monkeypatch.setenv("REGISTRY", "registry.test")
    yard.edit("status_url", 'pass_env = ["REGISTRY"]\nstatus_url')
    yard.command("find_build", "print('registry.test/shop@sha256:1'); sys.exit()")
    async with yard.host(authorize=allow("uat.build")) as host:
        run = await yard.start(host, "uat-deploy", yard.in_uat())

        async def error():
            return (await run.state()).error

        assert "`pass_env`" in (await until(error)).message


async def test_deploy_command_that_cannot_start_leaves_nothing_in_doubt(yard):
    (script := yard.folder / "deploy.sh").write_text("no interpreter is named")
    script.chmod(0o755)
    yard.edit("deploy = [", 'deploy = ["./deploy.sh", ')
    async with yard.host() as host:
        error = (await (await yard.start(host, "uat-deploy", yard.in_uat())).settled()).error
        assert [effect.state for effect in await host.effects.list() if effect.adapter == "uat.deploy"] == ["failed"]
    assert "did not start" in error.message
