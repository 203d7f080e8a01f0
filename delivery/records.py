"""Read and write effects. Whoever changes one holds its run's lock, and saves the run too."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from ..engine.artifacts import Artifact, CorruptArtifact, canonical, parse
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Param, Statement, among, insert, update
from ..engine.ledger.transaction import Transaction
from ..engine.limits import checked_label
from ..engine.outcomes import Problem
from ..engine.readback import Unfit
from ..engine.runs.reading.lookup import only_match, prefix_bounds, prefixed
from ..engine.runs.reading.state import RunError
from ..engine.runs.reading.viewer import moment
from .adapter_calls import Port
from .schema import EFFECT_COLUMNS, EffectRow, effect_values, effects
from .views import Effect

_CHANGING = EFFECT_COLUMNS[EFFECT_COLUMNS.index("state") :]
_changing_values = attrgetter(*_CHANGING, "id")
_ADD = insert(effects, EFFECT_COLUMNS)
_UPDATE = update(effects, _CHANGING)
_WHOLE = [effects.c[name] for name in EFFECT_COLUMNS]
WHOLE = sa.select(effects.c.number, *_WHOLE)


def add(tx: Transaction, effect: EffectRow) -> None:
    tx.queue(_ADD, effect_values(effect))


def put(tx: Transaction, effect: EffectRow) -> None:
    tx.queue(_UPDATE, _changing_values(effect))


def load(snapshot: Snapshot, id: str) -> EffectRow:
    return by_ids(snapshot, [id])[0]


def by_ids(snapshot: Snapshot, ids: list[str]) -> list[EffectRow]:
    return [EffectRow(*row) for row in snapshot.rows(_by_ids, ids)] if ids else []


def find(snapshot: Snapshot, id: str) -> EffectRow:
    """By a unique prefix."""
    found = [EffectRow(*row) for row in snapshot.rows(_by_prefix, *prefix_bounds(checked_label("an effect's id", id)))]
    return only_match(found, f"effect {id!r}", [each.id for each in found], "`remit effects` lists them.")


def of_run(snapshot: Snapshot, run: int) -> list[EffectRow]:
    """Oldest first."""
    return [EffectRow(*row) for _, *row in sorted(snapshot.rows(_of_run, run))]


def held_by(snapshot: Snapshot, run: int) -> dict[int, EffectRow]:
    """By their numbers, the effects that the run has made and still has, or has taken over."""
    made = {number: each for number, each in numbered(snapshot, _of_run, run).items() if (each.held_run or run) == run}
    return made | numbered(snapshot, _taken_by, run)


def numbered(snapshot: Snapshot, statement: Statement, *arguments: object) -> dict[int, EffectRow]:
    """The effects that a statement built on `WHOLE` selects."""
    return {number: EffectRow(*row) for number, *row in snapshot.rows(statement, *arguments)}


def page(snapshot: Snapshot, filters: dict[str, object], before: int, limit: int) -> list[tuple[int, EffectRow]]:
    """Newest first, each with its number."""
    rows = snapshot.rows(_listing(tuple(filters)), before, limit, *filters.values())
    return [(number, EffectRow(*row)) for number, *row in rows]


def views(
    snapshot: Snapshot, rows: Sequence[EffectRow], port_of: Callable[[EffectRow], Port | None] = lambda _: None
) -> list[Effect]:
    """Without `port_of`, requests and receipts are JSON, as they are stored."""
    earlier = {each.id: each for each in by_ids(snapshot, [row.earlier for row in rows if row.earlier])}
    bodies = snapshot.bodies({ref for row in (*rows, *earlier.values()) for ref in (row.request, row.receipt) if ref})

    def view(row: EffectRow, beside: EffectRow | None) -> Effect:
        request, receipt = (
            ref and parse(Artifact.read(ref, bodies.get(ref)).body) for ref in (row.request, row.receipt)
        )
        plain = as_effect(row, request=request, receipt=receipt, earlier=beside and view(beside, None))
        return typed(plain, port_of(row))

    return [view(row, earlier.get(row.earlier or "")) for row in rows]


def listed(snapshot: Snapshot, rows: Sequence[EffectRow], port_of: Callable[[EffectRow], Port | None]) -> list[Effect]:
    """One whose values are damaged has that as its error, and no request, so that it hides none of the others."""
    try:
        return views(snapshot, rows, port_of)
    except CorruptArtifact as error:
        if len(rows) > 1:
            return [each for row in rows for each in listed(snapshot, [row], port_of)]
        damage = RunError(code=error.code, message=error.message)
        return [as_effect(rows[0], request=None).model_copy(update={"error": damage})]


def typed(effect: Effect, port: Port | None) -> Effect:
    """With its request and receipt in the adapter's types, if there is an adapter and it still accepts them."""
    if port is None:
        return effect
    try:
        request = port.request.decode(canonical(effect.request))
        receipt = port.receipt.decode(canonical(effect.receipt)) if effect.state == "applied" else None
    except Unfit:
        return effect
    return effect.model_copy(update={"request": request, "receipt": receipt})


def as_effect(row: EffectRow, *, request: Any, receipt: Any = None, earlier: Effect | None = None) -> Effect:
    problem = Problem.parse(row.problem) if row.problem else None
    return Effect(
        id=row.id,
        adapter=row.adapter,
        version=row.version,
        target=row.target,
        key=row.key,
        state=row.state,
        request=request,
        receipt=receipt,
        run_id=row.run_id,
        task_id=row.task,
        workflow=row.workflow,
        generation=row.generation,
        node=row.node,
        reason=row.reason,
        earlier=earlier,
        approved_by=row.approved_by,
        sends=row.sends,
        revision=row.revision,
        error=problem and RunError(code=problem.code, message=problem.message, traceback=problem.traceback),
        created_at=moment(row.created_ms),
        expires_at=moment(row.expires_ms) if row.expires_ms else None,
        approved_at=moment(row.approved_ms) if row.approved_ms else None,
        dispatched_at=moment(row.dispatched_ms) if row.dispatched_ms else None,
        settled_at=moment(row.settled_ms) if row.settled_ms else None,
    )


@cache
def _listing(columns: tuple[str, ...]) -> Statement:
    def build(before: Param, limit: Param, *values: Param) -> sa.ClauseElement:
        # With a run named, its own few rows are the ones to read: the arithmetic hides the other indexes.
        number, state = (
            (effects.c.number + 0, effects.c.state + "") if "run" in columns else effects.c["number", "state"]
        )
        sides = [state if name == "state" else effects.c[name] for name in columns]
        matching = [
            among(side, value) if side is effects.c.run else side == value
            for side, value in zip(sides, values, strict=True)
        ]
        chosen = WHOLE.where(number < before, *matching)
        return chosen.order_by(number.desc()).limit(limit)

    return Statement(build, len(columns) + 2)


@Statement
def _taken_by(run: Param) -> sa.ClauseElement:
    return WHOLE.where(effects.c.pool.is_not(None), effects.c.held_run == run)


@Statement
def _by_ids(ids: Param) -> sa.ClauseElement:
    return sa.select(*_WHOLE).where(among(effects.c.id, ids))


@Statement
def _by_prefix(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(*_WHOLE).where(prefixed(effects.c.id, least, most)).limit(3)


@Statement
def _of_run(run: Param) -> sa.ClauseElement:
    return WHOLE.where(effects.c.run == run)
