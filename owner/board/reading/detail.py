"""Read all that the board knows of one task."""

import sqlalchemy as sa

from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.runs.reading.viewer import moment
from ..state_machine import next_move
from ..tables import CONFIDENCES, KINDS, facts, tasks
from ..task_rows import TaskRow, find_task, read_tally
from ..views import FactCounts, Notice, TaskDetail
from .listings import late_blockers
from .page_tokens import Walk, pagination
from .pages import Query
from .records import evidence_of, facts_of, handoffs_of, misfiled, of_task, receipts_of, waivers_of

FACTS_SHOWN = 50
OTHERS_SHOWN = 10


def read_detail(snapshot: Snapshot, scope: str, id: int, late_page: Query) -> TaskDetail:
    task = find_task(snapshot, scope, id)
    ((title, note),) = snapshot.rows(_texts, id)
    found, handed = facts_of(snapshot, task, FACTS_SHOWN + 1), handoffs_of(snapshot, task, OTHERS_SHOWN + 1)
    walk, limit = Walk.begin(facts, scope, id, read_tally(snapshot, scope)), late_page.limit
    walk = walk.resumed(snapshot, late_page.late_cursor, late_page.late_page_token)
    late = late_blockers(snapshot, walk, limit + 1, whole=False)
    unproved = task.status == "accepted" and not task.accepted_receipt and not evidence_of(snapshot, task)
    review = Notice(code="W_EVIDENCE_REVIEW", message="It is accepted, and has no evidence. A person should look.")
    return TaskDetail(
        **task.standing(),
        scope=scope,
        title=title.decode(),
        note=note and note.decode(),
        by=task.author,
        generation=task.generation,
        created_at=moment(task.created_ms),
        updated_at=moment(task.updated_ms),
        closed_at=moment(task.closed_ms) if task.closed_ms else None,
        verification=task.check,
        execution_verified=task.accepted_receipt is not None,
        counts=_count_facts(snapshot, task),
        facts=found[:FACTS_SHOWN],
        facts_pagination=pagination(found[:FACTS_SHOWN], found, FACTS_SHOWN),
        handoffs=handed[:OTHERS_SHOWN],
        handoffs_pagination=pagination(handed[:OTHERS_SHOWN], handed, OTHERS_SHOWN),
        late_blockers=late[:limit],
        late_pagination=walk.pagination(late[:limit], late, limit),
        receipts=receipts_of(snapshot, task, OTHERS_SHOWN),
        waivers=waivers_of(snapshot, task, OTHERS_SHOWN),
        scope_integrity=misfiled(snapshot, task),
        warnings=[review] if unproved else [],
        next=next_move(task),
    )


def _count_facts(snapshot: Snapshot, task: TaskRow) -> FactCounts:
    by_kind, by_confidence = dict.fromkeys(KINDS, 0), dict.fromkeys(CONFIDENCES, 0)
    for kind, confidence, count in snapshot.rows(_counts, task.id, task.scope):
        by_kind[kind] += count
        by_confidence[confidence] += count
    return FactCounts.model_validate(
        {"total": sum(by_kind.values()), "by_kind": by_kind, "by_confidence": by_confidence}
    )


@Statement
def _texts(id: Param) -> sa.ClauseElement:
    return sa.select(tasks.c.title, tasks.c.note).where(tasks.c.id == id)


@Statement
def _counts(task: Param, scope: Param) -> sa.ClauseElement:
    traits = facts.c.kind, facts.c.confidence
    return sa.select(*traits, sa.func.count()).where(of_task(facts, task, scope)).group_by(*traits)
