"""List a scope's unclosed tasks and late blockers, each from an index that holds nothing else."""

from functools import cache
from typing import Any

import sqlalchemy as sa

from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.runs.reading.viewer import moment
from ..arguments import ID_MAX
from ..tables import LATE, UNCLOSED, UNRESOLVED, facts, rank, tasks
from ..task_rows import TASK_COLUMNS, TaskRow
from ..views import Fact, LateBlocker, TaskLine
from .page_tokens import Walk
from .records import cut, fact_columns, fact_fields, gist


def unclosed_tasks(snapshot: Snapshot, walk: Walk, limit: int) -> list[TaskLine]:
    if walk.task is not None:
        return _lines(snapshot, _one_unclosed, walk.task)
    return _lines(snapshot, _unclosed, walk.scope, walk.before, limit)


def every_unclosed(snapshot: Snapshot, scope: str) -> list[TaskLine]:
    return _lines(snapshot, _unclosed, scope, ID_MAX, ID_MAX)


def submitted_tasks(snapshot: Snapshot, scope: str, limit: int) -> list[TaskLine]:
    return _lines(snapshot, _submitted, scope, limit)


def newest_claim(snapshot: Snapshot, scope: str, claimant: str) -> list[TaskLine]:
    return _lines(snapshot, _claimed, scope, claimant)


def late_blockers(snapshot: Snapshot, walk: Walk, limit: int, *, whole: bool) -> list[LateBlocker]:
    filters = () if walk.task is None else (walk.task,)
    rows = snapshot.rows(_late(whole, bool(filters)), walk.scope, walk.before, limit, *filters)
    return [
        LateBlocker(**fact_fields(fact, whole=whole, title=title), status=status, claimant=claimant)
        for title, status, claimant, *fact in rows
    ]


def _lines(snapshot: Snapshot, statement: Statement, *arguments: object) -> list[TaskLine]:
    lines: list[TaskLine] = []
    width = len(TASK_COLUMNS)
    for row in snapshot.rows(statement, *arguments):
        task, title, fact = TaskRow(*row[:width]), row[width], row[width + 1 :]
        latest = None if fact[0] is None else Fact(**fact_fields(fact, whole=False))
        lines.append(
            TaskLine(**task.standing(), **cut(title=title), updated_at=moment(task.updated_ms), latest_fact=latest)
        )
    return lines


def _select_lines() -> sa.Select[Any]:
    latest = (facts.c.id == tasks.c.latest_fact) & (facts.c.scope == tasks.c.scope)
    columns = [*tasks.c[TASK_COLUMNS], gist(tasks.c.title), *fact_columns(whole=False)]
    return sa.select(*columns).select_from(tasks.outerjoin(facts, latest))


@Statement
def _unclosed(scope: Param, before: Param, limit: Param) -> sa.ClauseElement:
    wanted = _select_lines().where(tasks.c.scope == scope, sa.text(UNCLOSED), rank(tasks) < before)
    return wanted.order_by(rank(tasks).desc()).limit(limit)


@Statement
def _one_unclosed(id: Param) -> sa.ClauseElement:
    return _select_lines().where(tasks.c.id == id, sa.text(UNCLOSED))


@Statement
def _submitted(scope: Param, limit: Param) -> sa.ClauseElement:
    wanted = _select_lines().where(tasks.c.scope == scope, tasks.c.status == "submitted")
    return wanted.order_by(tasks.c.submitted_ms, tasks.c.id).limit(limit)


@Statement
def _claimed(scope: Param, claimant: Param) -> sa.ClauseElement:
    wanted = _select_lines().where(tasks.c.scope == scope, tasks.c.claimant == claimant, tasks.c.status == "claimed")
    return wanted.order_by(rank(tasks).desc()).limit(1)


@cache
def _late(whole: bool, of_one_task: bool) -> Statement:
    def build(scope: Param, before: Param, limit: Param, *task: Param) -> sa.ClauseElement:
        columns = [gist(tasks.c.title), tasks.c.status, tasks.c.claimant, *fact_columns(whole=whole)]
        joined = facts.join(tasks, (tasks.c.id == facts.c.task) & (tasks.c.scope == facts.c.scope))
        # For one task, the same set is asked for in the words of the index by task.
        late = (
            [facts.c.task == task[0], sa.text(UNRESOLVED), tasks.c.closed_ms.is_not(None)] if task else [sa.text(LATE)]
        )
        wanted = sa.select(*columns).select_from(joined).where(facts.c.scope == scope, rank(facts) < before, *late)
        return wanted.order_by(rank(facts).desc()).limit(limit)

    return Statement(build, 3 + of_one_task)
