"""Find and list owned tasks."""

from collections.abc import Iterator

import sqlalchemy as sa

from ...engine import Page, RemitError
from ...engine.errors import pruned
from ...engine.ledger.schema import definitions
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from ...engine.limits import PAGE_MAX, checked_int, checked_label
from ...engine.runs import pruned_keys
from ...engine.runs.reading.lookup import cursor_number
from ...engine.runs.store import RunStore
from ..board.arguments import ID_MAX, checked_task
from .state import TaskState
from .table import OwnedRow, owned, owned_rows
from .viewer import TaskViewer


def find_owned(snapshot: Snapshot, id: int | str | None, key: str | None) -> OwnedRow:
    if id is not None:
        number = int(id) if isinstance(id, str) and id.isascii() and id.isdigit() and len(id) < 19 else id
        found = next(iter(owned_rows(snapshot, [checked_task(number)])), None)
    else:
        found = by_key(snapshot, checked_label("a task's key", key))
    if found is None:
        raise RemitError("E_NOT_FOUND", f"There is no owned task {id or key!r}.", "`remit task list` lists them.")
    return found


def by_key(snapshot: Snapshot, key: str) -> OwnedRow | None:
    """The key of a task that has been pruned is refused."""
    for row in snapshot.rows(_by_key, key):
        return OwnedRow(*row)
    for task in pruned_keys.spent(snapshot, pruned_keys.TASKS, [key]):
        raise pruned(task.account)
    return None


def unclosed(snapshot: Snapshot) -> list[OwnedRow]:
    return [OwnedRow(*row) for row in snapshot.rows(_newest_of, ID_MAX, ID_MAX, False)]


def list_owned(
    snapshot: Snapshot, store: RunStore, closed: bool | None, limit: int, cursor: str | None
) -> Page[TaskState]:
    limit, before = checked_int("A page's limit", limit, 1, PAGE_MAX), cursor_number(cursor)
    statement, filters = (_newest, ()) if closed is None else (_newest_of, (bool(closed),))
    rows = [OwnedRow(*row) for row in snapshot.rows(statement, before, limit + 1, *filters)]
    states = [TaskViewer(snapshot, store, row).state() for row in rows[:limit]]
    return Page(states, str(rows[limit - 1].number) if len(rows) > limit else None)


def bound_tasks(snapshot: Snapshot, store: RunStore) -> list[tuple[int, str]]:
    """Each unclosed task whose current stage is bound to a version of a held workflow, with that version's digest."""
    return snapshot.rows(_bound, list(store.definitions.newest_held()))


def planned_workflows(snapshot: Snapshot) -> Iterator[tuple[int, str]]:
    """Each unclosed task with each workflow that it has yet to use. Nothing is read until one is asked for."""
    for row in unclosed(snapshot):
        record = row.read_record()
        for workflow in {record.owner, *(stage.workflow for stage in record.stages[record.position :])}:
            yield row.number, workflow


@Statement
def _by_key(key: Param) -> sa.ClauseElement:
    return sa.select(owned).where(owned.c.key == key)


@Statement
def _newest(before: Param, limit: Param) -> sa.ClauseElement:
    return sa.select(owned).where(owned.c.number < before).order_by(owned.c.number.desc()).limit(limit)


@Statement
def _newest_of(before: Param, limit: Param, closed: Param) -> sa.ClauseElement:
    chosen = sa.select(owned).where(owned.c.closed == closed, owned.c.number < before)
    return chosen.order_by(owned.c.number.desc()).limit(limit)


@Statement
def _bound(workflows: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(owned.c.number, owned.c.digest).where(owned.c.digest.is_not(None), owned.c.digest.in_(versions))
