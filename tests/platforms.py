"""Chat platforms on loopback: one written from Slack's documentation, and one that takes signed webhooks."""

import base64
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Platform:
    """`script` says what becomes of the next posts."""

    def __init__(self):
        self.posts, self.script, self.calls = [], [], []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.platform = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def fate(self):
        return self.script.pop(0) if self.script else "post"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.platform.calls.append(urlsplit(self.path).path)
        if answer := self.server.platform.answer(self.command, urlsplit(self.path), self.headers, body):
            status, data, *headers = answer
            data = data if isinstance(data, bytes) else json.dumps(data).encode()
            self.send_response(status)
            for header in ("Content-Type", "application/json"), ("Content-Length", str(len(data))), *headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class FakeSlack(Platform):
    TOKEN, USER_TOKEN, SECRET = "bot-token", "user-token", "signing-secret"
    PAGE = 2

    def signed(self, body, at=None, secret=SECRET):
        at = str(int(at or time.time()))
        mark = hmac.new(secret.encode(), f"v0:{at}:{body}".encode(), "sha256").hexdigest()
        return {"content": body, "headers": {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": f"v0={mark}"}}

    def answer(self, method, url, headers, body):
        if headers["Authorization"] != f"Bearer {self.USER_TOKEN if 'replies' in url.path else self.TOKEN}":
            return 200, {"ok": False, "error": "invalid_auth"}
        given = json.loads(body) if body.startswith(b"{") else dict(parse_qsl(body.decode() or url.query))
        if url.path == "/files/F1":
            return 200, "\ufeffthe log says no".encode()
        if url.path == "/api/files.info":
            place = self.url if given["file"] == "F1" else self.url.replace("127.0.0.1", "localhost")
            return 200, {"ok": True, "file": {"url_private": f"{place}/files/{given['file']}", "size": 18}}
        return self._post(given) if url.path == "/api/chat.postMessage" else self._replies(given)

    def _post(self, given):
        if (fate := self.fate()) == "limit":
            return 429, {"ok": False, "error": "ratelimited"}, ("Retry-After", "30")
        if fate == "refuse":
            return 200, {"ok": False, "error": "not_in_channel"}
        self.posts.append(given | {"ts": f"{200 + len(self.posts)}.000100", "bot_id": "B1"})
        failed = {"ok": False, "error": "fatal_error"}
        return {"hang up": None, "fatal": (200, failed), "gateway": (502, b"<html>")}.get(fate, (200, {"ok": True}))

    def _replies(self, given):
        thread = [
            {"ts": given["ts"]},
            *(p for p in self.posts if (p["channel"], p["thread_ts"]) == (given["channel"], given["ts"])),
        ]
        thread[1:] = [each for each in thread[1:] if float(each["ts"]) > float(given.get("oldest", 0))]
        if given.get("include_all_metadata") not in ("1", "true"):
            thread = [{"ts": each["ts"]} for each in thread]
        end = int(given.get("cursor") or 0) + self.PAGE
        more = {"has_more": True, "response_metadata": {"next_cursor": str(end)}} if end < len(thread) else {}
        return 200, {"ok": True, "messages": thread[end - self.PAGE : end]} | more


class FakeReceiver(Platform):
    KEY = b"k" * 32
    SECRET = f"whsec_{base64.b64encode(KEY).decode()}"

    def signature(self, id, at, body):
        return "v1," + base64.b64encode(hmac.digest(self.KEY, f"{id}.{at}.".encode() + body, "sha256")).decode()

    def signed(self, body, at=None):
        at, body = str(int(at or time.time())), json.dumps(body).encode()
        marks = f"v1,b2xk {self.signature('e1', at, body)}"
        return {"content": body, "headers": {"webhook-id": "e1", "webhook-timestamp": at, "webhook-signature": marks}}

    def answer(self, method, url, headers, body):
        if headers["webhook-signature"] != self.signature(headers["webhook-id"], headers["webhook-timestamp"], body):
            return 401, {}
        if method == "POST":
            fate = self.fate()
            self.posts.append(json.loads(body) | ({"group": "elsewhere"} if fate == "misplace" else {}))
            return None if fate == "hang up" else (200, {"id": "an acknowledgement"})
        found = [
            {"id": f"p{n}", "group": p["group"]} for n, p in enumerate(self.posts) if url.path == f"/out/{p['key']}"
        ]
        return (200, found[0]) if found else (404, {})
