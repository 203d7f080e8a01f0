"""Take a task as far as it goes without anyone's code, and say what it then waits for."""

from dataclasses import dataclass

from ...engine.ledger.records import RunRow
from ...engine.runs.children.fanout import shown_reason
from . import notify, on_board, stage_runs
from .draft import TaskDraft
from .owners import reviews
from .owners.admission import admit
from .owners.rules import suggest
from .record import MANUAL, RULES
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
    if stage and stage.run and not stage_runs.has_stopped(task, stage, run := tx.run(stage.run)):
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
        return Waiting("confirmation") if stage.unconfirmed else stage_runs.start(task, stage)
    if record.owner == MANUAL:
        return Waiting("decision")
    if record.owner == RULES:
        return task.attempt(lambda task: admit(task, suggest(record), RULES))
    return (review := reviews.consult(task)) and _behind(review)


def _behind(run: RunRow) -> Waiting:
    return Waiting("paused" if run.status == "paused" else shown_reason(run) if run.for_person else None, run.number)
