"""Send a list of another adapter's requests as one effect, and account for each item."""

import inspect
from collections.abc import Callable
from typing import Any, Generic, Literal, TypeVar

from ...engine.codec import codec_of
from ...engine.definition.wiring import is_async
from ...engine.errors import Failure, Transient, bad_definition
from ...engine.redaction import storable
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import Adapter, NotApplied, Pending
from ..adapter_calls import wants_context
from .settings import configure
from .unclear import Unclear

Request = TypeVar("Request")
Receipt = TypeVar("Receipt")

Item = dict[str, Any] | Pending

_TIMEOUTS = 10


class BatchItem(View, Generic[Receipt]):
    key: str
    state: Literal["applied", "failed", "not_applied"]
    receipt: Receipt | None = None
    code: str | None = None
    message: str | None = None


class BatchReceipt(View, Generic[Receipt]):
    """One item for each request, in their order."""

    items: list[BatchItem[Receipt]]

    @property
    def complete(self) -> bool:
        return all(item.state == "applied" for item in self.items)


class Batch(Adapter[list[Request], BatchReceipt[Receipt]]):
    """Items are sent in order, one at a time. `timeout` is for all of them, by default ten times that of one."""

    def __init__(
        self, adapter: Adapter[Request, Receipt], *, name: str | None = None, timeout: float | None = None
    ) -> None:
        inner: Any = adapter
        if not isinstance(inner, Adapter) or not callable(adapter.execute) or not hasattr(adapter, "name"):
            raise bad_definition("`Batch` needs an adapter with a `name` and `execute`.", "Write `Batch(MyAdapter())`.")
        if isinstance(adapter, Batch):
            raise bad_definition("A batch cannot hold batches.", "Put all the items in one list.")
        self.adapter: Adapter[Request, Receipt] = adapter
        configure(self, name=f"{adapter.name}.batch" if name is None else name)
        configure(self, timeout=_TIMEOUTS * adapter.timeout if timeout is None else timeout)
        self.local = adapter.local
        self.version, self.target, self.settle = adapter.version, adapter.target, adapter.settle
        self.idempotent, self.repeatable = adapter.idempotent, adapter.repeatable
        self.reconcile = self._look_up if adapter.reconcile else None
        self.execute_rest = self._send_missing if adapter.reconcile else None
        self.resources = self._resources if adapter.resources else None

    def types(self) -> tuple[Any, Any]:
        request, receipt = self.adapter.types()
        return list[request], BatchReceipt[receipt]

    async def execute(self, request: list[Request], key: str, ctx: Context) -> Any:
        return await self._send_each(_keyed(request, key), {}, ctx)

    async def _send_missing(self, request: list[Request], key: str, ctx: Context) -> Any:
        keyed = _keyed(request, key)
        found = {item_key: await self._look(each, item_key, ctx) for item_key, each in keyed.items()}
        return await self._send_each(keyed, {k: item for k, item in found.items() if item != _not_applied(k)}, ctx)

    async def _send_each(
        self, keyed: dict[str, Request], landed: dict[str, Item], ctx: Context
    ) -> BatchReceipt[Receipt] | NotApplied | Pending:
        items: list[Item] = []
        for key, each in keyed.items():
            try:
                items.append(landed.get(key) or await self._send(each, key, ctx))
            except Transient as refusal:
                if not landed and all(isinstance(item, dict) and item["state"] == "failed" for item in items):
                    raise
                why = storable(f"Item {len(items)} was not sent: {refusal.message}")
                if self.idempotent or self.reconcile:  # A later send can finish the batch.
                    raise Unclear(why) from None
                items += [_not_applied(later) | {"message": why} for later in list(keyed)[len(items) :]]
                return Pending() if Pending() in items else NotApplied(rest=self._receipt(items))
        return Pending() if Pending() in items else self._receipt(items)

    async def _send(self, request: Request, key: str, ctx: Context) -> Item:
        try:
            sent = await call(self.adapter.execute, ctx, request, key)
        except Failure as refusal:
            # If this is a second send, its refusal says nothing of the first.
            if self.idempotent and self.adapter.reconcile:
                found = await self._look(request, key, ctx)
                if found != _not_applied(key):
                    return found
            return _failed(key, refusal)
        if isinstance(sent, NotApplied | Failure):
            raise Unclear(f"The send of `{key}` returned {type(sent).__name__}; it must raise Failure or Transient")
        return sent if isinstance(sent, Pending) else self._applied(key, sent)

    async def _look_up(
        self, request: list[Request], key: str, ctx: Context
    ) -> BatchReceipt[Receipt] | NotApplied | Pending:
        items = [await self._look(each, item_key, ctx) for item_key, each in _keyed(request, key).items()]
        if Pending() in items:
            return Pending()
        receipt = self._receipt(items)
        states = {item.state for item in receipt.items}
        if "not_applied" not in states:
            return receipt
        return NotApplied(rest=receipt) if "applied" in states else NotApplied()

    async def _look(self, request: Request, key: str, ctx: Context) -> Item:
        try:
            found = await call(self.adapter.reconcile, ctx, request, key)
        except (Failure, Transient) as error:  # Raised by a look, they must not pass for the batch's refusal.
            raise Unclear(f"The look at `{key}` failed: {error}") from error
        if isinstance(found, NotApplied):
            return _not_applied(key)
        if isinstance(found, Failure):
            return _failed(key, found)
        if found is None:  # A forgotten `return` would otherwise be a valid receipt of type Any.
            raise Unclear(f"The look at `{key}` returned None")
        return found if isinstance(found, Pending) else self._applied(key, found)

    async def _resources(self, request: list[Request], ctx: Context) -> list[str]:
        wanted: list[Any] = [await call(self.adapter.resources, ctx, each) or () for each in request]
        return sorted({name for names in wanted for name in ([names] if isinstance(names, str) else names)})

    def _applied(self, key: str, receipt: object) -> dict[str, Any]:
        codec = codec_of(self.adapter.types()[1])
        return {"key": key, "state": "applied", "receipt": codec.decode(codec.encode(receipt).body)}

    def _receipt(self, items: list[Any]) -> BatchReceipt[Receipt]:
        return self.types()[1](items=items)


async def call(method: Callable[..., Any], ctx: Context, *arguments: object) -> Any:
    """Call an adapter's method from `async` code."""
    named = {"ctx": ctx} if wants_context(method) else {}
    value = (
        method(*arguments, **named) if is_async(method) else await ctx.to_thread(lambda: method(*arguments, **named))
    )
    return await value if inspect.isawaitable(value) else value


def _keyed(requests: list[Request], key: str) -> dict[str, Request]:
    return {f"{key}-{index}": request for index, request in enumerate(requests)}


def _failed(key: str, refusal: Failure) -> dict[str, Any]:
    return {"key": key, "state": "failed", "code": storable(refusal.code), "message": storable(refusal.message)}


def _not_applied(key: str) -> dict[str, Any]:
    return {"key": key, "state": "not_applied"}
