"""The current stage's run: start it, notice that it has stopped, and note that it goes again."""

from ...engine.ledger.records import RunRow
from ...engine.ledger.snapshot import runs_by_number
from ...engine.outcomes import Problem
from ...engine.runs.children.fanout import shown_reason
from ...engine.runs.starting import new_id, start_for_task
from ..board.arguments import NewFact
from . import on_board
from .draft import TaskDraft, refused
from .record import StageRecord


def has_stopped(task: TaskDraft, stage: StageRecord, run: RunRow) -> bool:
    """Bring the stage's record up to its run, which a person may also have retried or upgraded."""
    stage.digest = run.digest
    if run.status == "paused":
        return False
    stopped = run.ended_ms is not None or shown_reason(run) == "recovery"
    stop = f"{run.generation} {run.status} {run.node} {run.attempts} {run.ended_ms}" if stopped else None
    if stage.stop and stop != stage.stop:
        go_again(task, stage, "Its run has been moved by a command.")
        task.emit("stage.resumed", stage)
    if stop and not stage.stop:
        stage.stop = stop
        if run.status != "succeeded":
            cancelled = Problem("E_CANCELLED", "Its run was cancelled.")
            stage.failure = cancelled if run.status == "cancelled" else Problem.parse(run.problem or run.failure or "")
            blocker = NewFact("blocker", f"{stage.failure.code}: {stage.failure.message}")
            stage.blockers += on_board.file(task, stage.id, [blocker])
        task.emit("stage.stopped", stage, status=run.status, code=stage.failure and stage.failure.code)
    return stopped


def start(task: TaskDraft, stage: StageRecord) -> None:
    tx, machine = task.tx, None
    if task.store.plan(tx, stage.digest or "").local:  # It may read what an earlier stage left there.
        earlier = tx.runs(runs_by_number, [each.run for each in task.record.stages if each.run])
        machine = next((run.machine for run in sorted(earlier, key=lambda run: -run.number) if run.machine), None)
    starts = task.record.starts[stage.name] = task.record.starts.get(stage.name, 0) + 1
    id = new_id(task.record.seed, stage.name, stage.workflow, starts)
    run = start_for_task(tx, task.store, task.id, stage.digest or "", stage.input or "", machine, id)
    stage.run, stage.run_id = run.number, run.id
    on_board.claim(task, stage)
    task.emit("stage.started", stage, run_id=run.id)


def stopped_stage(task: TaskDraft) -> tuple[StageRecord, RunRow]:
    """The current stage, if its run has stopped with its nodes drained and its effects settled."""
    stage = task.record.current
    if stage is None or stage.run is None:
        raise refused("No stage has stopped.", "Advance, revise or complete the task.")
    run = task.tx.run(stage.run)
    if stage.stop is None or run.worker or run.processes or run.unsettled:
        message = f"Stage `{stage.name}` has not stopped: its run is {run.reason or run.status}."
        raise refused(message, f"Wait for its node to drain and its effects to settle: remit show {run.id}")
    return stage, run


def go_again(task: TaskDraft, stage: StageRecord, how: str) -> None:
    on_board.go_again(task, stage, how)
    stage.stop = stage.failure = stage.offer = stage.question = None
    stage.judged, stage.offers_retry, stage.blockers = False, False, []
    task.record.halt = task.record.question = task.record.admitted = None
