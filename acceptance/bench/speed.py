"""Trials that time any engine, each called in a process of its own."""

import importlib
import os
import signal
import statistics
import threading
import time
from pathlib import Path
from types import ModuleType

import work

WARM_UP_RUNS = 5
NODES_BEFORE_KILL = 5


def load(engine: str) -> ModuleType:
    return importlib.import_module(f"with_{engine}")


def latency(engine: str, path: Path, threads: int | None, shape: str, runs: int) -> dict:
    laps = work.Laps(map(work.SHAPES[shape], range(WARM_UP_RUNS + runs)))
    with load(engine).opened(path, threads) as opened:
        opened.one_by_one(laps)
    return {"ms": statistics.median(laps.seconds[WARM_UP_RUNS:]) * 1000}


def throughput(engine: str, path: Path, threads: int | None, runs: int) -> dict:
    values = [work.small(run) for run in range(runs)]
    with load(engine).opened(path, threads) as opened:
        opened.one_by_one(work.Laps(map(work.small, range(runs, runs + WARM_UP_RUNS))))
        began = time.perf_counter()
        results = opened.all_at_once(values)
        seconds = time.perf_counter() - began
    work.verify(values, results)
    return {"nodes_per_s": runs * work.NODES / seconds}


def first_result(engine: str, path: Path, threads: int | None) -> dict:
    with load(engine).opened(path, threads) as opened:
        opened.one_by_one(work.Laps([work.small(0)]))
        return {"finished_at": time.time()}


def die_midway(engine: str, path: Path, runs: int) -> None:
    """Kill this process once every run is inside the same node, so that each engine has the same work left."""
    everyone = threading.Barrier(runs, action=lambda: os.kill(os.getpid(), signal.SIGKILL))

    def hold(finished: int) -> None:
        if finished == NODES_BEFORE_KILL:
            everyone.wait()

    work.watchers.append(hold)
    with load(engine).opened(path, runs) as opened:
        opened.begin([work.small(run) for run in range(runs)])


def recover(engine: str, path: Path, threads: int | None, runs: int) -> dict:
    values = [work.small(run) for run in range(runs)]
    ran: list[int] = []
    work.watchers.append(ran.append)
    with load(engine).opened(path, threads) as opened:
        results = opened.resume([work.key(value) for value in values])
        finished_at = time.time()
    work.verify(values, results)
    left = list(range(NODES_BEFORE_KILL, work.NODES)) * runs
    work.require(sorted(ran) == sorted(left), "the restart did not run exactly the unfinished nodes")
    return {"finished_at": finished_at}
