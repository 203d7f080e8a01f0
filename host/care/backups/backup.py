"""Write a ledger, as it stands at one moment, to a SQLite file."""

import contextlib
import os
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

from ....delivery.schema import fences
from ....engine.errors import bad_input
from ....engine.ledger import schema
from ....engine.ledger.database import Database
from ....engine.ledger.location import Location
from ....engine.runs.reading.viewer import moment
from ..connections import Place, connected, format_of, opened, reading, writing
from .fencing import BY_BACKUP, CAUTION, fence_as_restored
from .private_file import drafted
from .transfer import OF_WORKERS, make_ready, transfer


@dataclass(frozen=True)
class Backup:
    ledger: str
    file: str
    bytes: int
    runs: int
    taken_at: str


def backup(file: Place, ledger: Place | None = None, *, overwrite: bool = False) -> Backup:
    """Workers go on meanwhile. The file is itself a fenced ledger, so it is safe even if it is copied into place."""
    with opened(Location.find(ledger)) as database:
        return write_backup(database, file_location(file), overwrite=overwrite)


def file_location(file: Place) -> Location:
    if (location := Location.find(file)).is_postgresql:
        raise bad_input("A backup is a file.", "Give its path. `remit copy` moves a ledger to another database.")
    return location


def write_backup(source: Database, file: Location, *, overwrite: bool) -> Backup:
    path = Path(file.address)
    own = [source.location.address + suffix for suffix in ("", "-wal", "-shm", "-lock", "-journal")]
    if file.address in own or os.path.lexists(f"{path}-wal"):
        raise bad_input(f"{path} belongs to a ledger that is in use.", "Name another file.")
    if overwrite and _is_a_working_ledger(path):
        raise bad_input(f"{path} is a ledger, and not a backup. It is unchanged.", "Name another file, or remove it.")
    taken_ms = time.time_ns() // 1_000_000
    taken_at = f"{moment(taken_ms):%Y-%m-%dT%H:%M:%SZ}"
    with drafted(path, overwrite=overwrite) as draft:
        place = Location(str(draft), named=True)
        if source.location.is_postgresql:
            with connected(place) as target, reading(source) as snapshot, writing(target):
                make_ready(target)
                transfer(snapshot, target)
        else:
            source.query("VACUUM INTO ?", [str(draft)])
        with connected(place) as target, writing(target):
            for table in OF_WORKERS:
                target.query(f"DELETE FROM {table.name}")
            if format_of(target) == schema.FORMAT:  # An older one is fenced as it is restored.
                fence_as_restored(target, f"this is a backup, taken at {taken_at}", BY_BACKUP, taken_ms, CAUTION)
            runs = count_runs(target)
        size = draft.stat().st_size
    return Backup(str(source.location), str(path), size, runs, taken_at)


def _is_a_working_ledger(path: Path) -> bool:
    """A backup becomes one when its fence is lifted. One that `migrate` wrote has no fence, and stays too."""
    backups = f"SELECT 1 FROM {fences.name} WHERE lifted_ms IS NULL AND raised_by = ?"
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1&mode=ro", uri=True)) as file,
    ):
        return not file.execute(backups, [BY_BACKUP]).fetchall()
    return False


def count_runs(database: Database) -> int:
    return database.query(f"SELECT count(*) FROM {schema.runs.name}")[0][0]
