"""Read the task board, and give verdicts. An operator leads every scope."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from ....owner import Accepted, Board, BoardPage, Caller, Fact, Move, Rejected, ScopeTotals, TaskDetail
from ....owner.board.arguments import ID_MAX, checked_name
from ....owner.board.reading.pages import PAGE_ROWS, PAGE_ROWS_MAX
from ....owner.board.task_rows import find_task
from ....owner.board.verdicts import Seen
from ....owner.board.views import PageView
from ...boards import open_board
from ..guarded_route import router
from ..site import Call
from .bodies import Body, TaskId

routes = router("/api/board", "board")

Rows = Annotated[int, Query(ge=1, le=PAGE_ROWS_MAX)]
Number = Annotated[int | None, Query(ge=1, le=ID_MAX)]


class Note(Body):
    note: str | None = None


class Verdict(Body):
    status: str | None = Field(default=None, description="The task's, as it was read. If it has changed: `E_STALE`.")
    generation: int | None = Field(default=None, description="The same. Each rejection begins a new one.")


class Acceptance(Note, Verdict):
    waiver: str | None = None


class Rejection(Verdict):
    reason: str


class Resolution(Body):
    blocker: int
    reason: str


_NOTE, _ACCEPTANCE = Note(), Acceptance()


def board_in(call: Call, scope: str) -> Board:
    caller = Caller(checked_name("a scope", scope), call.who.name, lead=call.who.role in ("operator", "lead"))
    return open_board(call.host, caller, may_verify=call.site.may_verify)


async def board_of(call: Call, task: int) -> Board:
    row = await call.read(lambda snapshot: find_task(snapshot, None, task))
    return board_in(call, row.scope)


@routes.get("")
async def list_scopes(call: Call) -> list[ScopeTotals]:
    """Every scope, with its totals."""
    return await call.host.board_totals()


@routes.get("/tasks")
async def board_page(
    call: Call,
    scope: str,
    view: PageView = "tasks",
    task: Number = None,
    limit: Rows = PAGE_ROWS,
    cursor: Number = None,
    page_token: str | None = None,
    late_cursor: Number = None,
    late_page_token: str | None = None,
) -> BoardPage:
    """One page of a scope. To go on, pass the `next_cursor` and `page_token` of the page before."""
    return await board_in(call, scope).page(view, task, limit, cursor, page_token, late_cursor, late_page_token)


@routes.get("/tasks/{id}")
async def get_board_task(call: Call, id: TaskId) -> TaskDetail:
    """One task, with its newest records uncut."""
    return await (await board_of(call, id)).detail(id)


@routes.post("/tasks/{id}/accept")
async def accept_board_task(call: Call, id: TaskId, body: Acceptance = _ACCEPTANCE) -> Accepted:
    """Close a submitted task as done. `waiver` says why it may lack evidence or a receipt."""
    return await (await board_of(call, id)).accept(id, body.note, body.waiver, seen=Seen(body.status, body.generation))


@routes.post("/tasks/{id}/reject")
async def reject_board_task(call: Call, id: TaskId, body: Rejection) -> Rejected:
    """Send a submitted task back, or reopen a closed one."""
    return await (await board_of(call, id)).reject(id, body.reason, seen=Seen(body.status, body.generation))


@routes.post("/tasks/{id}/cancel")
async def cancel_board_task(call: Call, id: TaskId, body: Note = _NOTE) -> Move:
    """Close a task as not done."""
    return await (await board_of(call, id)).cancel(id, body.note)


@routes.post("/tasks/{id}/resolve")
async def resolve_blocker(call: Call, id: TaskId, body: Resolution) -> Fact:
    """File a decision that resolves one of its blockers."""
    return await (await board_of(call, id)).fact(id, "decision", body.reason, resolves=body.blocker)
