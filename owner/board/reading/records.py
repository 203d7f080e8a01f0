"""Read the rows that belong to a task, as views. One whose scope is not its task's is never shown."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from ....engine.artifacts import parse
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.runs.reading.viewer import moment
from ..arguments import ID_MAX
from ..tables import ATTACHED, UNRESOLVED, facts, handoffs, rank, receipts, waivers
from ..task_rows import TaskRow
from ..views import Fact, Handoff, Receipt, Waiver

GIST_CHARS = 160

_FACT = ("id", "task", "kind", "confidence", "author", "at_ms", "late", "evidence_path", "evidence_line")


def gist(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """Enough bytes for one character more than a gist, so that a long text stays in the database."""
    return sa.func.substr(column, 1, 4 * (GIST_CHARS + 1))


def cut(**texts: str | bytes) -> dict[str, Any]:
    """The start of each text, and `truncated_fields` if any had more."""
    whole = {name: text if isinstance(text, str) else text.decode(errors="ignore") for name, text in texts.items()}
    longer = [name for name, text in whole.items() if len(text) > GIST_CHARS]
    marked: dict[str, Any] = {"truncated_fields": longer} if longer else {}
    return whole | {name: f"{whole[name][:GIST_CHARS]}…" for name in longer} | marked


def fact_columns(*, whole: bool) -> list[sa.ColumnElement[Any]]:
    statement = facts.c.statement if whole else gist(facts.c.statement)
    return [*facts.c[_FACT], facts.c.resolves, facts.c.resolved_by, statement]


def fact_fields(row: Sequence[Any], *, whole: bool, **beside: bytes) -> dict[str, Any]:
    """From `fact_columns`. What a fact does not have is left unset, and so out of compact JSON."""
    id, task, kind, confidence, by, at_ms, late, path, line, resolves, resolved_by, statement = row
    fields = {"id": id, "task_id": task, "kind": kind, "confidence": confidence, "by": by, "late": bool(late)}
    optional = {"evidence_path": path, "evidence_line": line, "resolves_fact_id": resolves, "resolved_by": resolved_by}
    fields |= {name: value for name, value in optional.items() if value is not None} | {"at": moment(at_ms)}
    if whole:
        return fields | cut(**beside) | {"statement": statement.decode()}
    return fields | cut(statement=statement, **beside, **({"evidence_path": path} if path else {}))


def facts_of(snapshot: Snapshot, task: TaskRow, limit: int, before: int = ID_MAX) -> list[Fact]:
    rows = snapshot.rows(_newest(facts), task.id, task.scope, before, limit)
    return [Fact(**fact_fields(row, whole=True)) for row in rows]


def handoffs_of(snapshot: Snapshot, task: TaskRow, limit: int, before: int = ID_MAX) -> list[Handoff]:
    rows = snapshot.rows(_newest(handoffs), task.id, task.scope, before, limit)
    return [
        Handoff(id=id, task_id=task.id, claimant=claimant, to=to, note=note.decode(), by=by, at=moment(at_ms))
        for id, _, _, by, at_ms, claimant, to, note in rows
    ]


def waivers_of(snapshot: Snapshot, task: TaskRow, limit: int) -> list[Waiver]:
    return [
        Waiver(reason=reason.decode(), generation=generation, by=by, at=moment(at_ms))
        for *_, by, at_ms, generation, reason in snapshot.rows(_newest(waivers), task.id, task.scope, ID_MAX, limit)
    ]


def receipts_of(snapshot: Snapshot, task: TaskRow, limit: int, before: int = ID_MAX) -> list[Receipt]:
    rows = snapshot.rows(_newest(receipts), task.id, task.scope, before, limit)
    return [_receipt(dict(zip(receipts.c.keys(), row, strict=True))) for row in rows]


def _receipt(row: dict[str, Any]) -> Receipt:
    stored = {name: row[name] and parse(row[name]) for name in ("files", "stdout", "stderr")}
    times = {"started_at": moment(row["started_ms"]), "ended_at": row["ended_ms"] and moment(row["ended_ms"])}
    named = {"task_id": row["task"], "by": row["author"]}
    return Receipt.model_validate(row | parse(row["verification"]) | stored | times | named)


def unresolved_blockers(snapshot: Snapshot, task: TaskRow) -> list[Fact]:
    """Oldest first, with their statements cut."""
    return [Fact(**fact_fields(row, whole=False)) for row in snapshot.rows(_unresolved, task.id, task.scope)]


def evidence_of(snapshot: Snapshot, task: TaskRow) -> dict[int, bool]:
    """For the id of each record that counts as evidence, whether it has a path."""
    return {id: bool(has_path) for id, has_path in snapshot.rows(_evidence, task.id, task.scope)}


def count_rows(snapshot: Snapshot, task: TaskRow, table: sa.Table) -> int:
    return snapshot.rows(_count(table), task.id, task.scope)[0][0]


def misfiled(snapshot: Snapshot, task: TaskRow) -> dict[str, int]:
    """How many of the task's rows carry another scope, for each table that has any."""
    counts = zip(ATTACHED, snapshot.rows(_misfiled, task.id, task.scope)[0], strict=True)
    return {name: count for name, count in counts if count}


def of_task(table: sa.Table, task: Param, scope: Param) -> sa.ColumnElement[bool]:
    return (table.c.task == task) & (table.c.scope == scope)


@cache
def _newest(table: sa.Table) -> Statement:
    def build(task: Param, scope: Param, before: Param, limit: Param) -> sa.ClauseElement:
        columns = fact_columns(whole=True) if table is facts else table.c
        wanted = sa.select(*columns).where(of_task(table, task, scope), rank(table) < before)
        return wanted.order_by(rank(table).desc()).limit(limit)

    return Statement(build)


@cache
def _count(table: sa.Table) -> Statement:
    def build(task: Param, scope: Param) -> sa.ClauseElement:
        return sa.select(sa.func.count()).where(of_task(table, task, scope))

    return Statement(build)


@Statement
def _unresolved(task: Param, scope: Param) -> sa.ClauseElement:
    wanted = sa.select(*fact_columns(whole=False)).where(of_task(facts, task, scope), sa.text(UNRESOLVED))
    return wanted.order_by(rank(facts))


@Statement
def _evidence(task: Param, scope: Param) -> sa.ClauseElement:
    has_path = facts.c.evidence_path.is_not(None)
    counts = (facts.c.confidence != "REFUTED") & (facts.c.kind.in_(["fact", "artifact"]) | has_path)
    return sa.select(facts.c.id, has_path).where(of_task(facts, task, scope), counts).order_by(rank(facts))


@Statement
def _misfiled(task: Param, scope: Param) -> sa.ClauseElement:
    strays = [(table.c.task == task) & (table.c.scope != scope) for table in ATTACHED.values()]
    return sa.select(*(sa.select(sa.func.count()).where(stray).scalar_subquery() for stray in strays))
