"""Call async methods from code that does not await."""

import asyncio
import concurrent.futures
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

from ..engine import RemitError
from ..engine.ledger.ledger import forked

P = ParamSpec("P")
T = TypeVar("T")


class Loop:
    """An event loop on a thread of its own. `async` nodes run on it."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="remit-loop", daemon=True)
        self._thread.start()

    @property
    def inherited(self) -> bool:
        return self._pid != os.getpid()

    def call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if refusal := self._refusal():
            coroutine.close()
            raise refusal
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        try:
            # A signal that lands on another thread does not wake this one, and only this one can run its handler.
            while not concurrent.futures.wait([future], 0.1).done and not future.done():
                pass
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.

    def iterate(self, items: AsyncIterator[T]) -> Iterator[T]:
        async def take() -> T | None:
            return await anext(items, None)

        while item := self.call(take()):
            yield item

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(2)

    def _refusal(self) -> RemitError | None:
        if self.inherited:
            return forked()
        if self._stop.is_set():
            return RemitError("E_CLOSED", "The host is closed.", "Use its runs while it is open.")
        if threading.current_thread() is self._thread:
            return RemitError("E_STATUS", "An `async` node cannot block on its own host.", "Make it a `def` node.")
        return None

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._stop.wait())


def blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    """The method, for a class whose `_parts()` gives a `Loop` and the object that has it."""

    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop, inner = self._parts()
        return loop.call(method(inner, *args, **kwargs))

    return call
