"""Page through a set whose members come and go, without skipping one in silence."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol, Self

import sqlalchemy as sa

from ....engine.artifacts import canonical
from ....engine.errors import bad_input
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ..arguments import ID_MAX
from ..refusals import refusal
from ..tables import tasks
from ..task_rows import Tally
from ..views import Pagination

_TOKEN = re.compile(r"([0-9]{1,18})\.([0-9]{1,18})\.[0-9a-f]{16}")


class Member(Protocol):
    @property
    def id(self) -> int: ...


def pagination(shown: Sequence[Member], found: Sequence[Member], limit: int) -> Pagination:
    """For a list that only grows at its newest end. `found` has a row more than `shown` if there is one."""
    more = len(found) > len(shown)
    return Pagination(limit=limit, has_more=more, next_cursor=shown[-1].id if more else None)


@dataclass(frozen=True)
class Walk:
    """A walk through a scope's unclosed `tasks`, or through the late blockers among its `facts`.

    A row notes the scope's revision whenever it enters or leaves the set. So a token need hold only the revision of
    its page and the newest id when the walk began, and checking it reads only the rows that have moved since.
    """

    table: sa.Table
    scope: str
    task: int | None
    revision: int
    newest: int
    before: int = ID_MAX

    @classmethod
    def begin(cls, table: sa.Table, scope: str, task: int | None, tally: Tally) -> Self:
        return cls(table, scope, task, tally["revision"], tally["last_task" if table is tasks else "last_fact"])

    def resumed(self, snapshot: Snapshot, cursor: int | None, token: object) -> "Walk":
        if cursor is None and token is None:
            return self
        parts = _TOKEN.fullmatch(token) if isinstance(token, str) else None
        if not (parts and cursor and token == self._token(int(parts[1]), int(parts[2]), cursor)):
            hint = "Pass the `next_cursor` and `page_token` of one page together, for the same list and task."
            raise bad_input("The cursor and page token do not continue this list.", hint)
        revision, newest = int(parts[1]), int(parts[2])
        filters = () if self.task is None else (self.task,)
        if snapshot.rows(_moved(self.table, bool(filters)), self.scope, revision, newest, *filters):
            what = "A task has been closed or reopened" if self.table is tasks else "The late blockers have changed"
            raise refusal("E_PAGE_CHANGED", f"{what} since the page before.")
        return Walk(self.table, self.scope, self.task, self.revision, newest, cursor)

    def pagination(self, shown: Sequence[Member], found: Sequence[Member], limit: int) -> Pagination:
        plain = pagination(shown, found, limit)
        token = plain.next_cursor and self._token(self.revision, self.newest, plain.next_cursor)
        return plain.model_copy(update={"page_token": token})

    def _token(self, revision: int, newest: int, cursor: int) -> str:
        # It catches mistakes. It grants nothing, so it needs no secret.
        bound = canonical([str(self.table.name), self.scope, self.task, revision, newest, cursor])
        return f"{revision}.{newest}.{hashlib.sha256(bound).hexdigest()[:16]}"


@cache
def _moved(table: sa.Table, of_one_task: bool) -> Statement:
    def build(scope: Param, revision: Param, newest: Param, *task: Param) -> sa.ClauseElement:
        # `+ 0` keeps the planners off the other indexes.
        moved = sa.select(table.c.id).where(table.c.scope == scope, table.c.moved > revision, table.c.id + 0 <= newest)
        return moved.where(*(table.c.get("task", table.c.id) + 0 == each for each in task)).limit(1)

    return Statement(build, 3 + of_one_task)
