"""A handle on one owned task: wait for it, read it and command it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import partial
from typing import Any, Unpack

from ...engine import Workflow
from ...engine.artifacts import Artifact, parse
from ...engine.codec import codec_of
from ...engine.errors import bad_input
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.transaction import Transaction
from ...engine.ledger.watchers import Watch
from ...engine.log import logger
from ...engine.runs.audit import Audit, actor, once
from ...engine.runs.caller_input import checked, checked_by_schema
from ...engine.runs.store import newest_definition
from ...engine.runs.versions.upgrade import check_fit, to_be_reused
from ..board.arguments import checked_text
from . import commands
from .dispatcher import Dispatcher
from .draft import TaskDraft
from .opening import checked_items, definitions_in
from .owners.decisions import Decision, Proposal, Revise, Stage
from .state import StageState, TaskBlocked, TaskCancelled, TaskEvent, TaskState, TaskView
from .table import OwnedRow, owned_row
from .viewer import TaskViewer, task_events

StageName = Workflow[Any, Any] | Stage | StageState | str | int

# `result` waits through these, which are normal parts of a task.
_USUAL_WAITS = (None, "confirmation", "input", "decision", "approval", "resource", "paused")


class Task:
    """Each command is on disk when it returns, and gives the state that it left."""

    def __init__(self, dispatcher: Dispatcher, id: int, scope: str) -> None:
        self.id = id
        self.scope = scope
        self._dispatcher = dispatcher
        self._ledger = dispatcher.site.ledger
        self._store = dispatcher.site.store

    def __repr__(self) -> str:
        return f"<Task {self.id}>"

    async def state(self) -> TaskState:
        return await self._ledger.read(lambda snapshot: self._viewer(snapshot, brief=False).state())

    async def view(self) -> TaskView:
        """What its owner would see now."""
        return await self._ledger.read(lambda snapshot: self._viewer(snapshot, brief=True).view())

    async def settled(self, timeout: float | None = None) -> TaskState:
        """Its state once it is closed, paused, or waits for someone."""
        async with asyncio.timeout(timeout):
            return await self._state_of(await self._wait(lambda row: row.at_rest))

    async def result(self, timeout: float | None = None) -> Any:
        """The last stage's result, once the task is accepted. Raises `TaskBlocked` or `TaskCancelled`."""
        async with asyncio.timeout(timeout):
            row = await self._wait(lambda row: row.at_rest)
            if not _is_over(row):
                logger(task=self.id).info(
                    "the task is waiting", waits=row.reason, next=(await self._state_of(row)).next
                )
                row = await self._wait(_is_over)
        state = await self._state_of(row)
        if state.status != "accepted":
            raise (TaskCancelled if state.status == "cancelled" else TaskBlocked)(state)
        last = row.read_record().stages[-1]
        body = await self._ledger.read(lambda at: at.artifact(last.result).body if last.result else b"null")
        workflow = self._store.definitions.workflows.get(last.digest or "")
        return workflow.read_result(body) if workflow else parse(body)

    async def events(self, *, after: int = 0, follow: bool = True) -> AsyncIterator[TaskEvent]:
        """Past events, then live ones until the task is closed."""
        while True:
            row, (found, after, has_more) = await self._ledger.read(
                lambda at, after=after: (self._row(at), task_events(at, self.id, after))
            )
            for event in found:
                yield event
            if not has_more:
                if row.closed or not follow:
                    return
                await self._wait(lambda now, seen=row.revision: now.revision > seen)

    async def confirm(
        self, stage: StageName | None = None, *, revision: int | None = None, **audit: Unpack[Audit]
    ) -> TaskState:
        """Let the stage that waits for it start, with the code and the input that it is bound to.

        With `revision`, or given a `StageState`, it is refused if those have changed since.
        """
        revision = stage.bound_at if isinstance(stage, StageState) and revision is None else revision
        change = partial(commands.confirm, named=stage, revision=revision)
        return await self._command(["confirm", repr(stage), revision], change, audit)

    async def answer(self, value: object, *, revision: int | None = None, **audit: Unpack[Audit]) -> TaskState:
        """Answer the open question. With `revision`, it is refused if another question has been asked since."""
        stored = checked("The answer", codec_of(Any), value)
        change = partial(commands.answer, value=stored, revision=revision)
        return await self._command(["answer", stored.ref, revision], change, audit)

    async def amend(
        self,
        requirement: object = ...,
        *,
        acceptance: Sequence[str] | Mapping[str, str] | None = None,
        revision: int | None = None,
        **audit: Unpack[Audit],
    ) -> TaskState:
        """Replace the requirement or the list of items, or reword items with a dict. What that voids is done again.

        With `revision`, it is refused if another has amended the task since.
        """
        if requirement is ... and acceptance is None:
            raise bad_input("Nothing is amended.", "Give a requirement or acceptance items.")
        if acceptance is not None:
            checked_items(acceptance)
        stored = None if requirement is ... else await self._as_requirement(requirement)
        change = partial(commands.amend, requirement=stored, acceptance=acceptance, revision=revision)
        return await self._command(["amend", stored and stored.ref, acceptance], change, audit)

    async def decide(
        self, decision: Proposal | None = None, *, revision: int | None = None, **audit: Unpack[Audit]
    ) -> TaskState:
        """Decide in the owner's place; by default as the rules would. With `revision`, a stale decision is refused."""
        stored = decision and checked("The decision", codec_of(Decision), decision, "decision")
        valid = stored and codec_of(Decision).decode(stored.body)
        offered = definitions_in(decision.stages) if isinstance(decision, Revise) else []
        change = partial(commands.decide, decision=valid, revision=revision)
        return await self._command(["decide", stored and stored.ref, revision], change, audit, offered)

    async def pause(self, **audit: Unpack[Audit]) -> TaskState:
        """Pause the task and its runs, in one commit."""
        return await self._command(["pause"], commands.pause, audit)

    async def resume(self, **audit: Unpack[Audit]) -> TaskState:
        """End a pause; or have the contract or the owner that stopped the task asked again."""
        return await self._command(["resume"], commands.resume, audit)

    async def cancel(self, *, cleanup: bool = True, **audit: Unpack[Audit]) -> TaskState:
        """Cancel the task and its runs, in one commit."""
        return await self._command(["cancel", cleanup], partial(commands.cancel, cleanup=cleanup), audit)

    async def reopen(self, reason: str, stage: StageName | None = None, **audit: Unpack[Audit]) -> TaskState:
        """Reject an accepted stage for its owner to mend: by default the first with a late blocker, else the last."""
        change = partial(commands.reopen, reason=checked_text("A reason", reason), named=stage)
        return await self._command(["reopen", reason, repr(stage)], change, audit)

    async def upgrade(self, workflow: Workflow[Any, Any], keep: bool = False, **audit: Unpack[Audit]) -> TaskState:
        """Move the current stage, with its run, to this definition and its contract."""

        def stored(snapshot: Snapshot) -> tuple[str, dict[str, bytes]]:
            stage = self._row(snapshot).read_record().current
            if not (stage and stage.run and stage.workflow == workflow.id):
                return "", {}
            return stage.run_id or "", to_be_reused(snapshot, self._store.current(snapshot, stage.run), keep)

        change = partial(commands.upgrade, plan=self._store.definitions.know(workflow).plan, keep=keep)
        run_id, bodies = await self._ledger.read(stored)
        check_fit(run_id, workflow, bodies)
        return await self._command(["upgrade", workflow.digest, keep], change, audit, [workflow])

    async def _as_requirement(self, value: object) -> Artifact:
        def schema(snapshot: Snapshot) -> dict[str, Any]:
            return self._store.plan(snapshot, snapshot.rows(newest_definition, id)[0][0]).input_schema if id else {}

        id = (await self._ledger.read(self._row)).read_record().typed_by
        if workflow := self._store.definitions.newest_held().get(id or ""):
            return checked("The requirement", workflow.input, value)
        return checked_by_schema("The requirement", await self._ledger.read(schema), value)

    async def _command(
        self,
        content: list[object],
        change: Callable[[TaskDraft, str], None],
        audit: Audit,
        offered: Sequence[Workflow[Any, Any]] = (),
    ) -> TaskState:
        by = actor(audit)

        def apply(tx: Transaction) -> TaskState:
            self._store.definitions.hold(*offered, ledger=tx)
            self._store.register(tx)
            tx.lock(self._row(tx).read_record().open_runs())  # Before the task, as their own commits do.
            task = self._dispatcher.change(tx, self.id, lambda task: change(task, by))
            return TaskViewer(tx, self._store, task.row, task.record).state()

        return await self._ledger.write(once(audit, [*content, "task", self.id], TaskState, apply))

    def _row(self, snapshot: Snapshot) -> OwnedRow:
        return owned_row(snapshot, self.id)

    def _viewer(self, snapshot: Snapshot, *, brief: bool) -> TaskViewer:
        return TaskViewer(snapshot, self._store, self._row(snapshot), brief=brief)

    async def _state_of(self, row: OwnedRow) -> TaskState:
        return await self._ledger.read(lambda snapshot: TaskViewer(snapshot, self._store, row, brief=False).state())

    async def _wait(self, wanted: Callable[[OwnedRow], bool]) -> OwnedRow:
        return await self._ledger.wait(Watch(self.id, wanted), self._dispatcher.watchers)


def _is_over(row: OwnedRow) -> bool:
    return row.at_rest and (row.closed or row.reason not in _USUAL_WAITS)
