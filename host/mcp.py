"""Serve one caller's board to an MCP client."""

from functools import cache
from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from ..engine import RemitError
from ..owner import Board, Caller
from ..owner.board.tools import TOOLS, call_tool, description_of, schema_of
from .text.inert import refusal

_VERSION = version("remit")
_AS_READER = "You only read it."
_AS_LEAD = (
    "You lead: open tasks, read the evidence of each that is submitted, and accept or reject it. Watch `late_blockers`."
)
_AS_WORKER = (
    "You are a worker: claim a task, file facts with evidence paths as you go, run task_verify if it has a "
    "verification, and submit it. Only the lead accepts."
)


async def serve(board: Board) -> None:
    """Until the client closes standard input."""
    server = server_for(board)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def server_for(board: Board, *, read_only: bool = False) -> Server[Any]:
    offered = [tool for tool in _tools() if TOOLS[tool.name].read_only or not read_only]

    async def list_tools(_context: Any, _page: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def answer(_context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if call.name in TOOLS and all(tool.name != call.name for tool in offered):
                raise RemitError("E_FORBIDDEN", "This token only reads the board.", "Ask for a `worker`'s token.")
            said = {"ok": True} | await call_tool(board, call.name, call.arguments or {})
        except RemitError as error:
            said = refusal(error.code, error.message, error.hint)
        text = types.TextContent(type="text", text=msgspec.json.encode(said).decode())
        return types.CallToolResult(content=[text], is_error=not said["ok"])

    instructions = _instructions(
        board.caller, _AS_READER if read_only else _AS_LEAD if board.caller.lead else _AS_WORKER
    )
    return Server("remit", version=_VERSION, instructions=instructions, on_list_tools=list_tools, on_call_tool=answer)


@cache
def _tools() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=description_of(tool),
            input_schema=schema_of(tool),
            annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
        )
        for name, tool in TOOLS.items()
    ]


def _instructions(caller: Caller, role: str) -> str:
    return f"A task board that a team shares, in scope {caller.scope!r}. Your id is {caller.id!r}. {role}"
