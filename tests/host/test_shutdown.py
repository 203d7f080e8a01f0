"""A host's parts close in the order in which they need each other, whichever of them fail."""

import asyncio

import pytest

from remit.engine import Workflow
from remit.host import Host
from support import PATIENCE, Gate, statuses, until


async def test_p1_parts_close_in_order_though_every_one_fails(ledger, monkeypatch):
    host = await Host(ledger).__aenter__()
    parts = host.opened
    order = {
        "drain": (parts.controller, "drain"),
        "hand over": (parts.controller, "hand_over"),
        "lookups": (parts.keeper.reconciler, "close"),
        "writer": (parts.ledger, "close_writer"),
        "threads": (parts, "close_threads"),
        "reader": (parts.ledger, "close_reader"),
    }
    for name, (part, method) in order.items():

        def failing(*arguments, name=name, close=getattr(part, method)):  # noqa: B008
            close(*arguments)
            raise OSError(name)

        monkeypatch.setattr(part, method, failing)
    with pytest.raises(ExceptionGroup) as caught:
        await host.__aexit__()
    first, *others = caught.value.exceptions
    assert [str(error) for error in (*first.exceptions, *others)] == list(order)


async def test_p1_node_in_flight_is_recorded_before_the_ledger_closes_and_no_next_one_starts(ledger):
    wf, gate = Workflow("slow"), Gate()
    wf.node(lambda: gate.wait(), id="first")
    wf.node(lambda: 2, id="second")
    host = await Host(ledger, grace=PATIENCE).__aenter__()
    run, stopping = await host.start(wf), host.opened.site.stopping
    await gate.reached()
    closing = asyncio.create_task(host.__aexit__())
    await until(stopping.is_set)
    gate.open()
    await closing
    async with Host(ledger, worker=False) as host:
        state = await (await host.run(run.id)).state()
        assert (state.status, statuses(state)) == ("queued", {"first": "succeeded", "second": "pending"})
        assert await host.workers() == []
