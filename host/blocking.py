"""The host and its runs without `await`, for scripts, Django and notebooks."""

import atexit
import functools
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from ..delivery import Effects
from ..engine import Budget, Event, Node, Run, Workflow
from ..engine.digest import Registry
from ..owner import Caller, Task
from . import sigterm
from .blocking_board import BlockingBoard
from .blocking_task import BlockingTask
from .host import Host, as_list
from .loop import Loop, blocking
from .tokens import Tokens

if TYPE_CHECKING:
    from .channels import Message

P = ParamSpec("P")
T = TypeVar("T")
In = TypeVar("In")
Out = TypeVar("Out")


def _with_arguments_of(_: Callable[P, Any]) -> Callable[[Callable[..., None]], Callable[Concatenate[Any, P], None]]:
    return lambda init: init


def _giving_task(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, Task]],
) -> Callable[Concatenate[Any, P], BlockingTask]:
    @functools.wraps(method)
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> BlockingTask:
        loop, host = self._parts()
        return BlockingTask(loop, loop.call(method(host, *args, **kwargs)))

    return call


class BlockingRun(Generic[Out]):
    def __init__(self, loop: Loop, run: Run[Out]) -> None:
        self.id = run.id
        self.workflow = run.workflow
        self._loop = loop
        self._run = run

    def __repr__(self) -> str:
        return repr(self._run)

    def result(self, timeout: float | None = None) -> Out:
        return self._loop.call(self._run.result(timeout))

    @overload
    def output(self, node: Node[T]) -> T: ...
    @overload
    def output(self, node: str) -> Any: ...
    def output(self, node: Node[Any] | str) -> Any:
        return self._loop.call(self._run.output(node))

    def events(self, *, after: int = 0, follow: bool = True) -> Iterator[Event]:
        return self._loop.iterate(self._run.events(after=after, follow=follow))

    def fork(
        self, at: Node[Any] | str | None = None, *, key: str | None = None, by: str | None = None
    ) -> "BlockingRun[Out]":
        return BlockingRun(self._loop, self._loop.call(self._run.fork(at, key=key, by=by)))

    settled = blocking(Run[Any].settled)
    state = blocking(Run[Any].state)
    pause = blocking(Run[Any].pause)
    resume = blocking(Run[Any].resume)
    cancel = blocking(Run[Any].cancel)
    retry = blocking(Run[Any].retry)
    change_input = blocking(Run[Any].change_input)
    unpin = blocking(Run[Any].unpin)
    signal = blocking(Run[Any].signal)
    answer = blocking(Run[Any].answer)
    top_up = blocking(Run[Any].top_up)
    conversation = blocking(Run[Any].conversation)
    members = blocking(Run[Any].members)
    letters = blocking(Run[Any].letters)
    post = blocking(Run[Any].post)
    reply = blocking(Run[Any].reply)
    upgrade = blocking(Run[Any].upgrade)

    def _parts(self) -> tuple[Loop, Run[Out]]:
        return self._loop, self._run


class _Part:
    def __init__(self, parts: Callable[[], tuple[Loop, Host]]) -> None:
        self._host_parts = parts


class BlockingTokens(_Part):
    create = blocking(Tokens.create)
    list = blocking(Tokens.list)
    revoke = blocking(Tokens.revoke)

    def _parts(self) -> tuple[Loop, Tokens]:
        loop, host = self._host_parts()
        return loop, host.tokens


class BlockingEffects(_Part):
    list = blocking(Effects.list)
    get = blocking(Effects.get)
    approve = blocking(Effects.approve)
    deny = blocking(Effects.deny)
    revoke = blocking(Effects.revoke)
    reconcile = blocking(Effects.reconcile)
    resolve = blocking(Effects.resolve)
    fence = blocking(Effects.fence)
    lift = blocking(Effects.lift)
    fences = blocking(Effects.fences)

    def _parts(self) -> tuple[Loop, Effects]:
        loop, host = self._host_parts()
        return loop, host.effects


class BlockingHost(Registry):
    """Takes `Host`'s arguments. Outside a `with`, its first call opens it, and it closes when the program exits."""

    @_with_arguments_of(Host)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.host = Host(*args, **kwargs)
        self.effects = BlockingEffects(self._parts)
        self.tokens = BlockingTokens(self._parts)
        self._loop: Loop | None = None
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
        self,
        workflow: Workflow[In, Out],
        input: In | Any = None,
        key: str | None = None,
        priority: int = 0,
        lane: str | None = None,
        budget: Budget | None = None,
    ) -> BlockingRun[Out]:
        loop, host = self._parts()
        return BlockingRun(loop, loop.call(host.start(workflow, input, key, priority, lane, budget)))

    def start_many(
        self,
        workflow: Workflow[In, Out],
        inputs: Iterable[In | Any],
        keys: Iterable[str | None] | None = None,
        priority: int = 0,
        lane: str | None = None,
        budget: Budget | None = None,
    ) -> list[BlockingRun[Out]]:
        loop, host = self._parts()
        # Read here, since they may be a query that belongs to the caller's thread.
        inputs, keys = as_list("inputs", inputs), None if keys is None else as_list("keys", keys)
        return [
            BlockingRun(loop, run) for run in loop.call(host.start_many(workflow, inputs, keys, priority, lane, budget))
        ]

    def run(
        self, id: str | None = None, *, workflow: Workflow[Any, Any] | str | None = None, key: str | None = None
    ) -> BlockingRun[Any]:
        loop, host = self._parts()
        return BlockingRun(loop, loop.call(host.run(id, workflow=workflow, key=key)))

    def receive(self, channel: str, message: "Message") -> BlockingRun[Any]:
        loop, host = self._parts()
        return BlockingRun(loop, loop.call(host.receive(channel, message)))

    open_task = _giving_task(Host.open_task)
    task = _giving_task(Host.task)
    tasks = blocking(Host.tasks)

    def board(self, caller: Caller) -> BlockingBoard:
        loop, host = self._parts()
        return BlockingBoard(loop, host.board(caller))

    board_totals = blocking(Host.board_totals)
    workers = blocking(Host.workers)
    maintenance = blocking(Host.maintenance)
    schedules = blocking(Host.schedules)
    runs = blocking(Host.runs)
    artifact = blocking(Host.artifact)
    check = blocking(Host.check)
    work = blocking(Host.work)

    def _parts(self) -> tuple[Loop, Host]:
        if loop := self._loop:
            return loop, self.host
        with self._lock:
            if self._loop is None:
                loop = Loop()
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
