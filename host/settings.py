"""What a host was given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..delivery import Adapter, Authorizer
from ..engine import RemitError, Workflow
from ..engine.errors import bad_definition
from ..engine.ledger.writer import Clock, Probe
from ..engine.worker.models import Models

if TYPE_CHECKING:
    from ..engine import Schedule
    from .channels import Channel
    from .channels.intake import Intake


@dataclass
class Settings:
    """The command line and the test kit adjust it before the host opens."""

    ledger: str | None
    deps: object
    create: bool
    worker: bool
    concurrency: int
    authorize: Authorizer
    on_ask: Workflow | None
    schedules: Sequence[Schedule]
    intake: Intake | None
    models: Models
    grace: float
    lease: float
    only_runs: frozenset[int] | None = None
    targeted: Sequence[str] = ()
    """The ids of the workflows that a command's target names."""
    clock: Clock = field(default_factory=Clock)
    probe: Probe | None = None
    fakes: Mapping[str, Adapter[Any, Any]] = field(default_factory=dict[str, Adapter[Any, Any]])

    def require_intake(self) -> Intake:
        if self.intake is None:
            raise RemitError("E_NOT_FOUND", "This host has no channel.", "Give it `channels=[...]`.")
        return self.intake

    @property
    def own_workflows(self) -> list[Workflow]:
        """Those that the host starts by itself."""
        asked = [*self.intake.granted, *self.intake.own] if self.intake else []
        return [*([self.on_ask] if self.on_ask else []), *(each.workflow for each in self.schedules), *asked]


def checked_schedules(given: Iterable[Schedule]) -> list[Schedule]:
    schedules = list(given) if isinstance(given, Iterable) else [None]  # pyright: ignore[reportUnnecessaryIsInstance]
    if not all(hasattr(each, "times_after") for each in schedules):
        raise bad_definition("`schedules` takes a list of schedules.", "Write `schedules=[Schedule(workflow, cron)]`.")
    ids = [each.id for each in filter(None, schedules)]
    if twice := [id for id in ids if ids.count(id) > 1]:
        raise bad_definition(f"Two schedules are both `{twice[0]}`.", 'Tell them apart with `name="..."`.')
    return list(filter(None, schedules))


def intake_of(channels: Iterable[Channel]) -> Intake | None:
    if not (listed := list(channels) if isinstance(channels, Iterable) else [channels]):  # pyright: ignore[reportUnnecessaryIsInstance]
        return None
    from .channels.intake import Intake

    return Intake(listed)
