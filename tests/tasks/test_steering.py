"""What people do to a task: confirm, answer, revise, amend, pause, cancel, object and reopen."""

import pytest
from pydantic import BaseModel

from bank import Pay
from remit.delivery import allow
from remit.engine import Workflow
from remit.host import BlockingHost
from remit.owner import Block, Caller, RetryStage, Revise, Stage, TaskCancelled
from stages import at_least, contract, events, owner, paying_stage, stage, standing
from support import Gate, refused, until


async def test_confirmation_and_approval_do_not_stand_for_each_other(make_host, bank):
    host = await make_host()
    plan = [Stage(paying_stage(Pay(bank.url)), confirm=True), Stage(stage("b"), confirm=True)]
    task = await host.open_task("t", 5, plan=plan)
    state = await task.settled()
    assert (state.reason, state.stages[0].input, state.stages[0].run_id) == ("confirmation", 5, None)
    with refused("E_STATUS", "`pay`"):
        await task.confirm("b")
    await task.confirm("pay", by="ann")
    state = await task.settled()
    assert (state.reason, state.stages[0].confirmed_by, bank.posts) == ("approval", "ann", 0)
    (effect,) = await host.effects.list(state="asking")
    assert (effect.task_id, f"approve {effect.id[:8]}" in state.next) == (task.id, True)
    with refused("E_STATUS"):
        await task.confirm("b")
    await host.effects.approve(effect.id)
    state = await task.settled()
    assert (state.reason, state.stages[1].run_id, bank.paid) == ("confirmation", None, [5])


async def test_confirmation_is_of_one_input(make_host):
    ran = []
    host = await make_host()
    growing = stage("a", lambda requirement: ran.append(requirement) or requirement + 1, **at_least(12))
    task = await host.open_task("t", 0, plan=[Stage(growing, confirm=True)])
    seen = await task.settled()
    await task.amend(10)
    first = await task.settled()
    for stale in task.confirm(seen.stages[0]), task.confirm("a", revision=seen.revision):
        with refused("E_STALE"):
            await stale
    await task.confirm(first.stages[0])
    repaired = await task.settled()
    assert (repaired.reason, repaired.stages[0].input, repaired.stages[0].confirmed_by) == ("confirmation", 11, None)
    with refused("E_STALE"):
        await task.confirm(first.stages[0])
    run = await host.run(repaired.stages[0].run_id)
    with refused("E_OWNED"):
        await run.resume()
    await task.resume()
    await run.cancel()
    await task.settled()
    await task.decide(RetryStage())
    assert ((await task.settled()).reason, ran) == ("confirmation", [10])
    await task.confirm()
    assert (await task.result(), ran) == (12, [10, 11])


@pytest.mark.parametrize("stop", [lambda task: task.pause(), lambda task: task.decide(Block("not today"))])
async def test_task_that_a_person_has_stopped_starts_nothing_when_it_is_upgraded(make_host, stop):
    ran = []
    task = await (await make_host()).open_task("t", 0, plan=[stage("a", validate_completion=lambda stage: False)])
    await task.settled()
    await stop(task)
    await task.upgrade(stage("a", lambda: ran.append(1) or 7, version="2"))
    assert ((await task.settled()).reason, ran) == ("paused", [])
    await task.resume()
    assert await task.result() == 7


async def test_stage_under_way_is_paused_and_not_blocked(make_host, bank):
    task = await (await make_host()).open_task("t", 5, plan=[paying_stage(Pay(bank.url))])
    assert (await task.settled()).reason == "approval"
    with refused("E_DECISION_REFUSED", "task pause"):
        await task.decide(Block("do not send"))


async def test_reopening_takes_a_stages_own_name_before_a_workflows(make_host):
    twice = stage("a")
    task = await (await make_host()).open_task("t", 0, plan=[Stage(twice, name="first"), twice])
    await task.result()
    assert standing(await task.reopen("wrong", "a")) == {"first": "accepted", "a": "rejected"}


async def test_item_that_is_dropped_and_restored_is_still_proved(make_host):
    host, follower = await make_host(), owner(lambda view: view.suggestion)
    task = await host.open_task("t", 0, ["one", "two"], [Stage(stage("a"), ["one"])], owner=follower)
    await task.settled()
    assert (await task.amend(acceptance=["three"])).stages[0].proves == []
    await task.amend(acceptance=["one"])
    assert await task.result() == 1


class Order(BaseModel):
    item: str
    address: str


async def test_missing_material_is_asked_for_by_name(make_host):
    pick = Workflow("pick", input=int, contract=contract())
    pick.node(lambda: {"item": "lamp"}, id="work")
    ship = Workflow("ship", input=Order, contract=contract())
    ship.node(lambda requirement: f"{requirement['item']} to {requirement['address']}", id="work")
    task = await (await make_host()).open_task("t", 0, plan=[pick, ship])
    first = await task.settled()
    assert (first.reason, first.question.missing) == ("input", ["address"])
    await task.answer({"address": 12}, revision=first.revision)
    second = await task.settled()
    assert second.question.missing == ["address"]
    with refused("E_STALE"):
        await task.answer({"address": "old"}, revision=first.revision)
    await task.answer({"address": "Leeds"}, revision=second.revision)
    assert await task.result() == "lamp to Leeds"
    with refused("E_TERMINAL"):
        await task.answer("more")


async def test_answer_is_not_laid_over_an_amended_requirement(make_host):
    first = Workflow("first", input=dict, contract=contract(bind_input=lambda task: task.requirement))
    first.node(lambda requirement: requirement, id="work")
    ship = Workflow("ship", input=Order, contract=contract())
    ship.node(lambda requirement: requirement["address"], id="work")
    task = await (await make_host()).open_task("t", {}, plan=[first], owner="manual")
    await task.decide(Revise([ship]))
    await task.decide()
    await task.settled()
    await task.answer({"address": "Leeds"})
    await task.amend({"item": "lamp", "address": "York"})
    await task.decide()
    assert (await task.settled()).stages[0].result == "York"


async def test_revision_keeps_the_accepted_stages_and_voids_the_rest(make_host):
    host = await make_host()
    plan = [stage("a"), stage("b", **at_least(99, max_repairs=0)), stage("c")]
    task = await host.open_task("t", 0, plan=plan, workflows=[stage("d")])
    before = await task.settled()
    await task.decide(Revise([Stage("d")], "b cannot work"), by="ann")
    assert await task.result() == 2
    after = await task.state()
    assert (after.id, after.stages[0], standing(after)) == (
        task.id,
        before.stages[0],
        {"a": "accepted", "d": "accepted"},
    )
    (audit,) = await events(task, "plan.revised")
    assert (audit["voided"], audit["planned"], audit["by"], audit["reason"]) == (
        ["b", "c"],
        ["d"],
        "ann",
        "b cannot work",
    )
    board = host.board(Caller("owned", "reader"))
    assert [(await board.detail(each.id)).status for each in before.stages[1:]] == ["cancelled"] * 2


@pytest.mark.parametrize("again", ["retry", "revise", "amend", "reopen"])
async def test_stage_that_is_done_again_does_not_repeat_its_action(make_host, bank, again):
    def paid(stage):
        return verdicts.pop() if verdicts else [effect.state for effect in stage.effects] == ["applied"]

    verdicts = [again == "reopen"]
    pay = paying_stage(Pay(bank.url), validate_completion=paid)
    host = await make_host(authorize=allow("bank.pay"))
    task = await host.open_task("t", 5, ["paid"], [Stage(pay, ["paid"])])
    await task.settled()
    if again == "reopen":
        await task.reopen("look again")
        await task.settled()
    if again == "amend":
        await task.amend(acceptance={"paid": "paid in full"})
    else:
        await task.decide(Revise([Stage(pay, ["paid"])]) if again == "revise" else RetryStage())
    assert (await task.result(), bank.paid) == (5, [5])


async def test_plan_that_names_an_action_twice_takes_it_twice(make_host, bank):
    pay = paying_stage(Pay(bank.url))
    task = await (await make_host(authorize=allow("bank.pay"))).open_task("t", 5, plan=[pay, pay])
    assert (await task.result(), bank.paid) == (5, [5, 5])


async def test_amending_voids_the_proof_that_it_touches_and_any_confirmation(make_host):
    plan = [Stage(stage("a"), ["one"]), Stage(stage("b"), ["two"], confirm=True), Stage(stage("c"), confirm=True)]
    task = await (await make_host()).open_task("t", 0, ["one", "two"], plan)
    await task.settled()
    await task.confirm()
    before = await task.settled()

    state = await task.amend(acceptance={"two": "two, exactly"})
    assert [(item.text, item.proved) for item in state.acceptance] == [("one", True), ("two, exactly", False)]
    state = await task.settled()
    assert (state.stages[0], state.stages[1].confirmed_by) == (before.stages[0], None)

    with refused("E_INPUT"):
        await task.amend("ten")
    assert not any(item.proved for item in (await task.amend(10)).acceptance)
    for name in "bc":
        await task.settled()
        await task.confirm(name)
    assert await task.result() == 13


async def test_pause_and_cancel_reach_the_run_in_the_same_commit(make_host):
    gate, cleaned = Gate(), []
    slow = stage("a", lambda: gate.wait() or 1)
    slow.node(lambda: 2, id="second")
    slow.node(lambda: cleaned.append(True), id="clean", on="failure")
    host = await make_host()
    task = await host.open_task("t", 0, plan=[slow, stage("b")])
    await gate.reached()
    run = await host.run((await task.pause()).stages[0].run_id)
    gate.open()
    state = await task.settled()
    assert (state.reason, (await run.settled()).status) == ("paused", "paused")
    assert f"remit task resume {task.id}" in state.next
    await task.cancel()
    with pytest.raises(TaskCancelled) as caught:
        await task.result()
    assert standing(caught.value.state) == {"a": "cancelled", "b": "cancelled"}
    assert ((await run.state()).status, cleaned) == ("cancelled", [True])

    await task.reopen("wanted after all")
    await task.pause()
    assert (await task.settled()).reason == "paused"
    await task.resume()
    assert await task.result() == 3


async def test_outsiders_blocker_holds_the_task_until_it_is_resolved(make_host):
    host = await make_host()
    task = await host.open_task("t", 0, plan=[Stage(stage("a"), confirm=True)])
    await task.settled()
    board = host.board(Caller("owned", "ann"))
    blocker = await board.fact(task.id, "blocker", "legal has not agreed")
    state = await task.confirm()
    assert (state.reason, state.stages[0].run_id) == ("blocker", None)
    assert f"board resolve {task.id} {blocker.id}" in state.next
    await board.fact(task.id, "decision", "agreed", resolves=blocker.id)
    assert await task.result() == 1


async def test_late_blocker_shows_and_reopening_repairs_from_its_stage(make_host):
    told = []
    members = at_least(0, prepare_repair=lambda stage, repair: told.append(stage.failure.message) or 50)
    host = await make_host()
    task = await host.open_task("t", 0, ["one"], [stage("a"), Stage(stage("b", **members), ["one"]), stage("c")])
    before = await task.settled()
    await host.board(Caller("owned", "ann")).fact(before.stages[1].id, "blocker", "it is wrong in leap years")
    state = await task.state()
    assert (state.status, state.reason, state.blockers[0].late) == ("accepted", "blocker", True)
    assert f"remit task reopen {task.id}" in state.next
    assert not (await task.reopen("a customer wrote")).acceptance[0].proved
    assert await task.result() == 52
    after = await task.state()
    assert (after.stages[0], after.blockers) == (before.stages[0], [])
    assert told == ["a customer wrote; it is wrong in leap years"]


async def test_events_are_followed_to_the_end_and_a_command_id_acts_once(make_host):
    host = await make_host()
    task = await host.open_task("t", 0, plan=[Stage(stage("a"), confirm=True)])
    await until(task.settled)
    assert await task.confirm(command_id="c") == await task.confirm(command_id="c")
    seen = [event.kind async for event in task.events()]
    assert (seen[0], seen.count("stage.confirmed"), "task.accepted" in seen) == ("task.opened", 1, True)


def test_blocking_host_drives_a_task(ledger):
    with BlockingHost(ledger) as host:
        task = host.open_task("t", 0, plan=[stage("a"), Stage(stage("b"), confirm=True)], key="k")
        assert task.settled().reason == "confirmation"
        host.task(key="k").confirm("b")
        assert (task.result(), [each.status for each in host.tasks()]) == (2, ["accepted"])
