"""Child, map and loop nodes."""

import asyncio
import contextlib
import random
import re
from typing import Any

import pytest
from pydantic import BaseModel

from families import ALLOW, Till, child_statuses, children, leaf, mapping, payer, wait_for_children
from remit.engine import Done, Failed, Failure, RemitError, RunBlocked, RunFailed, Workflow
from support import Gate, refused, sql, statuses, waiting_for


class Doc(BaseModel):
    words: int


def picky(calls=None, broken=()):
    """Refuses 13, and throws on what is in `broken`."""

    def work(requirement):
        (calls if calls is not None else []).append(requirement)
        if requirement == 13:
            raise Failure("UNLUCKY", "not that one", evidence=[{"was": 13}])
        return 1 / 0 if requirement in broken else requirement * 2

    return leaf(work)


def waiter():
    wf = Workflow("waiter", input=int)
    wf.signal("go")
    wf.node(lambda requirement: requirement, id="work")
    wf.node(lambda ctx, requirement: ctx.deps.append(requirement), id="undo", on="failure")
    return wf


async def test_child_gives_its_typed_result_and_needs_no_listing(make_host):
    count = Workflow("count", input=str)

    @count.node
    def doc(requirement: str) -> Doc:
        return Doc(words=len(requirement.split()))

    wf = Workflow("parent", input=str)

    @wf.child(count)
    def counted(requirement: str) -> str:
        return requirement + " more"

    @wf.node
    def words(counted: Doc) -> int:
        return counted.words

    host = await make_host([wf])
    run = await host.start(wf, "one two", priority=7)
    assert (await run.result(), await run.output(counted)) == (3, Doc(words=3))
    (child,) = await children(host, run)
    assert (child.workflow, child.parent_id, child.input, child.priority) == ("count", run.id, "one two more", 7)
    assert [(node.kind, node.attempts) for node in (await run.state()).nodes] == [("child", 1), ("code", 1)]


@pytest.mark.parametrize("count", [0, 1, 7, 1000, 2003])
async def test_map_gives_results_in_order_and_keeps_to_its_concurrency(make_host, ledger, count):
    running, most = set(), []

    async def work(requirement):
        running.add(requirement)
        most.append(len(running))
        await asyncio.sleep(random.Random(requirement).random() / 500)
        running.remove(requirement)
        return -requirement

    run = await (await make_host()).start(mapping(leaf(work), concurrency=60 if count > 7 else 3), list(range(count)))
    assert await run.result() == [-number for number in range(count)]
    progress = (await run.state()).nodes[0].progress
    assert (progress.done, progress.total, len(most)) == (count, count, count)
    assert max(most, default=0) <= (60 if count > 7 else 3)
    assert sql(ledger, "SELECT * FROM remit_items") == []


async def test_nested_maps_need_only_one_slot(make_host):
    run = await (await make_host(concurrency=1)).start(mapping(mapping(leaf(), "inner")), [[1, 2], [], [3]])
    assert await run.result() == [[2, 4], [], [6]]


@pytest.mark.parametrize(
    ("given", "words"),
    [("text", "gave str"), ({"a": 1}, "gave dict"), ([*range(1500), "x"], "index 1500"), ([0] * 100_001, "100,000")],
    ids=range(4),
)
async def test_bad_list_starts_nothing(make_host, given, words):
    host = await make_host()
    run = await host.start(mapping(leaf()), given)
    with pytest.raises(RunFailed, match=words):
        await run.result()
    assert await children(host, run) == []


async def test_results_past_the_limit_wait_with_the_way_out(make_host):
    run = await (await make_host()).start(mapping(leaf(lambda: "x" * 6_000_000)), [1, 2, 3])
    with pytest.raises(RunBlocked, match="16 MiB together"):
        await run.result()


async def test_collect_gives_failures_and_each_can_be_run_again_alone(make_host):
    calls, broken = [], {4}
    wf = mapping(picky(calls, broken), collect=True, concurrency=2)

    @wf.node
    def kinds(each: list[dict | int | Failed]) -> list[str]:
        return [type(item).__name__ for item in each]

    host = await make_host()
    run = await host.start(wf, [1, 13, 4, 5])
    assert await run.result() == ["int", "Failed", "Failed", "int"]
    one, refused_, thrown, five = await run.output("each")
    assert (one, five, refused_.input, refused_.code, refused_.message) == (2, 10, 13, "UNLUCKY", "not that one")
    assert (thrown.code, thrown.message) == ("E_EXCEPTION", "ZeroDivisionError: division by zero")
    broken.clear()
    await (again := await host.run(thrown.run_id)).retry()
    assert (await again.result(), sorted(calls), (await run.state()).status) == (8, [1, 4, 4, 5, 13], "succeeded")


async def test_collect_and_optional_never_swallow_an_unknown_outcome(make_host):
    class Blind(Till):
        reconcile = Till.__base__.reconcile

        def execute(self, request, key):
            raise ConnectionResetError

    host = await make_host(authorize=ALLOW)
    run = await host.start(mapping(payer(Blind()), collect=True, optional=True), [1])
    with pytest.raises(RunBlocked) as blocked:
        await run.result()
    state = blocked.value.state
    assert (state.reason, state.next.split()[1:3]) == ("outcome", ["resolve", state.effect_id])
    await host.effects.resolve(state.effect_id, 99)
    assert await run.result() == [99]


async def test_optional_child_that_throws_gives_none(make_host):
    wf = Workflow("parent")
    wf.child(mapping(picky(broken={1}), "inner"), id="try", optional=True)(lambda: [1])
    assert await (await (await make_host()).start(wf)).result() is None


async def test_first_failure_cancels_the_rest_and_a_retry_keeps_what_succeeded(make_host):
    undone, listed, failing = [], [], {2}
    child = Workflow("child", input=int)
    child.signal("go", when=lambda requirement: requirement in (2, 3) and bool(failing))

    @child.node
    def work(ctx, requirement: int) -> list[int]:
        if requirement in failing:
            raise Failure("NO", "refused", evidence={"item": requirement})
        return [requirement, ctx.attempt]

    child.node(
        lambda requirement: undone.append(requirement),
        id="undo",
        on="failure",
        when=lambda requirement: requirement == 3,
    )
    wf = Workflow("parent")
    wf.map(child, id="each", concurrency=2)(lambda: listed.append(1) or [1, 2, 3, 4])
    host = await make_host()
    run = await host.start(wf)
    await wait_for_children(host, run, "succeeded", "waiting", "waiting")
    await (second := await host.run((await children(host, run))[1].id)).signal("go")
    with pytest.raises(RunFailed, match=rf"Item 1 \(run {second.id} of `child`\): refused") as failed:
        await run.result()
    assert (failed.value.code, failed.value.state.error.evidence, undone) == ("NO", [{"item": 2}], [3])
    assert await child_statuses(host, run) == ["succeeded", "failed", "cancelled"]
    failing.clear()
    await run.retry()
    assert (await run.result(), listed) == ([[1, 1], [2, 2], [3, 1], [4, 1]], [1])


async def test_parent_shows_why_its_children_are_blocked_and_one_retry_moves_them_all(make_host):
    calls, broken = [], {2, 4}
    host = await make_host()
    run = await host.start(mapping(mapping(picky(calls, broken), "inner")), [[1, 2], [3, 4]])
    with pytest.raises(RunBlocked, match="ZeroDivisionError") as blocked:
        await run.result()
    state = blocked.value.state
    assert (state.reason, state.next.split()[1:3]) == ("recovery", ["retry", run.id])
    assert (await (await host.run(state.behind)).state()).input == 2
    assert [len(await host.runs(reason=reason)) for reason in ("recovery", "children", "retry")] == [5, 0, 0]
    broken.clear()
    await run.retry()
    assert (await run.result(), sorted(calls)) == ([[2, 4], [6, 8]], [1, 2, 2, 3, 4, 4])


async def test_parent_shows_each_approval_in_turn_and_its_progress(make_host):
    host, till = await make_host(), Till()
    run = await host.start(mapping(payer(till), concurrency=2), [1, 2, 3])
    for done in range(3):
        state = await run.settled()
        assert (state.reason, state.next.split()[1:3]) == ("approval", ["approve", state.effect_id])
        assert (state.nodes[0].progress.done, state.nodes[0].progress.total) == (done, 3)
        await host.effects.approve(state.effect_id)
    assert (await run.result(), len(await host.effects.list(run=run))) == ([1, 2, 3], 3)


@pytest.mark.parametrize("cleanup", [True, False])
async def test_cancel_reaches_every_descendant_before_the_parent_cleans_up(make_host, cleanup):
    undone, wf = [], mapping(mapping(waiter(), "inner", concurrency=1))
    wf.node(lambda ctx: ctx.deps.append("parent"), id="undo", on="failure")
    host = await make_host(deps=undone)
    run = await host.start(wf, [[1, 2], [3]])
    assert (await run.settled()).reason == "signal"
    await run.cancel(cleanup=cleanup)
    assert ((await run.settled()).status, {state.status for state in await host.runs()}) == ("cancelled", {"cancelled"})
    assert (sorted(undone[:2]), undone[2:], len(await host.runs())) == (
        ([1, 3], ["parent"], 5) if cleanup else ([], [], 5)
    )
    with refused("E_OWNED", "cancelled"):
        await (await host.run((await children(host, run))[0].id)).upgrade(mapping(waiter(), "inner"))


async def test_blocked_descendant_is_named_once(make_host):
    host = await make_host()
    run = await host.start(mapping(versions([], 1), "outer"), [[2]])
    state = await run.settled()
    assert re.findall("In run (.*?):", state.error.message) == [state.behind]


async def test_cancelled_child_fails_its_parent(make_host):
    host = await make_host(deps=[])
    run = await host.start(mapping(waiter()), [1])
    await (await host.run((await run.settled()).behind)).cancel()
    assert ((await run.settled()).status, (await run.state()).error.code) == ("failed", "E_CANCELLED")


async def test_pause_reaches_every_descendant_and_starts_no_more(make_host):
    gate, calls = Gate(), []
    child = leaf(lambda: gate.wait())
    child.node(lambda requirement: calls.append(requirement) or requirement, id="then")
    host = await make_host()
    run = await host.start(mapping(mapping(child, "inner", concurrency=1)), [[1, 2]])
    await gate.reached()
    assert (await run.pause()).status == "paused"
    gate.open()
    (inner,) = await children(host, run)
    await wait_for_children(host, inner.id, "paused")
    (held,) = await children(host, inner.id)
    assert (calls, held.next.split()[1:3]) == ([], ["resume", run.id])
    with refused("E_OWNED", "paused"):
        await (await host.run(held.id)).resume()
    await run.resume()
    assert await run.result() == [[1, 2]]


async def test_timeout_bounds_the_children(make_host, clock):
    undone = []
    host = await make_host(deps=undone)
    run = await host.start(mapping(waiter(), timeout=60, concurrency=1), [1, 2])
    await run.settled()
    await clock.advance(61)
    with pytest.raises(RunFailed, match="E_TIMEOUT"):
        await run.result()
    assert (undone, await child_statuses(host, run)) == ([1], ["cancelled"])


def versions(calls, factor):
    child = Workflow("child", input=int)
    child.node(lambda requirement: calls.append(("read", requirement)) or requirement, id="read")
    child.node(lambda read: calls.append(("work", read)) or read * factor // (read + factor - 3), id="work")
    return mapping(child, concurrency=1)


@pytest.mark.parametrize("keep", [False, True])
async def test_upgrade_moves_the_whole_family(make_host, keep):
    calls = []
    old, new = versions(calls, 1), versions(calls, 30)
    async with make_host() as host:
        run = await host.start(old, [4, 2, 3])
        stuck = (await run.settled()).behind
    calls.clear()
    host = await make_host([new])
    run = await host.run(run.id)
    assert (await run.state()).next.split()[1:4:2] == ["upgrade", run.id]
    with refused("E_OWNED", run.id):
        await (await host.run(stuck)).upgrade(new.children[0])
    assert "`child` changed" in (await run.upgrade(new, keep)).changes
    assert await run.result() == [2 if keep else 3, 2, 3]
    assert sorted(calls) == [("read", 3), ("work", 2), ("work", 3), *[("work", 4)] * (not keep)]
    assert (len(await children(host, run)), (await host.check()).definitions) == (3, [])


async def test_upgrade_of_a_failed_map_goes_on_with_its_items(make_host):
    calls = []
    host = await make_host()
    run = await host.start(mapping(picky(calls), concurrency=1), [1, 13, 2])
    await run.settled()
    await run.upgrade(mapping(leaf(), concurrency=1), keep=True)
    assert (await run.result(), calls, len(await children(host, run))) == ([2, 26, 4], [1, 13], 3)


async def test_upgrade_that_changes_the_list_supersedes_the_children(make_host):
    undone, new = [], Workflow("parent")
    new.map(waiter(), id="each")(lambda requirement: requirement[:0])
    host = await make_host(deps=undone)
    run = await host.start(mapping(waiter()), [1])
    await run.settled()
    await run.upgrade(new)
    assert (await run.result(), undone, await child_statuses(host, run)) == ([], [1], ["cancelled"])


@pytest.mark.parametrize(("limit", "result"), [(5, 8), (2, 4), (1, 2)])
async def test_loop_ends_when_a_result_will_do_or_at_its_limit(make_host, limit, result):
    grow = Workflow("grow", input=Doc, output=Doc)
    grow.node(lambda requirement: {"words": requirement["words"] * 2}, id="double")
    wf = Workflow("parent")
    wf.loop(grow, until=lambda doc: doc.words > 5, limit=limit, id="rounds")(lambda: Doc(words=1))
    host = await make_host()
    run = await host.start(wf)
    assert await run.result() == Doc(words=result)
    assert [child.input["words"] for child in await children(host, run)] == [1, 2, 4][:limit]
    assert (await run.state()).nodes[0].progress.done == min(limit, 3)


async def test_loop_goes_on_from_the_round_that_failed(make_host):
    calls, failing = [], [3]

    def step(requirement):
        calls.append(requirement)
        if requirement in failing:
            raise Failure("NO")
        raise Done(requirement + 1)

    async def enough(number: int):
        return number == 5

    wf = Workflow("parent")
    wf.loop(leaf(step), until=enough, limit=9, id="rounds")(lambda: 1)
    run = await (await make_host()).start(wf)
    assert "Round 3" in (await run.settled()).error.message
    failing.clear()
    await run.retry()
    assert (await run.result(), calls) == (5, [1, 2, 3, 3, 4])


async def test_upgrade_in_the_middle_of_a_loop_keeps_no_round_of_the_old_code(make_host):
    def version(add):
        step, wf = Workflow("step", input=int), Workflow("looper")
        step.signal("go", when=lambda requirement: requirement == 2)
        step.node(lambda requirement: requirement + add, id="add")
        wf.loop(step, id="spin", limit=3)(lambda: 0)
        return wf

    host = await make_host()
    run = await host.start(version(1), None)
    await waiting_for(run, "signal")
    await run.upgrade(version(100))
    while (state := await run.settled()).reason == "signal":
        await (await host.run(state.behind)).signal("go")
    assert state.result == 300


@pytest.mark.parametrize("commit", range(1, 9))
async def test_loop_in_a_later_generation_survives_a_crash_after_any_commit(make_host, crash_at, commit):
    wf = Workflow("looper")
    wf.signal("go", when=lambda requirement: requirement == 0)
    wf.loop(leaf(), id="spin", limit=3)(lambda requirement: requirement)
    host = await make_host()
    await (run := await host.start(wf, 0)).settled()
    crash, writes = crash_at("after:#1"), []
    # Commits with no event count too, which no crash point names.
    crash._probe = lambda side, tx: (
        side == "after" and tx.saved and (writes.append(1) or len(writes) > commit) and crash._strike()
    )
    with contextlib.suppress(RemitError):
        await run.change_input(1)
    await crash
    assert await (await (await make_host([wf])).run(run.id)).result() == 8


async def test_retry_takes_cancelled_descendants_up_where_they_stopped(make_host):
    child, failing = Workflow("item", input=int), [True]
    child.signal("paid")

    @child.node
    def work(requirement):
        if requirement == 2 and failing and failing.pop():
            raise Failure("NO")

    child.signal("end", when=lambda requirement: requirement == 1)
    host = await make_host()
    run = await host.start(mapping(mapping(child, "inner")), [[1], [2]])
    await run.settled()
    first, second = [await host.run((await children(host, each.id))[0].id) for each in await children(host, run)]
    await first.signal("paid", key="event-1")
    await first.settled()
    await second.signal("paid")
    assert ((await run.settled()).status, (await first.state()).status) == ("failed", "cancelled")
    await run.retry()
    assert "end" in (await run.settled()).next.split()
    await first.signal("end")
    assert (await run.result(), (await first.state()).generation) == ([[None], [None]], 1)


async def test_clean_up_node_may_have_children(make_host):
    calls, wf = [], Workflow("parent")
    wf.signal("never")
    wf.map(picky(calls), id="tidy", on="always")(lambda: [1, 2])
    run = await (await make_host()).start(wf)
    await waiting_for(run, "signal")
    await run.cancel()
    state = await run.settled()
    assert (state.status, statuses(state)["tidy"], sorted(calls)) == ("cancelled", "succeeded", [1, 2])


def annotated(returns):
    def give(): ...

    give.__annotations__["return"] = returns
    return give


def nested(levels):
    return mapping(nested(levels - 1), f"level{levels}") if levels else leaf()


@pytest.mark.parametrize(
    ("define", "words"),
    [
        (lambda wf: wf.child(wf), "its own child"),
        (lambda wf: wf.child("leaf"), "not a Workflow"),
        (lambda wf: wf.child(leaf())(annotated(str)), "takes int"),
        (lambda wf: wf.map(leaf())(annotated(int)), "a list of inputs"),
        (lambda wf: wf.map(leaf())(annotated(list[str])), "each item"),
        (lambda wf: wf.map(leaf(), concurrency=0), "concurrency"),
        (lambda wf: wf.loop(leaf(annotated(str)))(annotated(Any)), "each result"),
        (lambda wf: wf.loop(leaf(), until=lambda: True), "one result"),
        (lambda wf: wf.loop(leaf(), limit=0), "limit"),
        (lambda wf: wf.child(nested(16)), "16 levels"),
        (lambda wf: wf.sleep(annotated(str)), "timedelta"),
        (lambda wf: wf.signal("paid", timeout=-1), "timeout"),
        (lambda wf: wf.node(annotated(int), limit=3), "Limit"),
    ],
    ids=range(13),
)
def test_bad_definition_is_refused(define, words):
    with refused("E_DEFINITION", words):
        define(Workflow("parent"))


def test_digest_covers_the_child_and_not_the_concurrency():
    plain = mapping(leaf()).digest
    assert mapping(leaf(), concurrency=3).digest == plain
    assert len({plain, mapping(leaf(), collect=True).digest, mapping(leaf(lambda: 1)).digest}) == 3
