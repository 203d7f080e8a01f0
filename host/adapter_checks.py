"""Test with adapters: prove that a real one keeps the contract, or put a fake in its place."""

import asyncio
import secrets
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

from ..delivery import Adapter, NotApplied, Pending
from ..delivery.adapters.batch import call
from ..engine import Context, Failure, Transient, Workflow
from ..engine.codec import codec_of
from ..engine.errors import bad_input
from ..engine.readback import Unfit
from ..engine.redaction import summary
from .host import Host

Request = TypeVar("Request")
Receipt = TypeVar("Receipt")
Mishap = Literal["apply", "refuse", "transient", "lose_answer", "lose_request", "pending"]

_POLL_SECONDS_MAX = 1.0


async def check_adapter(adapter: Adapter[Request, Receipt], request: Request, *, deps: object = None) -> Receipt:
    """Really send the request, and give its receipt. Raises `AssertionError` unless `execute` and `reconcile` agree."""
    # A node on a ledger of its own lends the adapter a real `ctx`.
    lender, lent = Workflow("check-adapter"), asyncio.Future[Context]()
    done = asyncio.Event()

    @lender.node
    async def check(ctx: Context) -> None:
        lent.set_result(ctx)
        await done.wait()

    with tempfile.TemporaryDirectory() as folder:
        async with Host(Path(folder, "ledger.db"), create=True, deps=deps) as host:
            run = await host.start(lender)
            try:
                return await _Check(adapter, request, await lent).prove()
            finally:
                done.set()
                await run.settled()


class _Check(Generic[Request, Receipt]):
    def __init__(self, adapter: Adapter[Request, Receipt], request: Request, ctx: Context) -> None:
        self.adapter, self.ctx = adapter, ctx
        self.requests, self.receipts = map(codec_of, adapter.types())
        try:
            self.request = self.requests.encode(request)
        except Unfit as unfit:
            raise self.fault(f"the request cannot be stored: {unfit}") from None

    async def prove(self) -> Receipt:
        adapter, key = self.adapter, _unused_key()
        if not adapter.reconcile and not adapter.idempotent:
            raise self.fault("it has no `reconcile` and is not `idempotent`, so only a person can settle a lost answer")
        if adapter.reconcile:
            await self.expect_nothing(key, "before anything was sent")
        receipt = await self.send(key)
        if adapter.reconcile and not adapter.repeatable:
            await self.expect_nothing(_unused_key(), "once the same request had been applied under another")
        if adapter.idempotent and (second := await self.send(key)) != receipt:
            raise self.fault(f"it is `idempotent`, but the same key gave {receipt!r} and then {second!r}")
        return receipt

    async def expect_nothing(self, key: str, when: str) -> None:
        if (found := await self.ask("reconcile", key)) != NotApplied():
            raise self.fault(f"`reconcile` gave {found!r}, not NotApplied(), for an unused key {when}")

    async def send(self, key: str) -> Receipt:
        sent = await self.ask("execute", key)
        receipt: Any = sent if isinstance(sent, Pending) else self.stored("execute", sent)
        if not self.adapter.reconcile:
            if isinstance(sent, Pending):
                raise self.fault("`execute` gave Pending(), and there is no `reconcile` to poll")
            return receipt
        found = await self.find(key)
        if not isinstance(sent, Pending) and found != receipt:
            raise self.fault(f"`execute` gave {receipt!r}, but `reconcile` gave {found!r}")
        return found

    async def find(self, key: str) -> Receipt:
        sent_at, delay = time.monotonic(), 0.005
        while True:
            waited = time.monotonic() - sent_at
            found = await self.ask("reconcile", key)
            if not isinstance(found, NotApplied | Pending):
                return self.stored("reconcile", found)
            if isinstance(found, NotApplied) and waited >= self.adapter.settle:
                raise self.fault(
                    f"`reconcile` gave {found!r} {self.adapter.settle:g} seconds (`settle`) after `execute`, "
                    "so a crash could repeat the action"
                )
            if waited > self.adapter.settle + self.adapter.timeout:
                raise self.fault("`reconcile` still gave Pending() after `timeout` and `settle` had passed")
            await asyncio.sleep(delay := min(delay * 2, _POLL_SECONDS_MAX))

    async def ask(self, method: str, key: str) -> object:
        limit = asyncio.timeout(self.adapter.timeout)
        try:
            async with limit:
                return await call(getattr(self.adapter, method), self.ctx, self.requests.decode(self.request.body), key)
        except Exception as error:
            what = "took longer than `timeout`" if limit.expired() else f"raised {summary(error)}"
            raise self.fault(f"`{method}` {what}") from error

    def stored(self, method: str, value: object) -> Receipt:
        if isinstance(value, NotApplied | Exception) or (value is None and method == "reconcile"):
            raise self.fault(f"`{method}` gave {value!r} where a receipt was due")
        try:
            return self.receipts.decode(self.receipts.encode(value).body)
        except Unfit as unfit:
            raise self.fault(f"the receipt from `{method}` cannot be stored: {unfit}") from None

    def fault(self, what: str) -> AssertionError:
        return AssertionError(f"Adapter `{getattr(self.adapter, 'name', type(self.adapter).__name__)}`: {what}.")


def _unused_key() -> str:
    return secrets.token_hex(16)


class FakeAdapter(Adapter[Any, Any]):
    """A platform in memory, which applies a key once. `receipt` is a value, or a function of the request."""

    name = "fake"
    settle = 0.0

    def __init__(self, receipt: object) -> None:
        self.applied: list[Any] = []
        """The requests that took effect, in order."""
        self.sends = 0
        self._receipt = receipt
        self._script = deque[Mishap | Failure | Transient]()
        self._receipts: dict[str, object] = {}
        self._pending: dict[str, object] = {}

    def script(self, *sends: Mishap | Failure | Transient) -> "FakeAdapter":
        """Say what becomes of the next sends, one each. Later ones are applied."""
        for each in sends:
            if not isinstance(each, Failure | Transient) and each not in get_args(Mishap):
                known = ", ".join(get_args(Mishap))
                raise bad_input(f"A send cannot {each!r:.80}.", f"Give a `Failure`, a `Transient`, or one of: {known}.")
        self._script += sends
        return self

    def finish(self) -> None:
        """Apply the requests that are pending."""
        for key, request in list(self._pending.items()):
            self._apply(request, key)

    async def execute(self, request: Any, key: str) -> Any:
        self.sends += 1
        match fate := self._script.popleft() if self._script else "apply":
            case Failure() | Transient():
                raise fate
            case "refuse":
                raise Failure("E_PLATFORM_REFUSED", "The fake refused it.")
            case "transient":
                raise Transient("The fake is busy.")
            case "lose_request":
                raise ConnectionResetError("The fake lost the request.")
            case "pending" if key not in self._receipts:
                self._pending[key] = request
                return Pending()
            case _:
                self._apply(request, key)
        if fate == "lose_answer":
            raise ConnectionResetError("The fake lost its answer.")
        return self._receipts[key]

    async def reconcile(self, request: Any, key: str) -> Any:
        # Read first, since `finish` may move the key on another thread.
        pending = key in self._pending
        return self._receipts.get(key, Pending() if pending else NotApplied())

    def _apply(self, request: object, key: str) -> None:
        if key not in self._receipts:
            self._receipts[key] = self._receipt(request) if callable(self._receipt) else self._receipt
            self.applied.append(request)
        self._pending.pop(key, None)
