"""Run one attempt's code on a thread or on the event loop, and know when all of it has really ended."""

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from ..definition.wiring import is_async
from ..threads import Threads

T = TypeVar("T")


class Execution:
    """An attempt is written once, as a coroutine.

    If all its code is `def`, a thread steps it: nothing in it then suspends, and the event loop is not involved.
    """

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        threads: Threads,
        variables: contextvars.Context,
        on_drained: Callable[[], None],
    ) -> None:
        self.loop = loop
        self._threads = threads
        self._variables = variables
        self._on_drained = [on_drained]  # Popped for its one call, so that it and its owner are no cycle afterwards.
        self._lock = threading.Lock()
        self._unfinished = 1
        self._cancelled = False
        self._task: asyncio.Task[Any] | None = None
        self._busy: list[str] = []
        self._on_loop = True
        self._stepper: int | None = None
        self.protected = False
        """Set while it does something that must not be cut short."""

    def start(self, main: Callable[[], Coroutine[Any, Any, None]], *, synchronous: bool) -> None:
        """`main` raises nothing."""
        self._on_loop = not synchronous
        if synchronous:
            self._threads.start(lambda: self._variables.copy().run(self._step, main))
            return
        try:
            self.loop.call_soon_threadsafe(self._create_task, main, context=self._variables.copy())
        except RuntimeError:  # The loop has been closed under an open host.
            self._finish_part()

    def cancel(self) -> None:
        """Cancel the attempt's task. A thread cannot be stopped."""
        self._cancelled = True
        if task := self._task:
            with contextlib.suppress(RuntimeError):
                self.loop.call_soon_threadsafe(lambda: self.protected or task.cancel())

    def cancelled_from_outside(self) -> bool:
        """As when the loop shuts down. Otherwise a `CancelledError` is an error of the node's own."""
        return self._task is not None and self._task.cancelling() > 0

    @property
    def is_stepped_here(self) -> bool:
        """Whether the calling thread is the attempt's own, and so may block."""
        return self._stepper == threading.get_ident()

    def describe(self) -> str:
        return " and ".join(self._busy) or "its asyncio task"

    @property
    def can_be_ended(self) -> bool:
        """Whether a cancel has something to end: a task on a loop that still turns, or a process."""
        task = self._task is not None and self.loop.is_running()
        return not self.protected and (task or any(not busy.startswith("thread") for busy in self._busy))

    @property
    def may_be_running(self) -> bool:
        return bool(self._busy) or not self.loop.is_closed()

    async def call(self, fn: Callable[..., Any], named: Mapping[str, Any], *args: Any) -> Any:
        """Call the user's function: a `def` on a thread, and an `async def` on the loop that entered the host."""
        if self._on_loop and not is_async(fn):
            value = await self.in_thread(lambda: fn(*args, **named))
        else:
            value = fn(*args, **named)
        if not inspect.isawaitable(value):
            return value
        if self._on_loop:
            return await value
        return asyncio.run_coroutine_threadsafe(self._as_task(value), self.loop).result()

    async def in_thread(self, job: Callable[[], T], name: str | None = None) -> T:
        """The attempt is not drained until the job ends, even if the caller has stopped waiting for it."""
        with self._lock:
            if not self._unfinished:
                raise asyncio.CancelledError
            self._unfinished += 1
        variables = contextvars.copy_context()

        def tracked() -> T:
            self._busy.append(busy := name or _this_thread())
            try:
                return variables.run(job)
            except StopIteration as error:  # An asyncio future refuses to carry it, and would never be done.
                raise RuntimeError("the function raised StopIteration") from error
            finally:
                self._busy.remove(busy)

        future = self._threads.submit(tracked)
        future.add_done_callback(lambda _: self._finish_part())
        return await wait(future)

    def _step(self, main: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._stepper = threading.get_ident()
        self._busy.append(busy := _this_thread())
        try:
            main().send(None)
        except StopIteration:
            pass
        finally:
            self._busy.remove(busy)
            self._threads.finish_with(self._finish_part)

    def _create_task(self, main: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._task = self.loop.create_task(main())
        self._task.add_done_callback(lambda _: self._finish_part())
        if self._cancelled:
            self._task.cancel()

    async def _as_task(self, awaitable: Awaitable[T]) -> T:
        self._task = asyncio.current_task()
        if self._cancelled:
            self.cancel()
        return await awaitable

    def _finish_part(self) -> None:
        with self._lock:
            self._unfinished -= 1
            drained = not self._unfinished
        if drained:
            self._on_drained.pop()()


async def wait(future: Future[T]) -> T:
    """Suspend on an event loop, and block on a thread that has none."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return await asyncio.wrap_future(future)
    return future.result()


def _this_thread() -> str:
    return f"thread {threading.current_thread().name}"
