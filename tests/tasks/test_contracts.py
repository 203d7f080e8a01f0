"""A contract alone says when a stage is done, and how it is repaired."""

import asyncio

import pytest

from bank import Pay
from remit.delivery import allow
from remit.engine import Failure, Workflow
from remit.owner import Caller, Repair, RepairStage, Revise, Stage, TaskBlocked, Unmet
from remit.workflows import evidence_summary
from stages import at_least, contract, events, owner, paying_stage, stage, standing
from support import Gate, refused, until


async def test_stages_hand_on_their_results_and_prove_their_items(make_host):
    host = await make_host()
    plan = [Stage(stage("a"), ["one"]), Stage(stage("b")), Stage(stage("c"), ["two", "one"])]
    task = await host.open_task("count", 10, ["one", "two"], plan, key="k")
    assert await task.result() == 13
    state = await task.state()
    assert [(each.input, each.result) for each in state.stages] == [(10, 11), (11, 12), (12, 13)]
    assert {item.text: [e.stage for e in item.evidence] for item in state.acceptance} == {
        "one": ["a", "c"],
        "two": ["c"],
    }
    assert await host.artifact(state.acceptance[1].evidence[0].ref) == 13
    board = host.board(Caller("owned", "reader"))
    assert {(await board.detail(id)).status for id in [task.id, *(each.id for each in state.stages)]} == {"accepted"}
    assert (await (await host.run(state.stages[0].run_id)).state()).task_id == task.id

    assert (await host.open_task("count", 10, ["one", "two"], plan, key="k")).id == task.id
    with refused("E_KEY_CONFLICT"):
        await host.open_task("count", 11, ["one", "two"], plan, key="k")
    with refused("E_KEY_CONFLICT"):
        await host.open_task("count", 10, ["one", "two", "three"], plan, key="k")


async def test_only_a_stage_needs_a_contract(make_host):
    plain = Workflow("plain", input=int)
    plain.node(lambda requirement: requirement, id="work")
    host = await make_host([plain])
    assert await (await host.start(plain, 1)).result() == 1
    with refused("WORKFLOW_OWNER_CONTRACT_UNAVAILABLE", "plain"):
        await host.open_task("t", 1, plan=[plain])
    with refused("WORKFLOW_OWNER_CONTRACT_UNAVAILABLE", "plain"):
        await host.open_task("t", 1, plan=[stage("a")], workflows=[plain])
    assert not await host.tasks()

    task = await host.open_task("t", 1, plan=[Stage(stage("a"), confirm=True)])
    await task.settled()
    bare = Workflow("a", input=int)
    bare.node(lambda requirement: requirement, id="work")
    with refused("WORKFLOW_OWNER_CONTRACT_UNAVAILABLE"):
        await task.upgrade(bare)


def test_contract_is_part_of_the_digest():
    class Terms(type(contract())):
        def __init__(self, most):
            self.max_repairs = most

    def with_terms(terms):
        wf = Workflow("w", contract=terms)
        wf.node(lambda: 1, id="work")
        return wf.digest

    others = [None, Terms(2), contract(), contract(validate_completion=lambda stage: False)]
    assert with_terms(Terms(1)) == with_terms(Terms(1))
    assert len({with_terms(terms) for terms in [Terms(1), *others]}) == 5


@pytest.mark.parametrize(
    ("verdict", "said"),
    [
        (lambda stage: 1, "returned 1,"),
        (lambda stage: "yes", "returned 'yes',"),
        (lambda stage: None, "returned None,"),
        (lambda stage: [True], "returned [True],"),
        (lambda stage: 1 / 0, "raised ZeroDivisionError"),
        (lambda stage: exit(0), "raised SystemExit"),
        (lambda stage: stage.output("wrok"), "no node 'wrok'"),
    ],
)
async def test_contract_that_gives_no_verdict_completes_nothing(make_host, verdict, said):
    host = await make_host()
    task = await host.open_task("t", 1, ["done"], [Stage(stage("a", validate_completion=verdict), ["done"])])
    with pytest.raises(TaskBlocked) as caught:
        await task.result()
    state = caught.value.state
    assert (state.status, state.reason, state.error.code) == ("claimed", "blocked", "E_CONTRACT")
    assert said in state.error.message
    assert "validate_completion" in state.error.message
    assert f"remit task resume {task.id}" in state.next
    assert not state.acceptance[0].proved


async def test_contract_that_hangs_is_given_up_and_its_late_yes_is_ignored(make_host, clock):
    gate = Gate()
    host = await make_host()
    task = await host.open_task("t", 1, plan=[stage("a", validate_completion=lambda stage: gate.wait() or True)])
    await gate.reached()
    assert await (await host.open_task("other", 1, plan=[stage("b")])).result() == 2
    await clock.advance(11)
    state = await task.settled()
    assert (state.error.code, "has not returned in 10 seconds" in state.error.message) == ("E_CONTRACT", True)
    gate.open()
    await clock.advance(1)
    assert (await task.state()).revision == state.revision
    await task.resume()
    assert await task.result() == 2


async def test_repair_is_a_new_generation_that_inherits_no_evidence(make_host):
    seen = []

    async def prepare(stage, repair):
        seen.append((stage.generation, stage.failure.code, stage.failure.message, repair.reason))
        return stage.result

    host = await make_host()
    task = await host.open_task("t", 0, ["big"], [Stage(stage("a", **at_least(3, prepare_repair=prepare)), ["big"])])
    assert await task.result() == 3
    assert seen == [(n, "E_UNMET", f"{n} is under 3", "go on from there") for n in (1, 2)]
    state = await task.state()
    (done,) = state.stages
    repairs = await events(task, "workflow.repair.accepted")
    assert [(e["task"], e["run_id"], e["repaired"], e["generation"]) for e in repairs] == [
        (task.id, done.run_id, 1, 2),
        (task.id, done.run_id, 2, 3),
    ]
    assert [await host.artifact(each.ref) for each in state.acceptance[0].evidence] == [3]
    facts = (await host.board(Caller("owned", "reader")).detail(done.id)).facts
    assert sorted(fact.confidence for fact in facts if fact.kind == "artifact") == ["CONFIRMED", "REFUTED", "REFUTED"]


async def test_repairs_are_bounded_and_the_block_names_the_cause(make_host):
    host = await make_host()
    task = await host.open_task("t", 0, plan=[stage("a", **at_least(9, max_repairs=2))])
    state = await task.settled()
    assert (state.reason, state.stages[0].repairs, state.stages[0].generation) == ("blocked", 2, 3)
    assert "2 repairs are used up" in state.error.message
    assert "3 is under 9" in state.error.message
    with refused("E_DECISION_REFUSED", "2 repairs"):
        await task.decide(RepairStage())
    assert f"task amend {task.id} --input" in state.next
    await task.amend(7)
    assert await task.result() == 9


async def test_used_up_repairs_after_an_accepted_stage_call_for_a_revision_which_keeps_it(make_host):
    task = await (await make_host()).open_task("t", 0, plan=[stage("a"), stage("b", **at_least(9, max_repairs=1))])
    before = await task.settled()
    assert f"task decide {task.id} revise --plan" in before.next
    assert f"remit task decide {task.id} retry" in before.error.message
    await task.decide(Revise([stage("c")]))
    assert (await task.result(), (await task.state()).stages[0]) == (2, before.stages[0])


async def test_failure_files_a_blocker_that_its_repair_resolves(make_host):
    def work(requirement):
        if requirement < 5:
            raise Failure("SMALL", "too small", evidence=[{"wanted": 5}])
        return requirement

    members = {
        "inspect_repair": lambda stage: Repair("grow") if stage.failure.code == "SMALL" else None,
        "prepare_repair": lambda stage, repair: stage.failure.evidence[0]["wanted"],
    }
    host = await make_host()
    task = await host.open_task("t", 1, plan=[stage("a", work, **members)])
    assert await task.result() == 5
    facts = (await host.board(Caller("owned", "reader")).detail((await task.state()).stages[0].id)).facts
    (blocker,) = [fact for fact in facts if fact.kind == "blocker"]
    assert blocker.statement == "SMALL: too small"
    assert blocker.id in [fact.resolves_fact_id for fact in facts]


async def test_offer_with_nothing_to_prepare_is_a_retry(make_host):
    fates = [0, 0, 1]
    host = await make_host()
    flaky = stage("a", lambda: 1 // fates.pop(0), inspect_repair=lambda stage: Repair("again"))
    task = await host.open_task("t", 1, plan=[flaky])
    assert await task.result() == 1
    assert (await task.state()).stages[0].retries == 2
    assert not await events(task, "workflow.repair.accepted")


async def test_repair_names_the_current_run_and_nothing_else_poses_as_one(make_host):
    host = await make_host()
    task = await host.open_task("t", 0, plan=[stage("a", **at_least(2))], owner="manual")
    await task.decide()
    (stopped,) = (await task.settled()).stages
    run = await host.run(stopped.run_id)
    for wrong in RepairStage(run_id="other"), RepairStage(generation=2):
        with refused("E_DECISION_REFUSED", run.id):
            await task.decide(wrong)
    with refused("E_OWNED"):
        await run.change_input(7)
    with refused("E_OWNED"):
        await run.retry()
    await task.decide(RepairStage(run_id=run.id, generation=1))
    assert standing(await task.settled()) == {"a": "accepted"}
    assert len(await events(task, "workflow.repair.accepted")) == 1


async def test_repair_waits_for_the_node_in_flight_and_for_an_unknown_effect(make_host, bank):
    gate = Gate()
    host = await make_host(authorize=allow("bank.pay"))
    task = await host.open_task("t", 0, plan=[stage("a", lambda: gate.wait() or 1, **at_least(0))])
    await gate.reached()
    with refused("E_DECISION_REFUSED", "has not stopped"):
        await task.decide(RepairStage())
    gate.open()

    bank.script, bank.lookups = ["lose answer"], "down"
    task = await host.open_task("t", 5, plan=[paying_stage(Pay(bank.url), **at_least(0))])
    await until(lambda: bank.looks)
    with refused("E_DECISION_REFUSED", "has not stopped"):
        await task.decide(RepairStage())
    assert bank.paid == [5]


async def test_evidence_is_only_what_this_stages_run_recorded(make_host):
    host = await make_host()
    earlier = await host.open_task("t", 1, plan=[stage("a")])
    theirs = (await earlier.settled()).stages[0].result_ref
    for stray in theirs, "/etc/hostname", "no_such_node":
        reaching = stage("b", read_artifacts=lambda stage, stray=stray: [stray])
        state = await (await host.open_task("t", 50, plan=[reaching])).settled()
        assert (state.error.code, "has not recorded" in state.error.message) == ("E_CONTRACT", True)

    state = await (await host.open_task("t", 1, plan=[stage("c", read_artifacts=lambda stage: [])])).settled()
    assert (state.reason, "it has no evidence" in state.error.message) == ("blocked", True)
    own = stage("d", read_artifacts=lambda stage: list(stage.artifacts))
    assert (await (await host.open_task("t", 1, plan=[own])).settled()).stages[0].evidence[0].ref == theirs


async def test_input_is_bound_from_this_tasks_accepted_stages(make_host):
    first = stage("a", **at_least(3))
    last = stage("c", bind_input=lambda task: task.result(first) * 100 + task.requirement)
    host = await make_host()
    tasks = [await host.open_task("t", n, plan=[first, stage("b"), last]) for n in (1, 7)]
    assert [await task.result() for task in tasks] == [302, 808]

    task = await host.open_task("t", 1, plan=[first, stage("d", bind_input=lambda task: "text")])
    state = await task.settled()
    assert (state.error.code, state.stages[1].run_id) == ("E_CONTRACT", None)
    with refused("E_INPUT"):
        await task.decide({"kind": "revise", "stages": [{"workflow": "d", "input": state.stages[0].result_ref}]})


async def test_result_that_the_next_stage_cannot_take_names_the_ways_out(make_host):
    task = await (await make_host()).open_task("t", 1, plan=[stage("a", lambda: "text"), stage("b")])
    state = await task.settled()
    assert ("`bind_input`" in state.error.message, f"task decide {task.id} revise" in state.next) == (True, True)


async def test_contract_sees_no_effect_of_an_earlier_generation(make_host, bank):
    def judge(stage):
        seen.append([effect.request.cents for effect in stage.effects])
        return stage.generation == 2

    seen = []
    wf = Workflow(
        "pay", input=int, contract=contract(**at_least(0, validate_completion=judge, prepare_repair=lambda *_: 0))
    )
    wf.effect(Pay(bank.url), id="pay", when=lambda requirement: requirement > 0)(
        lambda requirement: {"cents": requirement}
    )
    wf.node(lambda: 1, id="after")
    await (await (await make_host(authorize=allow("bank.pay"))).open_task("t", 5, plan=[wf])).result()
    assert seen == [[5], []]


async def test_evidence_summary_is_a_stage(make_host):
    host = await make_host()
    text = "Refunds are paid once. A crash does not repeat a refund. The ledger records each refund."
    task = await host.open_task(
        "sum up", {"source_id": "s", "text": text}, ["quoted"], [Stage(evidence_summary, ["quoted"])]
    )
    assert "refund" in (await task.result()).summary.lower()
    assert (await task.state()).acceptance[0].proved


async def test_restarted_host_finds_failure_and_missing_proof_in_the_ledger(make_host):
    def work(requirement):
        raise Failure("NO_DATA", "the source is empty", evidence=[{"rows": 0}])

    plan = [Stage(stage("a", validate_completion=lambda stage: Unmet("no")), ["one"]), Stage(stage("b"), ["two"])]
    async with make_host() as host:
        for each in plan, [Stage(stage("c", work), ["one"])]:
            task = await host.open_task("t", 1, ["one", "two"], each, owner=owner(lambda view: view.suggestion))
            await task.settled()
    failed, rejected = await (await make_host()).tasks()
    assert (failed.stages[0].failure.code, failed.stages[0].failure.evidence) == ("NO_DATA", [{"rows": 0}])
    assert [item.lacks for item in failed.acceptance] == ["stage `c` is not accepted", "no stage of the plan proves it"]
    assert (standing(rejected), rejected.stages[0].failure.message) == ({"a": "rejected", "b": "open"}, "no")


async def test_tasks_beyond_the_calls_that_a_host_makes_at_once_are_each_judged_once(make_host, monkeypatch):
    monkeypatch.setattr("remit.owner.tasks.dispatcher.CALLS_AT_ONCE", 4)
    host, judged = await make_host(), []
    plan = [stage("a", validate_completion=lambda stage: judged.append((stage.requirement, stage.result)) or True)]
    tasks = await asyncio.gather(*(host.open_task("t", n, plan=plan) for n in range(20)))
    assert [await task.result() for task in tasks] == list(range(1, 21))
    assert sorted(judged) == [(n, n + 1) for n in range(20)]
