"""Put a task's progress on the board, through the same state machine as any other caller."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from .. import verdicts, work
from ..draft import Draft
from ..given import NewFact
from ..records import TaskRow, find_task
from ..rows import unresolved_blockers
from ..tables import Status, tasks
from ..views import Fact
from .case import Case
from .dossier import Dossier, StageRecord


def open_stage(case: Case, name: str) -> int:
    return work.open_task(case.tx, case.steward, f"{case.dossier.title:.200}: {name}", None, None, case.id).id


def claim(case: Case, stage: StageRecord) -> None:
    work.claim(case.tx, case.steward, stage.id, f"run {stage.run_id}")


def file(case: Case, id: int, facts: Iterable[NewFact]) -> list[int]:
    draft = Draft.of(case.tx, case.steward, id)
    ids = [draft.file(fact) for fact in facts]
    draft.save()
    return ids


def accept(case: Case, id: int, proofs: Sequence[int], note: str | None = None) -> None:
    work.submit(case.tx, case.steward, id, None)
    verdicts.accept(case.tx, case.steward, id, note, None, relying_on=proofs)


def reject(case: Case, id: int, reason: str) -> None:
    if not _row(case, id).closed:
        work.submit(case.tx, case.steward, id, None)
    verdicts.reject(case.tx, case.steward, id, reason)


def resolve(case: Case, id: int, blockers: Iterable[int], how: str) -> None:
    if facts := [NewFact("decision", how, resolves=blocker) for blocker in blockers]:
        file(case, id, facts)


def blockers_of(case: Case, id: int) -> list[Fact]:
    return unresolved_blockers(case.tx, _row(case, id))


def go_again(case: Case, stage: StageRecord, how: str) -> None:
    """The stage's run has been set going again."""
    if _row(case, stage.id).status == "submitted":
        reject(case, stage.id, how)
    claim(case, stage)
    resolve(case, stage.id, stage.blockers, how)


def void(case: Case, stage: StageRecord, why: str) -> None:
    if _row(case, stage.id).status == "accepted":
        reject(case, stage.id, why)
    if not _row(case, stage.id).closed:
        resolve(case, stage.id, [blocker.id for blocker in blockers_of(case, stage.id)], f"The stage is void: {why}")
        verdicts.cancel(case.tx, case.steward, stage.id, why)


@dataclass(frozen=True)
class Standings:
    """What the board says of a task and its stages."""

    statuses: dict[int, Status]
    objections: list[Fact]
    """Unresolved blockers that the dispatcher did not file, and so cannot resolve."""


def standings(snapshot: Snapshot, scope: str, id: int, dossier: Dossier) -> Standings:
    rows = snapshot.rows(_standings, [id, *(stage.id for stage in dossier.stages)])
    own = {stage.id: stage.blockers for stage in dossier.stages}
    objections = [
        blocker
        for task, _, count in sorted(rows)
        if count
        for blocker in unresolved_blockers(snapshot, find_task(snapshot, scope, task))
        if blocker.id not in own.get(task, ())
    ]
    return Standings({task: status for task, status, _ in rows}, objections)


def status_of(case: Case, id: int) -> Status:
    return _row(case, id).status


def _row(case: Case, id: int) -> TaskRow:
    return find_task(case.tx, case.row.scope, id)


@Statement
def _standings(ids: Param) -> sa.ClauseElement:
    return sa.select(tasks.c.id, tasks.c.status, tasks.c.blockers).where(among(tasks.c.id, ids))
