"""Members use the board as who they are, and a lead commands only its own."""

from datetime import timedelta

import pytest

from crews import Cast, Hold, by_name, letters_in, results_in, sittings
from remit.engine import Agent, Brief, Context, RunFailed, Workflow
from remit.host import Host, care
from remit.host.testing import Call, Submit
from remit.owner import Caller, board_tools, lead_tools, team_tasks
from support import refused, sql, waiting_for

HAND = Agent("Work.", str, [board_tools(), lead_tools()])
LEAD = {"member": "boss", "leads": ["ann"]}
DONE = Submit("done")
WORK = [
    Call("task_claim", task_id=1, child_id="boss"),
    Call("task_fact", task_id=1, kind="fact", statement="It is 42.", child_id="boss"),
    Call("task_submit", task_id=1),
]


def codes(model, member):
    return [each.partition(":")[0] for each in results_in(model.last(member)) if str(each).startswith("E_")]


def nested(*briefs):
    """Each brief is given two levels down from the root."""
    leaf, middle, root = Workflow("leaf", input=dict), Workflow("middle", input=dict), Workflow("root", rules=briefs)
    leaf.agent(HAND, id="act")(lambda requirement: Brief("Go.", **requirement))
    middle.child(leaf, id="down")(lambda requirement: requirement)
    root.map(middle, id="all", concurrency=1)(lambda: list(briefs))

    @root.node
    async def board(ctx: Context) -> list:
        return [[each.status, each.claimant, [fact.by for fact in each.facts]] for each in await team_tasks(ctx)]

    return root


async def test_b4_descendants_share_their_roots_scope_and_a_worker_cannot_accept_its_own_task(make_host):
    scripts = {
        "boss": [Call("task_open", title="Count"), DONE, Call("task_accept", task_id=1), DONE],
        "ann": [[*WORK, Call("task_accept", task_id=1), Call("task_reject", task_id=1, reason="x")], DONE],
        "lead": [[Call("task_accept", task_id=1), Call("task_open", title="x", verification_command="ls")], DONE],
    }
    host = await make_host(model=(model := Cast(scripts)))
    run = await host.start(wf := nested(LEAD, {"member": "ann"}, {"member": "lead"}, LEAD))
    assert await run.result() == [["accepted", "ann", ["boss", "ann"]]]
    assert (codes(model, "ann"), codes(model, "lead")) == (["E_NOT_LEAD"] * 2, ["E_NOT_LEAD", "E_INPUT"])
    assert (await host.board(Caller(run.id, "maria")).detail(1)).status == "accepted"
    assert await (await host.start(wf)).result() == [["open", None, []]]
    assert codes(model, "ann") == ["E_CROSS_RUN"] * 5


async def test_b4_no_caller_or_bad_ancestry_stops_the_node(make_host, ledger):
    look = [Call("task_board"), DONE]
    host = await make_host(model=Cast({"": look, "ann": look, "boss": [DONE]}))
    with pytest.raises(RunFailed, match="E_NO_AGENT"):
        await (await host.start(nested({}))).result()
    with pytest.raises(RunFailed, match="E_CYCLE"):
        await (await host.start(nested(LEAD, {"member": "ann", "leads": ["boss"]}))).result()
    wf = sittings(LEAD, agent=HAND)
    wf.signal("go")
    wf.agent(HAND, id="orphan")(lambda: Brief("Go.", member="ann"))
    await waiting_for(run := await host.start(wf), "signal")
    sql(ledger, "DELETE FROM remit_members WHERE name = 'boss'")
    await run.signal("go")
    with pytest.raises(RunFailed, match="E_BROKEN_CHAIN"):
        await run.result()


async def test_lead_sends_to_and_stops_only_its_own_members(make_host):
    def both(name):
        return [Call("task_child_send", child_id=name, text=f"to {name}"), Call("task_child_stop", child_id=name)]

    scripts = {
        "other": [DONE],
        "boss": [[*both("bob"), *both("boss"), *both("nobody"), both("ann")[0]], DONE],
        "ann": [both("boss"), DONE],
    }
    host = await make_host(model=(model := Cast(scripts)))
    run = await host.start(nested({"member": "other", "leads": ["bob"]}, LEAD, {"member": "ann"}))
    await run.result()
    assert (codes(model, "boss"), codes(model, "ann")) == (["E_CHILD_NOT_OWN"] * 6, ["E_CHILD_NOT_OWN"] * 2)
    assert letters_in(model.last("ann")) == [{"from": "boss", "sender_is": "member", "untrusted_text": "to ann"}]
    assert (len(await run.letters()), {each.status for each in await run.members()}) == (1, {"ended"})
    with pytest.raises(RunFailed, match="E_CHILD_NOT_OWN"):
        await (await host.start(nested({"member": "other", "leads": ["ann"]}, LEAD))).result()


@pytest.mark.parametrize("reply", [Call("task_open", title="late"), DONE], ids=["write", "submit"])
async def test_member_that_is_stopped_in_mid_request_does_nothing_more(make_host, reply):
    turn, wf = Workflow("turn", input=dict), Workflow("both")
    turn.agent(HAND, id="act")(lambda requirement: Brief("Go.", **requirement))
    wf.map(turn, id="all", collect=True)(lambda: [LEAD, {"member": "ann"}])
    wf.signal("go")
    wf.child(turn, id="again", optional=True)(lambda: {"member": "ann"})
    hold = Hold(("ann", 1))

    async def before(member, step):
        await hold(member, step) if member == "ann" else await hold.reached.wait()
        if step == 2:
            hold.opened.set()

    model = Cast({"boss": [Call("task_child_stop", child_id="ann"), DONE], "ann": [reply]}, before)
    run = await (host := await make_host(model=model)).start(wf)
    await waiting_for(run, "signal")
    assert (await run.output("all"))[1].code == "E_MEMBER_STOPPED"
    assert ((await by_name(run))["ann"].status, await host.board_totals()) == ("stopped", [])
    with refused("E_MEMBER_STOPPED"):
        await run.post("ann", "Hello?")
    await run.signal("go")
    assert (await run.result(), model.counts["ann"]) == (None, 1)


@pytest.mark.parametrize(
    "point", ["before:agent.called", "after:agent.called", "before:mail.posted", "after:mail.posted"]
)
async def test_board_and_mail_writes_commit_with_their_turn(make_host, crash_at, point):
    wf, crash = sittings(LEAD, agent=HAND), crash_at(point)
    calls = [Call("task_open", title="Count"), Call("task_child_send", child_id="ann", text="Go.")]
    model = Cast({"boss": [calls, DONE]})
    run = await (await make_host([wf], model=model)).start(wf)
    await crash
    run = await (host := await make_host([wf], model=model)).run(run.id)
    await run.result()
    assert ([each.open_tasks for each in await host.board_totals()], len(await run.letters())) == ([1], 1)
    assert len(model.requests) == 2


async def test_teams_are_copied_checked_and_pruned_with_their_runs(make_host, ledger, tmp_path):
    scripts = {
        "boss": [[Call("task_open", title="Count"), Call("task_child_send", child_id="ann", text="a letter")], DONE],
        "ann": [WORK, DONE],
    }
    async with make_host(model=Cast(scripts)) as host:
        await (run := await host.start(nested(LEAD | {"role": "a role"}, {"member": "ann"}))).result()
        seen = await run.members(), await run.letters(), await run.conversation(member="ann")
        await host.board(Caller("other", "maria")).open("Not a team's")
    care.copy(copy := tmp_path / "copy.db", ledger)
    async with Host(copy, worker=False) as other:
        run = await other.run(run.id)
        assert (await run.members(), await run.letters(), await run.conversation(member="ann")) == seen
    sql(str(copy), "UPDATE remit_letters SET sitting = NULL")
    assert [each.check for each in care.doctor(copy).findings if each.level == "damage"] == ["totals"]
    assert care.prune(timedelta(0), ledger).families == 1
    for table, left in {"members": 0, "sittings": 0, "letters": 0, "facts": 0, "tasks": 1}.items():
        assert sql(ledger, f"SELECT count(*) FROM remit_{table}") == [(left,)], table
    assert {bytes(body) for (body,) in sql(ledger, "SELECT body FROM remit_artifacts")} <= {b"null"}
    assert [each for each in care.doctor(ledger).findings if each.level == "damage"] == []
