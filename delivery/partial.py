"""An effect that was applied in part. No run goes on with its receipt until someone has seen that, and retried."""

import sqlalchemy as sa

from ..engine.ledger.schema import events
from ..engine.ledger.sql import Param, Statement
from ..engine.ledger.transaction import Transaction
from ..engine.outcomes import Problem, Wait
from .schema import EffectRow

_CODE = "E_APPLIED_IN_PART"


def mark(effect: EffectRow) -> Wait:
    """The mark is on the effect, since an upgrade or a new input ends the run's wait."""
    message = (
        f"Effect {effect.id} (`{effect.adapter}`) was applied in part, and the rest cannot be sent. "
        "Its receipt says which part. A retry goes on with that receipt, and sends nothing."
    )
    effect.problem = (problem := Problem(_CODE, message)).text()
    return Wait("recovery", problem)


def obstacle(tx: Transaction, run: int, applied: EffectRow) -> Wait | None:
    """It takes the mark off if the run has just been retried for it. The caller stores the effect."""
    if not applied.problem:
        return None
    match tx.rows(_latest, run):
        case [("run.retried", _), ("node.errored", told)] if _CODE in told and applied.id in told:
            applied.problem = None
            return None
        case _:
            return mark(applied)


@Statement
def _latest(run: Param) -> sa.ClauseElement:
    its = events.c.run == run, events.c.kind.in_(["run.retried", "node.errored"])
    return sa.select(events.c.kind, events.c.data).where(*its).order_by(events.c.seq.desc()).limit(2)
