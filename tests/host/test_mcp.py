"""`remit mcp`, through the SDK's own client."""

import asyncio
import contextlib
import json
import signal

import psutil
import pytest
from mcp import Client, StdioServerParameters

from support import REMIT, until


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, code=None, **arguments):
        result = await self.client.call_tool(f"task_{tool}", arguments)
        self.text = result.content[0].text
        said = json.loads(self.text)
        assert (said["ok"], result.is_error, said.get("code")) == (code is None, code is not None, code), said
        assert code is None or (said["error"] and said["hint"])
        return said


@contextlib.asynccontextmanager
async def agent(project, *options, mode="auto"):
    arguments = ["mcp", "--scope", "s", "--caller", *options]
    server = StdioServerParameters(command=REMIT, args=arguments, env=project.env, cwd=project.folder)
    async with Client(server, mode=mode) as client:
        yield Agent(client)


async def test_lead_and_two_workers_share_a_board(project):
    (project.folder / "repo").mkdir()
    project.write("repo/code.txt", "one")
    async with (
        agent(project, "boss", "--lead", "--workspace", "repo") as lead,
        agent(project, "ann", "--allow", "board.verify") as ann,
        agent(project, "lead", mode="legacy") as other,
    ):
        check = {"verification_command": "cat code.txt", "verification_files": ["code.txt"]}
        id = (await lead("open", title="Mend it", evidence_policy="execution", **check))["task_id"]
        assert (await other("claim", task_id=id, child_id="ann"))["claimant"] == "lead"
        await ann("claim", "E_TASK_CONFLICT", task_id=id, child_id="lead")
        refusal = await other("verify", "E_VERIFICATION_CAPABILITY", task_id=id, command="cat code.txt")
        assert "--allow board.verify" in refusal["hint"]
        blocker = await other("fact", task_id=id, kind="blocker", statement="I cannot run it", child_id="boss")
        assert blocker["by"] == "lead"
        assert (await other("close", task_id=id, result="done"))["mapped_status"] == "submitted"
        await other("accept", "E_NOT_LEAD", task_id=id)
        await lead("accept", "E_BLOCKERS_OPEN", task_id=id, waiver_reason="never mind")
        await lead("reject", task_id=id, reason="Ann can")
        await lead("claim", task_id=id, child_id="ann")
        await other("close", "E_TASK_CONFLICT", task_id=id, result="failed")

        await ann("fact", task_id=id, kind="decision", statement="I can", resolves_fact_id=blocker["fact_id"])
        receipt = await ann("verify", task_id=id, command="cat code.txt", timeout_ms=20_000)
        assert (receipt["passed"], receipt["stdout_tail"]) == (True, "one")
        await ann("submit", task_id=id, note=None)
        assert (await lead("accept", task_id=id))["execution_verified"]
        await ann("close", "E_TERMINAL", task_id=id, result="failed")
        assert (await other("fact", task_id=id, kind="blocker", statement="late"))["late"]
        page = await lead("board")
        assert (page["viewer"], page["can_accept"], page["tasks"]) == ("boss", True, [])
        assert page["late_blockers"][0]["statement"] == "late"
        (receipt,) = (await other("board", task_id=id))["receipts"]
        assert (receipt["outcome"], "files" in receipt) == ("passed", False)


async def test_tools_describe_themselves_refuse_bad_arguments_and_keep_any_text(bare_project):
    async with agent(bare_project, "ann", "--json") as ann:
        tools = (await ann.client.list_tools()).tools
        names = "open claim fact submit verify accept reject close board"
        assert [tool.name for tool in tools] == [f"task_{name}" for name in names.split()]
        for tool in tools:
            assert " may" in tool.description
            assert not {"scope", "caller", "lead", "run_id"} & tool.input_schema["properties"].keys()
            assert all("type" in field for field in tool.input_schema["properties"].values())
        assert (await ann("board"))["tasks"] == []
        for bad in {}, {"title": 5}, {"title": "t", "scope": "other"}, {"title": " "}:
            await ann("open", "E_INPUT", **bad)
        await ann("open", "E_VERIFICATION_POLICY", title="t", evidence_policy="legacy", verification_command="true")
        await ann("nothing", "E_INPUT")
        await ann("board", "E_INPUT", task_id=1, cursor=5)
        await ann("claim", "E_INPUT", task_id=10**30)
        await ann("claim", "E_INPUT", task_id=1.5)

        text = "事实\0\x1b[2J\n" + "x" * 2**20
        id = (await ann("open", title="t"))["task_id"]
        await ann("fact", task_id=id, kind="fact", statement=text)
        assert len(ann.text) < 300
        assert (await ann("board", task_id=id, view="facts"))["facts"][0]["statement"] == text
        await ann("close", task_id=float(id), result="partial")
        assert (await ann("board"))["tasks"][0]["latest_fact"]["statement"] == "Submitted: Partial result."

        await asyncio.gather(*(ann("open", title="\0" * 200) for _ in range(70)))
        page = await ann("board", limit=100)
        assert page["budget_reduced"]
        assert len(ann.text.encode()) <= 65_536
        place = {"cursor": page["pagination"]["next_cursor"], "page_token": page["pagination"]["page_token"]}
        assert len(page["tasks"]) + len((await ann("board", limit=100, **place))["tasks"]) == 71


@pytest.mark.parametrize("hangs_up", [False, True])
async def test_client_that_leaves_takes_its_command_with_it(bare_project, hangs_up):
    bare_project.write("code.txt", "one")
    command = "echo $$ > pid; exec sleep 60"
    async with agent(bare_project, "boss", "--lead") as lead:
        await lead("open", title="t", verification_command=command, verification_files=["code.txt"])
    async with agent(bare_project, "ann", "--allow", "board.*") as ann:
        await ann("claim", task_id=1)
        verifying = asyncio.create_task(ann("verify", task_id=1, command=command))
        (pid,) = await until(lambda: bare_project.lines("pid"))
        if hangs_up:
            psutil.Process(int(pid)).parent().send_signal(signal.SIGHUP)
            await until(verifying.done)
    await asyncio.gather(verifying, return_exceptions=True)
    assert not psutil.pid_exists(int(pid))


def test_server_that_cannot_serve_says_why_and_ctrl_c_ends_one_that_can(bare_project):
    command = "remit mcp --scope s --caller ann"
    assert "E_NO_LEDGER" in bare_project.type(f"{command} --ledger none.db", 1).stderr
    assert "not a folder" in bare_project.type(f"{command} --workspace none", 2).stderr
    server = bare_project.spawn(command)
    assert any(line.startswith("Serving") for line in server.stderr)
    server.send_signal(signal.SIGINT)
    assert server.wait(30) == -signal.SIGTERM
    bare_project.write("mcp.py", "raise ImportError")
    bare_project.env["PYTHONPATH"] = str(bare_project.folder)
    assert "`mcp` extra" in bare_project.type(command, 1).stderr
