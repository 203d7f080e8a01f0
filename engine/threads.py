"""A pool of daemon threads, so that a function which never returns cannot keep its process from exiting."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


class Threads:
    """It wakes one thread at a time, so one thread does a burst of quick jobs, and jobs that block each get theirs."""

    def __init__(self, name: str, most: int | None = None) -> None:
        self._name = name
        self._most = most
        self._lock = threading.Lock()
        self._jobs: deque[Callable[[], object]] = deque()
        self._threads: list[threading.Thread] = []
        self._sleepers: list[threading.Lock] = []
        self._waking = False
        self._finishing: int | None = None
        self._closed = False

    def start(self, *jobs: Callable[[], object]) -> None:
        """Run jobs that raise nothing."""
        with self._lock:
            self._jobs += jobs
            if threading.get_ident() != self._finishing:
                self._wake_one()

    def finish_with(self, last_words: Callable[[], None]) -> None:
        """End the calling thread's job. It takes up whatever that starts, and no other thread is woken for it."""
        self._finishing = threading.get_ident()
        try:
            last_words()
        finally:
            self._finishing = None

    def submit(self, job: Callable[[], T]) -> Future[T]:
        future = Future[T]()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(job())
                except BaseException as error:
                    future.set_exception(error)

        self.start(run)
        return future

    def close(self, timeout: float) -> None:
        """Let each thread end once no job is left, and wait that long for them."""
        with self._lock:
            self._closed = True
            while self._sleepers:
                self._sleepers.pop().release()
            threads = list(self._threads)
        deadline = time.monotonic() + timeout
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _wake_one(self) -> None:
        if self._waking or not self._jobs:
            return
        if self._sleepers:
            self._waking = True
            self._sleepers.pop().release()
        elif len(self._threads) != self._most:
            thread = threading.Thread(target=self._work, name=f"{self._name}-{len(self._threads) + 1}", daemon=True)
            try:
                thread.start()
            except RuntimeError:  # The system allows no more threads: the job waits for one of those that there are.
                if not self._threads:
                    raise
            else:
                self._waking = True
                self._threads.append(thread)

    def _work(self) -> None:
        bell = threading.Lock()
        bell.acquire()
        woken = True
        while True:
            with self._lock:
                if woken:
                    self._waking = False
                job = self._jobs.popleft() if self._jobs else None
                if job:
                    self._wake_one()
                elif self._closed:
                    self._threads.remove(threading.current_thread())
                    return
                else:
                    self._sleepers.append(bell)
            woken = job is None
            job() if job else bell.acquire()


async def in_thread(job: Callable[[], T], abandoned: Callable[[T], object] | None = None) -> T:
    """Like `asyncio.to_thread`, but it leaves no thread behind. `abandoned` gets a value that comes too late."""
    threads = Threads("remit-helper", most=1)
    future = threads.submit(job)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        if abandoned:
            threads.submit(lambda: abandoned(future.result()))
        raise
    finally:
        threads.close(0.05)
