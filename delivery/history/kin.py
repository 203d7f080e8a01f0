"""Another run's send, such as a fork's, may be this very action, so nothing is sent until that has settled."""

from collections.abc import Sequence

import sqlalchemy as sa

from ...engine.ledger.records import RunRow
from ...engine.ledger.schema import runs
from ...engine.ledger.snapshot import runs_by_number
from ...engine.ledger.sql import Param, Statement
from ...engine.ledger.transaction import Transaction
from ...engine.outcomes import Problem, Wait
from ...engine.runs.leases import Workers
from ...engine.runs.store import RunStore
from ...engine.runs.transitions import wake
from ..schema import EffectRow

_RECHECK_MS_MAX = 300_000


def obstacle(tx: Transaction, run: RunRow, family: Sequence[EffectRow]) -> Wait | None:
    """It is for a person if the fork that it waits for is, or if no worker will move that."""
    for other in (each for each in family if each.unsettled and each.run != run.number):
        (sender,) = tx.runs(runs_by_number, [other.run])
        is_stuck = bool(sender.family) and (sender.for_person or not Workers(tx).serve(sender))
        theirs = (sender.problem and Problem.parse(sender.problem).next) or f"show {sender.id}"
        message = f"Effect {other.id} of run {other.run_id}, of the same family, is not settled."
        problem = Problem("E_RESOURCE_HELD", message, next=theirs if is_stuck else f"effects {other.id}")
        recheck_ms = min(max(100, tx.now_ms - (run.node_started_ms or 0)), _RECHECK_MS_MAX)
        return Wait("resource", problem, recheck_ms, for_person=is_stuck)
    return None


def release(tx: Transaction, store: RunStore, sender: RunRow) -> None:
    """Its effect has settled. Those that were told to wait for a person would be slow to look again."""
    for number in tx.column(_held_up, sender.family) if sender.family else ():
        wake(draft := store.draft(tx, tx.run(number)), "resource")
        store.save(tx, draft)


@Statement
def _held_up(family: Param) -> sa.ClauseElement:
    waiting = runs.c.status == "waiting", runs.c.reason == "resource"
    return sa.select(runs.c.number).where(*waiting, runs.c.for_person, runs.c.family + 0 == family)
