"""Take a task as far as it goes without anyone's code, and say what it then waits for."""

from dataclasses import dataclass
from functools import partial

from ...engine.ledger.records import RunRow
from ...engine.ledger.snapshot import runs_by_number
from ...engine.outcomes import Problem
from ...engine.runs.children.fanout import shown_reason
from ...engine.runs.starting import new_id, start_for_task
from ..board.arguments import NewFact
from . import notify, on_board
from .draft import TaskDraft
from .owners import reviews
from .owners.admission import admit, go_again
from .owners.rules import suggest
from .record import MANUAL, RULES, StageRecord
from .table import CallKind


@dataclass(frozen=True)
class Waiting:
    reason: str | None = None
    """Set if it waits for a person."""
    behind: int | None = None
    contract_call: CallKind | None = None


def settle(task: TaskDraft) -> None:
    while (waiting := _step(task)) is None:
        pass
    row, stage = task.row, None if task.row.closed else task.record.current
    stranded = row.reason == "version" and (row.contract_call, row.digest) == (
        waiting.contract_call,
        stage and stage.digest,
    )
    row.reason = "version" if stranded and waiting.contract_call else waiting.reason
    row.behind, row.contract_call = waiting.behind, waiting.contract_call
    row.at_rest = row.reason is not None or (row.closed and not waiting.behind)
    row.workflow, row.digest = (stage.workflow, stage.digest) if stage else (None, None)
    is_news = notify.has_come_to_rest(task)
    task.save()
    if is_news:
        notify.tell(task)


def _step(task: TaskDraft) -> Waiting | None:
    """None if the task has moved, and must be looked at again."""
    tx, record = task.tx, task.record
    record.retiring = [number for number in record.retiring if tx.run(number).ended_ms is None]
    if record.retiring:
        return _behind(tx.run(record.retiring[0]))
    if task.row.closed or record.paused:
        return Waiting(None if task.row.closed else "paused")
    stage = record.current
    if stage and stage.run and not _has_stopped(task, stage, run := tx.run(stage.run)):
        return Waiting("confirmation") if stage.unconfirmed and run.status == "paused" else _behind(run)
    if on_board.board_state(tx, task.row.scope, task.id, record).blockers:
        return Waiting("blocker")
    if record.halt:
        return Waiting(record.halt.reason)
    if stage and stage.stop and not stage.judged:
        return Waiting(contract_call="judge")
    if record.admitted:
        return Waiting(contract_call=record.admitted)
    if stage and stage.digest and not stage.run:
        return Waiting("confirmation") if stage.unconfirmed else _start(task, stage)
    if record.owner == MANUAL:
        return Waiting("decision")
    if record.owner == RULES:
        return task.attempt(lambda task: admit(task, suggest(record), RULES))
    return (review := reviews.consult(task, partial(admit, task))) and _behind(review)


def _behind(run: RunRow) -> Waiting:
    return Waiting("paused" if run.status == "paused" else shown_reason(run) if run.for_person else None, run.number)


def _has_stopped(task: TaskDraft, stage: StageRecord, run: RunRow) -> bool:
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


def _start(task: TaskDraft, stage: StageRecord) -> None:
    tx, machine = task.tx, None
    if task.held.plan(tx, stage.digest or "").local:  # It may read what an earlier stage left there.
        earlier = tx.runs(runs_by_number, [each.run for each in task.record.stages if each.run])
        machine = next((run.machine for run in sorted(earlier, key=lambda run: -run.number) if run.machine), None)
    starts = task.record.starts[stage.name] = task.record.starts.get(stage.name, 0) + 1
    id = new_id(task.record.seed, stage.name, stage.workflow, starts)
    run = start_for_task(tx, task.held, task.id, stage.digest or "", stage.input or "", machine, id)
    stage.run, stage.run_id = run.number, run.id
    on_board.claim(task, stage)
    task.emit("stage.started", stage, run_id=run.id)
