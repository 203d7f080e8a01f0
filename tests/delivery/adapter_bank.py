"""A real HTTP server on loopback that keeps its own books and ignores idempotency keys."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Bank(ThreadingHTTPServer):
    """`script` holds the next answers: (status, body, headers), or a function of the handler."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Teller)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.books, self.seen, self.script = [], [], []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Teller(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.path, self.headers, self.client_address))
        if self.server.script:
            step = self.server.script.pop(0)
            step(self) if callable(step) else self.answer(*step)
        elif self.command == "GET":
            key = unquote(self.path.removeprefix("/v1/payments/"))
            found = [payment for payment in self.server.books if payment["key"] == key]
            self.answer(200, found[0]) if found else self.answer(404)
        else:
            self.answer(201, self.book())

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def book(self):
        books = self.server.books
        books.append({"id": len(books) + 1, "key": self.headers["Idempotency-Key"], **json.loads(self.body or "{}")})
        return books[-1]

    def answer(self, status, body=b"", headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response_only(status)
            for name, value in {"Content-Length": len(data), **dict(headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def hang_up(self):
        self.close_connection = True

    def book_and_hang_up(self):
        self.book()
        self.hang_up()

    def keep_silent(self):
        self.server.closing.wait()
        self.hang_up()
