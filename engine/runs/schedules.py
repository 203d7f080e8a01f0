"""What the ledger keeps of each schedule: how far it has fired."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from ..ledger.schema import runs, schedules
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from .reading.state import View
from .reading.viewer import moment

LATE_MS_MAX = 60_000
"""Without `catch_up`, a time is still fired this long after it."""


class ScheduleRow(NamedTuple):
    id: str
    workflow: str
    cron: str
    tz: str
    through_ms: int
    """Every time up to this has been fired, skipped or missed."""
    next_ms: int | None
    last_ms: int | None = None
    last_run: int | None = None
    skipped: int = 0
    problem: str | None = None


class ScheduleState(View):
    id: str
    workflow: str
    cron: str
    tz: str
    next_at: datetime | None
    overdue: bool
    """Its time has passed and no host has fired it, as when none holds it any more."""
    last_at: datetime | None
    last_run_id: str | None
    last_status: str | None
    skipped: int
    """How many times have been skipped since then, because that run had not ended."""
    error: str | None
    """Why its last time could not be fired."""


_ADD = insert(schedules, ScheduleRow._fields, on_conflict="keep")
_PUT = insert(schedules, ScheduleRow._fields, on_conflict="replace")


def locked(tx: Transaction, new: ScheduleRow) -> ScheduleRow:
    """The schedule's row, which is `new` if it had none."""
    tx.execute(_ADD, *new)
    return ScheduleRow(*tx.rows(_locked, new.id)[0])


def put(tx: Transaction, row: ScheduleRow) -> None:
    tx.queue(_PUT, row)


def list_schedules(snapshot: Snapshot) -> list[ScheduleState]:
    rows = [(ScheduleRow(*row), id, status) for *row, id, status in snapshot.rows(_all)]
    return [
        ScheduleState(
            id=row.id,
            workflow=row.workflow,
            cron=row.cron,
            tz=row.tz,
            next_at=moment(row.next_ms) if row.next_ms else None,
            overdue=bool(row.next_ms and row.next_ms + LATE_MS_MAX < snapshot.now_ms),
            last_at=moment(row.last_ms) if row.last_ms else None,
            last_run_id=run_id,
            last_status=status,
            skipped=row.skipped,
            error=row.problem,
        )
        for row, run_id, status in rows
    ]


@Statement
def _locked(id: Param) -> sa.ClauseElement:
    return sa.select(schedules).where(schedules.c.id == id).with_for_update()


@Statement
def _all() -> sa.ClauseElement:
    chosen = sa.select(schedules, runs.c.id.label("run_id"), runs.c.status)
    return chosen.outerjoin(runs, runs.c.number == schedules.c.last_run).order_by(schedules.c.id)
