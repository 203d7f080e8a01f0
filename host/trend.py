"""Count, minute by minute, the runs that have ended and the waits that have begun, from the event log."""

import asyncio
import contextlib
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import Literal, get_args

import sqlalchemy as sa

from ..engine import RemitError
from ..engine.ledger.ledger import Ledger
from ..engine.ledger.schema import events
from ..engine.ledger.snapshot import Snapshot
from ..engine.ledger.sql import Param, Statement
from ..engine.outcomes import Reason
from ..engine.runs.reading.state import View
from ..engine.runs.reading.viewer import moment

Span = Literal["hour", "day"]

_MINUTE_MS = 60_000
_SPANS: dict[Span, tuple[int, int]] = {"hour": (60, 1), "day": (48, 30)}
"""How many periods, of how many minutes."""
_KEPT_MINUTES = 25 * 60
_BLOCK = 5000
_PATIENCE_SECONDS = 0.02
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
    """Set if what is older is still being counted."""


class Tally:
    """The log is counted a block at a time, newest first, and a block that can no longer grow is counted once."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[_Count]] = {}
        self._catching_up: asyncio.Task[None] | None = None

    async def trend(self, ledger: Ledger, span: Span) -> Trend:
        """It does not wait long. If there is more to count, that goes on in the background."""
        (count, minutes), now = _SPANS[span], await ledger.read(lambda snapshot: snapshot.now_ms // _MINUTE_MS)
        first, deadline = (now // minutes - count + 1) * minutes, time.monotonic() + _PATIENCE_SECONDS
        counts, is_whole = await self._since(ledger, first, deadline)
        if not is_whole and (self._catching_up is None or self._catching_up.done()):
            self._catching_up = asyncio.create_task(self._catch_up(ledger, first))
        self._blocks = {n: each for n, each in self._blocks.items() if not each or each[-1][0] > now - _KEPT_MINUTES}
        reached = None if is_whole else moment(min([now, *(minute for minute, _, _ in counts)]) * _MINUTE_MS)
        return Trend(minutes=minutes, periods=_periods(counts, first, count, minutes), counted_from=reached)

    async def _catch_up(self, ledger: Ledger, first: int) -> None:
        with contextlib.suppress(RemitError):
            await self._since(ledger, first, math.inf)

    async def _since(self, ledger: Ledger, first: int, deadline: float) -> tuple[list[_Count], bool]:
        least, most = ((seq or 0) // _BLOCK for seq in await ledger.read(lambda snapshot: snapshot.rows(_bounds)[0]))
        counts: list[_Count] = []
        for block in range(most, least - 1, -1):
            if (found := self._blocks.get(block)) is None:
                # On PostgreSQL an event may commit after some with higher numbers, but hardly a block after.
                if (is_full := block + 1 < most) and time.monotonic() > deadline:
                    return counts, False
                found = await ledger.read(partial(_count, block))
                if is_full:
                    self._blocks[block] = found
            counts += found
            if found and found[0][0] < first:
                break
        return counts, True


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
