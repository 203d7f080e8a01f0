"""Keys, priorities, slots and listings."""

import asyncio
from typing import Annotated
from uuid import UUID, uuid4

import pytest
from pydantic import BaseModel, BeforeValidator, Field

from remit.engine import Workflow
from support import Gate, refused


def echo(calls=None, id="echo"):
    wf = Workflow(id)
    calls = [] if calls is None else calls
    wf.node(lambda requirement: calls.append(requirement) or requirement, id="echo")
    return wf


async def test_key_always_gives_the_same_run(make_host):
    calls, host = [], await make_host()
    wf = echo(calls)
    run = await host.start(wf, {"a": 1, "b": 2}, key="k")
    await run.result()
    assert (await host.start(wf, {"b": 2, "a": 1}, key="k")).id == (await host.run(workflow=wf, key="k")).id == run.id
    with refused("E_KEY_CONFLICT", run.id):
        await host.start(wf, {"a": 2}, key="k")
    assert (await host.start(echo(id="other"), 1, key="k")).id != run.id
    assert calls == [{"a": 1, "b": 2}]


async def test_key_still_matches_its_first_input_after_a_change(make_host):
    wf, host = echo(), await make_host(worker=False)
    run = await host.start(wf, 1, key="k")
    await run.change_input(2)
    assert {(await host.start(wf, input, key="k")).id for input in (1, 2)} == {run.id}


async def test_racing_starts_with_one_key_make_one_run(make_host):
    calls = []
    wf = echo(calls)
    hosts = [await make_host([wf]) for _ in range(3)]
    runs = await asyncio.gather(*(host.start(wf, n, key=f"k{n}") for n in range(10) for host in hosts * 2))
    assert await asyncio.gather(*(run.result() for run in runs)) == [n for n in range(10) for _ in range(6)]
    assert (len({run.id for run in runs}), sorted(calls)) == (10, list(range(10)))


@pytest.mark.parametrize("options", [{"key": ""}, {"key": 7}, {"key": "a\0"}, {"key": "k" * 513}, {"priority": "1"}])
async def test_bad_key_or_priority_is_refused(make_host, options):
    with refused("E_INPUT"):
        await (await make_host()).start(echo(), 1, **options)


async def test_any_text_can_be_a_key(make_host):
    key = "'; DROP TABLE remit_runs; -- $1 %s ? " + "🧾" * 470
    host = await make_host()
    run = await host.start(echo(), 1, key=key)
    assert (await (await host.run(workflow="echo", key=key)).state()).key == key
    assert await run.result() == 1


async def test_higher_priority_goes_first_and_equals_go_in_order(make_host):
    calls = []
    one, two = echo(calls), echo(calls, "other")
    async with make_host(worker=False) as host:
        for wf, name, priority in (one, "low", -1), (two, "a", 0), (one, "high", 5), (one, "b", 0), (two, "top", 9):
            await host.start(wf, name, priority=priority)
    await (await make_host([one, two], concurrency=1)).work(until_idle=True)
    assert calls == ["top", "high", "a", "b", "low"]


async def test_blocking_nodes_run_side_by_side_up_to_the_concurrency(make_host):
    gate, wf = Gate(), Workflow("w")
    wf.node(gate.wait, id="hold")
    host = await make_host(concurrency=20)
    runs = await asyncio.gather(*(host.start(wf) for _ in range(30)))
    await gate.reached(20)
    assert (len(await host.runs(status="running")), len(await host.runs(status="queued")), gate.arrivals) == (
        20,
        10,
        20,
    )
    gate.open()
    await asyncio.gather(*(run.result() for run in runs))
    assert gate.arrivals == 30


async def test_several_workers_share_runs_and_execute_each_node_once(make_host):
    calls, wf = [], Workflow("w")
    for id in "abc":
        wf.node(lambda ctx, requirement: calls.append(requirement), id=id)
    starter = await make_host(worker=False)
    runs = await asyncio.gather(*(starter.start(wf, n) for n in range(150)))
    await asyncio.gather(*(make_host([wf], concurrency=5).__aenter__() for _ in range(3)))
    await asyncio.gather(*(run.result() for run in runs))
    assert sorted(calls) == sorted([*range(150)] * 3)


async def test_runs_are_listed_newest_first_in_pages(make_host):
    host = await make_host(worker=False)
    ids = [(await host.start(echo(id=f"w{n % 2}"), n)).id for n in range(7)]
    await (await host.run(ids[2])).cancel()
    first = await host.runs(limit=4)
    second = await host.runs(limit=4, cursor=first.cursor)
    assert ([state.id for state in first + second], second.cursor) == (ids[::-1], None)
    assert [state.input for state in await host.runs(workflow="w0", status="queued")] == [6, 4, 0]
    for bad in {"limit": 0}, {"limit": 1001}, {"cursor": "x"}, {"status": "done"}, {"reason": "lunch"}:
        with refused("E_INPUT"):
            await host.runs(**bad)


async def test_listing_leaves_out_large_values(make_host):
    host = await make_host()
    run = await host.start(echo(), "x" * 20_000)
    await run.result()
    (state,) = await host.runs()
    assert (state.result, await host.artifact(state.result_ref)) == (None, "x" * 20_000)
    assert (await run.state()).result == "x" * 20_000


async def test_run_is_found_by_any_unique_prefix(make_host):
    host = await make_host(worker=False)
    ids = [run.id for run in await asyncio.gather(*(host.start(echo(), n) for n in range(40)))]
    assert (await host.run(ids[0][:8])).id == ids[0]
    shared = next(id[0] for id in ids if sum(other[0] == id[0] for other in ids) > 1)
    with refused("E_AMBIGUOUS"):
        await host.run(shared)
    for missing in "0000", "%", "_", ids[0] + "x":
        with refused("E_NOT_FOUND"):
            await host.run(missing)


async def test_waiting_with_a_timeout_leaves_the_run_alone(make_host):
    wf = echo()
    run = await (await make_host(worker=False)).start(wf, 1)
    with pytest.raises(TimeoutError):
        await run.result(timeout=0.02)
    assert "remit worker " in (await run.state()).next
    await make_host([wf])
    assert await run.result() == 1


async def test_events_are_past_then_live_and_end_with_the_run(make_host):
    gate, wf = Gate(), Workflow("w")
    wf.node(gate.wait, id="hold")
    id = (await (await make_host()).start(wf)).id
    run, seen = await (await make_host(worker=False)).run(id), []
    async for event in run.events():
        seen.append(event)
        if event.kind == "node.started":
            gate.open()
    assert [event.kind for event in seen] == ["run.started", "node.started", "node.succeeded", "run.succeeded"]
    assert [event async for event in run.events(after=seen[1].seq)] == seen[2:]


class Ticket(BaseModel):
    n: int
    ref: UUID = Field(default_factory=uuid4)


async def test_default_that_differs_each_time_is_made_once_and_does_not_defeat_a_key(make_host):
    wf = Workflow("w", input=Ticket)

    @wf.node
    def first(requirement: Ticket) -> UUID:
        return requirement.ref

    @wf.node
    def second(requirement: Ticket, first: UUID) -> bool:
        return requirement.ref == first

    starter = await make_host(worker=False)
    run = await starter.start(wf, {"n": 1}, key="k")
    await (await (await make_host(worker=False)).run(run.id)).change_input({"n": 2})
    await make_host([wf])
    assert await run.result() is True
    assert {(await starter.start(wf, {"n": n}, key="k")).id for n in (1, 2)} == {run.id}
    with refused("E_KEY_CONFLICT"):
        await starter.start(wf, {"n": 3}, key="k")


async def test_validator_that_throws_refuses_the_input(make_host):
    wf = Workflow("w", input=Annotated[str, BeforeValidator(lambda text: text.strip())])
    wf.node(lambda: 1, id="one")
    with refused("E_INPUT", "a validator raised AttributeError"):
        await (await make_host()).start(wf, 5)
