"""A fence keeps effects from being sent, approved or not, until it is lifted."""

from fnmatch import fnmatchcase
from typing import Any

import sqlalchemy as sa

from ..engine.errors import RemitError
from ..engine.ledger.schema import runs
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Param, Statement, insert
from ..engine.ledger.transaction import Transaction
from ..engine.outcomes import Problem
from ..engine.runs.reading.viewer import moment
from ..engine.runs.store import RunStore
from ..engine.runs.transitions import wake
from .schema import effects, fences
from .views import Fence

_ADD = insert(fences, ("adapters", "reason", "raised_by", "raised_ms"))


def standing(snapshot: Snapshot) -> list[Fence]:
    return [_view(*row) for row in snapshot.rows(_standing)]


def barring(tx: Transaction, adapter: str) -> Fence | None:
    # Past the transaction's queue, which fences do not use, so that the batch's other writes stay together.
    return next((_view(*row) for row in tx.database.rows(_standing_shared) if fnmatchcase(adapter, row[1])), None)


def raise_fence(tx: Transaction, adapters: str, reason: str, by: str) -> Fence:
    if not any(fence.adapters == adapters for fence in standing(tx)):
        tx.queue(_ADD, (adapters, reason, by, tx.now_ms))
    return next(fence for fence in standing(tx) if fence.adapters == adapters)


def lift(tx: Transaction, store: RunStore, adapters: str | None, by: str) -> Fence:
    """With no name, it lifts the only fence, or else the one over every adapter."""
    names = [fence.adapters for fence in standing(tx)]
    adapters = adapters or (names[0] if len(names) == 1 else "*")
    if not (lifted := tx.execute(_lift, by, tx.now_ms, adapters) if adapters in names else None):
        hint = f"Name one of {', '.join(map(repr, names))}." if names else "No fence stands."
        raise RemitError("E_NOT_FOUND", f"There is no fence over {adapters!r}.", hint)
    numbers = [number for number, adapter in tx.rows(_fenced) if fnmatchcase(adapter, adapters)]
    tx.lock(numbers)
    steps = tx.steps(waiting := [tx.run(number) for number in numbers])
    for run in waiting:
        wake(draft := store.draft(tx, run, steps[run.number]), "fence")
        if run.reason == "outcome" and Problem.parse(run.problem or "").code == "E_FENCED":
            draft.run.due_ms, draft.run.for_person = tx.now_ms, False
        store.save(tx, draft)
    return _view(*lifted[0])


def _view(_: int, adapters: str, reason: str, by: str, at_ms: int, lifted_by: str | None, lifted_ms: Any) -> Fence:
    lifted_at = lifted_ms and moment(lifted_ms)
    return Fence(
        adapters=adapters, reason=reason, by=by, raised_at=moment(at_ms), lifted_by=lifted_by, lifted_at=lifted_at
    )


_STANDS = fences.c.lifted_ms.is_(None)


@Statement
def _standing() -> sa.ClauseElement:
    return sa.select(fences).where(_STANDS)


@Statement
def _standing_shared() -> sa.ClauseElement:
    # A lift then waits for the runs that are about to wait for it.
    return sa.select(fences).where(_STANDS).with_for_update(read=True)


@Statement
def _lift(by: Param, now_ms: Param, adapters: Param) -> sa.ClauseElement:
    lifting = fences.update().where(_STANDS, fences.c.adapters == adapters)
    return lifting.values(lifted_by=by, lifted_ms=now_ms).returning(*fences.c)


@Statement
def _fenced() -> sa.ClauseElement:
    # From the effects, so that runs which are paused behind the fence are found too.
    held_up = (
        effects.c.state.in_(["prepared", "unknown"])
        & (runs.c.number == effects.c.run)
        & (runs.c.effect == effects.c.id)
    )
    return sa.select(effects.c.run, effects.c.adapter).where(
        held_up, runs.c.reason.in_(["fence", "outcome"]), runs.c.for_person
    )
