"""A bank on loopback that takes the first payment and never answers it."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self


class SilentBank(ThreadingHTTPServer):
    """The first payment reaches the books `late` seconds after its payer has gone."""

    daemon_threads = False  # So that closing waits for a late payment.

    def __init__(self, late: float = 0, honours_keys: bool = False) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.late, self.honours_keys = late, honours_keys
        self.books: list[str] = []
        self.has_payment, self.payer_is_gone = threading.Event(), threading.Event()

    def hang_up(self) -> None:
        self.payer_is_gone.set()

    def book(self, key: str) -> None:
        if not (self.honours_keys and key in self.books):
            self.books.append(key)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.hang_up()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: SilentBank

    def do_POST(self) -> None:
        bank = self.server
        if bank.has_payment.is_set():
            bank.book(self.path)
            self.do_GET()
            return
        if not bank.late:
            bank.book(self.path)
        bank.has_payment.set()
        bank.payer_is_gone.wait()
        if bank.late:
            time.sleep(bank.late)
            bank.book(self.path)

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"paid" if self.path in self.server.books else b"")

    def log_message(self, *_: object) -> None:
        pass
