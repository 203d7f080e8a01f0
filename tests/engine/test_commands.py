"""Pause, resume, cancel and new input, given through the worker's host and through another."""

import asyncio

import pytest
from pydantic import BaseModel, field_validator

from remit.engine import Failure, RunCancelled, Transient, Workflow
from support import Gate, kinds, refused, statuses, until, waiting_for


class Job(BaseModel):
    name: str
    note: str = ""

    @field_validator("name")
    @classmethod
    def known(cls, name):
        if name == "nobody":
            raise ValueError("no such job")
        return name


def gated(gate, calls):
    wf = Workflow("gated", input=Job)

    @wf.node
    def first(requirement: Job) -> str:
        calls.append(f"first {requirement.name}")
        gate.wait()
        return requirement.name + requirement.note

    @wf.node
    def second(first: str) -> str:
        calls.append(f"second {first}")
        return first.upper()

    return wf


@pytest.fixture(params=["same host", "another host"])
async def held(request, make_host):
    """A run that is held in its first node, as seen by whoever commands it."""
    gate, calls = Gate(), []
    host = await make_host()
    run = await host.start(gated(gate, calls), Job(name="a", note="!"))
    await gate.reached()
    if request.param == "another host":
        run = await (await make_host(worker=False)).run(run.id)
    yield run, gate, calls
    gate.open()


async def test_pause_lets_the_node_finish_and_starts_no_other(held):
    run, gate, calls = held
    state = await run.pause(by="ops")
    assert (state.status, state.requested) == ("running", ["pause"])
    gate.open()
    state = await run.settled()
    assert (state.status, statuses(state)) == ("paused", {"first": "succeeded", "second": "pending"})
    assert state.next.startswith(f"remit resume {run.id}")
    await run.resume()
    assert await run.result() == "A!"
    assert calls == ["first a", "second a!"]
    assert [event.data["by"] async for event in run.events() if event.kind == "run.paused"] == ["ops"]


async def test_cancel_waits_for_the_drain_and_drops_the_late_result(held):
    run, gate, calls = held
    await run.cancel()
    assert "thread remit-node-" in (await waiting_for(run, "drain")).error.message
    gate.open()
    with pytest.raises(RunCancelled) as cancelled:
        await run.result()
    assert (cancelled.value.code, cancelled.value.state.nodes[0].output) == ("E_CANCELLED", None)
    assert (statuses(cancelled.value.state)["first"], calls) == ("cancelled", ["first a"])


async def test_change_input_replaces_the_whole_input_after_the_drain(held):
    run, gate, calls = held
    await run.change_input({"name": "b"})
    assert (await waiting_for(run, "drain")).generation == 1
    assert calls == ["first a"]
    gate.open()
    assert await run.result() == "B"
    assert (calls, (await run.state()).generation) == (["first a", "first b", "second b"], 2)


async def test_cancel_comes_before_pause_and_new_input(held):
    run, gate, calls = held
    await run.change_input({"name": "b"})
    await run.cancel()
    await run.pause()
    gate.open()
    state = await run.settled()
    assert (state.status, state.generation, calls) == ("cancelled", 1, ["first a"])


async def test_pause_comes_before_new_input(held):
    run, gate, calls = held
    await run.pause()
    await run.change_input({"name": "b"})
    gate.open()
    state = await run.settled()
    assert (state.status, state.requested, calls) == ("paused", ["input"], ["first a"])
    await run.resume()
    assert await run.result() == "B"


async def test_bad_new_input_is_refused_and_changes_nothing(held):
    run, gate, _ = held
    with refused("E_INPUT", "name"):
        await run.change_input({"note": "no name"})
    gate.open()
    assert await run.result() == "A!"


async def test_input_that_only_the_code_can_refuse_waits_to_be_replaced(make_host):
    wf = gated(gate := Gate(), [])
    gate.open()
    id = (await (await make_host(worker=False)).start(wf, {"name": "a"})).id
    run = await (await make_host(worker=False)).run(id)
    await run.change_input({"name": "nobody"})
    await make_host([wf])
    state = await run.settled()
    assert (state.reason, state.error.code) == ("recovery", "E_INVALID_REQUIREMENT")
    assert state.next.startswith(f"remit change-input {id}")
    await run.change_input({"name": "c"})
    assert await run.result() == "C"


async def test_old_generations_outputs_stay_readable(make_host):
    wf = Workflow("w", input=int)
    wf.node(lambda requirement: requirement + 100, id="add")
    wf.node(lambda requirement: 1 / requirement, id="divide")
    host = await make_host()
    run = await host.start(wf, 0)
    await run.settled()
    await run.change_input(2)
    await run.result()
    outputs = [event async for event in run.events() if (event.kind, event.node) == ("node.succeeded", "add")]
    assert [(each.generation, await host.artifact(each.data["output"])) for each in outputs] == [(1, 100), (2, 102)]


@pytest.mark.parametrize("ending", ["succeeded", "failed", "cancelled"])
async def test_no_command_but_retry_revives_a_finished_run(make_host, ending):
    wf = Workflow("w")

    @wf.node
    def end(requirement):
        if requirement != "succeeded":
            raise Failure("NO") if requirement == "failed" else KeyError()

    run = await (await make_host()).start(wf, ending)
    if (await run.settled()).status == "waiting":
        await run.cancel()
        assert (await run.cancel()).status == "cancelled"
    else:
        with refused("E_RUN_ENDED"):
            await run.cancel()
    before = await kinds(run)
    commands = [run.pause, run.resume, lambda: run.change_input("succeeded")] + [run.retry] * (ending != "failed")
    for command in commands:
        with refused("E_RUN_ENDED", ending):
            await command()
    assert ((await run.state()).status, await kinds(run)) == (ending, before)


async def test_repeated_command_id_gives_the_first_answer_even_after_a_restart(make_host):
    wf = gated(Gate(), [])
    async with make_host(worker=False) as host:
        run, other = await host.start(wf, {"name": "a"}), await host.start(wf, {"name": "b"})
        first = await run.change_input({"name": "c"}, command_id="one")
        await run.pause()
    host = await make_host([wf], worker=False)
    run, other = await host.run(run.id), await host.run(other.id)
    assert await run.change_input({"name": "c"}, command_id="one") == first
    for again in run.change_input({"name": "d"}, command_id="one"), other.change_input({"name": "c"}, command_id="one"):
        with refused("E_COMMAND_CONFLICT"):
            await again
    with refused("E_COMMAND_CONFLICT"):
        await run.cancel(command_id="one")
    state = await run.state()
    assert (state.status, state.generation, state.requested) == ("paused", 2, [])


async def test_one_command_id_from_many_hosts_at_once_acts_once(make_host):
    id = (await (await make_host(worker=False)).start(gated(Gate(), []), {"name": "a"})).id
    runs = [await (await make_host(worker=False)).run(id) for _ in range(4)]
    answers = await asyncio.gather(*(run.change_input({"name": "b"}, command_id="one") for run in runs))
    assert {answer.generation for answer in answers} == {(await runs[0].state()).generation} == {2}


async def test_refused_command_does_not_fail_its_neighbours(make_host):
    wf, host = gated(Gate(), []), await make_host(worker=False)
    runs = [await host.start(wf, {"name": "a"}) for _ in range(20)]
    await asyncio.gather(*(run.cancel() for run in runs[::2]))
    answers = await asyncio.gather(*(run.pause() for run in runs), return_exceptions=True)
    assert [getattr(answer, "code", None) or answer.status for answer in answers] == ["E_RUN_ENDED", "paused"] * 10


async def test_cancel_interrupts_an_async_node_even_one_that_swallows_it(make_host):
    wf, began = Workflow("w"), asyncio.Event()

    @wf.node
    async def stubborn():
        began.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "made up"

    run = await (await make_host()).start(wf)
    await began.wait()
    await run.cancel()
    state = await run.settled()
    assert (state.status, state.nodes[0].output) == ("cancelled", None)


async def test_work_cut_short_on_seeing_stopping_is_dropped_and_done_again(make_host):
    wf, began = Workflow("w"), []

    @wf.node
    async def batch(ctx) -> str:
        began.append(1)
        while ctx.attempt == 1:
            if ctx.stopping:
                return "half"
            await asyncio.sleep(0.005)
        return "whole"

    run = await (await make_host()).start(wf)
    await until(lambda: began)
    await run.pause()
    assert statuses(await run.settled()) == {"batch": "pending"}
    await run.resume()
    assert await run.result() == "whole"


async def test_plain_cancel_lets_a_cleanup_node_finish(make_host):
    gate, wf = Gate(), Workflow("w")
    wf.node(lambda: 1, id="work")
    wf.node(lambda: gate.wait() or "tidied", id="tidy", on="always")
    run = await (await make_host()).start(wf)
    await gate.reached()
    await run.cancel()
    gate.open()
    state = await run.settled()
    assert (state.status, state.nodes[1].output, gate.arrivals) == ("cancelled", "tidied", 1)


async def test_pause_holds_a_backoff_and_resume_returns_to_it(make_host, clock):
    wf = Workflow("w")

    @wf.node
    def call(ctx):
        if ctx.attempt == 1:
            raise Transient(retry_after=600)

    run = await (await make_host()).start(wf)
    due_at = (await waiting_for(run, "retry")).due_at
    assert (await run.pause()).status == "paused"
    state = await run.resume()
    assert (state.reason, state.due_at) == ("retry", due_at)
    await run.pause()
    await clock.advance(3600)
    assert (await run.state()).nodes[0].attempts == 1
    await run.resume()
    assert (await run.settled()).status == "succeeded"
