"""A team under an upgrade or a new input."""

import pytest

from crews import TALKER, Cast, Hold, texts_in
from remit.engine import Brief, Workflow, tool
from remit.host.testing import Submit
from remit.workflows.teams import team_discussion
from support import until, waiting_for

TERMS = {"topic": "Tea?", "members": [{"name": "a"}, {"name": "b"}]}
SCRIPTS = {name: [Submit(f"{name}{n}") for n in range(1, 5)] for name in ("a", "b", "chair")}
DISCUSSION = team_discussion()


@tool
def weigh(what: str) -> int:
    return 42


@pytest.mark.parametrize(("keep", "requests"), [(False, 8), (True, 5)])
async def test_upgrade_in_mid_discussion_has_nothing_said_or_read_twice(make_host, keep, requests):
    model, new = Cast(SCRIPTS, hold := Hold(("b", 2))), team_discussion([weigh])
    async with make_host(model=model) as host:
        run = await host.start(DISCUSSION, TERMS)
        await hold.reached.wait()
    hold.opened.set()
    run = await (await make_host([new], model=model)).run(run.id)
    assert (await run.upgrade(new, keep=keep)).again == ["agenda"] * (not keep)
    done = await run.result()
    assert [each.text for each in done.transcript] == texts_in(model.last("chair"))[1:] == ["a1", "b1", "a2", "b2"]
    assert len(model.requests) == requests


def meeting(opening, closing, team):
    wf = Workflow("meeting", team=team)
    wf.signal("begin")
    wf.node(lambda ctx: ctx.post("ann", "agenda"), id="notice")
    wf.agent(TALKER, id="talk")(lambda: Brief(opening, member="ann"))
    wf.node(lambda: closing, id="minutes")
    wf.signal("end")
    return wf


@pytest.mark.parametrize("team", [True, False])
@pytest.mark.parametrize(("opening", "again"), [("Go.", ["minutes"]), ("Begin.", ["notice", "talk", "minutes"])])
async def test_team_is_formed_anew_only_if_a_member_would_speak_again_and_then_with_a_persons_letters(
    make_host, opening, again, team
):
    host = await make_host(model=(model := Cast({"ann": [Submit("said")]})))
    run = await host.start(meeting("Go.", "old", team))
    await run.post("ann", "from a person")
    await run.signal("begin")
    await until(lambda: run.output("minutes"))
    await waiting_for(run, "signal")
    assert (await run.upgrade(meeting(opening, "new", team))).again == again
    await run.signal("end")
    await run.result()
    assert (texts_in(model.last("ann")), len(model.requests)) == (["from a person", "agenda"], 1 + (opening != "Go."))


async def test_turns_of_a_new_team_do_not_inherit_the_old_turns_budgets(make_host):
    hold = Hold(("b", 1))
    run = await (await make_host(model=Cast(SCRIPTS, hold))).start(DISCUSSION, TERMS | {"rounds": 1})
    for number in range(4):
        await hold.reached.wait()
        hold.reached.clear()
        await run.change_input(TERMS | {"rounds": 1, "context": f"Take {number}."})
    hold.opened.set()
    done = await run.result()
    assert ([each.text for each in done.transcript], done.absent) == (["a1", "b1"], [])


def interview(question):
    turn, wf = Workflow("turn"), Workflow("interview")
    turn.agent(TALKER, id="talk")(lambda: Brief(question, member="ann"))
    wf.map(turn, id="turns", concurrency=1)(lambda: [1, 2])
    return wf


async def test_root_run_whose_child_changes_under_way_gets_members_who_remember_only_the_new_turns(make_host):
    model = Cast({"ann": [Submit("first"), Submit("second")]}, hold := Hold(("ann", 2)))
    async with make_host(model=model) as host:
        run = await host.start(interview("Old?"))
        await hold.reached.wait()
    hold.opened.set()
    run = await (await make_host([new := interview("New?")], model=model)).run(run.id)
    await run.upgrade(new)
    assert await run.result() == ["first", "second"]
    assert [each.content for each in await run.conversation(member="ann") if each.role == "brief"] == ["New?"] * 2
