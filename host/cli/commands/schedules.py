"""The command that lists schedules."""

from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

from ....engine import Schedule, ScheduleState
from ...text.inert import one_line
from ...text.runs import columns
from ..options import COMMON, Common, Target
from ..target import load
from ..terminal import Terminal

_TIMES_SHOWN = 3


def schedules(target: Target | None = None, /, *, common: Common = COMMON) -> None:
    """List the schedules that this ledger's workers have held or, with a target, that code's and their next times."""
    if target is None:
        _tell_fired(common.with_host(lambda host: host.schedules()))
    else:
        _tell_planned(list(load(target, common.ledger).settings.schedules), target)


def _tell_fired(states: list[ScheduleState]) -> None:
    rows = [
        (s.id, _when(s.next_at, s.tz), _when(s.last_at, s.tz), s.last_run_id or "", s.last_status or "") for s in states
    ]
    lines = columns([("SCHEDULE", "NEXT", "LAST", "RUN", "STATUS"), *rows])
    for state in states:
        notes = ["it is overdue: no running worker holds it"] * (state.overdue and not state.error)
        notes += [f"{state.skipped:,} skipped while its last run had not ended"] * bool(state.skipped)
        lines += [f"{state.id}: {note}." for note in notes]
        lines += [f"{state.id}: {one_line(state.error)}"] if state.error else []
    none = "No worker of this ledger has held a schedule. `remit schedules TARGET` lists those in your code."
    Terminal.current.answer(states, *lines if states else [none])


def _tell_planned(held: list[Schedule], target: str) -> None:
    entries: list[dict[str, object]] = []
    lines: list[str] = []
    for each in held:
        times = list(islice(each.times_after(datetime.now(UTC)), _TIMES_SHOWN))
        texts = [time.isoformat() for time in times]
        entry: dict[str, object] = {"id": each.id, "workflow": each.workflow.id, "cron": each.cron, "tz": each.zone.key}
        entries.append(
            entry | {"overlap": each.overlap, "catch_up": each.catch_up, "next_at": texts[0], "times": texts}
        )
        lines.append(f"{each.id}  (overlap: {each.overlap}{', catches up' * each.catch_up})")
        lines += [f"    {_when(time, each.zone.key)}" for time in times]
    none = f"{target} has no schedules. Give them to a host at its top level: `host = Host(schedules=[...])`."
    Terminal.current.answer(entries, *lines or [none])


def _when(moment: datetime | None, tz: str) -> str:
    """In the schedule's own zone, as its cron expression is."""
    return f"{moment.astimezone(ZoneInfo(tz)):%Y-%m-%d %H:%M:%S %Z}" if moment else ""
