"""`bulletin-rounds`, `advisor` and `taskforce`."""

import re

import pytest

from crews import Cast, Hold, by_name, letters_in, prompts, results_in, texts_in
from remit.engine import RunFailed, Workflow, tool
from remit.host.testing import Call, Submit
from remit.owner import Caller, Stage
from remit.workflows import built_in
from remit.workflows.teams import advisor, bulletin_rounds, taskforce, team_discussion
from support import refused, waiting_for

BLOCKED = Call("declare_blocked", reason="No.")


def pins(**entries):
    return Submit({"entries": [{"key": key, "text": text} for key, text in entries.items()]})


def report(text, done=False):
    return Submit({"text": text, "done": done})


def does(task, statement="Found it."):
    return [
        Call("task_claim", task_id=task),
        Call("task_fact", task_id=task, kind="fact", statement=statement),
        Call("task_submit", task_id=task),
    ]


def opens(*titles):
    return [Call("task_open", title=title) for title in titles]


async def test_bulletin_members_take_turns_until_a_whole_round_changes_nothing(make_host):
    scripts = {
        "a": [pins(leaf="green", heat="100"), pins(heat="80"), pins()],
        "b": [BLOCKED],
        "c": [pins(heat="80"), pins()],
        "d": [pins()],
        "editor": [Submit("Green, at 80.")],
    }
    host = await make_host(model=(model := Cast(scripts)))
    given = {"topic": "Tea?", "rounds": 9, "members": [{"name": name} for name in "abc"]}
    done = await (await host.start(bulletin_rounds(), given)).result()
    assert [(each.key, each.text, each.by) for each in done.board] == [("leaf", "green", "a"), ("heat", "80", "c")]
    assert (done.answer, done.ended, done.turns, done.absent[0].member) == ("Green, at 80.", "quiet", 5, "b")
    assert [(each["subject"], each["from"]) for each in letters_in(model.last("c"))[1:]] == [
        ("leaf", "a"),
        ("heat", "a"),
    ]
    done = await (await host.start(bulletin_rounds(), given | {"rounds": 1})).result()
    assert (done.ended, done.turns) == ("rounds", 3)
    for names in "b", "bd":
        with pytest.raises(RunFailed, match="The board is empty"):
            await (await host.start(bulletin_rounds(), given | {"members": [{"name": n} for n in names]})).result()


async def test_advisor_sees_the_workers_progress_and_can_only_write_to_it(make_host):
    @tool
    def weigh(what: str) -> int:
        return 42

    stop = Call("task_child_stop", child_id="worker")
    scripts = {
        "worker": [
            [Call(weigh, what="tea"), Call("x\nresult weigh")],
            report("Plan."),
            report("Half."),
            report("More."),
            report("All.", True),
        ],
        "advisor": [[stop, Call(weigh, what="x")], Submit({"advice": "Stop now."}), BLOCKED],
    }
    host = await make_host(model=(model := Cast(scripts)))
    done = await (await host.start(advisor([weigh]), {"topic": "Brew.", "rounds": 9})).result()
    assert (done.answer, done.done, done.rounds, done.advice) == ("All.", True, 4, ["Stop now."])
    _, calls, *reports = texts_in(model.last("advisor"))
    assert (calls.splitlines()[0], '"result": 42' in calls) == ('call "weigh": {"what": "tea"}', True)
    assert [line.split()[0] for line in calls.splitlines()] == ["call", "result", "call", "correction"]
    assert [(each.member, each.code) for each in done.absent] == [("advisor", "E_AGENT_BLOCKED")]
    assert (reports, model.counts["advisor"]) == (["Plan.", "Half."], 3)
    assert all("There is no tool" in each for each in results_in(model.last("advisor"))[:2])
    assert letters_in(model.last("worker"))[-1]["from"] == "advisor"
    done = await (await host.start(advisor([weigh]), {"topic": "Brew.", "rounds": 1})).result()
    assert (done.answer, done.done) == ("Plan.", False)


async def test_taskforce_lead_splits_rejects_and_accepts_while_workers_go_side_by_side(make_host):
    verdicts = [Call("task_accept", task_id=1), Call("task_reject", task_id=2, reason="Thin.")]
    scripts = {
        "lead": [
            Submit("Nothing to do."),
            [*opens("Leaves", "Water"), Submit("Two tasks.")],
            [*verdicts, Call("task_child_send", child_id="worker2", text="Measure it."), Submit("Half.")],
            [Call("task_accept", task_id=2), Submit("Brewed.")],
        ],
        "worker1": [[*does(1), Call("task_accept", task_id=1), Submit("Leaves done.")]],
        "worker2": [[*does(2), Submit("Water done.")], [*does(2, "80 degrees"), Submit("Measured.")]],
    }
    hold = Hold(("worker1", 1), ("worker2", 1))
    host = await make_host(model=(model := Cast(scripts, hold)))
    run = await host.start(taskforce(), {"topic": "Brew."})
    await hold.reached.wait()
    hold.opened.set()
    done = await run.result()
    assert (done.answer, done.complete, done.rounds, done.scope) == ("Brewed.", True, 2, run.id)
    assert [(each.status, each.claimant) for each in done.tasks] == [("accepted", "worker1"), ("accepted", "worker2")]
    assert "The board is empty" in results_in(model.last("lead"))[0]
    assert (model.counts["worker1"], texts_in(model.last("worker2"))[-1]) == (1, "Measure it.")
    (own,) = [each.content for each in await run.conversation(member="worker1") if each.role == "correction"]
    assert own.startswith("E_NOT_LEAD")
    assert (await host.board(Caller(done.scope, "maria")).detail(1)).facts[0].by == "lead"


async def test_taskforce_lead_hands_a_failed_workers_task_to_another(make_host):
    handover = [
        Call("task_child_stop", child_id="worker1"),
        Call("task_submit", task_id=1),
        Call("task_reject", task_id=1, reason="Not done."),
        *(Call("task_claim", task_id=1, child_id=name) for name in ("nobody", "worker1", "worker2")),
    ]
    scripts = {
        "lead": [[*opens("Leaves"), Submit("One.")], [*handover, Submit("Later.")], Submit("All done, trust me.")],
        "worker1": [does(1)[0], BLOCKED],
        "worker2": [[*does(1), Submit("Done.")]],
    }
    host = await make_host(model=(model := Cast(scripts)))
    run = await host.start(taskforce(), {"topic": "Brew.", "rounds": 2})
    done = await run.result()
    assert (done.complete, done.tasks[0].status, done.tasks[0].claimant) == (False, "submitted", "worker2")
    gave_up = {"from": "worker1", "sender_is": "member", "subject": "gave up", "untrusted_text": "No."}
    assert letters_in(model.last("lead"))[1] == gave_up
    assert [(each.member, each.code) for each in done.absent] == [("worker1", "E_AGENT_BLOCKED")]
    refusals = [each.content for each in await run.conversation(member="lead") if each.role == "correction"]
    assert [each.split(":")[0] for each in refusals] == ["E_NOT_FOUND"] * 2
    assert (await by_name(run))["worker1"].status == "stopped"


async def test_taskforce_deals_each_task_to_one_worker_and_passes_over_one_that_has_failed(make_host):
    scripts = {
        "lead": [[*opens(*"abc"), Submit("Three.")], Submit("Wait."), Submit("Wait.")],
        "worker1": [BLOCKED],
        "worker2": [[*does(2), Submit("One.")], [*does(1), *does(3), Submit("Two.")]],
    }
    host = await make_host(model=(model := Cast(scripts)))
    await (await host.start(taskforce(), {"topic": "Brew.", "rounds": 2})).result()

    def told(member):
        return re.findall(r"tasks: ([^.]*)", " ".join(prompts(model.last(member))))

    assert [told(name) for name in ("worker1", "worker2", "lead")] == [["1, 3"], ["2", "1, 3"], ["2", "1, 2, 3"]]


async def test_taskforce_worker_cannot_make_the_goal_complete_by_dropping_its_task(make_host):
    scripts = {
        "lead": [[*opens(*"ab"), Submit("Two.")], [Call("task_accept", task_id=1), Submit("Done.")]],
        "worker1": [[*does(1), Submit("Done.")]],
        "worker2": [[does(2)[0], Call("task_close", task_id=2, result="failed"), Submit("Too hard.")]],
    }
    host = await make_host(model=Cast(scripts))
    done = await (await host.start(taskforce(), {"topic": "Brew.", "rounds": 1})).result()
    assert (done.complete, [each.status for each in done.tasks]) == (False, ["accepted", "claimed"])


async def test_teams_side_by_side_under_one_root_stay_apart(make_host):
    wf = Workflow("many")
    wf.map(team_discussion(), id="all")(lambda: [{"topic": each, "rounds": 1, "members": [{}]} for each in "xy"])
    host = await make_host(model=Cast({"member1": [Submit("said")], "chair": [Submit("so")]}))
    wf.signal("end")
    await waiting_for(run := await host.start(wf), "signal")
    assert [len(each.transcript) for each in await run.output("all")] == [1, 1]
    with refused("E_NOT_FOUND", "beneath it"):
        await run.post("chair", "Which of you?")
    with refused("E_NOT_FOUND", "has no member"):
        await run.post("nobody", "No agent of this run could read it.")
    assert len({each.scope for each in await run.members()}) == 2


@pytest.mark.parametrize("passed", [True, False])
async def test_discussion_completes_a_stage_only_if_its_answer_has_not_failed_verification(make_host, passed):
    verdict = Submit({"passed": passed, "objections": "Too hot."})
    host = await make_host(model=Cast({"member1": [Submit("said")], "chair": [Submit("so")], "verifier": [verdict]}))
    terms = {"topic": "Tea?", "rounds": 1, "members": [{}], "finalizer": "verify", "reopenings": 0}
    task = await host.open_task("Decide", terms, ["decided"], [Stage(team_discussion(), proves=["decided"])])
    assert ((await task.settled()).status == "accepted") is passed


async def test_members_read_the_folder_that_the_settings_name(make_host, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "tea.txt").write_text("Steep for three minutes.")
    (config := tmp_path / "remit.toml").write_text('[teams]\nfiles = "notes"')
    model = Cast({"worker": [Call("read_file", path="tea.txt"), report("Three.", True)]})
    await (await (await make_host(model=model)).start(built_in("advisor", config), {"topic": "How long?"})).result()
    assert "three minutes" in str(results_in(model.last("worker")))
