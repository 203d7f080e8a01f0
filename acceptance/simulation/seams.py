"""Put the scheduler in the place of threads, clocks, chance and process ids, for the rest of this process's life.

The product's own writer, thread pool and event loops then run unchanged.
"""

import asyncio
import collections
import concurrent.futures.thread  # noqa: F401  Its import needs a real lock.
import os
import queue
import random
import secrets
import threading
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import psutil
import psycopg
from greenlet import greenlet
from scheduler import Process, Scheduler

from remit.delivery import senders
from remit.engine.ledger.database import Database
from remit.engine.ledger.pipeline import Pipeline
from remit.engine.ledger.postgresql import PostgreSQL
from remit.engine.ledger.sqlite import SQLite
from remit.engine.processes import Machine
from remit.engine.worker import claims

_PER_PROCESS: list[Any] = [claims.undrained, senders._in_flight]

scheduler: Scheduler
_ids = random.Random()
_before_transaction: Callable[[], None]


def begin(seed: int, draw: random.Random, before_transaction: Callable[[], None]) -> Scheduler:
    global scheduler, _before_transaction
    scheduler, _before_transaction = Scheduler(draw, _enter), before_transaction
    _ids.seed(f"ids {seed}")
    return scheduler


def install() -> None:
    begin(0, random.Random(), lambda: None)
    threading.Thread, queue.SimpleQueue, asyncio.events.new_event_loop = _Thread, _Queue, _Loop
    threading.Lock = threading._allocate_lock = _Lock  # Events, conditions and futures are built on it.
    threading.current_thread = lambda: scheduler.current.stack.__dict__.get("thread", scheduler.current)
    real = threading.get_ident
    threading.get_ident = lambda: real() if greenlet.getcurrent().parent is None else id(scheduler.current)
    time.monotonic, time.sleep = lambda: scheduler.now, lambda seconds: scheduler.sleep(seconds)
    os.urandom, secrets.token_hex = _ids.randbytes, lambda size: _ids.randbytes(size).hex()
    os.getpid, psutil.Process, psutil.boot_time = lambda: scheduler.current.process.pid, _seen_process, lambda: 0
    Machine.here = staticmethod(lambda: Machine(scheduler.current.process.machine, "", "", ""))
    Pipeline.notified = lambda _: False  # A notification comes when the server pleases. Polling stands in for it.
    for kind in SQLite, PostgreSQL:
        kind.begin_read, kind.begin_turn = _on_our_clock(kind.begin_read), _on_our_clock(kind.begin_turn)
    connect = Database.__init__
    Database.__init__ = lambda self, *given: connect(self, *given) or scheduler.current.process.databases.append(self)


def cut_after_the_next_exchange() -> None:
    """PostgreSQL does what it is next sent, and its answer is lost with the connection."""
    exchange = Pipeline.exchange

    def cut(pipeline: Pipeline, commands: Any) -> None:
        Pipeline.exchange = exchange
        exchange(pipeline, commands)
        pipeline.close()
        raise psycopg.OperationalError("the connection is cut")

    Pipeline.exchange = cut


def _on_our_clock(begin: Callable[..., int]) -> Callable[..., int]:
    """Nothing else runs during a transaction, so none waits for another's locks."""

    def began(database: Database, **options: Any) -> int:
        _before_transaction()
        begin(database, **options)
        return int(scheduler.wall() * 1000)

    return began


def _enter(old: Process, new: Process) -> None:
    for number, variable in enumerate(_PER_PROCESS):
        old.memory[number] = variable.copy()
        variable.clear()
        (variable.extend if isinstance(variable, list) else variable.update)(new.memory.get(number, ()))


def _seen_process(pid: int) -> SimpleNamespace:
    status = psutil.STATUS_RUNNING if scheduler.processes[pid].alive else psutil.STATUS_ZOMBIE
    return SimpleNamespace(create_time=lambda: 0.0, status=lambda: status)


class _Thread:
    def __init__(self, target: Callable[..., object], name: str = "", args: Any = (), daemon: bool = True) -> None:
        self.name, self._main = name, lambda: target(*args)

    def start(self) -> None:
        self._stack = scheduler.start(scheduler.current.process, self.name, self._main).stack
        self._stack.thread = self

    def join(self, timeout: float | None = None) -> None:
        scheduler.wait(lambda: self._stack.dead, timeout)


class _Lock:
    _is_held = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_held and blocking:
            scheduler.wait(lambda: not self._is_held, None if timeout < 0 else timeout)
        was_free, self._is_held = not self._is_held, True
        return was_free

    def release(self, *_: object) -> None:
        self._is_held = False

    def locked(self) -> bool:
        return self._is_held

    __enter__, __exit__ = acquire, release


class _Queue(collections.deque[Any]):
    put = put_nowait = collections.deque.append

    def get(self, timeout: float | None = None) -> Any:
        if not self:
            scheduler.wait(self.__len__, timeout)
        return self.get_nowait()

    def get_nowait(self) -> Any:
        if not self:
            raise queue.Empty
        return self.popleft()

    def empty(self) -> bool:
        return not self


class _Loop(asyncio.BaseEventLoop):
    """It waits for the scheduler where another waits for sockets."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, timeout: float | None) -> None:
        scheduler.wait(self._ready.__len__, timeout)

    def _process_events(self, _: None) -> None:
        pass

    def _write_to_self(self) -> None:
        pass
