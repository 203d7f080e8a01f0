"""No action is repeated unasked anywhere in a family: after new input, a repair, a fork or a kill."""

import asyncio
import contextlib
import random
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from families import ALLOW, Till, children, leaf, mapping, payer, wait_for_children
from remit.engine import Failure, RemitError, Workflow
from remit.owner import Repair, Stage
from stages import contract
from support import PATIENCE, Gate, kinds, refused, statuses, until, waiting_for


async def release(host, run):
    """Signal every child that waits for it, until the run stops for anything else."""
    while (state := await run.settled()).reason == "signal":
        await (await host.run(state.behind)).signal("go")
    return state


@pytest.mark.parametrize("new", [[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]])
async def test_new_input_in_the_middle_of_a_map_pays_each_once_and_asks_nobody(make_host, new):
    host, till = await make_host(authorize=ALLOW), Till()
    run = await host.start(mapping(payer(till, hold=3), concurrency=2), [1, 2, 3, 4, 5])
    await wait_for_children(host, run, "succeeded", "succeeded", "waiting", "waiting")
    await run.change_input(new)
    assert ((await release(host, run)).result, till.paid) == (new, [1, 2, 3, 4, 5, 6])


async def test_changed_item_is_shown_beside_the_one_that_was_paid(make_host):
    host, till = await make_host(authorize=ALLOW), Till()
    run = await host.start(mapping(payer(till, hold=100)), [1, 2, 100])
    await run.settled()
    await run.change_input([1, 3])
    state = await run.settled()
    effect = await host.effects.get(state.effect_id)
    assert (effect.state, effect.request, effect.earlier.request, till.paid) == ("asking", 3, 2, [1, 2])
    await host.effects.approve(effect.id)
    assert (await run.result(), till.paid) == ([1, 3], [1, 2, 3])


async def test_equal_request_is_found_whichever_child_or_parent_made_it(make_host):
    till = Till()
    wf = Workflow("parent")
    wf.effect(till, id="own", when=lambda requirement: "own" in requirement)(lambda requirement: requirement["own"])
    wf.map(payer(till, request=lambda requirement: requirement % 10), id="each")(
        lambda requirement: requirement["each"]
    )
    wf.signal("end")
    run = await (await make_host(authorize=ALLOW)).start(wf, {"own": 1, "each": [2, 3, 3]})
    await waiting_for(run, "signal")
    await run.change_input({"own": 2, "each": [11, 13, 23]})
    state = await run.settled()
    assert (state.reason, state.nodes[1].output, till.paid) == ("signal", [1, 3, 3], [1, 2, 3, 3])


async def test_new_generation_waits_for_a_childs_send(make_host):
    till = Till(gate := Gate())
    run = await (await make_host(authorize=ALLOW)).start(mapping(payer(till)), [1])
    await gate.reached()
    state = await run.change_input([1, 2])
    assert (state.reason, state.generation) == ("children", 2)
    gate.open()
    assert (await run.result(), till.paid) == ([1, 2], [1, 2])


@pytest.mark.parametrize("by_children", [False, True])
async def test_after_the_parents_compensation_every_child_asks(make_host, by_children):
    till, failing = Till(), [True]
    wf = mapping(payer(till))
    if by_children:
        wf.map(payer(till, "refunder"), id="refund", on="failure")(lambda each: [-sum(each)])
    else:
        wf.effect(till, id="refund", on="failure")(lambda each: -sum(each))

    @wf.node
    def then():
        if failing and failing.pop():
            raise Failure("NO")

    host = await make_host(authorize=ALLOW)
    run = await host.start(wf, [1, 2])
    assert ((await run.settled()).status, till.paid) == ("failed", [-3, 1, 2])
    await run.retry()
    await run.settled()
    assert ([each.request for each in await host.effects.list(state="asking")], till.paid) in [
        (order, [-3, 1, 2]) for order in ([1, 2], [2, 1])
    ]


async def test_repair_in_the_middle_of_nested_maps_repeats_nothing(make_host):
    child = payer(till := Till())
    child.node(lambda requirement: 1 / requirement, id="then")
    terms = contract(
        inspect_repair=lambda stage: Repair("drop the zero"),
        prepare_repair=lambda stage, repair: [[n or 9 for n in inner] for inner in stage.requirement],
        validate_completion=lambda stage: sorted(effect.request for effect in stage.effects) == [1, 2, 3, 4, 9],
    )
    wf = mapping(mapping(child, "inner", concurrency=1), contract=terms, concurrency=1)
    host = await make_host(authorize=ALLOW)
    task = await host.open_task("pay", [[1, 2], [3, 0], [4]], plan=[Stage(wf)])
    while (state := await task.settled()).reason == "approval":  # The zero was paid, and nothing claims it.
        (effect,) = await host.effects.list(state="asking")
        assert (effect.earlier.request, effect.task_id) == (0, task.id)
        await host.effects.approve(effect.id)
    assert (state.status, till.paid) == ("accepted", [0, 1, 2, 3, 4, 9])


async def test_stage_that_is_planned_afresh_takes_over_its_childrens_receipts(make_host):
    host, till = await make_host(authorize=ALLOW), Till()
    wf = mapping(payer(till, hold=100), contract=contract())
    later = mapping(payer(till, "later"), "after", contract=contract(bind_input=lambda task: [7]))
    task = await host.open_task("pay", [1, 2, 100], plan=[Stage(wf), Stage(later)])
    await task.settled()
    await task.amend([2, 1])
    assert ((await task.settled()).status, till.paid) == ("accepted", [1, 2, 7])


def chain(till, calls, amount):
    wf = Workflow("chain", input=int)
    wf.node(lambda requirement: calls.append("first") or requirement, id="first")
    wf.effect(till, id="fee")(lambda: 99)
    wf.node(lambda first: calls.append("second") or first + amount[0], id="second")
    wf.child(payer(till), id="paid")(lambda second: second)
    return wf


async def test_fork_runs_from_a_node_and_repeats_no_action(make_host):
    host, till, calls, amount = await make_host(authorize=ALLOW), Till(), [], [0]
    run = await host.start(wf := chain(till, calls, amount), 5, key="k")
    await run.result()
    fork = await run.fork(at=wf.nodes["second"], key="again")
    assert (await fork.result(), calls, till.paid) == (5, ["first", "second", "second"], [5, 99])
    assert ((await run.fork(at="second", key="again")).id, fork.id != run.id) == (fork.id, True)
    assert (await (await fork.fork()).result(), till.paid) == (5, [5, 99])
    amount[0] = 1
    state = await (await run.fork("second")).settled()
    assert (state.reason, (await host.effects.get(state.effect_id)).earlier.request) == ("approval", 5)
    assert ((await run.state()).result, (await kinds(run)).count("run.forked")) == (5, 2)


async def test_fork_and_its_origin_never_both_act(make_host):
    host, till = await make_host(authorize=ALLOW), Till(gate := Gate())
    run = await host.start(mapping(payer(till, hold=0)), [1])
    origin_child = await host.run((await run.settled()).behind)
    fork = await run.fork()
    await (await host.run((await fork.settled()).behind)).signal("go")
    await gate.reached()
    await origin_child.signal("go")
    await waiting_for(origin_child, "resource")
    gate.open()
    assert (await asyncio.gather(run.result(), fork.result()), till.paid) == ([[1], [1]], [1])


async def test_fork_behind_an_outcome_that_is_left_to_a_person_rests_until_it_is_resolved(make_host, clock):
    host, till = await make_host(authorize=ALLOW), Till(SimpleNamespace(wait=lambda: 1 / 0))
    till.reconcile = None
    run = await host.start(payer(till), 1)
    unknown = await run.settled()
    fork = await run.fork()
    assert (await fork.settled(PATIENCE)).next == unknown.next
    await clock.advance(3600)
    await host.effects.resolve(unknown.effect_id, 1)
    assert (await fork.result(PATIENCE), till.paid) == (1, [1])


async def test_fork_rests_behind_a_send_that_a_deploy_has_stranded(make_host, crash_at):
    till, crash = Till(), crash_at("after:effect.dispatched")
    till.reconcile, till.idempotent = None, True
    new = payer(till, request=lambda requirement: requirement + 0)
    run = await (await make_host(authorize=ALLOW)).start(payer(till), 1)
    await crash
    run = await (await make_host([new], authorize=ALLOW)).run(run.id)
    await waiting_for(run, "version")
    await (fork := await run.fork()).upgrade(new)
    assert (await fork.settled(PATIENCE)).next.startswith(f"remit show {run.id}")


@pytest.mark.parametrize("owned", [False, True])
async def test_clean_up_of_superseded_work_that_a_deploy_strands_is_moved_by_its_next_command(make_host, owned):
    def versions(version):
        child = Workflow("child", version=version, input=int, contract=contract())
        child.signal("go")
        child.node(lambda: tidied.append(version), id="tidy", on="failure")
        return child, mapping(child)

    tidied, (old, old_parent), (new, new_parent) = [], versions("1"), versions("2")
    async with make_host([old_parent]) as host:
        work = await (host.open_task("t", 1, plan=[Stage(old)]) if owned else host.start(old_parent, [1]))
        await work.settled()
    host = await make_host([new_parent])
    work = await (host.task(work.id) if owned else host.run(work.id))
    await (work.cancel() if owned else work.change_input([]))
    (child,) = await host.runs(workflow="child")
    await waiting_for(child := await host.run(child.id), "version")
    command = (await work.state()).next.split()
    assert (command[1], command[3]) == ("upgrade", child.id)
    await child.upgrade(new)
    assert ((await child.settled()).status, tidied) == ("cancelled", ["2"])


async def test_fork_makes_a_new_action_unasked_beside_receipts_that_it_was_given(make_host):
    till, wanted, wf = Till(), [], Workflow("w")
    wf.effect(till, id="fee")(lambda: 99)
    wf.effect(till, id="extra", when=lambda: bool(wanted))(lambda: 1)
    run = await (await make_host(authorize=ALLOW)).start(wf)
    await run.result()
    wanted.append(True)
    assert (await (await run.fork("extra")).result(), till.paid) == (1, [1, 99])


async def test_fork_is_refused_where_it_would_be_wrong(make_host):
    till, wf = Till(), Workflow("w")
    wf.effect(till, id="pay")(lambda: 1)
    wf.effect(till, id="refund", on="failure")(lambda: -1)
    wf.child(leaf(lambda: (_ for _ in ()).throw(Failure("NO"))), id="ship")(lambda: 1)
    wf.node(lambda: 1, id="last")
    host = await make_host(authorize=ALLOW)
    run = await host.start(wf, key="taken")
    assert statuses(await run.settled())["refund"] == "succeeded"
    for code, words, at in (
        ("E_STATUS", "may undo", "ship"),
        ("E_INPUT", "only after", "refund"),
        ("E_NOT_FOUND", "has", "x"),
    ):
        with refused(code, words):
            await run.fork(at)
    with refused("E_KEY_CONFLICT"):
        await run.fork(key="taken")
    with refused("E_OWNED", "root"):
        await (await host.run((await children(host, run))[0].id)).fork()
    assert (await (await run.fork()).settled()).reason == "approval"
    waiting = await host.start(mapping(leaf()), "not a list")
    await waiting.settled()
    wf = Workflow("v")
    wf.signal("a")
    wf.signal("b")
    with refused("E_STATUS", "not got past node `a`"):
        await (await host.start(wf)).fork("b")


@pytest.mark.parametrize("by_children", [False, True])
@pytest.mark.parametrize("at", ["first", "due"])
async def test_fork_and_origin_share_each_of_two_equal_payments_and_skip_neither(make_host, at, by_children):
    till, wf = Till(), Workflow("instalments")
    pay = partial(wf.child, payer(till)) if by_children else partial(wf.effect, till)
    pay(id="first")(lambda: 100)
    wf.signal("due")
    pay(id="second")(lambda: 100)
    runs = [await (await make_host(authorize=ALLOW)).start(wf)]
    for _ in range(2):
        await waiting_for(runs[-1], "signal")
        runs.append(await runs[-1].fork(at))
    await waiting_for(runs[-1], "signal")
    for run in runs if at == "first" else runs[::-1]:
        await run.signal("due")
        assert ((await run.settled()).status, till.paid) == ("succeeded", [100, 100])


class Refunds(Till):
    name = "till.refund"


class Shipping(Till):
    name = "ship"


async def test_fork_asks_before_it_acts_on_a_payment_that_its_origin_has_refunded(make_host):
    till, refunds, shipping, wf = Till(), Refunds(), Shipping(), Workflow("order")
    wf.effect(till, id="charge")(lambda: 100)
    wf.signal("packed")
    wf.effect(shipping, id="ship")(lambda: 1)
    wf.effect(refunds, id="refund", on="failure")(lambda charge: charge)
    run = await (await make_host(authorize=ALLOW)).start(wf, None)
    await waiting_for(run, "signal")
    fork = await run.fork(at="packed")
    await run.cancel()
    await run.settled()
    await fork.signal("packed")
    state = await fork.settled()
    assert (state.reason, refunds.paid, shipping.paid) == ("approval", [100], [])


async def test_siblings_failure_does_not_give_up_a_stuck_refund(make_host):
    till, refunds, child = Till(), Refunds(), Workflow("item", input=int)
    child.signal("go", when=lambda requirement: requirement == 2)
    child.effect(till, id="charge", when=lambda requirement: requirement == 1)(lambda requirement: requirement)

    @child.node
    def work():
        raise Failure("NO")

    @child.effect(refunds, on="failure")
    def refund(charge: int):
        raise KeyError("a bug that a person must mend")

    host = await make_host(authorize=ALLOW)
    run = await host.start(mapping(child), [1, 2])
    await run.settled()
    first, second = await children(host, run)
    assert (first.reason, second.reason, till.paid) == ("recovery", "signal", [1])
    await (await host.run(second.id)).signal("go")
    await wait_for_children(host, run, "waiting", "failed")
    for _ in range(2):  # Only a second cancel gives a child's clean-up up.
        state = await run.state()
        assert (state.reason, state.behind) == ("recovery", first.id)
        await run.cancel()
    assert (await run.settled()).status == "cancelled"


async def test_grandchild_is_not_retried_behind_a_root_that_has_been_cancelled(make_host):
    till, failing = Till(), [True]

    def request(requirement):
        if failing and failing.pop():
            raise Failure("NO")
        return requirement

    wf = mapping(mapping(payer(till, request=request), "inner", collect=True))
    wf.signal("end")
    host = await make_host(authorize=ALLOW)
    run = await host.start(wf, [[1]])
    await waiting_for(run, "signal")
    await run.cancel()
    (inner,) = await children(host, run)
    (item,) = await children(host, await host.run(inner.id))
    with refused("E_OWNED", run.id):
        await (await host.run(item.id)).retry()


APP = """
    import os, sqlite3
    from remit.delivery import Adapter, NotApplied, allow
    from remit.engine import Failure, Workflow
    from remit.host import Host
    from remit.host.crashes import kill_at

    books = os.open("books", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    class Pay(Adapter[int, int]):
        name, settle = "pay", 0

        def execute(self, request, key):
            os.write(books, f"{key} {request}\\n".encode())
            if request == int(os.environ.get("KILL", -1)):
                os.kill(os.getpid(), 9)
            return request

        def reconcile(self, request, key):
            with open("books") as file:
                return request if key in file.read() else NotApplied()

    item = Workflow("item", input=int)

    @item.effect(Pay())
    def pay(requirement: int) -> int:
        if requirement % 100 == 99:
            raise Failure("BAD", "one in a hundred")
        return requirement

    batch = Workflow("batch", input=int)

    @batch.map(item, collect=True)
    def each(requirement: int) -> list[int]:
        return list(range(requirement))

    @batch.node
    def failed(each) -> int:
        return sum(isinstance(result, dict) for result in each)

    host = Host(workflows=[batch], authorize=allow("*"))
"""


def test_kill_halfway_through_a_large_map_repeats_no_action(project):
    count = 1000 if "://" in project.ledger else 5000
    project.write("app.py", APP)
    project.env["KILL"] = str(count // 2)
    project.type(f"remit run app.py --input {count}", status=-9)
    del project.env["KILL"]
    assert project.json(f"remit run app.py --input {count}")["result"] == count // 100
    assert sorted(int(line.split()[1]) for line in project.lines("books")) == [n for n in range(count) if n % 100 != 99]


async def follow_next(host):
    """True once every run has ended."""
    ids = [id for needed in (await host.check()).definitions for id in needed.run_ids]
    for id in ids:
        _, verb, subject, *_ = ((await (await host.run(id)).state()).next or "remit state " + id).split()
        if verb in ("approve", "retry", "resume"):
            with contextlib.suppress(RemitError):
                await (host.effects.approve(subject) if verb == "approve" else getattr(await host.run(subject), verb)())
    return not ids


@pytest.mark.parametrize("seed", range(8))
async def test_whatever_is_commanded_following_next_ends_the_family_and_nothing_is_paid_twice(make_host, seed):
    draw, till, faults = random.Random(seed), Till(), []

    def version(bonus):
        def work(pay):
            if faults and (fault := faults.pop()):
                raise fault
            return pay + bonus

        child = payer(till)
        child.node(work, id="work")
        return mapping(mapping(child, "inner", concurrency=2), concurrency=2)

    def some(base):
        numbers = draw.sample(range(base, base + 8), 6)
        return [numbers[:3], numbers[3:4], numbers[4:]]

    versions = [version(0), version(100)]
    host = await make_host(versions, authorize=ALLOW)
    other = await make_host(versions, authorize=ALLOW)
    for base in range(0, 40, 10):
        faults[:] = draw.choices([None, None, None, KeyError(), Failure("NO")], k=12)
        family = [await host.start(versions[0], some(base))]
        for _ in range(10):
            run = await draw.choice([host, other]).run(draw.choice([*family, *await children(host, family[0])]).id)
            commands = {run.pause: (), run.resume: (), run.retry: (), run.state: ()}
            if run.workflow == "parent":
                commands |= {run.change_input: (some(base),), run.upgrade: (draw.choice(versions),)}
            commands |= {draw.choice([run.cancel, run.fork, run.state]): ()}
            command = draw.choice(list(commands))
            with contextlib.suppress(RemitError):
                made = await command(*commands[command])
                family += [made] if command == run.fork else []
            await asyncio.sleep(draw.random() / 100)
        faults.clear()
        await until(lambda: follow_next(host))
        for state in [await run.state() for run in family]:
            if state.status == "succeeded":
                bonus = 100 * (state.digest == versions[1].digest)
                assert state.result == [[n + bonus for n in inner] for inner in state.input]
    assert max(Counter(till.paid).values()) == 1
