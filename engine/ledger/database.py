"""The seam between the ledger and its two databases."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from ..errors import RemitError
from . import schema
from .location import Location
from .sql import Statement

LOCK_WAIT_SECONDS = 10.0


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

    def __init__(self, location: Location) -> None:
        self.location = location

    def rows(self, statement: Statement, *arguments: object) -> list[Any]:
        sql, order = statement.compiled(self.dialect)
        return self.query(sql, arguments if order is None else [arguments[n] for n in order])

    def write(self, statement: Statement, rows: Sequence[Sequence[object]]) -> int:
        """Run the statement for each row, and count the rows that it changed."""
        sql, order = statement.compiled(self.dialect)
        return self.execute_many(sql, rows if order is None else [[row[n] for n in order] for row in rows])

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
    def commit(self, *, announce: bool = False) -> None:
        """Return once the transaction is on disk. `announce` says that other hosts should look soon."""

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
