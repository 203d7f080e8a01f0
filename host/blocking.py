"""The host and its runs without `await`, for scripts, Django and notebooks."""

import asyncio
import atexit
import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, cast

from ..engine import Event, RemitError, Run, Workflow
from ..engine.digest import Registry
from ..engine.ledger.ledger import forked
from . import sigterm
from .host import Host

P = ParamSpec("P")
T = TypeVar("T")
In = TypeVar("In")
Out = TypeVar("Out")


class _Loop:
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
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C.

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


def _blocking(method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> Callable[Concatenate[Any, P], T]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        loop, inner = self._parts()
        return loop.call(method(inner, *args, **kwargs))

    return call


def _with_arguments_of(_: Callable[P, Any]) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda init: init


class BlockingRun(Generic[Out]):
    def __init__(self, loop: _Loop, run: Run[Out]) -> None:
        self.id = run.id
        self.workflow = run.workflow
        self._loop = loop
        self._run = run

    def __repr__(self) -> str:
        return repr(self._run)

    def result(self, timeout: float | None = None) -> Out:
        return self._loop.call(self._run.result(timeout))

    def events(self, *, after: int = 0, follow: bool = True) -> Iterator[Event]:
        events = self._run.events(after=after, follow=follow)

        async def take() -> Event | None:
            return await anext(events, None)

        while event := self._loop.call(take()):
            yield event

    settled = _blocking(Run[Any].settled)
    state = _blocking(Run[Any].state)
    output = _blocking(cast("Callable[[Any, Any], Coroutine[Any, Any, Any]]", Run[Any].output))
    pause = _blocking(Run[Any].pause)
    resume = _blocking(Run[Any].resume)
    cancel = _blocking(Run[Any].cancel)
    retry = _blocking(Run[Any].retry)
    change_input = _blocking(Run[Any].change_input)
    upgrade = _blocking(Run[Any].upgrade)

    def _parts(self) -> tuple[_Loop, Run[Out]]:
        return self._loop, self._run


class BlockingHost(Registry):
    """Takes `Host`'s arguments. Outside a `with`, its first call opens it, and it closes when the program exits."""

    @_with_arguments_of(Host)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.host = Host(*args, **kwargs)
        self._loop: _Loop | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._parts()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._loop and self._loop.inherited:
            return
        with self._lock:
            if loop := self._loop:
                atexit.unregister(self.close)
                try:
                    # Not through the loop, nor on a new thread: one may be blocked, and at exit the other is refused.
                    self.host.close()
                finally:
                    self._loop = None
                    loop.close()

    def start(
        self, workflow: Workflow[In, Out], input: In | Any = None, key: str | None = None, priority: int = 0
    ) -> BlockingRun[Out]:
        loop, host = self._parts()
        return BlockingRun(loop, loop.call(host.start(workflow, input, key, priority)))

    def run(
        self, id: str | None = None, *, workflow: Workflow[Any, Any] | str | None = None, key: str | None = None
    ) -> BlockingRun[Any]:
        loop, host = self._parts()
        return BlockingRun(loop, loop.call(host.run(id, workflow=workflow, key=key)))

    runs = _blocking(Host.runs)
    artifact = _blocking(Host.artifact)
    check = _blocking(Host.check)
    work = _blocking(Host.work)

    def _parts(self) -> tuple[_Loop, Host]:
        if loop := self._loop:
            return loop, self.host
        with self._lock:
            if self._loop is None:
                loop = _Loop()
                try:
                    loop.call(self.host.__aenter__())
                except BaseException:
                    loop.close()
                    raise
                self._loop = loop
                atexit.register(self.close)
                if self.host.settings.worker:
                    sigterm.install()
            return self._loop, self.host
