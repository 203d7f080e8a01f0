"""A task's row and a scope's tally, and how each is found."""

from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement
from ...engine.runs.reading.viewer import moment
from .refusals import refusal
from .tables import TALLY, UNCLOSED, Status, scopes, tasks
from .views import Check

Tally = dict[str, int]


@dataclass(slots=True)
class TaskRow:
    """Without its title and note, which may be long."""

    id: int
    scope: str
    author: str
    created_ms: int
    verification: str | None
    updated_ms: int
    status: Status = "open"
    claimant: str | None = None
    generation: int = 1
    submitted_ms: int | None = None
    closed_ms: int | None = None
    moved: int | None = None
    fact_count: int = 0
    blockers: int = 0
    resolved_blockers: int = 0
    latest_fact: int | None = None
    accepted_receipt: int | None = None
    owned_by: int | None = None

    @property
    def closed(self) -> bool:
        return self.closed_ms is not None

    @property
    def check(self) -> Check | None:
        return Check.model_validate_json(self.verification) if self.verification else None

    def standing(self) -> dict[str, Any]:
        """The fields of a `Standing`."""
        return {
            "id": self.id,
            "status": self.status,
            "claimant": self.claimant,
            "fact_count": self.fact_count,
            "blockers": self.blockers,
            "submitted_at": moment(self.submitted_ms) if self.submitted_ms else None,
        }


TASK_COLUMNS = tuple(field.name for field in fields(TaskRow))


def find_task(snapshot: Snapshot, scope: str | None, id: int) -> TaskRow:
    """`scope` is None only for someone who holds the whole ledger."""
    for row in snapshot.rows(_task, id):
        if scope not in (None, (task := TaskRow(*row)).scope):
            raise refusal("E_CROSS_RUN", f"Task {id} belongs to another scope than yours, {scope!r}.")
        return task
    raise refusal("E_NOT_FOUND", f"There is no task {id}.")


def read_tally(snapshot: Snapshot, scope: str) -> Tally:
    rows = snapshot.rows(_tally, scope)
    return dict(zip(TALLY, rows[0], strict=True)) if rows else dict.fromkeys(TALLY, 0)


@Statement
def _task(id: Param) -> sa.ClauseElement:
    return sa.select(*tasks.c[TASK_COLUMNS]).where(tasks.c.id == id)


@Statement
def _tally(scope: Param) -> sa.ClauseElement:
    return sa.select(*scopes.c[TALLY]).where(scopes.c.scope == scope)


@Statement
def in_scope(scope: Param) -> sa.ClauseElement:
    """The id of each of its tasks."""
    ids = sa.select(tasks.c.id).where(tasks.c.scope == scope)
    return sa.union(ids.where(sa.text(UNCLOSED)), ids.where(tasks.c.moved.is_not(None)))
