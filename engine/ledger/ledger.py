"""An open ledger: one writer, and one reader beside it."""

import asyncio
import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..errors import RemitError, pruned
from ..log import logger
from ..threads import Threads
from .database import Database, StorageFault
from .location import Location
from .snapshot import Snapshot
from .transaction import Transaction
from .watchers import Row, Watch, Watchers
from .writer import Clock, Prefetch, Writer

T = TypeVar("T")

CLOSE_SECONDS = 2.0


class Ledger:
    def __init__(self, location: Location, clock: Clock, *, create: bool) -> None:
        self.location = location
        self.clock = clock
        self._pid = os.getpid()
        database = connect(location, create=create)
        try:
            self.created = database.prepare(create=create)
        except BaseException:
            database.close()
            raise
        if self.created and not location.named:
            logger().info("created a ledger", path=str(location))
        self._writing = database
        self.writer = Writer(database, clock)
        self._reader = Threads("remit-reader", most=1)
        self._reading: Database | None = None

    async def write(
        self, apply: Callable[[Transaction], T], runs: Sequence[int] = (), prefetch: Prefetch | None = None
    ) -> T:
        self.check()
        return await asyncio.wrap_future(self.writer.submit(apply, runs, prefetch=prefetch))

    def write_by(self, seconds: float, apply: Callable[[Transaction], T]) -> T:
        """Block for a write, but no longer than that, counted from when a silent server fell silent."""
        try:
            return self.writer.submit(apply).result(self._writing.patience(seconds))
        except TimeoutError:
            hint = "Other workers take this one's runs once it has exited, or its lease has lapsed."
            raise StorageFault(self.location, f"it gave no answer in {seconds:g} seconds", hint) from None

    async def read(self, look: Callable[[Snapshot], T]) -> T:
        self.check()
        return await asyncio.wrap_future(self._reader.submit(lambda: self._read(look)))

    def read_now(self, look: Callable[[Snapshot], T]) -> T:
        """Block for a read."""
        self.check()
        return self._reader.submit(lambda: self._read(look)).result()

    async def wait(self, watch: Watch[Row], watchers: Watchers[Row]) -> Row:
        """The watched row, once it is as wanted."""
        self.check()
        watchers.add(watch)
        try:
            if not self.writer.resident:
                self.writer.wake()  # With nothing to watch, it does not poll.
            elif (fresh := watchers.fresh.get(watch.number)) and not watch.wanted(fresh):
                return await asyncio.wrap_future(watch.answer)
            for row in await self.read(lambda snapshot: watchers.load(snapshot, [watch.number])):
                return row if watch.wanted(row) else await asyncio.wrap_future(watch.answer)
            raise pruned()
        finally:
            watchers.remove(watch)

    @property
    def inherited(self) -> bool:
        return self._pid != os.getpid()

    def check(self) -> None:
        if self.inherited:
            raise forked()
        if self.writer.refusal:
            raise self.writer.refusal

    def close(self) -> None:
        self.close_writer()
        self.close_reader()

    def close_writer(self) -> None:
        closed = RemitError("E_CLOSED", "The host is closed.", "Use a host and its runs inside its `with` block.")
        self.writer.close(closed, CLOSE_SECONDS)

    def close_reader(self) -> None:
        self._reader.start(lambda: self._reading and self._reading.close())
        self._reader.close(self._writing.patience(CLOSE_SECONDS))
        if self._reading:
            self._reading.abandoned = True

    def _read(self, look: Callable[[Snapshot], T]) -> T:
        database = self._reading = self._reading or connect(self.location, create=False)
        snapshot = Snapshot(database, database.begin_read(), self.clock.ahead_ms)
        try:
            return look(snapshot)
        finally:
            database.end()


def forked() -> RemitError:
    message = "This host was opened before a fork(), and its threads and connections stayed in the parent."
    return RemitError("E_FORKED", message, "Make a new host in the child, as in a server's post-fork hook.")


def connect(location: Location, *, create: bool) -> Database:
    if not location.is_postgresql:
        from .sqlite import SQLite

        return SQLite(location, create=create)
    try:
        from .postgresql import PostgreSQL
    except ImportError:
        hint = "Install remit with its `postgres` extra, or run: pip install 'psycopg[binary]'"
        raise RemitError("E_MISSING_EXTRA", "A PostgreSQL ledger needs psycopg.", hint) from None
    return PostgreSQL(location)
