"""Count, minute by minute, the runs that have ended and the waits that have begun, from the event log."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Literal, get_args

import sqlalchemy as sa

from ..engine.ledger.ledger import Ledger
from ..engine.ledger.schema import events
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Param, Statement
from ..engine.outcomes import Reason
from ..engine.runs.state import View
from ..engine.runs.viewer import moment

Span = Literal["hour", "day"]

_MINUTE_MS = 60_000
_SPANS: dict[Span, tuple[int, int]] = {"hour": (60, 1), "day": (48, 30)}
"""How many periods, of how many minutes."""
_KEPT_MINUTES = 25 * 60
_BLOCK = 10_000
_PATIENCE_SECONDS = 0.1
_ENDINGS = "succeeded", "failed", "cancelled"

_Count = tuple[int, str | None, int]
"""A minute, an ending or a reason, and how many."""


class Period(View):
    start: datetime
    ended: dict[str, int]
    """Runs, by their status."""
    waits: dict[str, int]
    """Those that began, by their reason."""


class Trend(View):
    minutes: int
    periods: list[Period]
    counted_from: datetime | None
    """Set if what is older has not been counted yet. The next call goes on with it."""


class Tally:
    """The log is counted a block at a time, newest first, and a block that can no longer grow is counted once."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[_Count]] = {}

    async def trend(self, ledger: Ledger, span: Span) -> Trend:
        deadline, (count, minutes) = time.monotonic() + _PATIENCE_SECONDS, _SPANS[span]
        now, (least, most) = await ledger.read(lambda at: (at.now_ms // _MINUTE_MS, at.rows(_bounds)[0]))
        first = (now // minutes - count + 1) * minutes
        counts: list[_Count] = []
        oldest, reached, known = now, None, len(self._blocks)
        for block in range((most or 0) // _BLOCK, (least or 0) // _BLOCK - 1, -1):
            if (found := self._blocks.get(block)) is None:
                if len(self._blocks) > known and time.monotonic() > deadline:
                    reached = moment(oldest * _MINUTE_MS)
                    break
                found = await ledger.read(partial(_count, block))
                # On PostgreSQL an event may commit after some with higher numbers, but hardly a block after.
                if block + 1 < (most or 0) // _BLOCK:
                    self._blocks[block] = found
            counts += found
            if (oldest := min([oldest, *(minute for minute, _, _ in found)])) < first:
                break
        self._blocks = {n: each for n, each in self._blocks.items() if not each or each[-1][0] > now - _KEPT_MINUTES}
        return Trend(minutes=minutes, periods=_periods(counts, first, count, minutes), counted_from=reached)


def _count(block: int, snapshot: Snapshot) -> list[_Count]:
    return snapshot.rows(_counts, block * _BLOCK, (block + 1) * _BLOCK)


def _periods(counts: Iterable[_Count], first: int, count: int, minutes: int) -> list[Period]:
    sums = defaultdict[int, Counter[str]](Counter)
    for minute, what, number in counts:
        if what:
            sums[(minute - first) // minutes][what] += number
    return [
        Period(
            start=moment((first + n * minutes) * _MINUTE_MS),
            ended={what: number for what, number in sums[n].items() if what in _ENDINGS},
            waits={what: number for what, number in sums[n].items() if what not in _ENDINGS},
        )
        for n in range(count)
    ]


@Statement
def _bounds() -> sa.ClauseElement:
    return sa.select(*(sa.select(end(events.c.seq)).scalar_subquery() for end in (sa.func.min, sa.func.max)))


@Statement
def _counts(least: Param, beyond: Param) -> sa.ClauseElement:
    # Within a message the quotes are escaped, so only the event's own field matches.
    reason = sa.case(*((events.c.data.contains(f'"reason":"{each}"'), each) for each in get_args(Reason)))
    what = sa.case({f"run.{each}": each for each in _ENDINGS} | {"run.waiting": reason}, value=events.c.kind)
    minute, what = (events.c.at_ms // _MINUTE_MS).label("minute"), what.label("what")
    within = sa.select(minute, what, sa.func.count()).where(events.c.seq >= least, events.c.seq < beyond)
    return within.group_by(minute, what).order_by(minute)
