"""Examine a ledger in one snapshot, and change nothing."""

import contextlib
import sqlite3
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

from ....engine.ledger.database import StorageFault
from ....engine.ledger.location import Location
from ..connections import Place, is_damage, opened, reading
from . import damage
from .findings import Finding
from .risks import risks
from .stuck import stuck


@dataclass(frozen=True)
class Diagnosis:
    ledger: str
    ok: bool
    """Whether nothing is damaged. Work may still be stuck."""
    findings: list[Finding]


def doctor(ledger: Place | None = None) -> Diagnosis:
    location, findings = Location.find(ledger), list[Finding]()
    try:
        findings.extend(_examine(location))
    except StorageFault as fault:
        if not is_damage(fault):
            raise
        findings.append(Finding("damage", "integrity", "SQLite finds the file damaged, and cannot read all of it."))
    return Diagnosis(str(location), all(each.level != "damage" for each in findings), findings)


def _examine(location: Location) -> Iterator[Finding]:
    with _without_a_checkpoint(location), opened(location) as database:
        with reading(database) as snapshot:
            if location.is_postgresql:  # These reads are of whole tables, and nothing waits for this snapshot.
                database.query("SET LOCAL enable_seqscan = on")
                database.query("SET LOCAL idle_in_transaction_session_timeout = 0")
            if broken := list(damage.in_structure(snapshot)):
                yield from broken
                return
            yield from (unlinked := list(damage.in_links(snapshot)))
            # Before the long reads, since a worker that exits meanwhile would pass for one that has died.
            try:
                waiting = [] if unlinked else list(stuck(snapshot))
            except (LookupError, ValueError) as error:
                waiting = [Finding("damage", "integrity", f"Unfinished work cannot be read: {error!r:.200}")]
            yield from damage.in_contents(snapshot)
        yield from waiting
        yield from risks(database)


@contextlib.contextmanager
def _without_a_checkpoint(location: Location) -> Generator[None]:
    """SQLite's last connection folds a dead worker's WAL into the file as it closes, unless it may only read."""
    with contextlib.ExitStack() as stack:
        if not location.is_postgresql and Path(f"{location.address}-wal").exists():
            with contextlib.suppress(sqlite3.Error):
                last = sqlite3.connect(f"{Path(location.address).as_uri()}?mode=ro", uri=True)
                stack.callback(last.close)
                last.execute("PRAGMA schema_version").fetchall()
        yield
