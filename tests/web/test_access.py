"""Who gets in, and what each may do."""

import asyncio
import contextlib
import json
import re
import signal
from datetime import timedelta

import httpx
import pytest
import uvicorn
from fastapi import FastAPI

from remit.host import Host, care
from remit.host.web import User, create_app
from served import answer, client, listener, refusal
from showcase import Claim, Showcase
from support import refused, sql, until, waiting_for

APP = """
    from remit.engine import Workflow
    wf = Workflow("echo")
    wf.node(lambda requirement: requirement, id="echo")
"""


async def operations(site):
    paths = answer(await site.viewer.get("/api/openapi.json"))["paths"]
    return [
        (method, re.sub("{.*?}", "1", path), each["x-role"])
        for path, its in paths.items()
        for method, each in its.items()
    ]


async def test_nothing_is_told_or_done_without_a_token(lone_site):
    case = await lone_site.case.fill(lone_site.host)
    asked = [(method, path) for method, path, _ in await operations(lone_site) if path != "/healthz"]
    for headers in {}, {"Authorization": "Bearer remit_" + "0" * 48}, {"Authorization": b"Bearer remit_\xff"}:
        for method, path in [*asked, ("post", "/mcp"), ("get", "/api/openapi.json"), ("post", "/api/session")]:
            refusal(await lone_site.stranger.request(method, path, headers=headers), 401, "E_UNAUTHENTICATED")
    for path in await case.pages():
        response = await lone_site.stranger.get(path)
        assert (response.status_code, "Sign in" in response.text, "refund" in response.text) == (401, True, False)


async def test_each_write_is_refused_to_the_roles_beneath_it(lone_site):
    writes = [(path, role) for method, path, role in await operations(lone_site) if method != "get"]
    assert {path.rpartition("/")[2] for path, role in writes if role == "approver"} == {
        "approve",
        "deny",
        "revoke",
        "confirm",
        "messages",
        "answer",
    }
    assert {role for _, role in writes} == {"approver", "operator"}
    async with client(lone_site.url, await lone_site.host.tokens.create("agent", "lead", "team")) as agent:
        for path, role in writes:
            for caller in lone_site.viewer, agent, *[lone_site.approver] * (role == "operator"):
                refusal(await caller.post(path, json={}), 403, "E_FORBIDDEN")
        refusal(await agent.get("/api/runs"), 403, "E_FORBIDDEN")


async def test_only_those_named_may_answer_or_see_a_box(lone_site):
    case = await lone_site.case.fill(lone_site.host)
    async with client(lone_site.url, await lone_site.host.tokens.create("finance", "approver")) as finance:
        callers = lone_site.viewer, lone_site.operator, finance

        async def boxes(name):
            pages = "/", f"/runs/{case.runs[name].id}"
            return [
                [f"{case.runs[name].id}/answer" in (await each.get(path)).text for each in callers] for path in pages
            ]

        assert await boxes("question") == [[False, True, True]] * 2
        assert await boxes("private") == [[False, False, True]] * 2
        path = f"/api/runs/{case.runs['private'].id}/answer"
        refusal(await lone_site.operator.post(path, json={"value": "no"}), 403, "E_NOT_ALLOWED")
        answer(await finance.post(path, json={"value": "no"}))
    for path in await case.pages():
        assert re.findall(r'data-post="(.*?)"', (await lone_site.viewer.get(path)).text) in ([], ["/api/session/end"])


async def test_token_is_stored_hashed_and_revoked_at_once_with_its_sessions(site, ledger):
    assert (await site.approver.post("/api/session")).status_code == 204
    async with client(site.url, cookies=site.approver.cookies) as browser:
        answer(await browser.get("/api/runs"))
        stored = str(sql(ledger, "SELECT * FROM remit_tokens"))
        assert not any(secret[6:] in stored for secret in (*site.tokens.values(), *browser.cookies.values()))
        async with client(site.url, *browser.cookies.values()) as thief:
            refusal(await thief.post("/api/session"), 401, "E_UNAUTHENTICATED")
        async with Host(ledger, worker=False) as elsewhere:
            assert [each.kind for each in await elsewhere.tokens.revoke("abe")] == ["token", "session"]
        for each in site.approver, browser:
            refusal(await each.get("/api/runs"), 401, "E_UNAUTHENTICATED")
    assert [each.name for each in await site.host.tokens.list()] == ["olga", "vera"]
    assert await site.host.tokens.create("abe", "viewer")
    with refused("E_KEY_CONFLICT"):
        await site.host.tokens.create("abe", "operator")
    for role, scope in ("admin", None), ("worker", None), ("viewer", "team"):
        with refused("E_INPUT"):
            await site.host.tokens.create("new", role, scope)


async def test_cookie_writes_only_from_the_consoles_own_pages(lone_site):
    run = await lone_site.host.start(lone_site.case.refund, Claim(order="A", cents=10_000))
    path = f"/api/effects/{(await waiting_for(run, 'approval')).effect_id}/approve"
    cookie = (await lone_site.approver.post("/api/session")).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    async with client(lone_site.url, cookies=lone_site.approver.cookies) as browser:
        for headers in (
            {},
            {"Origin": "null"},
            {"Origin": "http://127.0.0.1:1"},
            {"Sec-Fetch-Site": "same-site"},
            {"Sec-Fetch-Site": "cross-site", "Origin": lone_site.url},
            {"Authorization": "Bearer other"},
        ):
            refusal(await browser.post(path, headers=headers), 403, "E_CROSS_SITE")
        assert (await run.state()).reason == "approval"
        assert answer(await browser.post(path, headers={"Origin": lone_site.url}))["approved_by"] == "abe"
        lone_site.host.settings.clock.ahead_ms += timedelta(days=14) // timedelta(milliseconds=1)
        refusal(await browser.get("/api/runs"), 401, "E_UNAUTHENTICATED")


async def test_every_response_has_the_content_policy(lone_site):
    for caller, path in (lone_site.viewer, "/"), (lone_site.stranger, "/"), (lone_site.viewer, "/api/nothing"):
        headers = (await caller.get(path)).headers
        assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert "frame-ancestors 'none'" in headers["content-security-policy"]
        assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")


async def test_oversized_body_is_refused_before_it_is_read(lone_site):
    async def first_line(token, more):
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(lone_site.url).port)
        writer.write(f"POST /api/runs HTTP/1.1\r\nHost: h\r\nAuthorization: Bearer {token}\r\n".encode() + more)
        try:
            return (await reader.readline()).split()[1]
        finally:
            writer.transport.abort()
            await writer.wait_closed()

    declared = b"Content-Length: 99999999999\r\n\r\n"
    assert await first_line(lone_site.tokens["operator"], declared) == b"413"
    assert await first_line("none", declared) == b"401"
    endless = b"Transfer-Encoding: chunked\r\n\r\n" + (b"100000\r\n" + b" " * 2**20 + b"\r\n") * 18
    assert await first_line(lone_site.tokens["operator"], endless) == b"413"
    too_large = await lone_site.operator.post("/api/runs", json={"workflow": "ship", "input": "x" * (2**24 + 1)})
    assert "16,777,216" in refusal(too_large, 422, "E_INPUT")
    assert await lone_site.host.runs() == []


async def test_restored_ledger_honours_no_token_and_a_copy_keeps_them(tmp_path):
    async with Host(tmp_path / "a.db", create=True, worker=False) as host:
        await host.tokens.create("ann", "operator")
    care.backup(tmp_path / "backup.db", tmp_path / "a.db")
    care.restore(tmp_path / "backup.db", tmp_path / "restored.db")
    care.copy(tmp_path / "copied.db", tmp_path / "a.db")
    for name, count in ("restored.db", 0), ("copied.db", 1):
        async with Host(tmp_path / name, worker=False) as host:
            assert len(await host.tokens.list()) == count


@pytest.mark.parametrize("is_async", [True, False])
async def test_mounted_app_uses_the_applications_own_sign_in(tmp_path, is_async):
    case = Showcase()
    host = case.host(tmp_path / "ledger.db", create=True)

    def identify(request):
        if "broken" in request.cookies:
            raise OSError("The staff directory is down.")
        return User(name, "approver") if (name := request.cookies.get("staff")) else None

    async def identify_later(request):
        return identify(request)

    @contextlib.asynccontextmanager
    async def lifespan(app):
        async with host:
            yield

    app = FastAPI(lifespan=lifespan)
    app.mount("/ops", create_app(host, identify=identify_later if is_async else identify, sign_in_url="/login"))
    listening, url = listener()
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    served = asyncio.create_task(server.serve([listening]))
    try:
        await until(lambda: server.started)
        await case.fill(host)
        async with client(f"{url}/ops") as stranger, client(f"{url}/ops", cookies={"staff": "sam"}) as sam:
            assert (await stranger.get("/runs")).headers["location"] == "/login"
            refusal(await stranger.get("/api/runs"), 401, "E_UNAUTHENTICATED")
            async with client(f"{url}/ops", cookies={"broken": "1"}) as unlucky:
                failed = await unlucky.get("/runs")
            assert (failed.status_code, "staff directory" in failed.text) == (500, False)
            assert failed.headers["content-security-policy"].startswith("default-src 'none'")
            for path in await case.pages():
                links = re.findall(
                    r'(?:href|src|action|data-post|data-load|data-go)="([^"#]+)"', (await sam.get(path)).text
                )
                assert all(link.startswith("/ops/") for link in links), (path, links)
            approve = f"/api/effects/{await case.effect('approval')}/approve"
            refusal(await sam.post(approve, headers={"Sec-Fetch-Site": "cross-site"}), 403, "E_CROSS_SITE")
            assert answer(await sam.post(approve, headers={"Sec-Fetch-Site": "same-origin"}))["approved_by"] == "sam"
            token = {"Authorization": f"Bearer {await host.tokens.create('ci', 'viewer')}"}
            assert answer(await stranger.get("/api/openapi.json", headers=token))["servers"] == [{"url": "/ops"}]
    finally:
        server.should_exit = True
        await served


def test_serve_prints_a_link_that_signs_in_once(project):
    project.write("app.py", APP)

    def served():
        process = project.spawn("remit serve app.py --port 0 --json")
        return process, json.loads(process.stdout.readline())

    server, said = served()
    assert said["url"].startswith("http://127.0.0.1:")
    with httpx.Client(base_url=said["url"], trust_env=False) as one, httpx.Client(trust_env=False) as other:
        assert one.get(said["sign_in"], follow_redirects=True).url.path == "/"
        assert other.get(said["sign_in"]).status_code == 401
        id = answer(one.post("/api/runs", json={"workflow": "echo", "input": 7}, headers={"Origin": said["url"]}), 201)[
            "id"
        ]
        token = project.json("remit token create ci --role viewer")["token"]
        headers = {"Authorization": f"Bearer {token}"}
        assert answer(other.get(f"{said['url']}/api/runs/{id}?wait=30", headers=headers))["result"] == 7
    taken = project.json(f"remit serve app.py --port {said['url'].rpartition(':')[2]}", 1)
    assert taken["code"] == "E_LISTEN"
    server.send_signal(signal.SIGTERM)
    assert "remit_" not in project.finish(server).stderr
    assert served()[1]["sign_in"] is None
    for name in {each["name"] for each in project.json("remit token list")}:
        project.type(f"remit token revoke {name}")
    project.type("remit token create agent --role worker --scope team")
    assert served()[1]["sign_in"]
