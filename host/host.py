"""The host: what a program opens to start, execute and read runs."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar

from ..delivery import Authorizer, Effects, allow
from ..delivery.keeper import Keeper
from ..engine import Budget, Check, Page, RemitError, Run, RunState, Workflow
from ..engine.artifacts import parse
from ..engine.definition.target import target_of
from ..engine.digest import Registry
from ..engine.errors import bad_definition, bad_input
from ..engine.ledger.ledger import Ledger
from ..engine.ledger.location import Location
from ..engine.ledger.records import RunRow
from ..engine.limits import CONCURRENCY_MAX, ITEMS_MAX, checked_int, checked_seconds
from ..engine.log import logger
from ..engine.runs.audit import actor
from ..engine.runs.definitions import Definitions
from ..engine.runs.pruned_keys import Pruned, unpruned
from ..engine.runs.reading.lookup import find_artifact, find_run, list_runs
from ..engine.runs.starting import Start, look_up_keys, start_all
from ..engine.runs.store import RunStore
from ..engine.runs.versions.check import check
from ..engine.threads import in_thread
from ..engine.worker.models import Models, checked_model
from ..owner.tasks.record import RULES
from . import sigterm
from .assembly import Assembly
from .settings import Settings, checked_schedules, intake_of
from .tokens import Tokens

# The board and tasks are imported by the methods that use them, so that a program with only plain runs starts sooner.
if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from ..engine import Maintenance, Schedule, ScheduleState, WorkerState
    from ..owner import Board, Caller, Notify, ScopeTotals, Stage, Task, TaskState
    from ..owner.tasks.opening import Named, Opening
    from .channels import Channel, Message

In = TypeVar("In")
Out = TypeVar("Out")

_IDLE_POLL_SECONDS = 0.05


class Host(Registry):
    """It does no I/O until `async with`.

    `ledger` is a path or a PostgreSQL URL, and must exist unless `create` is true. A `worker` resumes the unfinished
    runs of its workflows, `concurrency` at a time. On closing it gives nodes `grace` seconds to finish. Another
    machine takes its runs if it is silent for `lease` seconds. Without `authorize`, every effect asks for approval;
    `on_ask` is started for each that does. `model` is for the agents that name none. `channels` are chats to serve.
    """

    def __init__(
        self,
        ledger: str | os.PathLike[str] | None = None,
        *,
        workflows: Iterable[Workflow[Any, Any]] = (),
        deps: object = None,
        create: bool = False,
        worker: bool = True,
        concurrency: int = 100,
        authorize: Authorizer | None = None,
        on_ask: Workflow[Any, Any] | None = None,
        model: Model | str | None = None,
        schedules: Iterable[Schedule] = (),
        channels: Iterable[Channel] = (),
        grace: float = 5.0,
        lease: float = 30.0,
    ) -> None:
        self.settings = Settings(
            ledger=None if ledger is None else os.fspath(ledger),
            deps=deps,
            create=create,
            worker=worker,
            concurrency=checked_int("`concurrency`", concurrency, 1, CONCURRENCY_MAX),
            authorize=authorize or allow(),
            on_ask=on_ask,
            schedules=checked_schedules(schedules),
            intake=intake_of(channels),
            models=Models(checked_model(model)),
            grace=checked_seconds("`grace`", grace, 0),
            lease=checked_seconds("`lease`", lease, 0.1),
        )
        if isinstance(workflows, Workflow):
            raise bad_definition("`workflows` takes a list.", f"Write `workflows=[…]` around `{workflows.id}`.")
        self.definitions = Definitions()
        self.store = RunStore(self.definitions)
        self.definitions.target = _making_module()
        if not callable(self.settings.authorize):
            raise bad_input(f"`authorize` cannot be {authorize!r:.80}.", 'Give a function, or `allow("name.*")`.')
        self.definitions.hold(*workflows, *self.settings.own_workflows)
        self.opened: Assembly | None = None
        self.effects = Effects(self._keeper)
        self.tokens = Tokens(self.ledger)
        self._entered = False
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        if self._entered:
            if self.opened:
                self.opened.ledger.check()
            raise RemitError("E_STATUS", "This host is open already.", "Enter it once, and share it while it is open.")
        settings = self.settings
        serves_all = settings.worker and settings.only_runs is None
        location = Location.find(settings.ledger)
        self._entered, self._opening = True, asyncio.Lock()
        try:
            if serves_all or settings.create or location.named or Path(location.address).exists():
                await self.assembly(starting_work=serves_all)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await in_thread(self.close)
        finally:
            await self.settings.models.close()
            sigterm.uninstall()

    def close(self) -> None:
        """What leaving `async with` does, but blocking: `async` nodes cannot finish if this holds up their loop."""
        self._entered = False
        if assembly := self.opened:
            try:
                assembly.close()
            finally:
                self.opened = None

    async def start(
        self,
        workflow: Workflow[In, Out],
        input: In | Any = None,
        key: str | None = None,
        priority: int = 0,
        lane: str | None = None,
        budget: Budget | None = None,
    ) -> Run[Out]:
        """Gives the run once it is on disk. A workflow's `key` always gives the same run. High priorities go first.

        The runs of one `lane` go one at a time, in order. The agents of the run and its descendants share `budget`.
        """
        return await self.submit(Start.of(self.definitions.know(workflow), input, key, priority, lane, budget))

    async def start_many(
        self,
        workflow: Workflow[In, Out],
        inputs: Iterable[In | Any],
        keys: Iterable[str | None] | None = None,
        priority: int = 0,
        lane: str | None = None,
        budget: Budget | None = None,
    ) -> list[Run[Out]]:
        """One run for each input, all in one commit or none."""
        workflow, given = self.definitions.know(workflow), as_list("inputs", inputs)
        names: list[Any] = [None] * len(given) if keys is None else as_list("keys", keys)
        if len(names) != len(given):
            raise bad_input(f"There are {len(given):,} inputs and {len(names):,} keys.", "Give one key for each.")
        return await self.submit_many(
            [
                Start.of(workflow, input, key, priority, lane, budget, what=f"Input {number} for `{workflow.id}`")
                for number, (input, key) in enumerate(zip(given, names, strict=True))
            ]
        )

    async def submit_many(self, starts: Sequence[Start]) -> list[Run[Any]]:
        """Start runs of one workflow from requests that have been checked."""
        assembly = await self.assembly(starting_work=True)
        apply = partial(start_all, self.store, starts, trace=assembly.caller())
        started = await assembly.ledger.write(apply) if starts else []
        if gone := sum(isinstance(row, Pruned) for row, _ in started):
            logger(workflow=starts[0].workflow.id).warning("started nothing for the keys of pruned runs", count=gone)
        if old := sum(not new for _, new in started) - gone:
            logger(workflow=starts[0].workflow.id).info("picked up existing runs", count=old)
        return [self._handle(assembly, row) for row, _ in started]

    async def submit(self, start: Start) -> Run[Any]:
        """Start a run from a request that has been checked."""
        assembly = await self.assembly(starting_work=True)
        apply = partial(start.apply, self.store, trace=assembly.caller())
        row, new = await assembly.ledger.write(apply, prefetch=(look_up_keys, start) if start.key else None)
        if not new:
            log = logger(run=unpruned(row).id, workflow=row.workflow, key=row.key, status=row.status)
            log.info("picked up an existing run", code_changed=row.digest != start.workflow.digest)
        return self._handle(assembly, row)

    async def receive(self, channel: str, message: Message) -> Run[Any]:
        """Store a message that has come through the channel of that name, and give the run that handles it."""
        from .channels.intake import as_message, received

        intake = self.settings.require_intake()
        keep = partial(intake.store, self.store, received(intake.channel(channel).name, as_message(message)))
        assembly = await self.assembly(starting_work=True)
        return self._handle(assembly, await assembly.ledger.write(keep))

    async def run(
        self, id: str | None = None, *, workflow: Workflow[Any, Any] | str | None = None, key: str | None = None
    ) -> Run[Any]:
        """The run with this id or unique prefix, or with this workflow and key."""
        assembly = await self.assembly()
        row = await assembly.ledger.read(lambda snapshot: find_run(snapshot, id, _id_of(workflow), key))
        return self._handle(assembly, row)

    async def runs(
        self,
        *,
        workflow: Workflow[Any, Any] | str | None = None,
        status: str | None = None,
        reason: str | None = None,
        parent: Run[Any] | str | None = None,
        lane: str | None = None,
        search: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page[RunState]:
        """Newest first. `search` is the start of an id or a key. Values over 16 KiB are left out."""
        filters = {"workflow": _id_of(workflow), "status": status, "reason": reason, "lane": lane, "search": search}
        filters["parent"] = getattr(parent, "id", parent)  # pyright: ignore[reportArgumentType]
        ledger = await self.ledger()
        return await ledger.read(lambda snapshot: list_runs(snapshot, self.store, filters, limit, cursor))

    async def schedules(self) -> list[ScheduleState]:
        """Every schedule that a worker of this ledger has held."""
        from ..engine.runs.schedules import list_schedules

        return await (await self.ledger()).read(list_schedules)

    async def workers(self) -> list[WorkerState]:
        """The ledger's workers, with those that have gone and that no other has cleared away yet."""
        from ..engine.runs.maintenance import list_workers

        return await (await self.ledger()).read(partial(list_workers, store=self.store))

    async def maintenance(
        self, step: Literal["drain", "seal", "resume"] | None = None, *, timeout: float = 60, by: str | None = None
    ) -> Maintenance:
        """Take a step for all the ledger's workers, or with none say how things stand.

        `drain` starts no further node, and waits up to `timeout` for those in flight. `seal` needs that done, and stops
        the live workers for good. `resume` lets any other work.
        """
        from ..engine.runs.maintenance import take_step

        ledger = await self.ledger()
        seconds = checked_seconds("`timeout`", timeout, 0)
        return await take_step(ledger, self.store, step, seconds, actor({"by": by}))

    async def open_task(
        self,
        title: str,
        requirement: object = None,
        acceptance: Sequence[str] = (),
        plan: Sequence[Stage | Named] = (),
        *,
        key: str | None = None,
        owner: Named | None = None,
        workflows: Sequence[Stage | Named] = (),
        scope: str = "owned",
        notify: Notify | None = None,
        by: str | None = None,
    ) -> Task:
        """Gives the task once it is on disk. A `key` always gives the same task.

        `owner` is "rules", "manual" or a workflow. It may plan with the stages' workflows and with `workflows`.
        """
        from ..owner.tasks.opening import Opening

        given = title, requirement, acceptance, plan, key, owner or RULES, workflows, scope, actor({"by": by})
        return await self.submit_task(Opening.of(self.definitions, *given, notify=notify))

    async def submit_task(self, opening: Opening) -> Task:
        """Open a task from a request that has been checked."""
        from ..owner import Task

        assembly = await self.assembly(starting_work=True)
        row, new = await assembly.ledger.write(partial(opening.apply, assembly.dispatcher))
        if not new:
            logger(task=row.number, key=row.key).info("picked up an existing task")
        return Task(assembly.dispatcher, row.number, row.scope)

    async def task(self, id: int | str | None = None, *, key: str | None = None) -> Task:
        """The owned task with this id or key."""
        from ..owner import Task
        from ..owner.tasks.lookup import find_owned

        assembly = await self.assembly()
        row = await assembly.ledger.read(lambda snapshot: find_owned(snapshot, id, key))
        return Task(assembly.dispatcher, row.number, row.scope)

    async def tasks(
        self, *, closed: bool | None = None, limit: int = 100, cursor: str | None = None
    ) -> Page[TaskState]:
        """Owned tasks, newest first. Values over 16 KiB are left out."""
        from ..owner.tasks.lookup import list_owned

        ledger = await self.ledger()
        return await ledger.read(lambda snapshot: list_owned(snapshot, self.store, closed, limit, cursor))

    def board(self, caller: Caller) -> Board:
        """The task board, as that caller."""
        from .boards import open_board

        return open_board(self, caller)

    async def board_totals(self) -> list[ScopeTotals]:
        """Every scope's totals. It reads the whole board."""
        from .boards import board_totals

        return await board_totals(self)

    async def artifact(self, ref: str) -> Any:
        """The JSON value with this reference or unique prefix."""
        ledger = await self.ledger()
        return parse((await ledger.read(lambda snapshot: find_artifact(snapshot, ref))).body)

    async def check(self) -> Check:
        """Which definitions unfinished runs and tasks of this host's workflows need, and whether it holds them."""
        from ..owner.tasks.lookup import bound_tasks, planned_workflows

        store, ledger = self.store, await self.ledger()
        return await ledger.read(lambda at: check(at, store, bound_tasks(at, store), planned_workflows(at)))

    async def work(self, *, until_idle: bool = False) -> None:
        """Wait while the host executes runs: for ever, or until all that are left wait for someone."""
        assembly = await self.assembly()
        if assembly.controller is None:
            raise RemitError("E_STATUS", "This host executes nothing.", "Open it with `worker=True`.")
        while not (until_idle and await assembly.controller.is_idle()):
            await asyncio.sleep(_IDLE_POLL_SECONDS if until_idle else 1)
            assembly.ledger.check()
            if until_idle:
                assembly.ledger.writer.raise_lasting_fault()

    async def assembly(self, *, starting_work: bool = False) -> Assembly:
        """The open host's parts. Only `starting_work` creates the default ledger."""
        if self.opened is None:
            if not self._entered:
                raise RemitError("E_CLOSED", "The host is not open.", "Use it inside `async with host:`.")
            async with self._opening:
                if self.opened is None:
                    self.opened = await Assembly.open(self.settings, self.store, starting_work=starting_work)
                    await self.opened.begin_work()
        return self.opened

    async def ledger(self, *, starting_work: bool = False) -> Ledger:
        return (await self.assembly(starting_work=starting_work)).ledger

    async def _keeper(self) -> Keeper:
        return (await self.assembly()).keeper

    def _handle(self, assembly: Assembly, row: RunRow) -> Run[Any]:
        return Run(assembly.ledger, self.store, row)


def _id_of(workflow: Workflow[Any, Any] | str | None) -> str | None:
    return workflow.id if isinstance(workflow, Workflow) else workflow


def as_list(what: str, given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise bad_input(f"`{what}` cannot be a {type(given).__name__}.", "Give a list.")  # pyright: ignore[reportUnknownArgumentType]
    if len(found := list(islice(given, ITEMS_MAX + 1))) > ITEMS_MAX:
        raise bad_input(f"There are more than {ITEMS_MAX:,} {what}.", "Start them in several calls.")
    return found


def _making_module() -> str | None:
    """The module whose top level is making a host, if that is where it is made."""
    frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return target_of(frame.f_globals) if frame.f_code.co_name == "<module>" else None
