"""Owners only propose. Whatever one says, the dispatcher's checks hold."""

import asyncio

import pytest

from remit.owner import Advance, AskRequester, Block, Caller, Complete, RetryStage, Revise, Stage, Wait
from stages import at_least, events, owner, stage, standing
from support import Gate, refused


async def test_own_owner_sees_why_it_was_refused_and_plans_what_is_missing(make_host):
    def decide(view):
        if view.refusal:
            refusals.append(view.refusal.message)
            return Revise([Stage("c", [item.text for item in view.acceptance if not item.proved])])
        return Advance() if view.current else Complete()

    refusals, host = [], await make_host()
    plan = [Stage(stage("a"), ["one"]), Stage(stage("b"), ["two"])]
    task = await host.open_task("t", 0, ["one", "two", "three"], plan, owner=owner(decide), workflows=[stage("c")])
    assert await task.result() == 3
    assert refusals == ["No accepted stage proves 'three'. Plan a stage that does."]


async def test_plan_that_the_rules_could_never_complete_is_refused_and_another_owner_starts_on_it(make_host):
    host, partial = await make_host(), ("t", 0, ["one", "two"], [Stage(stage("a"), ["one"])])
    with refused("E_INPUT", "No stage of the plan proves 'two'"):
        await host.open_task(*partial)
    with refused("E_INPUT", "The plan is empty"):
        await host.open_task("t")
    assert (await host.tasks(), await host.runs()) == ([], [])
    task = await host.open_task(*partial, owner=owner(lambda view: view.suggestion))
    assert (standing(state := await task.settled()), state.reason) == ({"a": "accepted"}, "blocked")


@pytest.mark.parametrize("by", ["amending", "revising"])
async def test_rules_block_on_an_item_that_no_stage_proves(make_host, by):
    host, later = await make_host(), stage("b")
    task = await host.open_task("t", 0, ["one"], [Stage(stage("a"), confirm=True), Stage(later, ["one"])])
    await task.settled()
    if by == "amending":
        await task.amend(acceptance=["two"])
        await task.confirm()
    else:
        await task.amend(acceptance=["one", "two"])
        await task.decide(Revise([Stage(later, ["one"])]))
    state = await task.settled()
    assert (state.reason, state.error.message) == ("blocked", "No stage of the plan proves 'two'.")
    assert (state.stages[-1].run_id, f"task decide {task.id} revise" in state.next) == (None, True)
    await task.decide(Revise([Stage(later, [item.text for item in state.acceptance])]))
    assert await task.result() == 1 + (by == "amending")


async def driven(task):
    """Follow the rules for a manual owner, up to the last decision."""
    while (await task.settled()) and (view := await task.view()).current:
        await task.decide(view.suggestion)
    return view


async def test_completion_cites_only_current_evidence_of_this_task(make_host):
    host = await make_host()
    plan = [Stage(stage("a", **at_least(2)), ["one"]), Stage(stage("b"), ["two"])]
    other, task = [await host.open_task("t", 0, ["one", "two"], plan, owner="manual") for _ in range(2)]
    theirs, view = await driven(other), await driven(task)
    facts = (await host.board(Caller("owned", "reader")).detail(view.stages[0].id)).facts
    (failed,) = [fact.id for fact in facts if fact.confidence == "REFUTED"]
    one, two = (item.evidence[0].fact for item in view.acceptance)
    for stray in theirs.acceptance[0].evidence[0].fact, failed, two:
        with refused("E_DECISION_REFUSED", f"Fact {stray}"):
            await task.decide(Complete({"one": [one, stray]}))
    assert (await task.decide(Complete({"one": [one], "two": [two]}))).status == "accepted"


async def test_decision_on_a_stale_view_is_refused_and_the_owner_looks_again(make_host):
    def decide(view):
        gate.wait()
        return view.suggestion

    gate, host = Gate(), await make_host()
    task = await host.open_task("t", 0, plan=[stage("a")], owner=owner(decide))
    await gate.reached()
    seen = (await task.state()).revision
    await task.amend(10)
    with refused("E_STALE", f"revision {seen}"):
        await task.decide(Advance(), revision=seen)
    gate.open()
    assert await task.result() == 11
    assert [each["code"] for each in await events(task, "decision.refused")] == ["E_STALE"]


@pytest.mark.parametrize(
    ("decision", "reviews", "said"),
    [
        (Complete(), 3, "Stage `a` is not accepted"),
        (RetryStage(), 3, "No stage has stopped"),
        ("approve everything", 3, "not a decision"),
        (Revise([Stage("secret")]), 3, "may not use the workflow 'secret'"),
        (Revise([Stage("a")] * 17), 3, "at most 16 stages"),
        (Revise([Stage("a")]), 20, "20 decisions"),
    ],
)
async def test_owner_that_repeats_itself_is_stopped_at_the_bound(make_host, decision, reviews, said):
    host = await make_host([stage("secret")])
    task = await host.open_task("t", 0, plan=[stage("a")], owner=owner(lambda view: decision))
    state = await task.settled()
    assert (state.reason, state.error.code) == ("blocked", "E_OWNER_STUCK")
    assert said in state.error.message
    assert f"remit task decide {task.id}" in state.next
    assert len(await events(task, "task.review")) == reviews


async def test_owner_retries_a_bounded_number_of_times_and_a_person_may_go_on(make_host):
    fates = [0, 0, 0, 0, 1]
    retrying = owner(lambda view: RetryStage() if view.current and view.current.failure else view.suggestion)
    host = await make_host()
    task = await host.open_task("t", 0, plan=[stage("a", lambda: 1 // fates.pop(0))], owner=retrying)
    assert "retried 3 times" in (await task.settled()).error.message
    await task.decide(RetryStage())
    assert await task.result() == 1


async def test_owner_that_fails_waits_blocks_or_asks_says_who_moves_the_task(make_host):
    def decide(view):
        return script.pop(0)() if script else view.suggestion

    script = [lambda: 1 / 0, lambda: Wait("till Monday"), lambda: Block("no budget"), lambda: AskRequester("Which?")]
    host = await make_host()
    task = await host.open_task("t", 0, plan=[stage("a")], owner=owner(decide))
    for code, said in ("E_OWNER_FAILED", "division"), ("E_OWNER_WAITS", "till Monday"), ("E_BLOCKED", "no budget"):
        state = await task.settled()
        assert (state.error.code, said in state.error.message) == (code, True)
        assert f"remit task resume {task.id}" in state.next
        await task.resume()
    assert f"remit task answer {task.id}" in (await task.settled()).next
    await task.answer("that one", by="ann")
    assert await task.result() == 1
    assert [(each.question, each.value, each.by) for each in (await task.view()).answers] == [
        ("Which?", "that one", "ann")
    ]


async def test_plan_holds_only_available_and_permitted_workflows(make_host):
    host = await make_host([stage("a"), stage("b")])
    with refused("E_NOT_FOUND", "ghost"):
        await host.open_task("t", 0, plan=["ghost"])
    with refused("E_INPUT", "64"):
        await host.open_task("t", 0, plan=["a"] * 65)
    with refused("E_INPUT", "not an acceptance item"):
        await host.open_task("t", 0, ["one"], [Stage("a", ["eno"])])
    task = await host.open_task("t", 0, plan=["a"], owner="manual")
    with refused("E_NOT_FOUND", "ghost"):
        await task.decide(Revise(["ghost"]))
    with refused("E_INPUT", "list"):
        await host.open_task("t", 0, None, None)
    assert len((await task.decide(Revise(["b"] * 16))).stages) == 16
    assert (await task.view()).workflows == ["a", "b"]


async def test_owner_cannot_shed_a_confirmation_or_move_an_item_to_an_easier_stage(make_host):
    script = [Revise([Stage("look", ["fixed"])]), Revise([Stage("other", ["fixed"]), Stage("fix")])]
    deciding = owner(lambda view: script.pop(0) if script else view.suggestion)
    plan = [stage("look"), Stage(stage("fix"), ["fixed"], confirm=True)]
    offered = [Stage(stage("other"), ["fixed"])]
    task = await (await make_host()).open_task("t", 0, ["fixed"], plan, owner=deciding, workflows=offered)
    state = await task.settled()
    assert (state.reason, standing(state)) == ("confirmation", {"other": "accepted", "fix": "open"})
    (refusal,) = await events(task, "decision.refused")
    assert (refusal["code"], "`look` may not prove 'fixed'" in refusal["message"]) == ("E_NOT_PERMITTED", True)


async def test_no_lead_gives_a_verdict_on_an_owned_task_or_its_stage(make_host):
    host = await make_host()
    task = await host.open_task("t", 0, plan=[stage("a", **at_least(9, max_repairs=0))])
    before = await task.settled()
    for name in "boss", "dispatcher":
        lead = host.board(Caller("owned", name, lead=True))
        for id in task.id, before.stages[0].id:
            await lead.fact(id, "artifact", "trust me", evidence_path="proof.txt", confidence="CONFIRMED")
            for move in lead.accept(id, waiver="I insist"), lead.submit(id), lead.reject(id, "no"), lead.cancel(id):
                with refused("E_OWNED"):
                    await move
    assert await task.state() == before


async def test_two_hosts_review_one_task_and_each_decision_is_admitted_once(make_host):
    stages, deciding = [stage("a"), stage("b", **at_least(4)), stage("c")], owner(lambda view: view.suggestion)
    hosts = [await make_host([*stages, deciding]) for _ in range(2)]
    tasks = await asyncio.gather(*(hosts[n % 2].open_task("t", 0, plan=stages, owner=deciding) for n in range(8)))
    for task in tasks:
        assert await task.result() == 5
        decisions = [each["decision"] for each in await events(task, "decision.admitted")]
        assert decisions == ["advance", "advance", "repair", "repair", "advance", "complete"]


async def test_two_hosts_judge_one_stage_and_one_verdict_is_recorded(make_host, clock):
    gate = Gate()
    slow = stage("a", validate_completion=lambda stage: gate.wait() or True)
    task = await (await make_host()).open_task("t", 0, plan=[slow])
    await gate.reached()
    await make_host([slow])
    await gate.reached(2)
    gate.open()
    assert standing(await task.settled()) == {"a": "accepted"}
    await clock.advance(1)
    assert len(await events(task, "stage.accepted")) == len(await events(task, "task.accepted")) == 1


async def test_workflow_that_is_offered_bare_cannot_prove_an_item_that_was_given_to_another(make_host):
    host, easy_way = await make_host(), owner(lambda view: Revise([Stage("easy", ["tested"])]))
    plan = [Stage(stage("tests"), ["tested"])]
    task = await host.open_task("t", 0, ["tested"], plan, owner=easy_way, workflows=[stage("easy")])
    state = await task.settled()
    assert (standing(state), state.refusal.code) == ({"tests": "open"}, "E_NOT_PERMITTED")
