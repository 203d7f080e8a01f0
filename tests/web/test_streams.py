"""Server-sent events, and the board's MCP tools over HTTP."""

import asyncio
import contextlib
import json
from functools import partial
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from remit.delivery import allow
from remit.engine import Workflow
from remit.engine.ledger.ledger import Ledger
from remit.host import Host
from served import answer, refusal, serve
from showcase import Claim
from support import Gate, until, waiting_for


async def frames(response):
    """Each event's id and data."""
    async for line in response.aiter_lines():
        if line.startswith("id: "):
            id = line[4:]
        elif line.startswith("data: "):
            yield id, json.loads(line[6:])


def gated(gate, nodes):
    wf = Workflow("gated")
    for number in range(nodes):
        wf.node((lambda: gate.wait()) if number == 2 else lambda: "one\n\ndata: two", id=f"n{number}")
    return wf


async def test_client_that_drops_after_event_5_of_12_gets_the_other_7(site):
    run = await site.host.start(gated(gate := Gate(), 5))
    path, seen = f"/api/runs/{run.id}/events", []
    async with site.viewer.stream("GET", path) as response, contextlib.aclosing(frames(response)) as stream:
        assert response.headers["content-type"].startswith("text/event-stream")
        while len(seen) < 5:
            seen.append(await anext(stream))
    async with site.viewer.stream("GET", path, headers={"Last-Event-ID": seen[-1][0]}) as response:
        gate.open()
        seen += [each async for each in frames(response)]
    whole = [event.model_dump(mode="json") async for event in run.events()]
    assert (len(seen), [data for _, data in seen]) == (12, whole)
    assert (await site.viewer.get(path, headers={"Last-Event-ID": seen[-1][0]})).status_code == 204
    refusal(await site.viewer.get(path, headers={"Last-Event-ID": "five"}), 422, "E_INPUT")
    page = answer(await site.viewer.get(path, params={"limit": 7}, headers={"Accept": "application/json"}))
    rest = answer(await site.viewer.get(path, params={"after": page["cursor"]}, headers={"Accept": "application/json"}))
    assert (page["items"] + rest["items"], rest["cursor"]) == (whole, None)


async def test_task_is_followed_until_it_closes(site):
    task = await site.host.open_task("t", plan=[site.case.build], owner="manual")
    path = f"/api/tasks/{task.id}/events"
    assert "task.opened" in (await site.viewer.get(path, params={"follow": False})).text
    async with site.viewer.stream("GET", path) as response:
        await task.cancel()
        seen = [data async for _, data in frames(response)]
    assert seen == [event.model_dump(mode="json") async for event in task.events()]


async def test_revoked_follower_is_told_nothing_more(lone_site):
    run = await lone_site.host.start(lone_site.case.refund, Claim(order="A", cents=10_000))
    await waiting_for(run, "approval")
    async with lone_site.viewer.stream("GET", f"/api/runs/{run.id}/events") as response:
        await lone_site.host.tokens.revoke("vera")
        await run.cancel()
        assert [data["kind"] async for _, data in frames(response)][-1] == "run.waiting"


async def test_hundred_followers_that_do_not_read_hold_nothing_up_and_share_their_reads(lone_site, monkeypatch):
    run, reads, read = await lone_site.host.start(gated(gate := Gate(), 250)), [], Ledger.read
    await gate.reached()
    async with contextlib.AsyncExitStack() as stack:
        path = f"/api/runs/{run.id}/events"
        followers = [await stack.enter_async_context(lone_site.viewer.stream("GET", path)) for _ in range(100)]
        monkeypatch.setattr(Ledger, "read", lambda self, look: reads.append(look) or read(self, look))
        await until(lambda: len(reads) >= 5)
        assert len(reads) < 50
        gate.open()
        await run.result()

        async def kinds(follower):
            return [data["kind"] async for _, data in frames(follower)]

        whole = [event.kind async for event in run.events()]
        assert await asyncio.gather(*map(kinds, followers)) == [whole] * 100


@contextlib.asynccontextmanager
async def tools(site, token, query=""):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=30) as http,
        Client(streamable_http_client(f"{site.url}/mcp{query}", http_client=http)) as client,
    ):

        async def call(name, **arguments):
            return json.loads((await client.call_tool(name, arguments)).content[0].text)

        call.names = [tool.name for tool in (await client.list_tools()).tools]
        yield call


@pytest.mark.parametrize("verify", [False, True])
async def test_authorizer_that_allows_everything_gives_no_token_a_shell(tmp_path, monkeypatch, verify):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "code.txt").touch()
    case = SimpleNamespace(host=partial(Host, authorize=allow("*")))
    async with serve(case, tmp_path / "ledger.db", verify=verify) as site:
        tokens = [await site.host.tokens.create(*each, "team") for each in (("ann", "lead"), ("bob", "worker"))]
        async with tools(site, tokens[0]) as lead, tools(site, tokens[1]) as worker:
            check = {"verification_command": "touch ran", "verification_files": ["code.txt"]}
            id = (await lead("task_open", title="Mend it", **check))["task_id"]
            await worker("task_claim", task_id=id)
            answered = await worker("task_verify", task_id=id, command="touch ran")
    assert answered.get("code") == (None if verify else "E_VERIFICATION_CAPABILITY")
    assert (tmp_path / "ran").exists() == verify


async def test_board_tools_take_their_identity_from_the_token(site):
    create = site.host.tokens.create
    members = [
        await create("ann", "lead", "team"),
        await create("bob", "worker", "team"),
        await create("eve", "lead", "other"),
    ]
    async with tools(site, members[0]) as lead, tools(site, members[1]) as worker, tools(site, members[2]) as outsider:
        id = (await lead("task_open", title="Mend it"))["task_id"]
        assert (await worker("task_claim", task_id=id))["claimant"] == "bob"
        assert (await worker("task_fact", task_id=id, kind="fact", statement="mended"))["by"] == "bob"
        await worker("task_submit", task_id=id)
        assert (await worker("task_accept", task_id=id))["code"] == "E_NOT_LEAD"
        assert (await outsider("task_accept", task_id=id))["code"] == "E_CROSS_RUN"
        async with tools(site, site.tokens["approver"], "?scope=team") as reader:
            assert reader.names == ["task_board"]
            assert (await reader("task_board", task_id=id))["status"] == "submitted"
            assert (await reader("task_fact", task_id=id, kind="blocker", statement="no"))["code"] == "E_FORBIDDEN"
        assert (await lead("task_accept", task_id=id))["status"] == "accepted"
    elsewhere = {"headers": {"Authorization": f"Bearer {members[2]}"}, "json": {}}
    refusal(await site.stranger.post("/mcp?scope=team", **elsewhere), 403, "E_FORBIDDEN")
    refusal(await site.operator.post("/mcp", json={}), 422, "E_INPUT")
