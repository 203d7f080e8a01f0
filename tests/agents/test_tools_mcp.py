"""The tools of MCP servers: one made with the SDK, and one by hand that misbehaves."""

import json
import socket
import subprocess
import sys

import psutil
import pytest
from agents.test_tools_http import serving
from agents.test_tools_stock import TOKEN, OnSqlite, answers, deaf_port, started, stop, stored

from remit.engine import RunCancelled, RunFailed
from remit.engine.tools import mcp_tools
from remit.host.testing import Call
from support import until, wait_until

REAL = '''
import os, socket, sys
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("shop", log_level="ERROR")

@server.tool(name="orders.find")
def find(id: int) -> str:
    """Find an order."""
    if id != 1:
        raise ToolError("no such order")
    return "a teapot"

@server.tool()
def surroundings(ctx: Context) -> dict:
    headers = getattr(ctx.request_context.request, "headers", {})
    return {"pid": os.getpid(), "env": dict(os.environ), "key": headers.get("authorization")}

@server.tool()
def unlisted() -> str:
    return "reached"

if sys.argv[1:]:
    import uvicorn
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
'''

# Of the protocol's earlier era. Its `hang` starts a child, and then heeds nothing but a signal.
ROUGH = """
import json, os, subprocess, sys, time

schema = json.loads(sys.argv[2])
tools = [{"name": name, "inputSchema": schema} for name in ("echo", "hang", "die")]
tools.append({"name": "erase", "inputSchema": schema, "annotations": {"readOnlyHint": False}})
for line in sys.stdin:
    request = json.loads(line)
    params, reply = request.get("params", {}), {"error": {"code": -32601, "message": "unknown"}}
    if request["method"] == "initialize":
        info = {"name": "rough", "version": "1"}
        reply = {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": tools[:1]} if params.get("cursor") else {"tools": tools[1:], "nextCursor": "2"}}
    elif params.get("name") == "echo":
        reply = {"result": {"content": [], "structuredContent": params["arguments"]}}
    elif params.get("name") == "die":
        sys.exit(f"cannot log in with {os.environ['API_KEY']}")
    elif params.get("name") == "hang":
        child = subprocess.Popen(["sleep", "100"], start_new_session=True)
        with open(sys.argv[1], "w") as pids:
            print(os.getpid(), child.pid, file=pids)
        time.sleep(100)
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
"""


def rough(folder, **schema):
    return [sys.executable, "-Sc", ROUGH, str(folder / "pids"), json.dumps({"type": "object", **schema})]


def hanging(folder):
    text = (folder / "pids").read_text() if (folder / "pids").exists() else ""
    return text.endswith("\n") and [int(pid) for pid in text.split()]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class TestMcp(OnSqlite):
    async def test_listed_tools_of_a_command(self, make_host, monkeypatch, tmp_path):
        monkeypatch.setenv("AMBIENT_KEY", "not for children")
        command = [sys.executable, "-c", REAL]
        tools = mcp_tools(command, ["orders.find", "surroundings"], env={"API_KEY": TOKEN}, prefix="shop_")
        calls = [*(Call("shop_orders_find", id=id) for id in (1, 2, "one")), Call("shop_unlisted")]
        found, missing, invalid, unlisted, *seen = await answers(
            make_host, tools, *calls, *[Call("shop_surroundings")] * 2
        )
        assert (found, "no such order" in missing, "There is no tool" in unlisted) == ("a teapot", True, True)
        assert "field `id`: 'one' is not of type 'integer'" in invalid
        first, second = map(json.loads, seen)
        assert (first["env"]["API_KEY"], "AMBIENT_KEY" in first["env"]) == ("***", False)
        assert (first["pid"], is_alive(first["pid"]), TOKEN in stored(tmp_path)) == (second["pid"], False, False)

    async def test_listed_tools_of_a_url(self, make_host):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
            with subprocess.Popen([sys.executable, "-c", REAL, str(fd)], pass_fds=[fd], env={}) as server:
                try:
                    tools = mcp_tools(url, ["orders.find", "surroundings"], headers={"Authorization": TOKEN})
                    found, seen = await answers(make_host, tools, Call("orders_find", id=1), Call("surroundings"))
                finally:
                    server.kill()
        assert (found, json.loads(seen)["key"]) == ("a teapot", "***")

    async def test_url_that_refuses(self, make_host):
        with serving() as api:
            for status, words in {401: "E_TOOL: The server refused", 503: "E_TRANSIENT"}.items():
                api.replies = [(status, {}, b"")] * 2
                assert words in await stop(make_host, mcp_tools(api.url, ["find"]))
        with deaf_port() as port:
            assert "E_TRANSIENT" in await stop(make_host, mcp_tools(f"http://127.0.0.1:{port}", ["find"]))

    async def test_what_stops_the_run(self, make_host, tmp_path):
        command = rough(tmp_path)
        assert "no tool `find`. It has: hang, die, erase, echo" in await stop(make_host, mcp_tools(command, ["find"]))
        assert "`erase` is not read-only" in await stop(make_host, mcp_tools(command, ["echo", "erase"]))
        assert "No such file" in await stop(make_host, mcp_tools([tmp_path / "nothing"], ["find"]))
        told = await stop(make_host, mcp_tools(command, ["die"], env={"API_KEY": TOKEN}), Call("die"))
        assert (told.startswith("E_TRANSIENT"), "cannot log in with ***" in told) == (True, True)

    async def test_reference_in_a_schema_is_not_fetched(self, make_host, tmp_path):
        with serving() as api:
            tools = mcp_tools(rough(tmp_path, properties={"id": {"$ref": api.url}}), ["echo"])
            assert "cannot be used" in await stop(make_host, tools, Call("echo", id=1))
        assert api.seen == []

    async def test_authorize_sees_the_real_arguments(self, make_host, tmp_path):
        tools = mcp_tools(rough(tmp_path), ["echo"], authorize=lambda arguments, ctx: arguments["id"] == ctx.attempt)
        assert await answers(make_host, tools, Call("echo", id=1, ctx=2)) == ['{"ctx":2,"id":1}']
        run = await started(await make_host(), tools, Call("echo", id=2, arguments={"id": 1}))
        with pytest.raises(RunFailed, match="denied"):
            await run.result()

    async def test_cancel_ends_the_server_and_its_children(self, make_host, tmp_path):
        run = await started(await make_host(), mcp_tools(rough(tmp_path), ["hang"]), Call("hang"))
        pids = await until(lambda: hanging(tmp_path))
        await run.cancel()
        with pytest.raises(RunCancelled):
            await run.result()
        assert not any(map(is_alive, pids))


def test_server_of_a_killed_worker_is_ended_by_the_next(bare_project):
    bare_project.write(
        "app.py",
        f"""
        from pathlib import Path
        from desk import desk
        from remit.engine.tools import mcp_tools
        from remit.host import BlockingHost
        from remit.host.scripted import Call, ScriptedModel, Submit

        move = Call("echo" if Path("pids").exists() else "hang")
        workflow = desk(mcp_tools({rough(bare_project.folder)!r}, ["hang"]))
        with BlockingHost(workflows=[workflow], model=ScriptedModel([move, Submit({{"cents": 1}})])) as host:
            host.start(workflow, key="once").result()
        """,
    )
    first = bare_project.spawn("python app.py")
    pids = wait_until(lambda: hanging(bare_project.folder))
    first.kill()
    bare_project.finish(first, -9)
    bare_project.spawn("python app.py")
    wait_until(lambda: not any(map(is_alive, pids)))
