"""Note when a task comes to rest, and have someone told of it in the same commit."""

from ...engine.artifacts import Artifact, canonical
from ...engine.runs.children.relatives import holding_up
from ...engine.runs.starting import begin_run, new_run
from ...engine.runs.store import newest_definition
from .draft import TaskDraft
from .viewer import TaskViewer


def has_come_to_rest(task: TaskDraft) -> bool:
    """True once for each wait, even where one follows another within a commit."""
    row, record, stage = task.row, task.record, task.record.current
    waiter = holding_up(task.tx, task.tx.run(row.behind)) if row.behind and row.reason else None
    halt, bound_at = record.halt and record.halt.problem.text(), stage and stage.bound_at
    why = row.closed, row.reason, waiter and (waiter.number, waiter.effect), halt, bound_at
    was, record.rests_for = record.rests_for, Artifact.of(canonical(why)).ref[:16] if row.at_rest else ""
    record.rests += (is_news := record.rests_for not in ("", was))
    return is_news


def tell(task: TaskDraft) -> None:
    """It needs no code, so a command from any process tells too."""
    tx, record = task.tx, task.record
    if notify := record.notify:
        state = TaskViewer(tx, task.store, task.row, record).state()
        digest = tx.rows(newest_definition, notify.workflow)[0][0]
        input = tx.store(Artifact.of(canonical(state.model_dump(mode="json"))))
        begin_run(tx, task.store, new_run(tx, notify.workflow, digest, input, key=state.rest, lane=notify.lane))
