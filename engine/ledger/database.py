"""The seam between the ledger and its two databases."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ..errors import RemitError
from . import schema
from .location import Location
from .sql import Statement

LOCK_WAIT_SECONDS = 10.0
_LAST_CHANCE_SECONDS = 0.05


class StorageFault(RemitError):
    """The database cannot be read or written just now. Callers are told once it has lasted `patience` seconds."""

    def __init__(self, location: Location, cause: str, hint: str, patience: float = 0, code: str = "E_STORAGE") -> None:
        super().__init__(code, f"The ledger {location} cannot be used: {cause}.", hint)
        self.patience = patience


class Contention(Exception):
    """Another transaction got there first, and this one is to be made again."""


class Database(ABC):
    """One connection, used by one thread at a time."""

    dialect: sa.Dialect
    defers = False
    """Whether `send` is cheaper than `write`."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self.unanswered_since: float | None = None
        self.abandoned = False
        """Any thread may set it, to end a wait for a server that does not answer."""

    def patience(self, seconds: float) -> float:
        """What is left of a wait, if it began when the server last failed to answer."""
        since = self.unanswered_since
        return seconds if since is None else max(_LAST_CHANCE_SECONDS, seconds - (time.monotonic() - since))

    def rows(self, statement: Statement, *arguments: object) -> list[Any]:
        sql, order = statement.compiled(self.dialect)
        return self.query(sql, arguments if order is None else [arguments[n] for n in order])

    def write(self, statement: Statement, rows: Sequence[Sequence[object]]) -> int:
        """Run the statement for each row, and count the rows that it changed."""
        sql, order = statement.compiled(self.dialect)
        return self.execute_many(sql, rows if order is None else [[row[n] for n in order] for row in rows])

    def send(self, statement: Statement, rows: Sequence[Sequence[object]], *, each: bool = False) -> None:
        """Write by the next read or the commit, which may raise its errors. With `each`, every row must change one."""
        if self.write(statement, rows) != len(rows) and each:
            raise Contention("a row has changed")

    def begin_turn(self, *, optimistic: bool) -> int:
        """`begin_write` for the writer, which tries again. If `optimistic`, a held lock may be a `Contention`."""
        return self.begin_write()

    def prepare(self, *, create: bool) -> bool:
        """Check the ledger's format. True if the ledger had to be created."""
        created = False
        if create and not self.holds_ledger():
            self.begin_creation()
            try:
                if created := not self.holds_ledger():
                    for sql in schema.creation(self.dialect):
                        self.query(sql)
                self.commit()
            finally:
                self.end()
        elif not self.holds_ledger():
            raise self.location.missing()
        found = max((version for (version,) in self.rows(_format)), default=None)
        if found != schema.FORMAT:
            raise self.location.wrong_format(found, schema.FORMAT)
        return created

    @abstractmethod
    def query(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]: ...

    @abstractmethod
    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> int: ...

    @abstractmethod
    def holds_ledger(self) -> bool: ...

    @abstractmethod
    def begin_read(self) -> int:
        """Open a snapshot, and give the database's time in milliseconds."""

    @abstractmethod
    def begin_write(self) -> int:
        """Open a transaction, and give the database's time in milliseconds."""

    @abstractmethod
    def begin_creation(self) -> None:
        """Open a transaction that excludes every other creator."""

    @abstractmethod
    def exclude_others(self) -> None: ...

    @abstractmethod
    def commit(self, *, announce: bool = False, events_at_ms: int | None = None) -> None:
        """Return once the transaction is on disk. `announce` says that other hosts should look soon.

        `events_at_ms` is the time on the events that it has written, by which it can be known if its answer is lost.
        """

    @abstractmethod
    def end(self) -> None:
        """Follows every `begin_`: roll back what was not committed, and let go of locks."""

    @abstractmethod
    def reserve_run_numbers(self, count: int, after: int | None) -> Sequence[int]:
        """`after` is the last number that this transaction reserved."""

    @abstractmethod
    def changed(self) -> bool:
        """Whether another connection may have committed since the last call. It must be cheap."""

    @abstractmethod
    def close(self) -> None: ...


@Statement
def _format() -> sa.ClauseElement:
    return sa.select(schema.formats.c.version)
