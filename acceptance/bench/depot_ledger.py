"""A ledger of the depot's, filled in proportion to a scale, and what a timed call needs from it."""

import asyncio
import itertools
import json
from pathlib import Path

import depot
from depot_agent import trace

from remit.delivery import allow
from remit.engine import Workflow
from remit.host import Host, care
from remit.owner import Board, Caller

SCOPE = "depot"
WORKFLOWS = [depot.weigh, depot.ship, depot.hold, depot.load, trace]

older_hold = Workflow("hold", version="1", input=depot.Parcel)
older_hold.node(depot.grams)
older_hold.signal("collected", str)


class Depot:
    def __init__(self, path: Path, scale: int) -> None:
        self.path, self.scale, self._numbers = path, scale, itertools.count()

    def host(self, workflows: list[Workflow] = WORKFLOWS, **settings: object) -> Host:
        return Host(self.path, workflows=workflows, create=True, **settings)

    def board(self, host: Host) -> Board:
        return host.board(Caller(SCOPE, "bench", lead=True))

    def parcels(self, count: int) -> list[dict]:
        return [depot.parcel(next(self._numbers)).model_dump(mode="json") for _ in range(count)]

    def new_file(self) -> Path:
        return self.path.with_name(f"{next(self._numbers)}")

    def file_of(self, values: list[object]) -> Path:
        (file := self.new_file().with_suffix(".jsonl")).write_text("".join(json.dumps(each) + "\n" for each in values))
        return file

    def backup(self) -> Path:
        care.backup(file := self.new_file(), self.path)
        return file

    async def settled(self, workflow: Workflow, count: int = 1, **settings: object) -> list[str]:
        async with self.host([workflow], **settings) as host:
            runs = await host.start_many(workflow, self.parcels(count))
            return [(await run.settled()).id for run in runs]

    async def asking(self) -> str:
        (run,) = await self.settled(depot.ship)
        async with self.host(worker=False) as host:
            return (await host.effects.list(run=run))[0].id

    async def fill(self) -> None:
        long = Workflow("long", input=depot.Parcel)
        for number in range(10 * self.scale):
            long.node(depot.booking, id=f"scan{number}")
        (self.long_run,) = await self.settled(long)
        await self.settled(depot.hold, 20 * self.scale)
        await self.settled(depot.ship, 10 * self.scale)
        await self.settled(depot.ship, 300 * self.scale, authorize=allow("carrier.*"))
        async with self.host() as host:
            opened = [
                host.open_task("Weigh it twice", each, plan=[depot.weigh] * 2) for each in self.parcels(10 * self.scale)
            ]
            for task in await asyncio.gather(*opened):
                await task.result()
            board = self.board(host)
            for task in await asyncio.gather(*(board.open(f"Find parcel {n}") for n in range(50 * self.scale))):
                self.board_task = task.id
                await board.fact(task.id, "fact", "It was last scanned in 札幌.", "scans/today.csv")
