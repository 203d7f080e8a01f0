"""The parts of an open host, put together and taken apart in order."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Iterable
from functools import partial

from ..delivery.keeper import Keeper
from ..engine.ledger.ledger import Ledger
from ..engine.ledger.location import Location
from ..engine.log import logger
from ..engine.runs.store import RunStore
from ..engine.runs.versions.check import check
from ..engine.threads import Threads, in_thread
from ..engine.worker.controller import Controller
from ..engine.worker.site import Site
from ..owner.tasks.dispatcher import Dispatcher
from . import sigterm
from .settings import Settings
from .telemetry import telemetry_for


class Assembly:
    def __init__(self, settings: Settings, store: RunStore, ledger: Ledger) -> None:
        self.ledger = ledger
        self.store = store
        self.telemetry = store.observer = telemetry_for(ledger)
        self.controller: Controller | None = None
        self._grace = settings.grace
        self._handing_over = threading.Lock()
        ledger.writer.probe = settings.probe
        loop, variables = asyncio.get_running_loop(), contextvars.copy_context()
        self.site = Site(ledger, store, settings.deps, loop, Threads("remit-node"), variables, settings.models)
        authorize = settings.intake.guarding(settings.authorize) if settings.intake else settings.authorize
        self.keeper = store.effect_hooks = Keeper(self.site, authorize, settings.on_ask, settings.fakes)
        if settings.worker:
            self.controller = Controller(self.site, concurrency=settings.concurrency, lease_seconds=settings.lease)
            self.controller.only_runs = settings.only_runs
            self.keeper.on_ask.on_start = self.controller.admit_run
            if settings.schedules and settings.only_runs is None:
                from ..engine.worker.scheduling import Timetable

                self.controller.timetable = Timetable(self.site, settings.schedules)
        self.dispatcher = store.task_hooks = Dispatcher(self.keeper, self.controller)

    @classmethod
    async def open(cls, settings: Settings, store: RunStore, *, starting_work: bool) -> "Assembly":
        location = Location.find(settings.ledger)
        create = settings.create or (starting_work and not location.named)
        ledger = await in_thread(lambda: Ledger(location, settings.clock, create=create), abandoned=Ledger.close)
        store.forget_ledger()
        return cls(settings, store, ledger)

    async def begin_work(self) -> None:
        """Returns once the runs of dead workers have been taken back."""
        if not (controller := self.controller):
            return
        resumes = not self.ledger.created and controller.only_runs is None
        needed = (await self.ledger.read(partial(check, store=self.store))).definitions if resumes else []
        sigterm.add(self.hand_over)
        self.ledger.writer.resident = controller
        await controller.look()
        if count := sum(each.runs for each in needed if each.held):
            logger().info("resuming unfinished runs", count=count)
        for each in (each for each in needed if not each.held):
            log = logger(workflow=each.workflow, count=each.runs, changes=each.changes)
            log.warning("unfinished runs need another version of the code; see `remit check`")

    def caller(self) -> str | None:
        return self.telemetry and self.telemetry.caller()

    def hand_over(self) -> None:
        """Stop executing, and leave every run for another worker. It blocks."""
        if (controller := self.controller) and self.ledger.writer.resident:
            with self._handing_over:
                grace, self._grace = self._grace, 0  # A hand-over that failed is tried again, with no second grace.
                _try_all([lambda: controller.drain(grace), controller.hand_over])

    def close(self) -> None:
        """It blocks."""
        sigterm.remove(self.hand_over)
        if not self.ledger.inherited:
            _try_all(
                [
                    self.hand_over,
                    self.keeper.reconciler.close,
                    self.ledger.close_writer,
                    self.close_threads,
                    lambda: self.telemetry and self.telemetry.close(),
                    self.ledger.close_reader,
                ]
            )

    def close_threads(self) -> None:
        # Briefly, since a node or a send that has outlasted its grace may never return.
        self.site.threads.close(0.1)


def _try_all(steps: Iterable[Callable[[], object]]) -> None:
    """A step that fails does not keep the later ones from being tried."""
    errors: list[Exception] = []
    for step in steps:
        try:
            step()
        except Exception as error:
            errors.append(error)
    if errors:
        raise errors[0] if len(errors) == 1 else ExceptionGroup("the host did not close cleanly", errors)
