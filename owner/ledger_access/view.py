"""What a node may read of the ledger, as `ctx.ledger`."""

from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

import sqlalchemy as sa

from ...delivery import Effect, records
from ...engine import RunState
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement
from ...engine.limits import PAGE_MAX, checked_int
from ...engine.runs.reading.lookup import find_run, list_runs
from ...engine.runs.reading.viewer import Viewer
from ...engine.runs.store import RunStore
from ..board.arguments import checked_name
from ..board.tables import tasks
from ..tasks.lookup import find_owned
from ..tasks.state import TaskState
from ..tasks.table import OwnedRow, owned
from ..tasks.viewer import TaskViewer


class LedgerView:
    """What it gives may have changed by the time that the node ends. Values over 16 KiB are left out."""

    def __init__(self, read: Callable[[Callable[[Snapshot], Any]], Awaitable[Any]], store: RunStore) -> None:
        self._read = read
        self._store = store

    async def run(self, id: str | None = None, *, workflow: str | None = None, key: str | None = None) -> RunState:
        return await self._read(
            lambda at: Viewer(at, self._store, brief=True).states([find_run(at, id, workflow, key)])[0]
        )

    async def runs(self, *, before: str | None = None, limit: int = 100, **filters: str | None) -> list[RunState]:
        """Newest first, under the filters of `host.runs`. `before` is a run's id."""
        if strays := filters.keys() - {"workflow", "status", "reason", "parent", "lane", "search"}:
            raise TypeError(f"unexpected keyword argument {min(strays)!r}")

        def look(snapshot: Snapshot) -> list[RunState]:
            cursor = None if before is None else str(find_run(snapshot, before, None, None).number)
            return list_runs(snapshot, self._store, filters, limit, cursor)

        return await self._read(look)

    async def task(self, id: int) -> TaskState:
        return await self._read(lambda at: TaskViewer(at, self._store, find_owned(at, id, None)).state())

    async def open_tasks(self, scope: str, *, by: str | None = None, limit: int = 100) -> list[TaskState]:
        """A scope's owned tasks that are not closed, newest first; with `by`, those opened under that name."""
        given = checked_name("a scope", scope), checked_int("A limit", limit, 1, PAGE_MAX), *([by] if by else [])
        statement = _unclosed(bool(by))
        return await self._read(
            lambda at: [TaskViewer(at, self._store, OwnedRow(*row)).state() for row in at.rows(statement, *given)]
        )

    async def effect(self, id: str) -> Effect:
        """With its whole request and receipt, as JSON."""
        return await self._read(lambda snapshot: records.views(snapshot, [records.find(snapshot, id)])[0])

    async def effects(self, run: str) -> list[Effect]:
        """Those of one run, without its children's."""
        return await self._read(lambda at: records.views(at, records.of_run(at, find_run(at, run, None, None).number)))


@cache
def _unclosed(of_one: bool) -> Statement:
    def build(scope: Param, limit: Param, *by: Param) -> sa.ClauseElement:
        theirs = [sa.exists().where(tasks.c.id == owned.c.number, tasks.c.author == name) for name in by]
        chosen = sa.select(owned).where(owned.c.scope == scope, owned.c.closed == sa.false(), *theirs)
        return chosen.order_by(owned.c.number.desc()).limit(limit)

    return Statement(build, 2 + of_one)
