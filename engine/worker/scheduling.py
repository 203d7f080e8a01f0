"""Fire a host's schedules. Every host may work a time out; the schedule's row lets the first one start its run."""

import contextlib
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice, takewhile

from ..definition.schedule import Schedule
from ..errors import RemitError
from ..ledger.transaction import Transaction
from ..log import logger
from ..redaction import summary
from ..runs import lanes, schedules
from ..runs.reading.viewer import moment
from ..runs.schedules import LATE_MS_MAX, ScheduleRow
from ..runs.starting import Start
from .execution import Execution
from .site import Site

TIMES_AT_ONCE = 100
AGAIN_MS = 10_000
"""The wait after a time that could not be fired."""


class Timetable:
    """Its state belongs to the writer's turn."""

    def __init__(self, site: Site, held: Iterable[Schedule]) -> None:
        self.firing: set[Schedule] = set()
        self._site = site
        self._due_ms = dict.fromkeys(held, 0.0)

    @property
    def due_ms(self) -> float:
        return min((ms for each, ms in self._due_ms.items() if each not in self.firing), default=math.inf)

    def look(self, tx: Transaction) -> None:
        for schedule in [each for each, ms in self._due_ms.items() if ms <= tx.now_ms and each not in self.firing]:
            row = self._row(tx, schedule)
            if not schedule.catch_up and (row.next_ms or math.inf) < tx.now_ms - LATE_MS_MAX:
                schedules.put(tx, row := _through(schedule, row, tx.now_ms - LATE_MS_MAX))
            times = schedule.times_after(moment(row.through_ms))
            due = list(islice(takewhile(lambda time: _ms(time) <= tx.now_ms, times), TIMES_AT_ONCE))
            tx.after.append(partial(self._launch, schedule, due) if due else partial(self._rest, schedule, row.next_ms))

    def _row(self, tx: Transaction, schedule: Schedule) -> ScheduleRow:
        new = ScheduleRow(schedule.id, schedule.workflow.id, schedule.cron, schedule.zone.key, 0, None)
        return schedules.locked(tx, _through(schedule, new, tx.now_ms))

    def _rest(self, schedule: Schedule, until_ms: int | None) -> None:
        self._due_ms[schedule] = until_ms or math.inf
        self.firing.discard(schedule)

    def _launch(self, schedule: Schedule, times: Sequence[datetime]) -> None:
        site, lane = self._site, None if schedule.overlap == "allow" else f"schedule {schedule.id}"
        execution = Execution(site.loop, site.threads, site.variables, lambda: None)

        async def main() -> None:
            starts: list[tuple[datetime, Start]] = []
            problem = None
            try:
                for time in times:
                    input = (
                        await execution.call(schedule.input, {}, time) if callable(schedule.input) else schedule.input
                    )
                    key = f"{schedule.id} {time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
                    starts.append((time, Start.of(schedule.workflow, input, key, lane=lane)))
            except BaseException as error:
                problem = error.message if isinstance(error, RemitError) else f"Its `input` raised {summary(error)}"
            with contextlib.suppress(RemitError):  # The host has closed, and the times are left to another.
                fired = site.ledger.writer.submit(partial(self._fire, schedule, starts, problem), patient=True)
                fired.add_done_callback(lambda _: (error := fired.exception()) and self._refused(schedule, error))

        self.firing.add(schedule)
        execution.start(main, synchronous=True)

    def _refused(self, schedule: Schedule, error: BaseException) -> None:
        logger(schedule=schedule.id).error("a schedule could not be fired", error=summary(error))
        self._rest(schedule, _ms(datetime.now(UTC)) + self._site.ledger.clock.ahead_ms + AGAIN_MS)

    def _fire(
        self, schedule: Schedule, starts: Sequence[tuple[datetime, Start]], problem: str | None, tx: Transaction
    ) -> None:
        row, log = self._row(tx, schedule), logger(schedule=schedule.id)
        for time, start in (each for each in starts if _ms(each[0]) > row.through_ms):
            # Times that are being caught up on overlap only because they are late, so they take their turns.
            late = _ms(time) < tx.now_ms - LATE_MS_MAX or (schedule.catch_up and len(starts) > 1)
            if schedule.overlap == "skip" and not late and (busy := lanes.head(tx, start.lane)):
                row = row._replace(skipped=row.skipped + 1)
                tx.after.append(partial(log.warning, "a time was skipped: the last run has not ended", run=busy.id))
            else:
                run, _ = start.apply(self._site.store, tx)
                row = row._replace(last_ms=_ms(time), last_run=run.number, skipped=0)
            row = _through(schedule, row, _ms(time))
        if problem and problem != row.problem:
            tx.after.append(partial(log.error, "a schedule could not be fired", error=problem))
        schedules.put(tx, row._replace(problem=problem))
        tx.after.append(partial(self._rest, schedule, tx.now_ms + AGAIN_MS if problem else row.next_ms))


def _through(schedule: Schedule, row: ScheduleRow, ms: int) -> ScheduleRow:
    following = next(schedule.times_after(moment(ms)), None)
    return row._replace(through_ms=ms, next_ms=following and _ms(following))


def _ms(time: datetime) -> int:
    return round(time.timestamp() * 1000)
