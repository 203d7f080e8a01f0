"""A bank on loopback that keeps its own books and ignores idempotency keys, and a workflow that pays through it."""

import json
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import BaseModel, field_validator

from remit.delivery import Adapter, NotApplied, Pending
from remit.engine import Failure, Transient, Workflow


class Bank:
    """`script` says what becomes of the next payments, and `lookups` of all lookups."""

    def __init__(self):
        self.books = []
        self.script = []
        self.lookups = "true"
        self.posts = 0
        self.looks = 0
        self.gate = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Teller)
        self._server.bank = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.gate.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def paid(self):
        return [entry["cents"] for entry in self.books]


class _Teller(BaseHTTPRequestHandler):
    def do_POST(self):
        bank = self.server.bank
        payment = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fate = bank.script.pop(0) if bank.script else "pay"
        bank.posts += 1
        if fate.startswith("hold"):
            bank.gate.wait(60)
        if fate in ("pay", "hold", "lose answer", "accept"):
            bank.books.append(payment)
        if "lose" not in fate:
            status = {"refuse": 402, "busy": 429, "accept": 202}.get(fate, 200)
            self._answer(status, {"number": len(bank.books)})

    def do_GET(self):
        bank = self.server.bank
        bank.looks += 1
        numbers = [number for number, entry in enumerate(bank.books, 1) if entry["key"] == self.path[1:]]
        status = {"down": 500, "lagging": 404, "pending": 202, "refused": 402}.get(
            bank.lookups, 200 if numbers else 404
        )
        self._answer(status, {"number": numbers[0] if numbers else 0})

    def _answer(self, status, body):
        try:
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


class Payment(BaseModel):
    to: str = "ann"
    cents: int

    @field_validator("to")
    @classmethod
    def tidy(cls, to):
        return to.strip().lower()


class Slip(BaseModel):
    number: int


class Pay(Adapter[Payment, Slip]):
    name = "bank.pay"
    settle = 0

    def __init__(self, url, **settings):
        self.url = self.target = url
        vars(self).update(settings)

    def execute(self, request, key):
        status, slip = self._call("", json.dumps({"key": key, **request.model_dump()}).encode())
        if status == 402:
            raise Failure("DECLINED", "the bank declined", evidence=[{"status": status}])
        if status == 429:
            raise Transient("the bank is busy", retry_after=60)
        return Pending() if status == 202 else slip

    def reconcile(self, request, key):
        status, slip = self._call(key, None)
        return {200: slip, 202: Pending(), 404: NotApplied(), 402: Failure("DECLINED", "the bank declined")}[status]

    def _call(self, path, body):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = opener.open(f"{self.url}/{path}", body)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, Slip(**json.load(response))


def paying(adapter, *, then=None, node="pay", refund=None, **options):
    """Pay the input. `then` is a later node's function, and `refund` an adapter that compensates."""
    wf = Workflow("paying", input=int)
    wf.effect(adapter, id=node, **options)(lambda requirement: {"cents": requirement, "to": " Ann "})
    if refund:
        wf.effect(refund, id="refund", on="failure")(lambda requirement, pay: Payment(cents=-requirement))
    if then:
        wf.node(then, id="then")
    return wf
