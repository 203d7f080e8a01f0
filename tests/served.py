"""Serve a host over real HTTP, in this process."""

import contextlib
import socket
from types import SimpleNamespace

import httpx

from remit.host.web import serving

ROLES = {"viewer": "vera", "approver": "abe", "operator": "olga"}


def listener():
    made = socket.create_server(("127.0.0.1", 0))
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return made, f"http://127.0.0.1:{made.getsockname()[1]}"


def client(url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Without TLS there are no certificates to load, which takes longer than most tests.
    return httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, verify=False, timeout=30, **options)


@contextlib.asynccontextmanager
async def serve(case, ledger, **options):
    """It has `host`, `case`, `url`, `tokens`, and a client under each role's name and `stranger`."""
    async with contextlib.AsyncExitStack() as stack:
        host = await stack.enter_async_context(case.host(ledger, create=True))
        listening, url = listener()
        await stack.enter_async_context(serving(host, stack.enter_context(listening), **options))
        tokens = {role: await host.tokens.create(name, role) for role, name in ROLES.items()}
        clients = {
            role: await stack.enter_async_context(client(url, tokens.get(role))) for role in (*ROLES, "stranger")
        }
        yield SimpleNamespace(host=host, case=case, url=url, tokens=tokens, **clients)


def answer(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refusal(response, status, code):
    body = answer(response, status)
    assert (set(body), body["ok"], body["code"]) == ({"ok", "code", "error", "hint"}, False, code), body
    assert body["hint"]
    return body["error"]
