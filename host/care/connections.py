"""Use a ledger's database with no host, and so with no writer."""

import contextlib
import os
from collections.abc import Callable, Generator
from typing import TypeVar

import msgspec

from ...engine.errors import RemitError
from ...engine.ledger.database import Contention, Database, StorageFault
from ...engine.ledger.ledger import connect
from ...engine.ledger.location import Location
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.writer import CONTENTIONS_MAX
from ...engine.processes import ProcessId

T = TypeVar("T")
Place = str | os.PathLike[str]


@contextlib.contextmanager
def connected(location: Location, *, create: bool = False) -> Generator[Database]:
    """Whatever it holds."""
    with contextlib.closing(connect(location, create=create)) as database:
        yield database


@contextlib.contextmanager
def opened(location: Location) -> Generator[Database]:
    """A ledger in this remit's format."""
    with connected(location) as database:
        database.prepare(create=False)
        yield database


@contextlib.contextmanager
def reading(database: Database) -> Generator[Snapshot]:
    snapshot = Snapshot(database, database.begin_read(), 0)
    try:
        yield snapshot
    finally:
        database.end()


@contextlib.contextmanager
def writing(database: Database) -> Generator[Snapshot]:
    """It commits unless the block raises."""
    snapshot = Snapshot(database, database.begin_write(), 0)
    try:
        yield snapshot
        database.commit()
    finally:
        database.end()


@contextlib.contextmanager
def creating(database: Database) -> Generator[None]:
    """A transaction in which tables may be made. It commits unless the block raises."""
    database.holds_ledger()  # Another program's database is refused before its journal mode is changed.
    database.begin_creation()
    try:
        yield
        database.commit()
    finally:
        database.end()


def write(database: Database, change: Callable[[Snapshot], T]) -> T:
    """Beside workers: a transaction that loses a deadlock is made again."""
    for _ in range(CONTENTIONS_MAX):
        with contextlib.suppress(Contention), writing(database) as tx:
            return change(tx)
    with writing(database) as tx:
        return change(tx)


def is_damage(fault: StorageFault) -> bool:
    return "the file is damaged" in fault.message


def format_of(database: Database) -> int:
    found = max((version for (version,) in database.query("SELECT version FROM remit_format")), default=None)
    if not isinstance(found, int) or found < 1:
        raise database.location.wrong_format(found, 1)
    return found


def require_no_workers(database: Database, verb: str) -> None:
    """In a transaction, which then keeps new ones from joining. It reads only columns that every format has."""
    if database.location.is_postgresql:
        database.query("LOCK TABLE remit_workers IN EXCLUSIVE MODE")
        now = "extract(epoch FROM clock_timestamp()) * 1000"
    else:
        now = "(julianday('now') - 2440587.5) * 86400000"
    alive: list[str] = []
    for text, leased in database.query(f"SELECT process, lease_until_ms >= {now} FROM remit_workers"):
        process = msgspec.json.decode(text, type=ProcessId)
        # One that is frozen past its lease may yet wake.
        if (state := process.state()) == "alive" or (leased and state != "dead"):
            alive.append(str(process))
    if alive:
        message = f"The ledger {database.location} cannot be {verb} while it has workers: {', '.join(alive[:5])}."
        raise RemitError("E_WORKERS_ALIVE", message, "Stop them, and try again.")
