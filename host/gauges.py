"""What a ledger's open work comes to at this moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import sqlalchemy as sa

from ..delivery.schema import effects
from ..engine.ledger.schema import definitions, runs
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Statement
from ..engine.outcomes import Reason
from ..engine.worker.upkeep import QUEUED


@dataclass(frozen=True)
class Gauge:
    name: str
    about: str
    statement: Statement
    label: str
    always: Sequence[str] = ()
    """The label's values that are reported even at zero."""

    def read(self, snapshot: Snapshot) -> dict[str, int]:
        return dict.fromkeys(self.always, 0) | {key: int(count) for key, count in snapshot.rows(self.statement)}


@Statement
def _queued() -> sa.ClauseElement:
    count = sa.select(sa.func.count()).where(runs.c.digest == definitions.c.digest, QUEUED).scalar_subquery()
    return sa.select(definitions.c.workflow, sa.func.sum(count)).group_by(definitions.c.workflow)


@Statement
def _waiting() -> sa.ClauseElement:
    return sa.select(runs.c.reason, sa.func.count()).where(runs.c.status == "waiting").group_by(runs.c.reason)


@Statement
def _unknown() -> sa.ClauseElement:
    return sa.select(effects.c.state, sa.func.count()).where(effects.c.state == "unknown").group_by(effects.c.state)


QUEUE = Gauge("remit.runs.queued", "Runs that are ready for a worker", _queued, "workflow")
WAITING = Gauge("remit.runs.waiting", "Runs that wait, by reason", _waiting, "reason", get_args(Reason))
UNKNOWN = Gauge("remit.effects.unknown", "Actions whose outcome is unknown", _unknown, "state", ["unknown"])
GAUGES = QUEUE, WAITING, UNKNOWN
