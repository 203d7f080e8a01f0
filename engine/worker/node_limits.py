"""Hold nodes to their limits. A run that must wait is parked, and whichever worker finds room takes the next."""

import math
from collections.abc import Iterator
from functools import cached_property

import sqlalchemy as sa

from ..definition.limit import Limit
from ..ledger.records import RunRow
from ..ledger.schema import rates, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among, insert
from ..ledger.transaction import Transaction
from ..runs.draft import Draft
from ..runs.leases import Workers

# Code starts a moment after its commit, and not always the same moment. The slack keeps that from crowding a second.
_SLACK = 1.05
# Starts that are due closer together than this share a commit. With the slack, no second then holds too many.
_TOGETHER_US = 40_000

_ADD = insert(rates, ("name", "next_us"), on_conflict="keep")
_PUT = insert(rates, ("name", "next_us"), on_conflict="replace")


class Quota:
    """One limit in one transaction, locked until the commit."""

    def __init__(self, tx: Transaction, limit: Limit) -> None:
        if not (found := tx.column(_rate, limit.name)):
            tx.execute(_ADD, limit.name, 0)
            found = tx.column(_rate, limit.name)
        self._tx = tx
        self._limit = limit
        self._next_us: int = found[0]
        self._interval_us = math.ceil(limit.interval_seconds * _SLACK * 1e6)

    @cached_property
    def free(self) -> float:
        """How many more may run at once. The runs of a worker that is gone hold nothing."""
        if self._limit.concurrency is None:
            return math.inf
        holders: dict[str, int] = dict(self._tx.rows(_holders, self._limit.name))
        if sum(holders.values()) >= self._limit.concurrency:
            alive = Workers(self._tx).alive
            holders = {worker: count for worker, count in holders.items() if worker in alive}
        return self._limit.concurrency - sum(holders.values())

    @property
    def due_ms(self) -> int:
        """When the rate allows the next start."""
        return math.ceil((self._next_us - max(0, _TOGETHER_US - self._interval_us)) / 1000) if self._interval_us else 0

    @property
    def room(self) -> float:
        """How many may start now."""
        if self.due_ms > self._tx.now_ms:
            return 0
        return min(self.free, max(1, _TOGETHER_US // self._interval_us) if self._interval_us else math.inf)

    def hold(self, draft: Draft) -> None:
        """The attempt keeps its place until it ends."""
        self.free -= draft.run.limit_name is None
        draft.run.limit_name = self._limit.name

    def spend(self) -> None:
        if self._interval_us:
            self._next_us = max(self._next_us, self._tx.now_ms * 1000) + self._interval_us
            self._tx.queue(_PUT, (self._limit.name, self._next_us))


def park(draft: Draft, limit: Limit) -> None:
    """For a run that is ready to go on."""
    draft.wait("limit", None)
    draft.run.limit_name = limit.name


def parked_limits(snapshot: Snapshot, digest: str) -> Iterator[str]:
    """The names of the limits for which runs of that definition are parked."""
    name = ""
    while name := snapshot.column(_parked_after, digest, name)[0]:
        yield name


def parked(tx: Transaction, digest: str, name: str, most: int, machine: str, only: list[int] | None) -> list[RunRow]:
    """By priority, and then by age."""
    return (
        tx.locked(_parked, digest, name, most, machine)
        if only is None
        else tx.locked(_parked_of, digest, name, most, machine, only)
    )


PARKED = runs.c.limit_name.is_not(None) & runs.c.worker.is_(None)


def runs_on(machine: Param) -> sa.ColumnElement[bool]:
    return sa.func.coalesce(runs.c.machine, machine) == machine


def _first_parked(
    digest: Param, name: Param, most: Param, machine: Param, *more: sa.ColumnElement[bool]
) -> sa.ClauseElement:
    chosen = sa.select(runs).where(PARKED, runs.c.digest == digest, runs.c.limit_name == name, runs_on(machine), *more)
    return chosen.order_by(runs.c.priority.desc(), runs.c.number).limit(most).with_for_update(skip_locked=True)


@Statement
def _parked(digest: Param, name: Param, most: Param, machine: Param) -> sa.ClauseElement:
    return _first_parked(digest, name, most, machine)


@Statement
def _parked_of(digest: Param, name: Param, most: Param, machine: Param, roots: Param) -> sa.ClauseElement:
    return _first_parked(digest, name, most, machine, among(sa.func.coalesce(runs.c.root, runs.c.number), roots))


@Statement
def _parked_after(digest: Param, name: Param) -> sa.ClauseElement:
    return sa.select(sa.func.min(runs.c.limit_name)).where(PARKED, runs.c.digest == digest, runs.c.limit_name > name)


@Statement
def _holders(name: Param) -> sa.ClauseElement:
    holding = runs.c.limit_name == name, runs.c.worker.is_not(None)
    return sa.select(runs.c.worker, sa.func.count()).where(*holding).group_by(runs.c.worker)


@Statement
def _rate(name: Param) -> sa.ClauseElement:
    return sa.select(rates.c.next_us).where(rates.c.name == name).with_for_update()
