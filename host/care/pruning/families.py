"""Find the families that a prune may remove. One is named by its first root run's number, or by minus its task's."""

from collections.abc import Collection, Iterable
from functools import cache

import sqlalchemy as sa

from ....engine.ledger.schema import runs
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, among
from ....engine.runs.children.relatives import descendants
from ....owner.board.tables import tasks
from ....owner.tasks.table import owned

FAMILIES_AT_ONCE = 200

Members = dict[int, list[int]]
"""Each family's runs, parents before their children."""


def old_roots(snapshot: Snapshot, after: int, cutoff_ms: int, workflow: str | None) -> list[int]:
    named = () if workflow is None else (workflow,)
    return snapshot.column(_old_roots(bool(named)), after, cutoff_ms, *named)


def closed_tasks(snapshot: Snapshot, after: int) -> list[int]:
    return snapshot.column(_closed_tasks, after)


def roots_of(snapshot: Snapshot, families: Collection[int]) -> dict[int, int]:
    """Each run that has no parent, with its family."""
    firsts, ids = [each for each in families if each > 0], [-each for each in families if each < 0]
    roots: dict[int, int] = dict([*snapshot.rows(_firsts, firsts), *snapshot.rows(_forks, firsts)]) if firsts else {}
    return roots | {number: -task for number, task in (snapshot.rows(_of_tasks, ids) if ids else ())}


def members_of(snapshot: Snapshot, families: Collection[int]) -> Members:
    """One that is gone is left out."""
    ids = [-each for each in families if each < 0]
    members: Members = {-id: [] for id in (snapshot.column(_still_owned, ids) if ids else ())}
    roots = roots_of(snapshot, families)
    for number, root in descendants(snapshot, roots).items():
        members.setdefault(roots[root], []).append(number)
    return members


def settled(snapshot: Snapshot, members: Members, cutoff_ms: int) -> Members:
    """Those in which nothing is left to do, and nothing has happened since the cutoff.

    A run ends only once its effects have settled. A blocker that nobody has resolved keeps a task, however late.
    """
    families = {number: family for family, numbers in members.items() for number in numbers}
    kept = {families[number] for number in snapshot.column(_unsettled, list(families), cutoff_ms)}
    if ids := [-family for family in members if family < 0]:
        kept |= {-id for id in snapshot.column(_unsettled_tasks, ids, cutoff_ms)}
    return {family: numbers for family, numbers in members.items() if family not in kept}


def lock(tx: Snapshot, numbers: Iterable[int]) -> None:
    tx.rows(_locked, list(numbers))


_IS_ROOT = runs.c.parent.is_(None)


@cache
def _old_roots(of_one_workflow: bool) -> Statement:
    def build(after: Param, cutoff_ms: Param, *workflow: Param) -> sa.ClauseElement:
        is_first = sa.func.coalesce(runs.c.parent, runs.c.family, runs.c.number) == runs.c.number
        chosen = sa.select(runs.c.number).where(runs.c.number > after, runs.c.ended_ms <= cutoff_ms, is_first)
        chosen = chosen.where(runs.c.task.is_(None), *(runs.c.workflow == each for each in workflow))
        return chosen.order_by(runs.c.number).limit(FAMILIES_AT_ONCE)

    return Statement(build, 2 + of_one_workflow)


@Statement
def _closed_tasks(after: Param) -> sa.ClauseElement:
    chosen = sa.select(owned.c.number).where(owned.c.closed, owned.c.number > after)
    return chosen.order_by(owned.c.number).limit(FAMILIES_AT_ONCE)


@Statement
def _firsts(numbers: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number, runs.c.number.label("family")).where(among(runs.c.number, numbers))


@Statement
def _forks(families: Param) -> sa.ClauseElement:
    chosen = sa.select(runs.c.number, runs.c.family)
    return chosen.where(runs.c.family.is_not(None), _IS_ROOT, among(runs.c.family, families))


@Statement
def _of_tasks(ids: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number, runs.c.task).where(runs.c.task.is_not(None), _IS_ROOT, among(runs.c.task, ids))


@Statement
def _still_owned(ids: Param) -> sa.ClauseElement:
    return sa.select(owned.c.number).where(among(owned.c.number, ids))


@Statement
def _unsettled(numbers: Param, cutoff_ms: Param) -> sa.ClauseElement:
    going_on = sa.func.coalesce(runs.c.ended_ms > cutoff_ms, sa.true())
    return sa.select(runs.c.number).where(among(runs.c.number, numbers), going_on)


@Statement
def _unsettled_tasks(ids: Param, cutoff_ms: Param) -> sa.ClauseElement:
    going_on = tasks.c.closed_ms.is_(None) | (tasks.c.updated_ms > cutoff_ms) | (tasks.c.blockers > 0)
    return sa.select(tasks.c.owned_by).where(tasks.c.owned_by.is_not(None), among(tasks.c.owned_by, ids), going_on)


@Statement
def _locked(numbers: Param) -> sa.ClauseElement:
    chosen = sa.select(runs.c.number).where(among(runs.c.number, numbers))
    return chosen.order_by(runs.c.number.desc()).with_for_update()  # As the writer does, or the two could deadlock.
