"""Drain, seal and resume."""

import asyncio

from desk import desk
from families import leaf, mapping
from remit.engine import tool
from remit.host.testing import Call, ScriptedModel, Submit
from support import Gate, refused, statuses, until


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
