"""Named resources, on a loopback server."""

import contextlib
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from agents.test_tools_stock import TOKEN, OnSqlite, answers, corrections, deaf_port, started, stop, stored

from remit.engine.tools import Resource, http_tools
from remit.host.testing import Call
from support import waiting_for

RESOURCES = {
    "get": Resource("items/{id}?q={q}&all={all}", "Get.", id=str, q=(str | None, None), all=(bool | None, None))
}


class Handler(BaseHTTPRequestHandler):
    """Gives the server's `replies` in order, and then echoes the request."""

    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(self.path)
        echo = json.dumps({"path": self.path, "key": self.headers["Authorization"]}).encode()
        status, headers, body = self.server.replies.pop(0) if self.server.replies else (200, {}, echo)
        with contextlib.suppress(ConnectionError):
            if status is None:
                self.rfile.read()  # Until the client gives up.
                return
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(echo if body is None else body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        server.daemon_threads = False
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


@pytest.fixture
def api():
    with serving() as server:
        yield server


def tools(url, **options):
    return http_tools(url, RESOURCES, headers=lambda: {"Authorization": f"Bearer {TOKEN}"}, **options)


GET = Call("get", id="1")


class TestHttp(OnSqlite):
    async def test_value_stays_one_segment_or_one_query_value(self, make_host, api, tmp_path):
        calls = GET, Call("get", id="a?b#c é", q="../x&all=1#{id}", all=False)
        assert await answers(make_host, tools(api.url), *calls) == [
            {"path": "/v1/items/1", "key": "***"},
            {"path": "/v1/items/a%3Fb%23c%20%C3%A9?q=..%2Fx%26all%3D1%23%7Bid%7D&all=false", "key": "***"},
        ]
        ids = ["..", ".", "", "a/b", "a\\b", "%2e%2e", "%252e", "a%2Fb", "..;x", "\uff0e\uff0e", "x" * 9000]
        await corrections(make_host, tools(api.url), *(Call("get", id=id) for id in ids))
        assert (len(api.seen), TOKEN in stored(tmp_path)) == (2, False)

    async def test_redirect_is_followed_only_under_the_base(self, make_host, api):
        api.replies = [(301, {"Location": "2"}, b"")]
        assert (await answers(make_host, tools(api.url), GET))[0]["path"] == "/v1/items/2"
        with serving() as other:
            away = [f"{other.url}/items/1", "/admin", "/v1-admin/x", "/v1/%2e%2e/admin", *["1"] * 6]
            api.replies = [(302, {"Location": each}, b"") for each in away]
            told = await corrections(make_host, tools(api.url), *[GET] * 5)
        assert ["may not go" in each for each in told] == [True, True, True, True, False]
        assert (other.seen, set(api.seen)) == ([], {"/v1/items/1", "/v1/items/2"})

    async def test_what_the_model_is_told(self, make_host, api):
        api.replies = [(404, {}, b"No such item"), (200, {}, b"x" * (2**20 + 1)), (200, {}, b"caf\xe9\0")]
        missing, large, text = await answers(make_host, tools(api.url), GET, GET, GET)
        assert ("404 No such item" in missing, "over 1 MiB" in large, text) == (True, True, "caf\ufffd\ufffd")

    async def test_rate_limit_is_waited_out(self, make_host, clock, api):
        api.replies = [(429, {"Retry-After": "3600"}, b""), (503, {}, b"")]
        run = await started(await make_host(), tools(api.url), GET, retries=2)
        await waiting_for(run, "retry")
        await clock.advance(timedelta(minutes=50))
        assert len(api.seen) == 1
        await clock.advance(timedelta(minutes=11))
        await run.result()
        assert len(api.seen) == 3

    async def test_what_stops_the_run(self, make_host, api, tmp_path):
        api.replies = [(401, {}, None), (None, {}, None)]
        assert "E_TOOL: The server refused the tool: HTTP 401" in await stop(make_host, tools(api.url), GET)
        assert (await stop(make_host, tools(api.url, timeout=0.1), GET)).startswith("E_TRANSIENT")
        with deaf_port() as port:
            assert (await stop(make_host, tools(f"http://127.0.0.1:{port}"), GET)).startswith("E_TRANSIENT")
        assert TOKEN not in stored(tmp_path)
