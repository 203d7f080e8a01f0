"""The console's pages, other than those of runs."""

import hashlib
from functools import cache, partial
from importlib.resources import files

from fastapi import Response

from ....delivery import records
from ....delivery.commands import receipt_schema
from ....engine import RemitError
from ....engine.artifacts import parse
from ....engine.ledger.snapshot import Snapshot
from ....engine.runs.children.relatives import holding_up
from ....engine.runs.reading.lookup import find_artifact
from ....owner.board.reading.totals import scope_names
from ....owner.board.task_rows import find_task
from ....owner.tasks.lookup import find_owned
from ....owner.tasks.viewer import TaskViewer
from ...described import describe
from ...inbox import COUNTED_MAX, read_inbox, with_needs
from ...trend import Span
from ..api.board import Number, board_in
from ..api.bodies import TaskId
from ..api.overview import get_health
from ..guarded_route import needs, router
from ..site import Call
from .charts import stacks
from .rendering import page

ROWS = 50
SCOPES_MAX = 200
_STATIC = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}

routes = router()


@routes.get("/")
async def inbox(call: Call) -> Response:
    found = await call.read(partial(read_inbox, store=call.host.store))
    return page(call, "inbox", inbox=found, most=COUNTED_MAX)


@routes.get("/effects/{id}")
async def effect(call: Call, id: str) -> Response:
    def look(snapshot: Snapshot) -> dict[str, object]:
        row = records.find(snapshot, id)
        schema = receipt_schema(snapshot, call.host.store, snapshot.run(row.run), row.node)
        return {"effect": records.views(snapshot, [row])[0], "receipt_schema": schema}

    return page(call, "effect", **await call.read(look))


@routes.get("/artifacts/{ref}")
async def artifact(call: Call, ref: str, part: bool = False) -> Response:
    found = await call.read(lambda snapshot: find_artifact(snapshot, ref))
    return page(call, "value_part" if part else "value", ref=found.ref, size=len(found.body), content=parse(found.body))


@routes.get("/tasks")
async def tasks(call: Call, closed: bool | None = None, cursor: str | None = None) -> Response:
    return page(
        call, "tasks", tasks=await call.host.tasks(closed=closed, limit=ROWS // 2, cursor=cursor), closed=closed
    )


@routes.get("/tasks/{id}")
async def task(call: Call, id: TaskId) -> Response:
    def look(snapshot: Snapshot) -> dict[str, object]:
        row, store = find_owned(snapshot, id, None), call.host.store
        viewer, waiter = TaskViewer(snapshot, store, row), row.behind and holding_up(snapshot, snapshot.run(row.behind))
        needs = with_needs(snapshot, store, [waiter])[0] if waiter and waiter.for_person else None
        return {"task": viewer.state(), "view": viewer.view(), "held": needs}

    return page(call, "task", **await call.read(look))


@routes.get("/board")
async def board(
    call: Call,
    scope: str | None = None,
    cursor: Number = None,
    page_token: str | None = None,
    late_cursor: Number = None,
    late_page_token: str | None = None,
) -> Response:
    scopes = sorted(await call.read(partial(scope_names, limit=SCOPES_MAX)))
    # Owned tasks have pages of their own, so a team's scope comes first.
    scope = scope or min(scopes, key=lambda name: name == "owned", default=None)
    paging = ROWS, cursor, page_token, late_cursor, late_page_token
    return page(call, "board", scopes=scopes, board=scope and await board_in(call, scope).page("tasks", None, *paging))


@routes.get("/board/{id}")
async def board_task(call: Call, id: TaskId, cursor: Number = None) -> Response:
    row = await call.read(lambda snapshot: find_task(snapshot, None, id))
    detail = await (board := board_in(call, row.scope)).detail(id)
    older = await board.page("facts", id, ROWS, cursor) if cursor else None
    facts, paging = (older.facts, older.pagination) if older else (detail.facts, detail.facts_pagination)
    return page(call, "board_task", task=detail, owned_by=row.owned_by, facts=facts, paging=paging)


@routes.get("/workflows")
async def workflows(call: Call) -> Response:
    held = [describe(each) for each in call.host.definitions.newest_held().values()]
    return page(call, "workflows", workflows=held, schedules=await call.host.schedules())


@routes.get("/workflows/{id}")
async def workflow(call: Call, id: str) -> Response:
    info = describe(call.host.definitions.require_held(id))
    versions = [each for each in (await call.host.check()).definitions if each.workflow == id]
    return page(call, "workflow", workflow=info, versions=versions)


@routes.get("/health")
async def health(call: Call, span: Span = "hour") -> Response:
    found = await get_health(call, span)
    ended, waits = (stacks([getattr(each, name) for each in found.trend.periods]) for name in ("ended", "waits"))
    return page(
        call, "health", health=found, span=span, ended=ended, waits=waits, fences=await call.host.effects.fences()
    )


@routes.get("/static/{name}", openapi_extra=needs("nobody"))
async def static(call: Call, name: str) -> Response:
    if name not in _STATIC:
        raise RemitError("E_NOT_FOUND", "There is no such file.", "Go back to the console.")
    body, tag = _file(name)
    headers = {"ETag": tag, "Cache-Control": "no-cache"}
    return (
        Response(None, 304, headers)
        if call.headers.get("if-none-match") == tag
        else Response(body, 200, headers, _STATIC[name])
    )


@cache
def _file(name: str) -> tuple[bytes, str]:
    body = files(__package__ or "").joinpath("static", name).read_bytes()
    return body, f'"{hashlib.sha256(body).hexdigest()[:16]}"'
