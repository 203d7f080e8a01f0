"""Drain, seal and resume."""

import asyncio
from dataclasses import replace

from desk import desk
from families import ALLOW, Till, leaf, mapping
from remit.engine import Workflow, tool
from remit.engine.worker import controller
from remit.host import BlockingHost, Host
from remit.host.testing import Call, ScriptedModel, Submit
from support import Gate, refused, sql, statuses, until


def two_steps(gate):
    wf = leaf(lambda: gate.wait())
    wf.node(lambda: "done", id="then")
    return wf


async def test_drain_starts_nothing_new_and_seal_needs_it_done(make_host):
    gate, operator = Gate(), await make_host(worker=False)
    host = await make_host([wf := two_steps(gate)])
    with refused("E_UNDRAINED", "no drain"):
        await operator.maintenance("seal")
    first = await host.start(wf, 1)
    await gate.reached()
    now = await operator.maintenance("drain", timeout=0, by="ann")
    assert (now.state, now.by, [(each.run_id, each.node) for each in now.undrained]) == (
        "draining",
        "ann",
        [(first.id, "work")],
    )
    with refused("E_UNDRAINED", first.id):
        await operator.maintenance("seal")

    async def aware():
        return not (await operator.maintenance()).unaware

    await until(aware)
    second = await host.start(mapping(leaf(id="other")), [1])
    gate.open()
    assert (await operator.maintenance("drain")).state == "drained"
    late = await make_host([wf])
    await asyncio.gather(host.work(until_idle=True), late.work(until_idle=True))
    state = await first.state()
    assert (statuses(state), state.next.split()[1:3]) == (
        {"work": "succeeded", "then": "pending"},
        ["maintenance", "resume"],
    )
    assert ((await second.state()).nodes[0].attempts, {each.state for each in await operator.workers()}) == (
        0,
        {"draining"},
    )
    assert (await operator.maintenance("resume")).state == "off"
    assert (await first.result(), await second.result()) == ("done", [2])


async def test_sealed_worker_never_works_again_and_a_new_one_resumes(make_host):
    old = await make_host([wf := leaf()])
    await old.maintenance("drain")
    run = await old.start(wf, 2)
    (worker,) = await old.workers()
    assert (await old.maintenance("seal")).sealed == [worker.id]
    assert (await old.maintenance("drain")).state == "sealed"
    assert (await old.maintenance("resume")).sealed == [worker.id]
    await old.work(until_idle=True)
    state = await run.state()
    assert (state.status, state.next.split()[1], [each.state for each in await old.workers()]) == (
        "queued",
        "worker",
        ["sealed"],
    )
    await make_host([wf])
    assert await run.result() == 4


async def test_agent_drains_between_its_steps(make_host):
    gate, model = Gate(), ScriptedModel([Call("slow"), Submit({"cents": 1})])
    host = await make_host(model=model)
    run = await host.start(desk(tool(lambda: gate.wait(), name="slow")))
    await gate.reached()
    await host.maintenance("drain", timeout=0)
    await host.controller.look()
    gate.open()
    assert ((await host.maintenance("drain")).state, len(model.requests)) == ("drained", 1)
    await host.maintenance("resume")
    assert ((await run.result())["cents"], gate.arrivals) == (1, 1)


async def test_silent_worker_is_sealed_too_and_sends_nothing_when_it_wakes(make_host, ledger):
    gate, till, wf = Gate(), Till(), Workflow("w")
    wf.effect(till, id="pay")(lambda: gate.wait() or 1)
    host, operator = await make_host([wf], authorize=ALLOW), await make_host(worker=False)
    run = await host.start(wf)
    await gate.reached()
    (attempt,), writer = host.controller.active.values(), (await host.assembly()).ledger
    await writer.write(lambda _: setattr(host.controller, "_left", True))  # It takes no more turns.
    sql(ledger, "UPDATE remit_workers SET lease_until_ms = 0")
    host.controller._lease = replace(host.controller._lease, until_ms=0)
    await operator.maintenance("drain")
    await operator.maintenance("seal")
    gate.open()
    await until(lambda: attempt.over)
    assert till.paid == []
    await writer.write(lambda _: setattr(host.controller, "_left", False))
    await operator.maintenance("resume")
    await host.work(until_idle=True)
    assert till.paid == []
    await make_host([wf], authorize=ALLOW)
    assert (await run.result(), till.paid) == (1, [1])


async def test_drain_does_not_pass_a_worker_that_is_joining(empty_postgresql, monkeypatch):
    joining, working, mode_of = Gate(), Gate(), controller.mode_of
    waits = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND application_name = current_schema()"
    async with Host(empty_postgresql, create=True, worker=False) as operator:
        await operator.start(wf := two_steps(working), 1)
        monkeypatch.setattr(controller, "mode_of", lambda *given: (mode_of(*given), joining.wait())[0])

        async def work():
            async with Host(empty_postgresql, workflows=[wf]) as host:
                await host.work(until_idle=True)

        worker = asyncio.ensure_future(asyncio.to_thread(asyncio.run, work()))
        await joining.reached()
        drain = asyncio.ensure_future(asyncio.to_thread(drain_at_once, empty_postgresql))
        await until(lambda: drain.done() or sql(empty_postgresql, waits))
        joining.open()
        state = await drain
        working.open()
        await worker
    assert state == "draining"


def drain_at_once(ledger):
    with BlockingHost(ledger, worker=False) as host:
        return host.maintenance("drain", timeout=0).state
