"""The command that moves runs and tasks to new code."""

import asyncio
from typing import Annotated, Any

from ....engine import RemitError, Run, RunState, Upgrade
from ....engine.errors import bad_input
from ....engine.runs.versions.check import stranded_ids
from ....owner import TaskState
from ...text.inert import refusal
from ...text.tasks import task_report
from ..foreground import Foreground
from ..inputs import read_input
from ..options import AUDITED, INPUT, Allowed, Audited, RunId, Target, refuse_idle_allow
from ..target import load
from ..terminal import DONE, REFUSED, Terminal
from ..timeline import report

_AT_ONCE = 200


def upgrade(
    target: Target,
    /,
    *runs: RunId,
    task: int | None = None,
    all: bool = False,
    keep: bool = False,
    input: Annotated[str | None, INPUT] = None,
    dry_run: bool = False,
    detach: bool = False,
    allow: Allowed = (),
    common: Audited = AUDITED,
) -> int:
    """Move runs or a task to the target's code, and drive them.

    A finished node stands if its code and its inputs are unchanged.

    Parameters
    ----------
    task
        Move this task's current stage.
    all
        Move every run and task that the target's code would strand, and leave them to a worker.
    keep
        Let the outputs of edited nodes stand too.
    dry_run
        Only say what would run again.
    detach
        Only move them, and leave them to a worker.
    """
    if all + bool(runs) + (task is not None) != 1:
        raise bad_input("After the target, name runs, or give --task or --all.", "As in: remit upgrade app.py RUN")
    if (input and len(runs) != 1) or (common.command_id and (all or len(runs) > 1)):
        raise bad_input("--input and --command-id are for one run.", "Name just one.")
    refuse_idle_allow(allow, executes=not (all or detach))
    host = load(target, common.ledger)
    driving = not (all or dry_run or detach)
    host.settings.worker, host.settings.create, host.settings.only_runs = driving, False, frozenset()
    mover = _Mover(Foreground(host, allow), keep, dry_run, common, several=all or len(runs) > 1)
    value = ... if input is None else read_input(input)

    async def work() -> int:
        ledger = await host.ledger()
        for id in [each.task_id for each in (await host.check()).tasks] if all else [task] if task is not None else []:
            await mover.move_task(id, drive=driving)
        ids = await ledger.read(lambda snapshot: stranded_ids(snapshot, host.store)) if all else runs
        for first in range(0, len(ids), _AT_ONCE):
            await asyncio.gather(*(mover.move_run(id, value) for id in ids[first : first + _AT_ONCE]))
        return await mover.finish(drive=driving)

    return mover.foreground.run(work)


class _Mover:
    """Of several, one that is refused does not stop the others."""

    def __init__(self, foreground: Foreground, keep: bool, dry_run: bool, common: Audited, *, several: bool) -> None:
        self.foreground = foreground
        self._host = foreground.host
        self._keep, self._dry_run, self._audit, self._several = keep, dry_run, common.audit, several
        self._entries: list[dict[str, Any]] = []
        self._moved: list[tuple[Run, dict[str, Any]]] = []
        self._states: list[RunState | TaskState] = []
        self._refused = False

    async def move_run(self, id: str, input: object) -> None:
        try:
            run = await self._host.run(id)
            workflow = self._host.definitions.require_held(run.workflow)
            moved = await run.upgrade(workflow, self._keep, input=input, dry_run=self._dry_run, **self._audit)
        except RemitError as error:
            self._refuse(error)
        else:
            self._say(entry := moved.model_dump(mode="json"), _describe(moved, self._dry_run, bool(workflow.children)))
            self._moved.append((run, entry))

    async def move_task(self, id: int, *, drive: bool) -> None:
        try:
            task = await self._host.task(id)
            if (stage := (await task.view()).current) is None:
                raise RemitError("E_STATUS", f"Task {id} has no stage to move.", f"See `remit task show {id}`.")
            if self._several and stage.failure and stage.failure.code == "E_CANCELLED":
                message = f"Task {id} is not moved: its run was cancelled, and moving it would run it again."
                raise RemitError("E_STATUS", message, f"If that is wanted, give `--task {id}`.")
            workflow = self._host.definitions.require_held(stage.workflow)
            if not self._dry_run:
                await task.upgrade(workflow, self._keep, **self._audit)
        except RemitError as error:
            self._refuse(error)
            return
        entry: dict[str, Any] = {"task_id": id, "stage": stage.name, "was": stage.digest, "digest": workflow.digest}
        verb = "would move" if self._dry_run else "moved"
        self._say(entry, f"Stage {stage.name} of task {id} {verb} to {workflow.digest[:12]}.")
        if drive:
            self._states.append(state := await self.foreground.drive_task(task))
            entry["state"] = state

    async def finish(self, *, drive: bool) -> int:
        states = await self.foreground.drive([run for run, _ in self._moved]) if drive and self._moved else []
        for (_, entry), state in zip(self._moved, states, strict=False):
            entry["state"] = state
        shown: list[Any] = [] if self._entries else ["Nothing is stranded."]
        for state in (states := [*self._states, *states]):
            parts = report(self._host, state) if isinstance(state, RunState) else task_report(self._host, state)
            shown += ["", *await parts]
        Terminal.current.answer(self._entries, *shown)
        return REFUSED if self._refused else self.foreground.status(states) if states else DONE

    def _refuse(self, error: RemitError) -> None:
        if not self._several:
            raise error
        self._refused = True
        self._say(refusal(error.code, error.message, error.hint), str(error))

    def _say(self, entry: dict[str, Any], text: str) -> None:
        self._entries.append(entry)
        if not Terminal.current.as_json:
            Terminal.current.answer(None, text)


def _describe(moved: Upgrade, dry_run: bool, has_children: bool) -> str:
    verb = "would move" if dry_run else "moves, once its node in flight ends," if moved.deferred else "moved"
    fates = {"Stands": moved.kept, "Runs again": moved.again, "Runs again if its inputs change": moved.perhaps}
    lines = [f"    {what}: {', '.join(ids)}" for what, ids in fates.items() if ids]
    lines += ["    The children that it waits for move with it."] * has_children
    return "\n".join([f"Run {moved.run_id} {verb} to {moved.digest[:12]}: {moved.changes}.", *lines])
