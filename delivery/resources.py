"""An effect takes all of its resources or none, so no two can deadlock, and holds them until it is settled."""

from collections.abc import Sequence

import sqlalchemy as sa

from ..engine.artifacts import as_text, parse
from ..engine.ledger.schema import runs
from ..engine.ledger.snapshot import runs_by_number
from ..engine.ledger.sql import Param, Statement, among, insert
from ..engine.ledger.transaction import Transaction
from ..engine.outcomes import Problem, Wait
from ..engine.runs.leases import Workers
from ..engine.runs.store import RunStore
from ..engine.runs.transitions import wake
from .schema import EffectRow, resources

_PUT = insert(resources, ("effect", "name", "run", "held"), on_conflict="replace")
_RECHECK_MS_MAX = 30_000


def take(tx: Transaction, store: RunStore, effect: EffectRow, names: Sequence[str]) -> Wait | None:
    """None once they are held. Otherwise the effect has joined the queue for each."""
    if effect.resources not in (None, as_text(names)):
        release(tx, store, effect)
    if not names:
        return None
    effect.resources = as_text(names)
    wait = obstacle(tx, effect)
    for name in names:
        tx.queue(_PUT, (effect.id, name, effect.run, wait is None))
    if wait:
        _wake_next(tx, store, names)  # It may have been woken for one that it now leaves to others.
    return wait


def obstacle(tx: Transaction, effect: EffectRow, workers: Workers | None = None) -> Wait | None:
    """It is for a person if the holder is, or if none of `workers` will move the holder."""
    for name, holder, number in tx.rows(_holders, parse(effect.resources or "[]"), effect.id):
        (run,) = tx.runs(runs_by_number, [number])
        theirs = Problem.parse(run.problem).next if run.for_person and run.problem else None
        if not theirs and workers and not workers.serve(run):
            theirs = "worker {target} --until-idle"
        problem = Problem("E_RESOURCE_HELD", f"Effect {holder} holds the resource {name!r}.", next=theirs)
        # A release wakes the run. This timer is for two releases that each saw the other's resource as held.
        recheck_ms = min(max(2000, 2 * (tx.now_ms - effect.created_ms)), _RECHECK_MS_MAX)
        return Wait("resource", problem, recheck_ms, for_person=theirs is not None)
    return None


def release(tx: Transaction, store: RunStore, effect: EffectRow) -> None:
    if effect.resources:
        names, effect.resources = parse(effect.resources), None
        tx.execute(_remove, effect.id)
        _wake_next(tx, store, names)


def _wake_next(tx: Transaction, store: RunStore, names: Sequence[str]) -> None:
    for number in {number for name in names for number in tx.column(_first_able, name)}:
        wake(draft := store.draft(tx, tx.run(number)), "resource")
        store.save(tx, draft)


def _is_held(table: sa.FromClause) -> sa.ColumnElement[bool]:
    return sa.literal_column(f"{table.description}.held")  # Spelt as in the index, which SQLite needs.


@Statement
def _holders(names: Param, other_than: Param) -> sa.ClauseElement:
    # Locked, so that a release comes either before this read or after the wait that follows it.
    chosen = sa.select(resources.c.name, resources.c.effect, resources.c.run)
    return chosen.where(
        among(resources.c.name, names), _is_held(resources), resources.c.effect != other_than
    ).with_for_update()


@Statement
def _remove(effect: Param) -> sa.ClauseElement:
    return resources.delete().where(resources.c.effect == effect)


@Statement
def _first_able(name: Param) -> sa.ClauseElement:
    """The oldest waiting run that could now take all that it needs."""
    needed, taken, this = resources.alias("needed"), resources.alias("taken"), resources.alias("this")
    blocked = sa.exists().where(needed.c.effect == resources.c.effect, taken.c.name == needed.c.name, _is_held(taken))
    waits = sa.exists().where(runs.c.number == resources.c.run, runs.c.status == "waiting", runs.c.reason == "resource")
    free = ~sa.exists().where(this.c.name == name, _is_held(this))
    able = sa.select(resources.c.run).where(free, resources.c.name == name, waits, ~blocked)
    return able.order_by(resources.c.run).limit(1)
