"""Limits, lanes, shared budgets, and starting many runs."""

import asyncio
from itertools import pairwise

import pytest

from desk import desk, lookup_tool
from families import leaf, mapping
from remit.engine import Budget, Failure, Limit, Retry, Transient, Workflow
from remit.host.testing import Call, ScriptedModel, Submit
from support import Gate, refused, until, waiting_for

LOOK, FINE = Call("lookup", order="A17"), Submit({"cents": 1})


async def test_concurrency_holds_across_workers_and_workflows(make_host):
    running, most, limit = set(), [], Limit("db", concurrency=3)

    async def work(ctx):
        running.add(ctx.run_id)
        most.append(len(running))
        await asyncio.sleep(0.01)
        running.remove(ctx.run_id)

    workflows = [leaf(work, id, limit=limit) for id in ("one", "two")]
    hosts = [await make_host(workflows) for _ in range(3)]
    runs = [run for host, wf in zip(hosts, workflows, strict=False) for run in await host.start_many(wf, range(20))]
    await asyncio.gather(*(run.result() for run in runs))
    assert (len(most), max(most)) == (40, 3)


@pytest.mark.parametrize("rate", [{"per_second": 5}, {"per_minute": 300}])
async def test_no_second_holds_more_starts_than_the_rate_retries_included(make_host, rate):
    def work(ctx, requirement):
        if requirement % 2 and ctx.attempt == 1:
            raise Transient

    wf = leaf(work, limit=Limit("api", **rate), retry=Retry(delay=0))
    hosts = [await make_host([wf]) for _ in range(3)]
    runs = await hosts[0].start_many(wf, range(6))
    await asyncio.gather(*(run.result() for run in runs))
    starts = sorted([event.at for run in runs async for event in run.events() if event.kind == "node.started"])
    assert len(starts) == 9
    assert min((later - earlier).total_seconds() for earlier, later in pairwise(starts)) >= 0.2


async def test_other_work_is_not_held_up_and_the_parked_go_in_order(make_host, clock):
    order = []
    wf = leaf(lambda requirement: order.append(requirement), limit=Limit("slow", per_minute=0.1))
    host = await make_host(concurrency=2)
    runs = await host.start_many(wf, range(300))
    assert await (await host.start(leaf(id="other"), 4)).result() == 8
    state = await waiting_for(runs[-1], "limit")
    assert (order, state.next, state.error, state.nodes[0].attempts) == ([0], None, None, 0)
    await waiting_for(await host.start(wf, -1, priority=1), "limit")
    await runs[1].cancel()
    await runs[2].pause()
    await clock.advance(1300)
    await runs[2].resume()
    await clock.advance(630)
    assert order == [0, -1, 3, 2]


async def test_place_of_a_dead_worker_is_free_and_a_limit_that_is_gone_holds_nobody(make_host, crash_at):
    limit, crash = Limit("one", concurrency=1), crash_at("before:work")
    await (await make_host()).start(leaf(limit=limit), 1)
    await crash
    gate = Gate()
    async with make_host() as host:
        first, second = await host.start_many(leaf(lambda: gate.wait(), "other", limit=limit), [1, 2])
        await gate.reached()
        await waiting_for(second, "limit")
        await make_host([leaf(lambda: gate.wait(), "other")])
        await gate.reached(2)
        gate.open()
        await asyncio.gather(first.result(), second.result())


async def test_runs_parked_for_a_limit_that_is_renamed_keep_to_the_new_one(make_host, clock):
    done = []

    def limited(name):
        return leaf(lambda requirement: done.append(requirement), limit=Limit(name, per_minute=1))

    async with make_host() as host:
        runs = await host.start_many(limited("old"), range(4))
        await runs[0].result()
        await waiting_for(runs[-1], "limit")
    await make_host([limited("new")])
    for count in 2, 3, 4:
        await until(lambda count=count: len(done) >= count)
        assert done == list(range(count))
        await clock.advance(64)


async def test_parked_run_whose_code_is_gone_says_so(make_host):
    async with make_host() as host:
        _, run = await host.start_many(leaf(limit=Limit("slow", per_minute=0.01)), [1, 2])
        await waiting_for(run, "limit")
    run = await (await make_host([new := leaf(lambda: 7)])).run(run.id)
    assert (await run.settled()).reason == "version"
    await run.upgrade(new)
    assert await run.result() == 7


async def test_limit_on_an_agent_counts_its_requests(make_host, clock):
    model = ScriptedModel([LOOK, LOOK, FINE])
    run = await (await make_host(model=model)).start(desk(lookup_tool(), node={"limit": Limit("llm", per_minute=1)}))
    for requests in 1, 2:
        await until(lambda requests=requests: len(model.requests) == requests)
        assert (await waiting_for(run, "limit")).usage.calls == requests
        await clock.advance(64)
    await run.result()
    assert (len(model.requests), (await run.state()).nodes[0].attempts) == (3, 1)


async def test_agent_holds_no_place_while_its_tools_run(make_host):
    asking, most, both = [], [], asyncio.Barrier(3)

    class Counting(ScriptedModel):
        async def request(self, *given):
            asking.append(1)
            most.append(len(asking))
            await asyncio.sleep(0.005)
            asking.pop()
            return await super().request(*given)

    async def meet():
        await both.wait()

    wf = desk(meet, node={"limit": Limit("llm", concurrency=1)})
    runs = await (await make_host(model=Counting([Call(meet), FINE]))).start_many(wf, range(3))
    await asyncio.gather(*(run.result() for run in runs))
    assert most == [1] * 6


@pytest.mark.parametrize("bad", [{}, {"concurrency": 0}, {"per_minute": 0}, {"per_second": "5"}])
def test_limit_that_bounds_nothing_is_refused(bad):
    with refused("E_DEFINITION"):
        Limit("api", **bad)


async def test_limits_of_one_name_must_agree_except_with_older_versions(make_host):
    def limited(id, version="1", **numbers):
        (wf := Workflow(id, version)).node(lambda: 1, id="call", limit=Limit("api", **numbers))
        return wf

    old = [limited("a", per_second=5), limited("b", per_minute=300)]
    host = await make_host([*old, limited("a", "2", per_second=9), limited("b", "2", per_second=9)])
    with refused("E_DEFINITION", "`a.call` and `c.call` give the limit `api` different numbers"):
        await host.start(limited("c", per_second=50))
    with refused("E_DEFINITION", "different numbers"):
        make_host([old[0], limited("c", per_second=5, concurrency=2)])
    assert await (await host.start(limited("c", per_second=9))).result() == 1


async def test_family_shares_a_budget_that_agents_side_by_side_cannot_pass(make_host):
    model = ScriptedModel([LOOK, FINE])
    await make_host([wf := mapping(mapping(desk(lookup_tool()), "inner"))], model=model)
    run = await (await make_host(model=model)).start(wf, [[1, 2, 3], [4, 5, 6]], budget=Budget(steps=5))
    for spent in 5, 10:
        state = await run.settled()
        assert (state.reason, len(model.requests), state.usage.steps) == ("budget", spent, spent)
        assert "a shared budget" in state.error.message
        await run.top_up(revision=state.revision)
    await run.result()
    assert ((await run.state()).usage.steps, (await run.state()).usage.input_tokens) == (12, 120)


async def test_workflows_own_budget_holds_wherever_it_is_started(make_host):
    inner = Workflow("inner", budget=Budget(tokens=15))
    inner.child(desk(lookup_tool()), id="ask")(lambda: 1)
    run = await (await make_host(model=ScriptedModel([LOOK, FINE]))).start(mapping(inner), [1])
    assert "15 tokens" in (await run.settled()).error.message
    await run.top_up(tokens=1)
    await run.result()


async def test_lane_goes_one_at_a_time_in_order_whatever_is_commanded(make_host):
    order, failing = [], {1}
    wf = Workflow("w", input=int)
    wf.node(lambda requirement: order.append(requirement), id="first")
    wf.signal("go")

    @wf.node
    def last(requirement: int):
        if requirement in failing:
            raise Failure("NO")
        order.append(-requirement)

    hosts = [await make_host([wf]) for _ in range(2)]
    one, two, three, four = [await hosts[n % 2].start(wf, n, lane="a", priority=n) for n in (1, 2, 3, 4)]
    await (await hosts[0].start(wf, 9, lane="b")).settled()
    await one.settled()
    state = await four.state()
    assert (sorted(order), state.reason, state.behind, state.lane, state.next.split()[1:3]) == (
        [1, 9],
        "limit",
        one.id,
        "a",
        ["show", one.id],
    )
    order.clear()
    await three.cancel()
    await four.pause()
    await four.resume()
    await four.change_input(5)
    for run in four, one:
        await run.signal("go")
    await two.settled()
    failing.clear()
    assert (await one.retry()).behind == two.id
    await two.signal("go")
    await four.result()
    assert order == [2, -2, -1, 5, -5]


async def test_start_many_is_all_or_nothing_and_safe_to_repeat(make_host):
    host, wf = await make_host(), leaf()
    runs = await host.start_many(wf, iter([1, 2, 1]), keys=["a", "b", "a"])
    assert ([await run.result() for run in runs], runs[0].id == runs[2].id, await host.start_many(wf, [])) == (
        [2, 4, 2],
        True,
        [],
    )
    assert [run.id for run in await host.start_many(wf, [2, 1], keys=["b", "a"])] == [runs[1].id, runs[0].id]
    for code, words, inputs, keys in [
        ("E_INPUT", "Input 1", [3, "x"], None),
        ("E_INPUT", "2 inputs and 1 keys", [3, 4], ["c"]),
        ("E_INPUT", "cannot be a str", "34", None),
        ("E_INPUT", "100,000", range(10**9), None),
        ("E_KEY_CONFLICT", "'a'", [3, 4], ["c", "a"]),
        ("E_KEY_CONFLICT", "'c'", [3, 4], ["c", "c"]),
    ]:
        with refused(code, words):
            await host.start_many(wf, inputs, keys)
    assert len(await host.runs()) == 2
