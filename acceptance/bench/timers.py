"""The trial of timers."""

import asyncio
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import work
from tasks import idle

from remit.engine import Workflow
from remit.host import Host

nap = Workflow("nap", input=float)


@nap.sleep
def until(requirement: float) -> datetime:
    return datetime.fromtimestamp(requirement, UTC)


@nap.node
def lateness(requirement: float) -> float:
    return time.time() - requirement


def sleepers(path: Path, count: int, timers: int) -> dict:
    """An idle host's cost with that many runs asleep, and how late a node runs after its timer among them."""

    async def drive() -> dict:
        async with Host(path, create=True) as host:
            await (await host.start(nap, time.time())).result()
            before, far = await idle(), time.time() + timedelta(days=30).total_seconds()
            for _ in range(0, count, 1000):
                await host.start_many(nap, [far] * 1000)
            await host.work(until_idle=True)
            after = await idle()
            runs = await host.start_many(nap, [time.time() + 0.5 + number * 0.037 for number in range(timers)])
            late_ms = [await run.result() * 1000 for run in runs]
        work.require(min(late_ms) >= 0, "a timer fired early")
        return {"idle_before": before, "idle_after": after, "p50": statistics.median(late_ms), "worst": max(late_ms)}

    return asyncio.run(drive())
