"""Do the work on remit's `Host`, at its default settings."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import work

from remit.engine import Workflow
from remit.host import Host


def advance(previous: dict) -> dict:
    return work.node(previous)


def chain(nodes: int = work.NODES) -> Workflow:
    workflow = Workflow("chain", input=dict, output=dict)
    for index in range(nodes):
        workflow.node(advance, id=f"node{index}")
    return workflow


class Engine:
    def __init__(self, loop: asyncio.Runner, host: Host, workflow: Workflow) -> None:
        self.loop, self.host, self.workflow = loop, host, workflow

    def one_by_one(self, laps: work.Laps) -> None:
        async def drive() -> None:
            for value in laps:
                laps.finish(await self.result(value))

        self.loop.run(drive())

    def all_at_once(self, values: list[dict]) -> list[dict]:
        async def drive() -> list[dict]:
            return await asyncio.gather(*(self.result(value, work.key(value)) for value in values))

        return self.loop.run(drive())

    begin = all_at_once

    def resume(self, keys: list[str]) -> list[dict]:
        async def result(key: str) -> dict:
            run = await self.host.run(workflow=self.workflow.id, key=key)
            return await run.result()

        async def drive() -> list[dict]:
            return await asyncio.gather(*map(result, keys))

        return self.loop.run(drive())

    def fan_out(self, items: int) -> list[int]:
        child, parent = Workflow("child", input=int), Workflow("parent", input=int)
        child.node(lambda requirement: work.item(requirement), id="compute")
        parent.map(child, id="each")(lambda requirement: range(requirement))

        async def drive() -> list[int]:
            return await (await self.host.start(parent, items)).result()

        return self.loop.run(drive())

    async def result(self, value: dict, key: str | None = None) -> dict:
        run = await self.host.start(self.workflow, value, key=key)
        return await run.result()


@contextmanager
def opened(path: Path, threads: int | None, make: Callable[[], Workflow] = chain, **settings) -> Iterator[Engine]:
    workflow = make()
    # Only the process that is to be killed asks for threads, so that all its runs stand in one node.
    settings |= {"concurrency": threads} if threads else {}
    host = Host(path, workflows=[workflow], create=True, **settings)
    with asyncio.Runner() as loop:
        loop.run(host.__aenter__())
        try:
            yield Engine(loop, host, workflow)
        finally:
            loop.run(host.__aexit__(None, None, None))
