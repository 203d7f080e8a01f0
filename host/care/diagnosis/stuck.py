"""Find the work that will not move by itself, with the command that moves each."""

from collections import defaultdict
from collections.abc import Iterator
from shlex import quote

import sqlalchemy as sa

from ....delivery import fences, restores
from ....engine.ledger.records import RunRow
from ....engine.ledger.schema import artifacts, condemned, runs
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.outcomes import Problem
from ....engine.runs.definitions import Definitions
from ....engine.runs.leases import Workers, mode_of
from ....engine.runs.reading.viewer import Viewer, moment
from ....engine.runs.schedules import list_schedules
from ....engine.runs.store import RunStore
from ....owner.tasks.table import OwnedRow, owned
from ....owner.tasks.viewer import TaskViewer
from ..backups.fencing import BY_LEAVING
from ..tables import ROWS_AT_ONCE
from .findings import SHOWN_MAX, Finding


def stuck(snapshot: Snapshot) -> Iterator[Finding]:
    store, workers = RunStore(Definitions()), Workers(snapshot)
    viewer = Viewer(snapshot, store, brief=True)
    for why in workers.gone.values():
        message = f"A worker is gone ({why}). The next worker takes its runs."
        yield Finding("warning", "workers", message)
    for fence in fences.standing(snapshot):
        message = f"{fence.by} has fenced {fence.adapters!r} since {fence.raised_at:%Y-%m-%d %H:%M} UTC"
        message += f": {fence.reason}." if fence.reason else "."
        lift = None if fence.by == BY_LEAVING else viewer.command(f"fence --lift {quote(fence.adapters)}")
        yield Finding("stuck", "fence", message, lift)
    if mode_of(snapshot, "") != "working":
        message = "The ledger is in maintenance, so no node starts."
        yield Finding("stuck", "maintenance", message, viewer.command("maintenance resume"))
    yield from _runs(snapshot, viewer, workers)
    yield from _tasks(snapshot, store, viewer)
    for schedule in list_schedules(snapshot):
        if schedule.error or schedule.overdue:
            why = schedule.error or f"no worker has fired it for {schedule.next_at:%Y-%m-%d %H:%M} UTC."
            command = None if schedule.error else viewer.command("worker {target}", schedule.workflow)
            yield Finding("stuck", "schedule", f"Schedule `{schedule.id}`: {why}", command)
    for restore in restores.heeded(snapshot)[-1:]:
        message = "The ledger has been restored. Effects of the runs and tasks in the backup are looked up first"
        if restore.lifted_ms and (until_ms := restore.lifted_ms + restore.caution_ms) > snapshot.now_ms:
            message += f", as are those of any started under a key before {moment(until_ms):%Y-%m-%d %H:%M} UTC"
        yield Finding("note", "restore", f"{message}.")
    if snapshot.rows(_half_pruned):
        yield Finding("note", "prune", "A prune is under way, or was cut short. The next one finishes it.")


def _runs(snapshot: Snapshot, viewer: Viewer, workers: Workers) -> Iterator[Finding]:
    shown, counts = defaultdict[str, list[RunRow]](list), defaultdict[str, int](int)
    after = 0
    while page := snapshot.runs(_open_runs, after):
        after = page[-1].number
        for run in page:
            if trouble := _trouble(run, snapshot.now_ms, viewer, workers):
                counts[trouble] += 1
                shown[trouble] += [run] if counts[trouble] <= SHOWN_MAX else []
    for trouble, found in shown.items():
        for run in found:
            why = f": {Problem.parse(run.problem).message}" if run.problem else "."
            message = f"Run {run.id} of `{run.workflow}` {_WORDS.get(trouble, f'waits for {trouble}')}{why}"
            yield Finding("stuck", trouble, message, viewer.next(run))
        if more := counts[trouble] - len(found):
            listing = f"--reason {found[0].reason}" if found[0].status == "waiting" else f"--status {found[0].status}"
            yield Finding("stuck", trouble, f"And {more:,} more like it.", viewer.command(f"runs {listing}"))


_WORDS = {
    "paused": "is paused",
    "lost": "was being executed by a worker that is gone",
    "unserved": "has no worker",
    "version": "needs a version of its code that no worker holds",
}


def _trouble(run: RunRow, now_ms: int, viewer: Viewer, workers: Workers) -> str | None:
    if run.status == "paused":
        return None if run.parent else "paused"
    if run.worker:
        return None if run.worker in workers.alive else "lost"
    if run.reason in ("children", "fence") or run.barred:  # The child, the fence or the lane's head is what is told.
        return None
    if run.reason in ("outcome", "drain", "machine") or (run.for_person and run.reason != "signal"):
        return run.reason
    if workers.serve(run):
        return None
    if viewer.newest(run.workflow)[0] != run.digest:
        return "version"
    return "unserved" if run.status == "queued" or (run.due_ms or now_ms) < now_ms else None


def _tasks(snapshot: Snapshot, store: RunStore, viewer: Viewer) -> Iterator[Finding]:
    rows = [OwnedRow(*row) for row in snapshot.rows(_open_tasks)]
    waiting = [row for row in rows if row.reason or not viewer.is_held(row.workflow or "", row.digest)]
    for row in waiting[:SHOWN_MAX]:
        state = TaskViewer(snapshot, store, row).state()
        why = f": {state.error.message}" if state.error else "."
        yield Finding("stuck", "task", f"Task {row.number} waits for {row.reason or 'a worker'}{why}", state.next)
    if (more := len(waiting) - SHOWN_MAX) > 0:
        yield Finding("stuck", "task", f"And {more:,} more like it.", viewer.command("task list --unclosed"))


@Statement
def _open_runs(after: Param) -> sa.ClauseElement:
    chosen = sa.select(runs).where(runs.c.ended_ms.is_(None), runs.c.number > after)
    return chosen.order_by(runs.c.number).limit(ROWS_AT_ONCE)


@Statement
def _open_tasks() -> sa.ClauseElement:
    """Not those that wait for a run, which is told of itself."""
    outcome_of_error = owned.c.reason.is_not(None) | owned.c.contract_call.is_not(None)
    return sa.select(owned).where(~owned.c.closed, owned.c.behind.is_(None), outcome_of_error).order_by(owned.c.number)


@Statement
def _half_pruned() -> sa.ClauseElement:
    loose = sa.exists().where(artifacts.c.loose.is_not(None))
    return sa.select(sa.true()).where(loose | sa.exists().select_from(condemned))
