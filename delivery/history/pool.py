"""Find the earlier actions that bear on a new request, in a few indexed reads however large the family is.

A run's own earlier generations are read directly. An effect that other runs must know of is in its family's pool:
- `SPARE`, once its holder is superseded: anyone's equal request takes it over, and it puts every other in doubt.
- Earmarked for a child that is to have the same input again: it puts only that child's requests in doubt.
- Owned by a root run: to the other forks of the family, it is as good as spare.
"""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from ...engine.ledger.records import RunRow, Step
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.ledger.sql import Param, Statement, among
from ...engine.ledger.transaction import Transaction
from ...engine.runs.children import relatives
from ...engine.runs.children.fanout import family_of
from .. import records
from ..schema import EffectRow, effects
from . import fork_receipts
from .precedents import claimed

SPARE = 0
_NEWEST = 50
"""One unclaimed action is enough to ask a person, so the newest of each kind stand for all."""


def history_of(
    tx: Transaction, run: RunRow, steps: Mapping[str, Step], request: str
) -> tuple[list[EffectRow], set[str]]:
    """The effects to consult, oldest first, and the ids of those that a node still holds."""
    if run.generation == 1 and not (run.family or run.task):
        return [], set()
    if run.family:  # Its kin may be at the same request on another worker.
        tx.exclude_others()
    line, family = relatives.lineage(tx, run) if run.family else [run], family_of(run)
    root, numbers = run.root or run.number, [each.number for each in line]
    owners = [(owner, owner) for owner in (SPARE, *(-number for number in numbers))]
    owners += [(1, root - 1), (root + 1, 2**62)] if family > 0 else []
    found = records.numbered(tx, _equal, family, request, root, family > 0)
    if found or tx.rows(_any, family):
        for least, most in owners:
            found |= records.numbered(tx, _newest, family, least, most, True)
            found |= records.numbered(tx, _newest, family, least, most, False)
    if not found and all(each.generation == 1 for each in line):
        return [], set()
    all_steps = {**tx.steps(line[1:]), run.number: steps}
    held = (
        fork_receipts.claimed_by(tx, root, [each.id for each in found.values()]) if found and family > 0 else set[str]()
    )
    for number in numbers:
        found |= (own := records.held_by(tx, number))
        held |= claimed(number, list(own.values()), all_steps[number])
    return [found[number] for number in sorted(found)], held


def in_force(snapshot: Snapshot, run: RunRow, steps: Mapping[str, Step]) -> list[EffectRow]:
    """The effects that the run's generation and its children have made, or whose receipts they hold. Oldest first."""
    tree = snapshot.runs(runs_by_number, list(relatives.descendants(snapshot, [run.number])))
    beneath = [each for each in tree if each.parent and not each.superseded]
    all_steps = {**snapshot.steps(beneath), run.number: steps}
    found: dict[int, EffectRow] = {}
    for each in run, *beneath:
        own = records.held_by(snapshot, each.number)
        held = claimed(each.number, list(own.values()), all_steps[each.number])
        found |= {
            n: e for n, e in own.items() if e.id in held or (e.run, e.generation) == (each.number, each.generation)
        }
    return [found[number] for number in sorted(found)]


def take_over(tx: Transaction, effect: EffectRow, run: RunRow) -> None:
    fork_receipts.leave(tx, effect, root := run.root or run.number)
    effect.hold_at(run.number, run.generation, run.node)
    records.put(tx, effect)
    tx.execute(_own, family_of(run), root, effect.id)


def put_in(tx: Transaction, family: int, owners: Mapping[int, int]) -> None:
    """`owners` gives, for each run, the new owner of the effects that it holds."""
    tx.flush()
    for run, owner in owners.items():
        tx.queue(_put_made, (family, owner, run))
        tx.queue(_put_taken, (owner, run))
    tx.flush()


def share(tx: Transaction, origin: RunRow, tree: Sequence[RunRow], fork: int, steps: Mapping[str, Step]) -> None:
    tx.execute(_share, origin.family, origin.number, [run.number for run in tree])
    fork_receipts.hand_to(tx, origin, tree, fork, steps)


def release(tx: Transaction, family: int, heirs: Sequence[int]) -> None:
    """What was earmarked for these runs, and they have not taken, is spare."""
    tx.execute(_release, family, [-heir for heir in heirs])


_POOLED = effects.c.pool.is_not(None)
_MATTERS = (effects.c.state + "").in_(["applied", "dispatched", "unknown"])


@Statement
def _any(family: Param) -> sa.ClauseElement:
    return sa.select(effects.c.number).where(effects.c.pool == family).limit(1)


@Statement
def _equal(family: Param, request: Param, root: Param, forks: Param) -> sa.ClauseElement:
    others = (effects.c.pool_owner <= SPARE) | (sa.cast(forks, sa.Boolean) & (effects.c.pool_owner != root))
    alike = effects.c.pool == family, effects.c.request == request, ~effects.c.repeatable, _MATTERS
    return records.WHOLE.where(*alike, others).limit(_NEWEST)


@Statement
def _newest(family: Param, least: Param, most: Param, cleanup: Param) -> sa.ClauseElement:
    within = effects.c.pool == family, effects.c.cleanup == cleanup, effects.c.pool_owner.between(least, most)
    matters = _MATTERS, effects.c.cleanup | ~effects.c.repeatable
    newest_first = effects.c.pool_owner.desc(), effects.c.number.desc()
    return records.WHOLE.where(*within, *matters).order_by(*newest_first).limit(_NEWEST)


@Statement
def _own(family: Param, root: Param, id: Param) -> sa.ClauseElement:
    return effects.update().where(effects.c.id == id).values(pool=family, pool_owner=root)


@Statement
def _put_made(family: Param, owner: Param, run: Param) -> sa.ClauseElement:
    its = effects.c.run == run, sa.func.coalesce(effects.c.held_run, effects.c.run) == effects.c.run
    return effects.update().where(*its).values(pool=family, pool_owner=owner)


@Statement
def _put_taken(owner: Param, run: Param) -> sa.ClauseElement:
    return effects.update().where(_POOLED, effects.c.held_run == run).values(pool_owner=owner)


@Statement
def _share(family: Param, root: Param, runs: Param) -> sa.ClauseElement:
    return (
        effects.update()
        .where(among(effects.c.run, runs), effects.c.pool.is_(None))
        .values(pool=family, pool_owner=root)
    )


@Statement
def _release(family: Param, owners: Param) -> sa.ClauseElement:
    earmarked = effects.c.pool == family, effects.c.cleanup.in_([True, False]), among(effects.c.pool_owner, owners)
    return effects.update().where(*earmarked).values(pool_owner=SPARE)
