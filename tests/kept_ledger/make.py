"""Write `ledger.sql` and `world.json`. Once a release has the ledger's format, they must never be made again.

PYTHONPATH=tests .venv/bin/python -m kept_ledger.make
"""

import asyncio
import json
import multiprocessing
import os
import signal
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from remit.engine.ledger import schema
from remit.engine.processes import Machine
from remit.host import Host
from remit.owner import Advance, Stage
from support import until, waiting_for

from . import shop
from .world import Assessor, World

HERE = Path(__file__).parent
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
HANGS = {"pack running", "pack holder", "reply 2 for conversation"}


class Troubled(World):
    """`stuck` names the work that is in flight when the worker is killed."""

    stuck = frozenset()

    async def work(self, what, ctx=None):
        if what == "pack recovery":
            raise RuntimeError("the tape has run out")
        if what == "pack drain":
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()
            await asyncio.Event().wait()
        if what == "pack process":
            self.stuck |= {what}
            await ctx.run_process(["sh", "-c", "while kill -0 $PPID; do sleep 0.1; done"])
        if what in HANGS:
            await self._hang(what)
        await super().work(what)

    async def send(self, order, key):
        if order == "unsent":
            await self._hang(order)
        await super().send(order, key)
        if order == "sent":
            await self._hang(order)
        if order == "outcome":
            raise ConnectionResetError

    async def _hang(self, what):
        self.stuck |= {what}
        await asyncio.Event().wait()


async def fill(ledger):
    world = Troubled()
    async with Host(ledger, create=True, deps=world, workflows=[shop.old]) as first:
        for key in "version", "upgrade":
            await waiting_for(await first.start(shop.old, key, key=key), "signal")
    async with Host(ledger, worker=False) as hand:
        for key in "version", "upgrade":
            await (await hand.run(workflow="revised", key=key)).signal("released")

    host = Host(ledger, workflows=shop.WORKFLOWS, deps=world, authorize=shop.authorize, model=Assessor(world))
    await host.__aenter__()
    await waiting_for(await host.run(workflow="revised", key="upgrade"), "version")
    await (await host.start(shop.plain, "succeeded", key="succeeded")).result()
    for key, workflow in {
        "sent": shop.plain,
        "unsent": shop.plain,
        "running": shop.packed,
        "process": shop.packed,
        "holder": shop.limited,
        "conversation": shop.assessed,
    }.items():
        stuck = len(world.stuck)
        await host.start(workflow, key, key=key)
        await until(lambda stuck=stuck: len(world.stuck) > stuck)

    await host.effects.fence("post", reason="the post is on strike")
    for reason, workflow in {
        "retry": shop.fetched,
        "timer": shop.rested,
        "children": shop.bundle,
        "outcome": shop.vaulted,
        "resource": shop.vaulted,
        "limit": shop.limited,
        "signal": shop.held,
        "input": shop.assessed,
        "approval": shop.plain,
        "drain": shop.hasty,
        "fence": shop.posted,
        "recovery": shop.packed,
        "budget": shop.assessed,
    }.items():
        await waiting_for(await host.start(workflow, reason, key=reason), reason)
    paused = await host.start(shop.held, "paused", key="paused")
    await waiting_for(paused, "signal")
    await paused.pause()
    await paused.signal("released", LONG_AGO)

    last = Stage(shop.sold, proves=["sold"])
    for key, plan, owner in [
        ("confirmation", [shop.quoted, Stage(shop.sold, proves=["sold"], confirm=True)], "rules"),
        ("answer", [shop.quoted, shop.addressed, last], "rules"),
        ("repair", [shop.wrapped, last], "manual"),
    ]:
        task = await host.open_task(f"Sell {key}", key, ["sold"], plan, key=key, owner=owner)
        await task.settled()
    await task.decide(Advance())
    await task.settled()

    (HERE / "world.json").write_text(json.dumps({"done": world.done, "sent": world.sent}, indent=1) + "\n")
    os.kill(os.getpid(), signal.SIGKILL)


async def queue(ledger):
    async with Host(ledger, worker=False) as host:
        await host.start(shop.plain, "queued", key="queued")


def disguise():
    """Another day, machine and user, so that the ledger is equally foreign wherever it is opened."""
    real, began_ns = time.time_ns, time.time_ns()
    time.time_ns = lambda: real() - began_ns + int(LONG_AGO.timestamp()) * 10**9
    Machine.here = staticmethod(lambda: Machine("till", "its serial", "its boot", "its namespace"))
    os.environ.pop("REMIT_MACHINE", None)
    os.environ["LOGNAME"] = "clerk"


def main():
    assert schema.FORMAT == 1, __doc__
    disguise()
    with tempfile.TemporaryDirectory() as folder:
        ledger = Path(folder, "ledger.db")
        worker = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(fill(ledger)))
        worker.start()
        worker.join()
        assert worker.exitcode == -signal.SIGKILL
        asyncio.run(queue(ledger))
        with closing(sqlite3.connect(ledger)) as database:
            dump = "".join(f"{statement}\n" for statement in database.iterdump())
    # A traceback names its files.
    (HERE / "ledger.sql").write_text(dump.replace(f"{HERE.parent}{os.sep}", ""), encoding="utf-8")


if __name__ == "__main__":
    main()
