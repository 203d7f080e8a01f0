"""Stored backoff, timeouts and recovery."""

import asyncio
import socket
import urllib.request
from datetime import timedelta

import pytest

from remit.engine import Failure, Retry, RunBlocked, Transient, Workflow
from support import Gate, kinds, refused, statuses, waiting_for


def flaky(errors, **options):
    """A workflow whose second node raises each of `errors` in turn."""
    wf, calls = Workflow("flaky"), []
    wf.node(lambda: calls.append("first"), id="first")

    @wf.node(**options)
    def call(ctx) -> int:
        calls.append("call")
        if errors:
            raise errors.pop(0)
        return ctx.attempt

    return wf, calls


async def test_backoff_doubles_and_outlives_a_restart(make_host, clock):
    wf, calls = flaky([Transient("busy"), ConnectionError(), TimeoutError()], retry=Retry(delay=100))
    async with make_host([wf]) as host:
        run = await host.start(wf)
        state = await waiting_for(run, "retry")
    assert (state.error.code, state.error.message) == ("E_TRANSIENT", "busy")
    assert timedelta(seconds=90) < state.due_at - clock.now() <= timedelta(seconds=100)
    run = await (await make_host([wf])).run(run.id)
    for seconds, made in (90, 1), (10, 2), (190, 2), (10, 3), (390, 3), (10, 4):
        await clock.advance(timedelta(seconds=seconds))
        assert calls.count("call") == made
    assert await run.result() == 4
    assert calls.count("first") == 1


async def test_short_backoff_needs_no_test_clock(make_host):
    wf, _ = flaky([Transient(), Transient()], retry=Retry(delay=0.01))
    assert await (await (await make_host()).start(wf)).result() == 3


async def test_retry_after_is_honoured_and_the_retry_command_skips_it(make_host, clock):
    wf, calls = flaky([Transient("slow down", retry_after=3600)])
    run = await (await make_host()).start(wf)
    await clock.advance(timedelta(minutes=59))
    assert calls.count("call") == 1
    assert (await run.state()).next.startswith(f"remit retry {run.id}")
    await run.retry()
    assert await run.result() == 2


async def test_last_retry_waits_for_recovery_and_retry_gives_a_fresh_allowance(make_host, clock):
    wf, calls = flaky([Transient("busy")] * 5)
    run = await (await make_host()).start(wf)
    await clock.advance(timedelta(days=1))
    with pytest.raises(RunBlocked, match=f"remit retry {run.id}"):
        await run.result()
    assert calls.count("call") == 4
    await run.retry()
    await clock.advance(timedelta(days=1))
    assert await run.result() == 6


@pytest.mark.parametrize(
    ("error", "status"), [(KeyError("API_KEY"), "waiting"), (FileNotFoundError(), "waiting"), (Failure("NO"), "failed")]
)
async def test_missing_settings_and_failed_checks_are_never_retried_on_a_timer(make_host, clock, error, status):
    wf, calls = flaky([error])
    run = await (await make_host()).start(wf)
    await clock.advance(timedelta(days=365))
    state = await run.state()
    assert (state.status, state.due_at, calls) == (status, None, ["first", "call"])
    await run.retry()
    assert await run.result() == 2
    assert (calls, (await run.state()).generation) == (["first", "call", "call"], 1)


async def test_retry_on_adds_error_types_but_never_failure(make_host, clock):
    wf, calls = flaky([KeyError(), Transient(), Failure("NO")], retry=Retry(on=(Exception,)))
    run = await (await make_host()).start(wf)
    await clock.advance(timedelta(days=1))
    assert ((await run.state()).status, calls.count("call")) == ("failed", 3)


async def test_refused_connection_is_retried(make_host):
    wf = Workflow("w")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wf.node(lambda requirement: opener.open(requirement).read(), id="fetch")
        run = await (await make_host()).start(wf, f"http://127.0.0.1:{closed.getsockname()[1]}/")
        assert (await waiting_for(run, "retry")).error.code == "E_TRANSIENT"


async def test_timeout_cancels_an_async_node_and_retries_it(make_host):
    wf = Workflow("w")

    @wf.node(timeout=0.05, retry=Retry(attempts=1, delay=0))
    async def slow():
        await asyncio.Event().wait()

    state = await (await (await make_host()).start(wf)).settled()
    assert (state.reason, state.error.code, state.nodes[0].attempts) == ("recovery", "E_TIMEOUT", 2)


async def test_timed_out_thread_is_drained_before_the_next_try_and_its_result_dropped(make_host, clock):
    gate, wf = Gate(), Workflow("w")

    @wf.node(timeout=60, retry=Retry(delay=0))
    def slow(ctx) -> int:
        gate.wait()
        return ctx.attempt

    run = await (await make_host()).start(wf)
    await gate.reached()
    await clock.advance(61)
    state = await waiting_for(run, "drain")
    assert "(timeout), and thread remit-node-" in state.error.message
    with refused("E_STATUS", "waiting for drain"):
        await run.retry()
    assert gate.arrivals == 1
    gate.open()
    assert await run.result() == 2


async def test_retry_after_cleanup_has_run_starts_a_new_generation(make_host):
    wf, calls = flaky([Failure("NO")])
    wf.node(lambda: calls.append("undo"), id="undo", on="failure")
    run = await (await make_host()).start(wf)
    assert (await run.settled()).status == "failed"
    await run.retry()
    state = await run.settled()
    assert (state.status, state.generation, state.error) == ("succeeded", 2, None)
    assert calls == ["first", "call", "undo", "first", "call"]
    assert statuses(state)["undo"] == "skipped"


async def test_cleanup_that_throws_waits_and_can_be_retried_or_given_up(make_host):
    host = await make_host()
    for command, status, undone in ("retry", "failed", "succeeded"), ("cancel", "cancelled", "cancelled"):
        wf, _ = flaky([Failure("NO")])
        wf.node(lambda ctx: 1 / (ctx.attempt - 1), id="undo", on="failure")
        run = await host.start(wf)
        assert (await run.settled()).error.node == "undo"
        await getattr(run, command)()
        state = await run.settled()
        assert (state.status, state.error.code, statuses(state)["undo"]) == (status, "NO", undone)
        assert "run.generation" not in await kinds(run)


async def test_thread_from_the_context_is_drained_before_the_next_try(make_host):
    gate, wf = Gate(), Workflow("w")

    @wf.node(timeout=0.05, retry=Retry(delay=0))
    async def slow(ctx) -> int:
        await ctx.to_thread(gate.wait)
        return ctx.attempt

    run = await (await make_host()).start(wf)
    await waiting_for(run, "drain")
    assert gate.arrivals == 1
    gate.open()
    assert await run.result() > 1
