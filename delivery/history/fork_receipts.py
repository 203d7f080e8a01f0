"""One action can be several forks' own. Its row names one holder, and a claim is another fork's hold on it."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from ...engine.ledger.records import RunRow, Step
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.ledger.sql import Param, Statement, among, insert
from ...engine.ledger.transaction import Transaction
from ..schema import EffectRow, claims, effects


class Claim(NamedTuple):
    """It stands while that node of that run has that output."""

    root: int
    effect: str
    run: int
    node: str
    output: str


_PUT = insert(claims, Claim._fields, on_conflict="replace")


def leave(tx: Transaction, effect: EffectRow, taker_root: int) -> None:
    """Before the effect is taken over: if another fork holds it, that one goes on doing so."""
    if (owner := effect.pool_owner or 0) > 0 and owner != taker_root and effect.held_node:
        tx.queue(_PUT, (owner, effect.id, effect.held_run, effect.held_node, effect.receipt))


def hand_to(tx: Transaction, origin: RunRow, tree: Sequence[RunRow], fork: int, steps: Mapping[str, Step]) -> None:
    """Give a fork claims on all that stands behind the `steps` that it was given. `tree` is its origin's."""
    node_of: dict[int | None, str | None] = {}
    for run in sorted((run for run in tree if run.parent), key=lambda run: run.number):
        node_of[run.number] = run.parent_node if run.parent == origin.number else node_of[run.parent]
    held = tx.rows(_held, origin.family, origin.number) + tx.rows(_of_root, origin.number)
    for claim in _standing(tx, list(map(Claim._make, held))):
        step = steps.get(claim.node if claim.run == origin.number else node_of[claim.run] or "")
        if step and step.output:
            tx.queue(_PUT, (fork, claim.effect, fork, step.node, step.output))


def claimed_by(snapshot: Snapshot, root: int, ids: Collection[str]) -> set[str]:
    found = list(map(Claim._make, snapshot.rows(_among, root, list(ids))))
    return {claim.effect for claim in _standing(snapshot, found)}


def _standing(snapshot: Snapshot, found: list[Claim]) -> list[Claim]:
    holders = snapshot.runs(runs_by_number, list({claim.run for claim in found})) if found else []
    steps = snapshot.steps(run for run in holders if not run.superseded)
    return [each for each in found if (step := steps.get(each.run, {}).get(each.node)) and step.output == each.output]


@Statement
def _held(family: Param, root: Param) -> sa.ClauseElement:
    owned = effects.c.pool == family, effects.c.cleanup.in_([True, False]), effects.c.pool_owner == root
    chosen = sa.select(*effects.c["pool_owner", "id", "held_run", "held_node", "receipt"])
    return chosen.where(*owned, effects.c.receipt.is_not(None), effects.c.held_node.is_not(None))


@Statement
def _of_root(root: Param) -> sa.ClauseElement:
    return sa.select(claims).where(claims.c.root == root)


@Statement
def _among(root: Param, ids: Param) -> sa.ClauseElement:
    return sa.select(claims).where(claims.c.root == root, among(claims.c.effect, ids))
