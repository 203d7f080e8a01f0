"""Read one page of the board."""

from dataclasses import dataclass
from typing import Any, get_args

from ....engine.errors import bad_input
from ....engine.ledger.snapshot import Snapshot
from ....engine.limits import checked_int
from ..arguments import ID_MAX, checked_choice, checked_task
from ..tables import facts, handoffs, tasks
from ..task_rows import TaskRow, find_task, read_tally
from ..views import BoardPage, PageView, Totals
from .listings import late_blockers, unclosed_tasks
from .page_tokens import Walk, pagination
from .records import count_rows, facts_of, handoffs_of
from .totals import totals_fields

PAGE_ROWS = 25
PAGE_ROWS_MAX = 100
PAGE_BYTES_MAX = 60_000

_PLACES = ("cursor", "page_token", "late_cursor", "late_page_token")
_TAKES: dict[PageView, tuple[str, ...]] = {
    "tasks": _PLACES,
    "summary": _PLACES[2:],
    "facts": _PLACES[:1],
    "handoffs": _PLACES[:1],
    "late_blockers": _PLACES[:2],
}


@dataclass(frozen=True)
class Query:
    view: PageView
    task: int | None
    limit: int
    cursor: int | None = None
    page_token: str | None = None
    late_cursor: int | None = None
    late_page_token: str | None = None

    def __post_init__(self) -> None:
        checked_choice("`view`", self.view, get_args(PageView))
        checked_int("`limit`", self.limit, 1, PAGE_ROWS_MAX)
        if self.task is not None:
            checked_task(self.task)
        elif self.view in ("facts", "handoffs"):
            raise bad_input(f"The view `{self.view}` is of one task.", "Give the task's id.")
        for name in (name for name in _PLACES if getattr(self, name) is not None):
            if name not in (takes := _TAKES[self.view]):
                raise bad_input(f"The view `{self.view}` takes no `{name}`.", f"It goes on with {', '.join(takes)}.")
            if name.endswith("cursor"):
                checked_int(f"`{name}`", getattr(self, name), 1, ID_MAX)


def read_page(snapshot: Snapshot, scope: str, query: Query) -> BoardPage:
    task = None if query.task is None else find_task(snapshot, scope, query.task)
    if query.view == "late_blockers":
        return _late_page(snapshot, scope, task, query)
    if task and query.view in ("facts", "handoffs"):
        return _history(snapshot, task, query)
    return _overview(snapshot, scope, query)


def _history(snapshot: Snapshot, task: TaskRow, query: Query) -> BoardPage:
    table, read = (facts, facts_of) if query.view == "facts" else (handoffs, handoffs_of)
    found = read(snapshot, task, query.limit + 1, query.cursor or ID_MAX)
    shown = found[: query.limit]
    lists: dict[str, Any] = {query.view: shown, "pagination": pagination(shown, found, query.limit)}
    return BoardPage(view=query.view, scope=task.scope, total=count_rows(snapshot, task, table), **lists)


def _late_page(snapshot: Snapshot, scope: str, task: TaskRow | None, query: Query) -> BoardPage:
    tally = read_tally(snapshot, scope)
    walk = Walk.begin(facts, scope, query.task, tally).resumed(snapshot, query.cursor, query.page_token)
    found = late_blockers(snapshot, walk, query.limit + 1, whole=True)
    shown, total = found[: query.limit], task.blockers * task.closed if task else tally["blockers_late"]
    paging = walk.pagination(shown, found, query.limit)
    return BoardPage(view=query.view, scope=scope, total=total, late_blockers=shown, pagination=paging)


def _overview(snapshot: Snapshot, scope: str, query: Query) -> BoardPage:
    limit, tally = query.limit, read_tally(snapshot, scope)
    walk = Walk.begin(tasks, scope, query.task, tally).resumed(snapshot, query.cursor, query.page_token)
    late_walk = Walk.begin(facts, scope, None, tally).resumed(snapshot, query.late_cursor, query.late_page_token)
    found = unclosed_tasks(snapshot, walk, limit + 1) if query.view == "tasks" else []
    late_found = late_blockers(snapshot, late_walk, limit + 1, whole=False)
    shown, late = found[:limit], late_found[:limit]

    def page(**reduced: Any) -> BoardPage:
        listed: dict[str, Any] = {"tasks": shown, "pagination": walk.pagination(shown, found, limit)}
        return BoardPage(
            view=query.view,
            scope=scope,
            totals=Totals(**totals_fields(tally)),
            late_blockers=late,
            late_pagination=late_walk.pagination(late, late_found, limit),
            **(listed if query.view == "tasks" else {}),
            **reduced,
        )

    fitted = page()
    # One row of each list always fits, since its texts are cut and its names are bounded.
    while (excess := len(fitted.model_dump_json().encode()) - PAGE_BYTES_MAX) > 0:
        while excess > 0:
            excess -= len((shown if len(shown) > len(late) else late).pop().model_dump_json().encode())
        fitted = page(budget_reduced=True)
    return fitted
