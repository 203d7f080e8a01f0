"""When a workflow is started by the clock."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from ..digest import Registry
from ..errors import bad_definition
from ..limits import checked_id
from .workflow import Workflow

Overlap = Literal["skip", "queue", "allow"]


class Schedule(Registry):
    """Starts `workflow` at each time of `cron` in the zone `tz`, once however many hosts hold the schedule.

    `input` is a value, or a function of that time. While the last run is unfinished, `overlap` says what becomes of the
    next. Times that no host saw are dropped, unless `catch_up`. `name` tells apart two that are otherwise alike.
    """

    def __init__(
        self,
        workflow: Workflow[Any, Any],
        cron: str,
        tz: str = "UTC",
        input: Any = None,
        overlap: Overlap = "skip",
        catch_up: bool = False,
        name: str | None = None,
    ) -> None:
        if not isinstance(workflow, Workflow):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"{workflow!r:.80} is not a Workflow.", "Write `Schedule(workflow, cron)`.")
        if overlap not in get_args(Overlap):
            raise bad_definition(f"`overlap` cannot be {overlap!r:.80}.", 'Give "skip", "queue" or "allow".')
        try:
            self.zone = ZoneInfo(str(tz))
        except (KeyError, ValueError, OSError):
            raise bad_definition(f"There is no time zone {tz!r:.80}.", 'Give one like "America/New_York".') from None
        self.workflow = workflow
        self.cron = " ".join(str(cron).split())
        self.input = input
        self.overlap: Overlap = overlap
        self.catch_up = bool(catch_up)
        label = workflow.id if name is None else f"{workflow.id}:{checked_id('the name of a schedule', name)}"
        self.id = f"{label} {self.cron} {self.zone.key}"
        try:
            if len(self.cron) > 200:
                raise CronSimError("Too long")
            next(self.times_after(datetime.now(UTC)))
        except (CronSimError, StopIteration) as error:
            message = f"{cron!r:.80} is not a cron expression that fires: {str(error).lower() or 'no such date'}."
            raise bad_definition(message, 'Give minute, hour, day, month and weekday, as in "30 2 * * *".') from None

    def __repr__(self) -> str:
        return f"<Schedule {self.id}>"

    def times_after(self, moment: datetime) -> Iterator[datetime]:
        """A time that a change of the clocks skips fires just after the gap, and one that it repeats fires once."""
        # From inside a repeated hour, cronsim gives times of its first pass, which are over.
        times = CronSim(self.cron, moment.astimezone(self.zone))
        return (time for time in times if time.timestamp() > moment.timestamp())
