"""A trial that times the listing of open approvals beneath a pile of settled effects."""

import asyncio
import statistics
import time
from pathlib import Path

import work
from with_effects import chain

from remit.delivery import Allow, Ask
from remit.host import Host

OPEN = 20
BATCH = 500


def listing(path: Path, settled: int) -> dict:
    async def drive() -> float:
        workflow = chain()
        async with Host(path, create=True, authorize=lambda e: Ask() if e.request["run"] < 0 else Allow()) as host:
            runs = range(-OPEN, settled // work.NODES)
            for first in range(0, len(runs), BATCH):
                await asyncio.gather(*(host.start(workflow, work.small(run)) for run in runs[first : first + BATCH]))
                await host.work(until_idle=True)
            seconds = []
            for _ in range(200):
                began = time.perf_counter()
                asking = await host.effects.list(state="asking")
                seconds.append(time.perf_counter() - began)
                work.require(len(asking) == OPEN, "not every open approval was listed")
            return statistics.median(seconds) * 1000

    return {"ms": asyncio.run(drive())}
