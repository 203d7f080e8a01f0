"""The board's MCP tools over HTTP. Each request stands alone, and its token says who calls."""

from fastapi import Response
from starlette.types import Message, Receive, Scope, Send

from ...engine import RemitError
from ...engine.errors import bad_input
from ...owner import Board
from .access import forbidden
from .api.board import board_in
from .guarded_route import BODY_BYTES_MAX, needs, router
from .site import Call

routes = router()


@routes.post("/mcp", openapi_extra=needs("anyone"))
async def board_tools(call: Call, scope: str | None = None) -> Response:
    who = call.who
    if who.scope is not None and scope not in (None, who.scope):
        raise forbidden(who, "Leave `scope` out: this token has its own.")
    if (scope := who.scope or scope) is None:
        raise bad_input(
            "No scope is named.", "Add `?scope=NAME` to the URL, or use the token of a `worker` or a `lead`."
        )
    return _Exchange(board_in(call, scope), await call.body(), read_only=who.role in ("viewer", "approver"))


class _Exchange(Response):
    def __init__(self, board: Board, request: bytes, *, read_only: bool) -> None:
        super().__init__()
        try:
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            from ..mcp import server_for
        except ImportError:
            hint = "Install remit with its `mcp` extra, or run: pip install 'mcp>=2.4'"
            raise RemitError("E_MISSING_EXTRA", "The board's tools need the MCP SDK.", hint) from None
        self._unread: list[Message] = [{"type": "http.request", "body": request}]
        # One for each request, since a mounted app has no lifespan in which to keep one running.
        self._manager = StreamableHTTPSessionManager(
            server_for(board, read_only=read_only),
            json_response=True,
            stateless=True,
            max_request_body_size=BODY_BYTES_MAX,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def again() -> Message:
            return self._unread.pop() if self._unread else await receive()

        async with self._manager.run():
            await self._manager.handle_request(scope, again, send)
