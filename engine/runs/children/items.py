"""The items of a child, map or loop node: each an input, and the child that has been given it."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from ...ledger.schema import items, runs
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, insert
from ...ledger.transaction import Transaction

PAGE_ITEMS = 1000

_PUT = insert(items, ("run", "position", "input", "child"), on_conflict="replace")


class Item(NamedTuple):
    position: int
    input: str
    child: int | None
    # The child's.
    id: str
    status: str | None
    digest: str | None
    superseded: bool | None
    result: str | None
    failure: str | None


def put(tx: Transaction, run: int, rows: Iterable[tuple[int, str, int | None]]) -> None:
    for row in rows:
        tx.queue(_PUT, (run, *row))


def page(snapshot: Snapshot, run: int, start: int, most: int = PAGE_ITEMS) -> list[Item]:
    return list(map(Item._make, snapshot.rows(_page, run, start, start + min(most, PAGE_ITEMS))))


def position_of(snapshot: Snapshot, run: int, child: int) -> int | None:
    return next(iter(snapshot.column(_position, run, child)), None)


def clear(tx: Transaction, run: int) -> list[int]:
    """Gives the former children that were kept for items which never started."""
    unused = tx.column(_unused, run)
    tx.execute(_clear, run)
    return unused


@Statement
def _page(run: Param, start: Param, stop: Param) -> sa.ClauseElement:
    theirs = runs.c["id", "status", "digest", "superseded", "result", "failure"]
    chosen = sa.select(items.c.position, items.c.input, items.c.child, *theirs)
    within = items.c.run == run, items.c.position >= start, items.c.position < stop
    return chosen.outerjoin(runs, runs.c.number == items.c.child).where(*within).order_by(items.c.position)


@Statement
def _position(run: Param, child: Param) -> sa.ClauseElement:
    return sa.select(items.c.position).where(items.c.run == run, items.c.child == child)


@Statement
def _unused(run: Param) -> sa.ClauseElement:
    unused = sa.exists().where(runs.c.number == items.c.child, runs.c.superseded)
    return sa.select(items.c.child).where(items.c.run == run, unused)


@Statement
def _clear(run: Param) -> sa.ClauseElement:
    return items.delete().where(items.c.run == run)
