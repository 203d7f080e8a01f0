"""Serve one caller's board to an MCP client, over standard input and output."""

from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from ..engine import RemitError
from ..owner import Board, Caller
from .cli.terminal import refusal
from .mcp_tools import TOOLS, call_tool, description_of, schema_of

_AS_LEAD = (
    "You lead: open tasks, read the evidence of each that is submitted, and accept or reject it. Watch `late_blockers`."
)
_AS_WORKER = (
    "You are a worker: claim a task, file facts with evidence paths as you go, run task_verify if it has a "
    "verification, and submit it. Only the lead accepts."
)


async def serve(board: Board) -> None:
    """Until the client closes standard input."""
    tools = [
        types.Tool(
            name=name,
            description=description_of(tool),
            input_schema=schema_of(tool),
            annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
        )
        for name, tool in TOOLS.items()
    ]

    async def list_tools(_context: Any, _page: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def answer(_context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            said = {"ok": True} | await call_tool(board, call.name, call.arguments or {})
        except RemitError as error:
            said = refusal(error.code, error.message, error.hint)
        text = types.TextContent(type="text", text=msgspec.json.encode(said).decode())
        return types.CallToolResult(content=[text], is_error=not said["ok"])

    server = Server(
        "remit",
        version=version("remit"),
        instructions=_instructions(board.caller),
        on_list_tools=list_tools,
        on_call_tool=answer,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _instructions(caller: Caller) -> str:
    role = _AS_LEAD if caller.lead else _AS_WORKER
    return f"A task board that a team shares, in scope {caller.scope!r}. Your id is {caller.id!r}. {role}"
