"""Delete the loose artifacts that nothing mentions, beside workers that may store any of them again.

A commit refers only to an artifact that it stores, or that a row already mentions. One snapshot finds the mentions. A
commit that the snapshot misses has stored the artifact since it became loose, which cleared its mark.
"""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sa

from ....engine.artifacts import parse
from ....engine.ledger.database import Database, StorageFault
from ....engine.ledger.schema import artifacts, commands, runs, spent_keys
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, among
from ....owner.tasks.table import owned_rows
from ..connections import reading, write
from ..tables import BYTES_AT_ONCE, TABLES, body_pages, pages
from .mentions import mentioned, texts_of
from .removal import delete, loosen

T = TypeVar("T")

ARTIFACTS_AT_ONCE = 500
PAUSE_SECONDS = 0.005
"""Between batches, so that a worker which polls for SQLite's write lock gets it."""
_LOCK_TRIES = 15


def sweep(database: Database) -> tuple[int, int]:
    """How many artifacts it deleted, and their bytes."""
    count = size = 0
    while database.rows(_any_loose):
        _forget_commands(database)
        loose = {ref: (mark, length) for ref, mark, length in database.rows(_loose)}
        _alone(database, lambda _: None)  # A commit that stored one before it was marked must be in the snapshot.
        with reading(database) as snapshot:
            wanted, inner = _wanted(snapshot, set(loose))
        for batch in _batches(loose):
            marks = {ref: loose[ref][0] for ref in batch}
            freed = {other for ref in marks.keys() - wanted for other in inner.get(ref, ()) if other not in loose}
            gone = _alone(database, partial(_settle, marks, wanted, freed))
            count, size = count + len(gone), size + sum(loose[ref][1] for ref in gone)
            time.sleep(PAUSE_SECONDS)
    return count, size


def _wanted(snapshot: Snapshot, loose: set[str]) -> tuple[set[str], dict[str, set[str]]]:
    """Those that a row or a remaining artifact mentions; and what each loose one mentions itself."""
    wanted, inner = set[str](), dict[str, set[str]]()
    for table in TABLES:
        if table not in (artifacts, spent_keys) and (columns := texts_of(table)):
            for rows in pages(snapshot, table, columns):
                wanted |= mentioned(rows) & loose
    for bodies in body_pages(snapshot) if wanted != loose else ():
        wanted |= mentioned([[body for ref, body in bodies.items() if ref not in loose]]) & loose
        inner |= {ref: found for ref in bodies.keys() & loose if (found := mentioned([[bodies[ref]]]))}
    reached = wanted
    while reached := {other for ref in reached for other in inner.get(ref, ()) if other in loose} - wanted:
        wanted |= reached
    return wanted, inner


def _batches(loose: dict[str, tuple[int, int]]) -> list[list[str]]:
    batches, size = list[list[str]](), 0
    for ref in sorted(loose):
        if not batches or len(batches[-1]) == ARTIFACTS_AT_ONCE or size >= BYTES_AT_ONCE:
            batches.append([])
            size = 0
        batches[-1].append(ref)
        size += loose[ref][1]
    return batches


def _settle(marks: dict[str, int], wanted: set[str], freed: set[str], tx: Snapshot) -> list[str]:
    unmoved = [ref for ref, mark in tx.rows(_marks, list(marks)) if mark == marks[ref]]
    tx.rows(_keep, [ref for ref in unmoved if ref in wanted])
    tx.rows(_delete, gone := [ref for ref in unmoved if ref not in wanted])
    loosen(tx, freed)
    return gone


def _alone(database: Database, change: Callable[[Snapshot], T]) -> T:
    """With no other transaction between its storing of an artifact and its commit. On SQLite that is every write."""

    def locked(tx: Snapshot) -> T:
        if database.location.is_postgresql:
            # Workers queue behind a lock that is waited for, so it is not waited for long.
            database.query("SET LOCAL lock_timeout = '2s'")
            database.query(f"LOCK TABLE {artifacts.name} IN SHARE ROW EXCLUSIVE MODE")
        return change(tx)

    for _ in range(_LOCK_TRIES if database.location.is_postgresql else 0):
        with contextlib.suppress(StorageFault):
            return write(database, locked)
        time.sleep(0.2)
    return write(database, locked)


def _forget_commands(database: Database) -> None:
    """The answer that is kept for a command id holds its run's or task's values."""
    stale: list[list[str]] = []
    with reading(database) as snapshot:
        for rows in pages(snapshot, commands, ("id", "answer")):
            subjects = {id: _subject(parse(answer) or {}) for id, answer in rows}
            run_ids = [each for each in subjects.values() if isinstance(each, str)]
            task_ids = [each for each in subjects.values() if isinstance(each, int)]
            left = {None, *snapshot.column(_run_ids, run_ids), *(row.number for row in owned_rows(snapshot, task_ids))}
            stale.append([id for id, subject in subjects.items() if subject not in left])
    for ids in filter(None, stale):
        write(database, lambda tx, ids=ids: loosen(tx, delete(tx, commands.c.id, ids)))


def _subject(answer: dict[str, Any]) -> str | int | None:
    """A run's id or a task's."""
    return answer["id"] if "nodes" in answer or "stages" in answer else answer.get("run_id")


_IS_LOOSE = artifacts.c.loose.is_not(None)


@Statement
def _any_loose() -> sa.ClauseElement:
    return sa.select(artifacts.c.ref).where(_IS_LOOSE).limit(1)


@Statement
def _loose() -> sa.ClauseElement:
    return sa.select(artifacts.c.ref, artifacts.c.loose, sa.func.length(artifacts.c.body)).where(_IS_LOOSE)


@Statement
def _marks(refs: Param) -> sa.ClauseElement:
    return sa.select(artifacts.c.ref, artifacts.c.loose).where(among(artifacts.c.ref, refs))


@Statement
def _keep(refs: Param) -> sa.ClauseElement:
    return artifacts.update().where(among(artifacts.c.ref, refs)).values(loose=sa.null())


@Statement
def _delete(refs: Param) -> sa.ClauseElement:
    return artifacts.delete().where(among(artifacts.c.ref, refs))


@Statement
def _run_ids(ids: Param) -> sa.ClauseElement:
    return sa.select(runs.c.id).where(among(runs.c.id, ids))
