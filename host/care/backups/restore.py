"""Fill an empty ledger, in one commit, from a backup or from a ledger that is to be left behind."""

import contextlib
import os
import tempfile
from collections.abc import Generator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from ....delivery.schema import restores
from ....engine.errors import RemitError, bad_input
from ....engine.ledger import schema
from ....engine.ledger.database import Database, StorageFault
from ....engine.ledger.location import Location
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.runs.audit import actor
from ....engine.runs.reading.viewer import moment
from ...tokens import tokens
from ..connections import Place, connected, creating, format_of, is_damage, opened, reading, require_no_workers, writing
from ..migrating import upgrade
from .backup import count_runs, file_location
from .fencing import BY_BACKUP, BY_COPY, BY_LEAVING, BY_RESTORE, CAUTION, fence_all, fence_as_restored, standing_fence
from .pins import pin_here
from .transfer import make_ready, transfer


@dataclass(frozen=True)
class Transfer:
    source: str
    ledger: str
    runs: int
    cautious: bool
    """Whether effects are looked up before they are sent."""
    next: str


def restore(file: Place, ledger: Place | None = None, *, caution: timedelta = CAUTION) -> Transfer:
    """The ledger opens fenced. Until `caution` after the lift, a start under a key may repeat one that was lost."""
    origin, location = file_location(file), Location.find(ledger)
    if caution < timedelta(0):
        raise bad_input("`caution` cannot be negative.", "Give a duration, such as 7d.")
    _require_two(origin, location)
    with _in_this_format(origin) as source, connected(location, create=True) as target, creating(target):
        make_ready(target)
        with reading(source) as snapshot:
            transfer(snapshot, target)
        target.query(f"DELETE FROM {tokens.name}")  # Any of them may have been revoked since the backup.
        stood, taken = standing_fence(target), ""
        if stood and stood.raised_by == BY_BACKUP:
            taken = f" taken at {moment(stood.raised_ms):%Y-%m-%dT%H:%M:%SZ}"
        reason = f"restored from a backup{taken}; lift it once the lost ledger's workers have stopped"
        fence_as_restored(target, reason, BY_RESTORE, snapshot.wall_ms, caution)
        return _report(origin, target, cautious=True)


def copy(to: Place, ledger: Place | None = None) -> Transfer:
    """The source is fenced before anything is copied, and the copy opens fenced too."""
    origin, location = Location.find(ledger), Location.find(to)
    _require_two(origin, location)
    # A mistyped URL reads as a path. It is not quoted, here or in a fence's reason, since it may hold a password.
    if not location.is_postgresql and not os.access(Path(location.address).parent, os.F_OK):
        hint = "Give a `postgresql://` URL, or a file in a folder that exists."
        raise bad_input("The ledger to fill reads as a path, and its folder does not exist.", hint)
    with opened(origin) as source:
        with writing(source):
            require_no_workers(source, "copied")
        with connected(location, create=True) as target, creating(target):
            make_ready(target)
            with writing(source) as tx:
                require_no_workers(source, "copied")
                # An earlier copy may have acted since, which makes this source a mere backup.
                stale = (stood := standing_fence(source)) is not None and stood.raised_by == BY_LEAVING
                reason = f"this ledger has moved to {location}; while that one is in use, do not lift this"
                fence_all(source, reason, BY_LEAVING, tx.wall_ms)
            with reading(source) as snapshot:
                transfer(snapshot, target)
            if location.is_postgresql and not origin.is_postgresql:
                pin_here(Snapshot(target, tx.wall_ms, 0))
            reason = f"copied from {origin}; lift it once nothing uses that ledger"
            if stale:
                fence_as_restored(target, reason, BY_RESTORE, tx.wall_ms, CAUTION)
            else:
                fence_all(target, reason, BY_COPY, tx.wall_ms)
            return _report(origin, target, cautious=stale)


def end_caution(ledger: Place | None = None, *, by: str | None = None) -> int:
    """Send effects without looking them up on account of past restores, and count those. It lifts no fence."""
    with opened(Location.find(ledger)) as database, writing(database) as tx:
        return len(tx.rows(_end, actor({"by": by}), tx.wall_ms))


def _require_two(origin: Location, location: Location) -> None:
    if origin.address == location.address:
        raise bad_input(f"{origin} is both the source and the ledger to fill.", "Name a new ledger.")


@contextlib.contextmanager
def _in_this_format(file: Location) -> Generator[Database]:
    """The file itself is never changed."""
    if not os.access(file.address, os.F_OK):
        raise RemitError("E_NOT_FOUND", f"There is no backup at {file}.", "Check the path.")
    if (verdict := _integrity(file)) != "ok":
        raise RemitError("E_STORAGE", f"The backup {file} is damaged: {verdict}", "Restore another.")
    with connected(file) as source:
        if format_of(source) >= schema.FORMAT:
            source.prepare(create=False)
            yield source
            return
        with tempfile.TemporaryDirectory() as folder:
            source.query("VACUUM INTO ?", [path := str(Path(folder, "backup.db"))])
            with connected(Location(path, named=True)) as newer:
                with writing(newer):
                    upgrade(newer, format_of(newer))
                yield newer


def _integrity(file: Location) -> str:
    try:
        with connected(file) as source:
            if not source.holds_ledger():
                raise file.not_a_ledger("it is empty")
            return source.query("PRAGMA integrity_check(1)")[0][0]
    except StorageFault as fault:
        if not is_damage(fault):
            raise
        return "SQLite cannot read all of it."


def _report(origin: Location, target: Database, *, cautious: bool) -> Transfer:
    lift = f"remit fence --lift '*'{target.location.option()}"
    return Transfer(str(origin), str(target.location), count_runs(target), cautious, lift)


@Statement
def _end(by: Param, now_ms: Param) -> sa.ClauseElement:
    ending = restores.update().where(restores.c.ended_ms.is_(None))
    return ending.values(ended_by=by, ended_ms=now_ms).returning(restores.c.fence)
