"""Trials that find remit's peak memory over a ledger of many runs, each called in a process of its own."""

import asyncio
from pathlib import Path

import work
from peak import peak
from with_remit import chain

from remit.host import Host

# One node a run, so that 100,000 runs finish in the time that the benchmark has.
NODES = 1
BATCH = 1_000


def enqueue(path: Path, runs: int) -> dict:
    async def drive() -> None:
        workflow = chain(NODES)
        async with Host(path, workflows=[workflow], create=True, worker=False) as host:
            for first in range(0, runs, BATCH):
                batch = range(first, min(first + BATCH, runs))
                await asyncio.gather(*(host.start(workflow, work.small(run)) for run in batch))

    asyncio.run(drive())
    return {}


def finish_queued(path: Path) -> dict:
    async def drive() -> None:
        async with Host(path, workflows=[chain(NODES)]) as host:
            for status in ("queued", "running"):
                while list(await host.runs(status=status, limit=1)):
                    await asyncio.sleep(0.1)

    asyncio.run(drive())
    return peak()


def read_finished(path: Path, runs: int) -> dict:
    """Run one more, then page through them all, which also checks what the worker before it did."""

    async def drive() -> None:
        workflow = chain(NODES)
        seen = bytearray(runs + 1)
        async with Host(path, workflows=[workflow]) as host:
            await (await host.start(workflow, work.small(runs))).result()
            cursor = None
            while True:
                page = await host.runs(status="succeeded", limit=100, cursor=cursor)
                for state in page:
                    work.verify([work.small(state.result["run"])], [state.result], NODES)
                    seen[state.result["run"]] += 1
                if not (cursor := page.cursor):
                    break
        work.require(seen.count(1) == len(seen), "not every run succeeded exactly once")

    asyncio.run(drive())
    return peak()
