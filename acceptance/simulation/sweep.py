"""Run the schedules of many seeds, and crash some of those at each of their commits in turn."""

import gc
import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import ledgers
import seams
from forks import in_a_fork
from schedule import Name, Schedule
from world import world

SWEPT_EVERY = 100
SEEDS_IN_A_FORK = 100
"""Nothing of a schedule is freed, so that no finalizer runs at a time of its own. A fork's exit frees it all."""


def simulate(seeds: range, empty: Callable[[], None], *, stop_early: bool) -> Iterator[tuple[range, Counter[str]]]:
    """Gives counts for one stretch of seeds after another, and prints each violation."""
    _prepare()
    for first in range(0, len(seeds), SEEDS_IN_A_FORK):
        job = partial(_run_all, stretch := seeds[first : first + SEEDS_IN_A_FORK], empty, stop_early)
        yield stretch, (counts := in_a_fork(job) if first else job())  # The first warms the caches for the others.
        if stop_early and counts["failed"]:
            return


def replay(name: str, empty: Callable[[], None]) -> list[str]:
    """Prints the world's record, and gives the violations."""
    _prepare()
    empty()
    found = Schedule(Name.parse(name)).run()
    print("\n".join(world.lines()))
    print(f"trace {name} {_digest()}")
    return found


def _prepare() -> None:
    gc.disable()
    ledgers.reuse_sqlite_connections()
    seams.install()


def _run_all(seeds: range, empty: Callable[[], None], stop_early: bool) -> Counter[str]:
    counts = Counter[str]()
    names = [Name(seed) for seed in reversed(seeds)]
    while names and not (stop_early and counts["failed"]):
        empty()
        found = (schedule := Schedule(name := names.pop())).run()
        if found:
            print(f"FAILED {name}: {found[0]}", flush=True)
        if not name.side and name.seed % SWEPT_EVERY == 0:
            counts.update({"swept seeds": 1, "swept commits": schedule.commits})
            names += [Name(name.seed, side, n) for n in range(schedule.commits, 0, -1) for side in ("after", "before")]
        if not names:
            print(f"trace {name} {_digest()}")
        counts.update(schedule.counts + world.totals())
        counts.update({"schedules": 1, "seeds": int(not name.side), "failed": int(bool(found))})
    return counts


def _digest() -> str:
    return hashlib.sha256("".join(world.lines()).encode()).hexdigest()[:16]
