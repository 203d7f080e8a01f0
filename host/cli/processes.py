"""Keep several worker processes going, and stop them together."""

import asyncio
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from ...engine import RemitError
from ...engine.limits import checked_int
from ...engine.log import logger
from ..host import Host
from .terminal import DONE, REFUSED, Terminal

PROCESSES_MAX = 256
_STEADY_SECONDS = 10.0
_PAUSE_SECONDS_MAX = 30.0


def supervise(host: Host, worker: Callable[[], int], count: int, *, until_idle: bool) -> int:
    """One that a signal ends is replaced. One that exits with an error has said why, and the rest are stopped."""
    checked_int("--processes", count, 1, PROCESSES_MAX)
    asyncio.run(_try_ledger(host))
    context = multiprocessing.get_context("spawn")
    living: dict[BaseProcess, float] = {}
    stops: list[int] = []
    due, pause, status = [0.0] * count, 0.0, DONE

    def stop(number: int = 0, _: object = None) -> None:
        stops.append(number)
        for process in list(living):
            process.terminate()

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, stop)
    while living or (due and not stops):
        while due and not stops and min(due) <= time.monotonic():
            due.remove(min(due))
            (process := context.Process(target=_work, args=[worker, Terminal.current.as_json])).start()
            living[process] = time.monotonic()
            if stops:  # The signal came as it started.
                process.terminate()
        multiprocessing.connection.wait([process.sentinel for process in living], 0.2)
        for process in [process for process in living if not process.is_alive()]:
            lived, code = time.monotonic() - living.pop(process), process.exitcode or 0
            # One that is sent a SIGTERM of its own hands its runs over, and exits 0.
            if (code < 0 or (code == 0 and not until_idle)) and not stops:
                pause = 0 if lived > _STEADY_SECONDS else min(2 * pause + 0.1, _PAUSE_SECONDS_MAX)
                logger().warning("a worker was ended by a signal, and is replaced", pid=process.pid, status=code)
                due.append(time.monotonic() + pause)
            elif code > 0 and not stops:
                status = REFUSED
                stop()
    Terminal.current.answer({"ok": status == DONE, "stopped": "signal" if any(stops) else "error" if stops else "idle"})
    return status


async def _try_ledger(host: Host) -> None:
    """So that a fault which would stop every process is reported once."""
    host.settings.worker = False
    async with host:
        await host.assembly(starting_work=True)


def _work(worker: Callable[[], int], as_json: bool) -> None:
    if as_json:  # Standard output is the supervisor's one value.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    if hasattr(os, "setpgid"):  # Or Ctrl-C would reach it twice, and cut its grace short.
        os.setpgid(0, 0)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    terminal = Terminal.open(as_json=False)
    try:
        sys.exit(worker())
    except RemitError as error:
        sys.exit(terminal.report(error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
