"""Fence a ledger that has a twin: a backup, a restored one, or either side of a copy."""

from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from ....delivery.schema import fences, restores
from ....engine.ledger.database import Database
from ....engine.ledger.schema import runs
from ....engine.ledger.sql import Param, Statement, insert
from ....owner.board.tables import tasks
from .transfer import last_number

CAUTION = timedelta(days=7)
BY_BACKUP, BY_RESTORE, BY_LEAVING, BY_COPY = _OURS = "remit backup", "remit restore", "a move", "remit copy"
_ALSO = ". It was already fenced by "

_ADD_FENCE = insert(fences, ("adapters", "reason", "raised_by", "raised_ms"))
_PUT_RESTORE = insert(restores, tuple(restores.c.keys()), on_conflict="replace")


class Standing(NamedTuple):
    number: int
    raised_by: str
    raised_ms: int
    reason: str


def standing_fence(database: Database) -> Standing | None:
    """The one over every adapter."""
    return next(map(Standing._make, database.rows(_standing)), None)


def fence_all(database: Database, reason: str, by: str, now_ms: int) -> int:
    """It takes the place of one that stood, and keeps a person's reason for that in view."""
    if stood := standing_fence(database):
        theirs = f"{_ALSO}{stood.raised_by}: {stood.reason or 'no reason given'}"
        reason += "".join(stood.reason.partition(_ALSO)[1:]) if stood.raised_by in _OURS else theirs
    database.rows(_lift, by, now_ms)
    database.write(_ADD_FENCE, [("*", reason, by, now_ms)])
    number: int = database.rows(_standing)[0][0]
    if stood:
        database.rows(_hand_on, number, stood.number)
    return number


def fence_as_restored(database: Database, reason: str, by: str, now_ms: int, caution: timedelta) -> None:
    """Its effects are also looked up before they are sent."""
    fence = fence_all(database, reason, by, now_ms)
    last = last_number(database, runs.c.number), last_number(database, tasks.c.id)
    database.write(_PUT_RESTORE, [(fence, *last, round(caution.total_seconds() * 1000), None, None)])


_OVER_ALL = fences.c.lifted_ms.is_(None) & (fences.c.adapters == "*")


@Statement
def _standing() -> sa.ClauseElement:
    return sa.select(*fences.c[Standing._fields]).where(_OVER_ALL)


@Statement
def _lift(by: Param, now_ms: Param) -> sa.ClauseElement:
    return fences.update().where(_OVER_ALL).values(lifted_by=by, lifted_ms=now_ms)


@Statement
def _hand_on(new: Param, old: Param) -> sa.ClauseElement:
    return restores.update().where(restores.c.fence == old).values(fence=new)
