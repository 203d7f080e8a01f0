"""Put a task's progress on the board, through the same state machine as any other caller."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from ..board import verdicts, work
from ..board.arguments import NewFact
from ..board.draft import Draft
from ..board.reading.records import unresolved_blockers
from ..board.tables import Status, tasks
from ..board.task_rows import TaskRow, find_task
from ..board.views import Fact
from .draft import TaskDraft
from .record import StageRecord, TaskRecord


def open_stage(task: TaskDraft, name: str) -> int:
    return work.open_task(task.tx, task.caller, f"{task.record.title:.200}: {name}", None, None, task.id).id


def claim(task: TaskDraft, stage: StageRecord) -> None:
    work.claim(task.tx, task.caller, stage.id, f"run {stage.run_id}")


def file(task: TaskDraft, id: int, facts: Iterable[NewFact]) -> list[int]:
    draft = Draft.of(task.tx, task.caller, id)
    ids = [draft.file(fact) for fact in facts]
    draft.save()
    return ids


def accept(task: TaskDraft, id: int, proofs: Sequence[int], note: str | None = None) -> None:
    work.submit(task.tx, task.caller, id, None)
    verdicts.accept(task.tx, task.caller, id, note, None, relying_on=proofs)


def reject(task: TaskDraft, id: int, reason: str) -> None:
    if not _row(task, id).closed:
        work.submit(task.tx, task.caller, id, None)
    verdicts.reject(task.tx, task.caller, id, reason)


def resolve(task: TaskDraft, id: int, blockers: Iterable[int], how: str) -> None:
    if facts := [NewFact("decision", how, resolves=blocker) for blocker in blockers]:
        file(task, id, facts)


def blockers_of(task: TaskDraft, id: int) -> list[Fact]:
    return unresolved_blockers(task.tx, _row(task, id))


def go_again(task: TaskDraft, stage: StageRecord, how: str) -> None:
    """The stage's run has been set going again."""
    if _row(task, stage.id).status == "submitted":
        reject(task, stage.id, how)
    claim(task, stage)
    resolve(task, stage.id, stage.blockers, how)


def void(task: TaskDraft, stage: StageRecord, why: str) -> None:
    if _row(task, stage.id).status == "accepted":
        reject(task, stage.id, why)
    if not _row(task, stage.id).closed:
        resolve(task, stage.id, [blocker.id for blocker in blockers_of(task, stage.id)], f"The stage is void: {why}")
        verdicts.cancel(task.tx, task.caller, stage.id, why)


@dataclass(frozen=True)
class BoardState:
    """What the board says of a task and its stages."""

    statuses: dict[int, Status]
    blockers: list[Fact]
    """Unresolved blockers that the dispatcher did not file, and so cannot resolve."""


def board_state(snapshot: Snapshot, scope: str, id: int, record: TaskRecord) -> BoardState:
    rows = snapshot.rows(_statuses, [id, *(stage.id for stage in record.stages)])
    own = {stage.id: stage.blockers for stage in record.stages}
    blockers = [
        blocker
        for task, _, count in sorted(rows)
        if count
        for blocker in unresolved_blockers(snapshot, find_task(snapshot, scope, task))
        if blocker.id not in own.get(task, ())
    ]
    return BoardState({task: status for task, status, _ in rows}, blockers)


def status_of(task: TaskDraft, id: int) -> Status:
    return _row(task, id).status


def _row(task: TaskDraft, id: int) -> TaskRow:
    return find_task(task.tx, task.row.scope, id)


@Statement
def _statuses(ids: Param) -> sa.ClauseElement:
    return sa.select(tasks.c.id, tasks.c.status, tasks.c.blockers).where(among(tasks.c.id, ids))
