"""Remove settled families in small commits, each of which leaves the ledger whole."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain

import sqlalchemy as sa

from ....engine.errors import bad_input
from ....engine.ledger.database import Database
from ....engine.ledger.location import Location
from ....engine.ledger.schema import condemned
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, insert
from ....engine.limits import checked_id
from ....engine.runs.reading.viewer import moment
from ..connections import Place, opened, reading, write
from .families import Members, closed_tasks, lock, members_of, old_roots, roots_of, settled
from .removal import remove
from .sweeping import PAUSE_SECONDS, sweep

RUNS_AT_ONCE = 200

_ANY_TIME_MS = 2**62
_CONDEMN = insert(condemned, ("family",), on_conflict="keep")


@dataclass
class Pruning:
    ledger: str
    before: str
    dry_run: bool
    families: int = 0
    runs: int = 0
    tasks: int = 0
    artifacts: int | None = None
    bytes: int | None = None
    """A dry run does not work these two out."""

    def count(self, members: Members) -> None:
        self.families += len(members)
        self.runs += sum(map(len, members.values()))
        self.tasks += sum(family < 0 for family in members)


def prune(
    older_than: timedelta, ledger: Place | None = None, *, workflow: str | None = None, dry_run: bool = False
) -> Pruning:
    """With `workflow`, only families whose root is a run of it, and no tasks. It also finishes a killed prune."""
    if older_than < timedelta(0):
        raise bad_input("`older_than` cannot be negative.", "Give a duration, such as 90d.")
    workflow = None if workflow is None else checked_id("a workflow's id", workflow)
    with opened(Location.find(ledger)) as database:
        with reading(database) as snapshot:
            cutoff_ms = max(0, snapshot.now_ms - round(older_than.total_seconds() * 1000))
            begun = snapshot.column(_condemned)
        done = Pruning(str(database.location), f"{moment(cutoff_ms):%Y-%m-%dT%H:%M:%SZ}", dry_run)
        for family in () if dry_run else begun:
            done.count(_remove_large(database, family, _ANY_TIME_MS))
        for batch in _batches(database, cutoff_ms, workflow):
            if dry_run:
                done.count(batch)
            elif sum(map(len, batch.values())) > RUNS_AT_ONCE:
                done.count(_remove_large(database, min(batch), cutoff_ms))
            else:
                done.count(write(database, partial(_remove_whole, batch, cutoff_ms)))
                time.sleep(PAUSE_SECONDS)
        if not dry_run:
            done.artifacts, done.bytes = sweep(database)
    return done


def _batches(database: Database, cutoff_ms: int, workflow: str | None) -> Iterator[Members]:
    """A family that is larger than a batch comes alone."""
    finders: dict[int, Callable[[Snapshot, int], list[int]]] = {
        1: lambda snapshot, after: old_roots(snapshot, after, cutoff_ms, workflow),
        **({} if workflow else {-1: closed_tasks}),
    }
    for sign, find in finders.items():
        after = 0
        while True:
            with reading(database) as snapshot:
                if not (found := find(snapshot, after)):
                    break
                after, old = found[-1], settled(snapshot, members_of(snapshot, [sign * n for n in found]), cutoff_ms)
            batch, size = Members(), 0
            for family, numbers in old.items():
                if batch and size + len(numbers) > RUNS_AT_ONCE:
                    yield batch
                    batch, size = Members(), 0
                batch[family], size = numbers, size + len(numbers)
            yield from [batch] if batch else ()


def _remove_whole(seen: Members, cutoff_ms: int, tx: Snapshot) -> Members:
    """One that has been retried, forked or reopened since it was seen stays."""
    _lock(tx, seen)
    unchanged = {family: now for family, now in members_of(tx, seen).items() if set(now) <= set(seen[family])}
    if members := settled(tx, unchanged, cutoff_ms):
        remove(tx, list(chain(*members.values())), [-family for family in members if family < 0])
    return members


def _remove_large(database: Database, family: int, cutoff_ms: int) -> Members:
    """It is closed to commands first. Then it goes from the leaves up, so that no run is left without its parent."""

    def condemn(tx: Snapshot) -> None:
        _lock(tx, {family: list(roots_of(tx, [family]))})
        tx.rows(_CONDEMN, family)

    write(database, condemn)
    with reading(database) as snapshot:
        numbers = members_of(snapshot, [family]).get(family, [])
    # A command that began before the family was closed holds its run's lock until it commits.
    for some in _portions(numbers) if database.location.is_postgresql else ():
        write(database, partial(lock, numbers=some))
    with reading(database) as snapshot:
        members, roots = settled(snapshot, members_of(snapshot, [family]), cutoff_ms), roots_of(snapshot, [family])
    for some in _portions([number for number in reversed(members.get(family, [])) if number not in roots]):
        write(database, partial(remove, numbers=some))
        time.sleep(PAUSE_SECONDS)

    def finish(tx: Snapshot) -> None:
        if members:
            _remove_whole({family: list(roots)}, _ANY_TIME_MS, tx)
        tx.rows(_release, family)

    write(database, finish)
    return members


def _lock(tx: Snapshot, members: Members) -> None:
    if min(members) < 0:
        tx.database.exclude_others()
    lock(tx, chain(*members.values()))


def _portions(numbers: list[int]) -> list[list[int]]:
    return [numbers[first : first + RUNS_AT_ONCE] for first in range(0, len(numbers), RUNS_AT_ONCE)]


@Statement
def _condemned() -> sa.ClauseElement:
    return sa.select(condemned.c.family)


@Statement
def _release(family: Param) -> sa.ClauseElement:
    return condemned.delete().where(condemned.c.family == family)
