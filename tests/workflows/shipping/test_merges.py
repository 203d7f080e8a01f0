"""A merge needs its pull request, head, base, checks and approval, at the moment that it is made."""

import pytest
from local_github import check_run, review

from remit.delivery import allow
from support import until

UAT = "feature/uat3-base"


async def waits_for(run, words):
    async def look():
        state = await run.state()
        assert state.status in ("queued", "running", "waiting"), state.error
        return state.error and words in state.error.message

    await until(look)


async def test_w14_it_waits_for_checks_and_approval_and_then_fast_forwards(yard):
    given, github = yard.candidate(), yard.github
    many = [check_run(f"job {number}", "success") for number in range(70)]
    github.check_runs = lambda _: []
    github.reviews = lambda commit: [
        review("stranger", "APPROVED", commit, "NONE"),
        review("early", "APPROVED", given["base"]),
        review("dismissed", "DISMISSED", commit),
    ]
    github.pulls[0]["draft"] = True
    async with yard.host() as host:
        run = await yard.start(host, "uat-merge", given)
        await waits_for(run, "the check ci, 1 more to approve, someone to mark it ready")
        github.statuses = lambda _: [{"context": "scan", "state": "pending"}]
        github.check_runs = lambda _: [*many, check_run("ci", "success"), check_run("last", None)]
        verdicts = ["CHANGES_REQUESTED", *["COMMENTED"] * 40, "APPROVED", "COMMENTED"]
        github.reviews = lambda commit: [review("member", state, commit) for state in verdicts]
        github.pulls[0]["draft"] = False
        await waits_for(run, "waits for the check last, the check scan.")
        assert yard.tip(UAT) == given["base"]
        github.check_runs, github.statuses = lambda _: [check_run("ci", "success")], lambda _: []
        merged = await run.result()
    assert (merged.state, merged.commit, yard.tip(UAT)) == ("merged", given["commit"], given["commit"])
    assert github.pull(1)["merged_at"]


async def test_w14_with_no_checks_named_it_does_not_take_none_for_all_passed(yard):
    yard.edit('required_checks = ["ci"]', "")
    yard.github.check_runs = lambda _: []
    async with yard.host() as host:
        await waits_for(await yard.start(host, "uat-merge", yard.candidate()), "any check to pass")


def saying(what, *items):
    return lambda yard: setattr(yard.github, what, lambda _: list(items))


SPOILS = {
    "CHECK_FAILED": saying("check_runs", check_run("ci", "timed_out")),
    "CHECK_FAILED by a skip": saying("check_runs", check_run("ci", "skipped")),
    "CHECK_FAILED by a status": saying("statuses", {"context": "scan", "state": "error"}),
    "CHANGES_REQUESTED": saying("reviews", review("member", "CHANGES_REQUESTED", None)),
    "PULL_CHANGED by a push": lambda yard: yard.commit("remit/fix", {"more.txt": ""}),
    "PULL_CHANGED by closing": lambda yard: yard.github.pulls[0].update(state="closed"),
    "PULL_CHANGED to main": lambda yard: yard.github.pulls[0].update(base={"ref": "main"}),
    "BASE_MOVED": lambda yard: yard.commit(UAT, {"more.txt": ""}),
}


@pytest.mark.parametrize("spoil", SPOILS)
async def test_w14_what_changes_while_the_merge_waits_for_approval_stops_it(yard, spoil):
    async with yard.host(authorize=allow()) as host:
        run = await yard.start(host, "uat-merge", yard.candidate())
        state = await run.settled()
        SPOILS[spoil](yard)
        before = yard.tip(UAT)
        await host.effects.approve(state.effect_id)
        assert (await run.settled()).error.code == spoil.split()[0]
    assert yard.tip(UAT) == before


async def test_w14_base_that_moves_after_the_last_look_is_not_overwritten(yard):
    given, moved = yard.candidate(), []

    def move(method, path, answer):
        if "reviews" in path and sum("reviews" in each[1] for each in yard.github.requests) == 2:
            moved.append(yard.commit(UAT, {"more.txt": ""}))
        return answer()

    yard.github.meddle = move
    assert (await yard.run("uat-merge", given)).error.code == "E_REF_MOVED"
    assert [yard.tip(UAT)] == moved


async def test_w14_commit_that_does_not_descend_from_the_base_is_no_fast_forward(yard):
    given = yard.candidate()
    given["base"] = yard.commit(UAT, {"more.txt": ""})
    assert "no fast-forward" in (await yard.run("uat-merge", given)).error.message
    assert yard.tip(UAT) == given["base"]


async def test_protected_branch_refuses_in_the_remotes_words(yard):
    hook = yard.folder / "shop.git" / "hooks" / "pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\necho this branch is protected >&2; exit 1\n")
    hook.chmod(0o755)
    error = (await yard.run("uat-merge", yard.candidate())).error
    assert error.code == "E_PLATFORM_REFUSED"
    assert "this branch is protected" in error.message


async def test_task_whose_base_moved_is_checked_anew_in_the_same_pull_request(yard):
    def script(brief):
        return yard.submits([] if brief["job"]["setbacks"] else yard.right())

    async with yard.host(script, allow("workspace.*", "*.run", "git.commit", "git.push", "github.*")) as host:
        task = await yard.open(host, yard.job, "engineering", "uat-merge")
        await task.settled()
        theirs = yard.commit(UAT, {"theirs.txt": ""})
        await host.effects.approve((await host.effects.list(state="asking"))[0].id)
        assert f"remit task reopen {task.id} --stage engineering" in (await task.settled()).error.message
        await task.reopen("the base moved", "engineering")
        await task.settled()
        await host.effects.approve((await host.effects.list(state="asking"))[0].id)
        merged = await task.result()
        assert await yard.corrections(await host.run((await task.state()).stages[0].run_id)) == []
    assert yard.git("show", "-s", "--format=%H %P", UAT).split()[::2] == [merged.commit, theirs]
    (pull,) = yard.github.pulls
    assert yard.tip(f"{UAT}^{{tree}}") in pull["body"]


@pytest.mark.parametrize("method", ["merge", "squash"])
async def test_w17_main_merge_gives_main_the_files_that_were_checked_and_releases_nothing(yard, method):
    yard.edit("required_checks", f'merge_method = "{method}"\nrequired_checks')
    given = yard.in_uat()
    yard.commit(UAT, {"later.txt": ""})
    merged = (await yard.run("main-merge", given)).result
    assert (merged["state"], merged["into"], merged["commit"]) == ("merged", "main", yard.tip("main"))
    assert yard.tip("main^{tree}") == yard.tip(f"{given['commit']}^{{tree}}")
    assert "Change prices.py" in yard.github.pulls[0]["body"]
    assert (yard.git("tag"), yard.hosting.deploys) == ("", [])


async def test_main_merge_refuses_a_conflict_and_what_is_not_in_uat(yard):
    assert (await yard.run("main-merge", yard.in_uat(yard.candidate()["commit"]))).error.code == "NOT_MERGED"
    given, main = yard.in_uat(), yard.commit("main", {"prices.py": "a hot fix"})
    error = (await yard.run("main-merge", given)).error
    assert (error.code, yard.tip("main")) == ("BASE_MOVED", main)
    assert "conflict in prices.py" in error.message


@pytest.mark.parametrize(("moment", "node", "merges"), [("POST", "merge", 0), ("PUT", "merged", 1)])
async def test_main_that_moves_before_or_during_the_merge_gives_nothing_to_release(yard, moment, node, merges):
    def move(method, path, answer):
        if method == moment:
            yard.commit("main", {"hot.txt": ""})
        return answer()

    yard.github.meddle = move
    error = (await yard.run("main-merge", yard.in_uat())).error
    assert (error.code, error.node, yard.github.count("PUT")) == ("BASE_MOVED", node, merges)


async def test_answers_that_github_loses_open_and_merge_once(yard):
    def lose(method, path, answer):
        found = answer()
        return {"POST": None, "PUT": (502, {"message": "Server Error"}, {})}.get(method, found)

    yard.github.meddle = lose
    assert (await yard.run("main-merge", yard.in_uat())).result["commit"] == yard.tip("main")
    assert (yard.github.count("POST"), yard.github.count("PUT")) == (1, 1)


async def test_merge_that_github_is_not_ready_for_is_checked_and_asked_for_again(yard):
    def busy(method, path, answer):
        is_first = method == "PUT" and yard.github.count("PUT") == 1
        return (405, {"message": "Base branch was modified. Review and try again."}, {}) if is_first else answer()

    yard.github.meddle = busy
    assert (await yard.run("main-merge", yard.in_uat())).result["commit"] == yard.tip("main")
