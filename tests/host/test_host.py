"""Opening and closing hosts, with and without `await`."""

import asyncio
import contextlib
import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
import structlog

import remit.delivery
import remit.engine
import remit.host
import remit.host.testing
import remit.owner
from remit.engine import Failure, RunFailed, Workflow
from remit.host import BlockingHost, Host
from remit.host.blocking import BlockingEffects, BlockingTask
from support import Gate, kinds, refused, sql, until


def doubling():
    wf = Workflow("double", input=int, output=int)

    @wf.node
    def double(requirement: int, ctx) -> int:
        if requirement < 0:
            ctx.log.warning("odd input", url="https://bob:hunter2@example.com/?key=hunter2")
            raise Failure("NEGATIVE", "below zero")
        return 2 * requirement

    @wf.node
    async def same(double: int) -> int:
        return double

    return wf


def test_public_names_exist():
    for module in remit.engine, remit.delivery, remit.owner, remit.host, remit.host.testing:
        assert [name for name in module.__all__ if hasattr(module, name)] == module.__all__


async def test_host_does_nothing_until_entered_and_nothing_once_left(tmp_path):
    host = Host(tmp_path / "ledger.db", create=True)
    with refused("E_CLOSED", "async with"):
        await host.start(doubling(), 1)
    assert list(tmp_path.iterdir()) == []
    async with host:
        run = await host.start(doubling(), 1)
        with refused("E_STATUS", "open already"):
            await host.__aenter__()
    with refused("E_CLOSED"):
        await run.state()
    async with host:
        assert await (await host.run(run.id)).result() == 2


@pytest.mark.parametrize("options", [{"concurrency": 0}, {"grace": -1}, {"lease": "long"}])
def test_bad_settings_are_refused(options):
    with refused("E_INPUT", *options):
        Host(**options)


def test_what_is_not_a_list_of_workflows_is_refused():
    for workflows in doubling(), ["double"]:
        with refused("E_DEFINITION"):
            Host(workflows=workflows)


async def test_fifty_opens_leave_no_thread_or_file_behind(ledger):
    wf = doubling()

    async def cycle():
        async with Host(ledger, workflows=[wf]) as host:
            assert await (await host.start(wf, 2)).result() == 4

    await cycle()
    threads, files = set(threading.enumerate()), psutil.Process().num_fds()
    for _ in range(50):
        await cycle()
    await until(lambda: set(threading.enumerate()) <= threads)
    assert psutil.Process().num_fds() <= files
    assert sql(ledger, "SELECT * FROM remit_workers") == []


async def test_closing_wakes_those_who_wait(make_host):
    async with make_host(worker=False) as host:
        waiting = asyncio.ensure_future((await host.start(doubling(), 1)).result())
        await host.runs()
    with refused("E_CLOSED"):
        await waiting


async def test_closing_gives_nodes_their_grace(make_host):
    began, wf = asyncio.Event(), Workflow("w")

    @wf.node
    async def nap():
        began.set()
        await asyncio.sleep(0.1)
        return "rested"

    async with make_host(grace=30) as host:
        run = await host.start(wf)
        await began.wait()
    assert await (await (await make_host(worker=False)).run(run.id)).result() == "rested"


async def test_no_second_attempt_starts_beside_a_thread_that_a_closed_host_left(make_host, clock):
    gate, wf = Gate(), Workflow("w")
    wf.node(lambda ctx: gate.wait() or ctx.attempt, id="hold")
    async with make_host() as host:
        run = await host.start(wf)
        await gate.reached()
    run = await (await make_host([wf])).run(run.id)
    await clock.advance(0)
    assert (gate.arrivals, await kinds(run, "hold")) == (1, ["node.started", "node.stopped"])
    gate.open()
    assert await run.result() == 2


async def test_shutdown_tries_every_cleanup_and_raises_all_errors_together(ledger, monkeypatch):
    threads = set(threading.enumerate())
    host = await Host(ledger, workflows=[doubling()]).__aenter__()
    await (await host.start(doubling(), 1)).result()
    close_threads = host.opened.close_threads
    monkeypatch.setattr(host.opened, "close_threads", lambda: [close_threads(), 1 / 0])
    sql(ledger, "DROP TABLE remit_workers")
    with pytest.raises(ExceptionGroup) as caught:
        await host.__aexit__()
    first, second = caught.value.exceptions
    assert "remit_workers" in str(first)
    assert isinstance(second, ZeroDivisionError)
    await until(lambda: set(threading.enumerate()) <= threads)


@pytest.mark.parametrize("style", ["Host", "BlockingHost"])
def test_host_inherited_through_fork_refuses_and_a_new_one_works(project, style):
    project.write(
        "app.py",
        f"""
        import asyncio, os, sys
        from remit.engine import RemitError, Workflow
        from remit.host import BlockingHost, Host

        wf = Workflow("w")
        wf.node(lambda requirement: requirement, id="echo")
        blocking = BlockingHost(workflows=[wf])
        print(blocking.start(wf, "before").result(), flush=True)
        if os.fork() == 0:
            try:
                blocking.start(wf, 1) if "{style}" == "BlockingHost" else asyncio.run(blocking.host.start(wf, 1))
            except RemitError as error:
                print(error.code)
            with BlockingHost() as own:
                print(own.start(wf, "child").result())
            sys.exit()
        os.wait()
        print(blocking.start(wf, "after").result())
        """,
    )
    assert project.type("python app.py").stdout.split() == ["before", "E_FORKED", "child", "after"]
    assert [state["result"] for state in project.json("remit runs")] == ["after", "child", "before"]


def test_blocking_host_offers_the_same_calls_from_any_thread(ledger):
    wf = doubling()
    with BlockingHost(ledger, workflows=[wf]) as host, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: host.start(wf, n).result(), range(12))) == list(range(0, 24, 2))
        run = host.start(wf, -1, key="k")
        with pytest.raises(RunFailed):
            run.result()
        assert [event.kind for event in host.run(workflow=wf, key="k").events()][-1] == "run.failed"
        assert [state.id for state in host.runs(status="failed")] == [run.id]
    with refused("E_CLOSED"):
        run.state()


def test_blocking_twins_leave_out_no_call():
    def calls(kind):
        return {name for name in vars(kind) if not name.startswith("_")}

    assert calls(remit.engine.Run) == calls(remit.host.BlockingRun)
    assert calls(remit.delivery.Effects) == calls(BlockingEffects)
    assert calls(Host) - calls(BlockingHost) == {"assembly", "ledger", "submit", "submit_many", "submit_task"}
    assert calls(remit.owner.Task) == calls(BlockingTask)


async def test_blocking_host_works_inside_a_running_loop_as_in_a_notebook(ledger):
    with BlockingHost(ledger) as host:
        assert host.start(doubling(), 4).result() == 8


async def test_log_lines_are_bound_to_run_and_node_and_redacted(make_host):
    wf = doubling()
    async with make_host(worker=False) as host:
        run = await host.start(wf, -1, key="k")
    try:
        with structlog.testing.capture_logs() as lines:
            host = await make_host([wf])
            await (await host.start(wf, -1, key="k")).settled()
    finally:
        structlog.reset_defaults()
    told = {line["event"]: line for line in lines}
    assert told["resuming unfinished runs"]["count"] == 1
    assert (told["picked up an existing run"]["run"], told["picked up an existing run"]["code_changed"]) == (
        run.id,
        False,
    )
    assert told["odd input"] == {
        "event": "odd input",
        "log_level": "warning",
        "url": "https://***@example.com/?key=***",
        "run": run.id,
        "workflow": "double",
        "node": "double",
        "attempt": 1,
    }
    assert told["node failed"]["code"] == "NEGATIVE"


async def test_logs_go_to_the_applications_handlers_and_nothing_is_configured(make_host, caplog):
    handlers = list(logging.getLogger().handlers)
    run = await (await make_host()).start(doubling(), -1)
    await run.settled()
    assert f"run={run.id}" in caplog.records[0].getMessage()
    assert (structlog.is_configured(), logging.getLogger().handlers) == (False, handlers)


async def test_log_that_cannot_be_written_stops_nothing(make_host, monkeypatch):
    monkeypatch.setattr(logging.getLogger("remit"), "propagate", False)
    with contextlib.suppress(OSError), Path("/dev/full").open("w") as full, contextlib.redirect_stderr(full):
        state = await (await (await make_host()).start(doubling(), -1)).settled()
    assert state.error.code == "NEGATIVE"
