"""Wake those who wait for a run to change."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field

from .database import Database
from .records import RunRow
from .snapshot import Snapshot, runs_by_number


@dataclass(eq=False)
class Watch:
    number: int
    wanted: Callable[[RunRow], bool]
    answer: Future[RunRow] = field(default_factory=Future[RunRow])
    result: bytes | None = None
    """The run's result, if the commit that answered the watch had it at hand."""

    def offer(self, run: RunRow, artifacts: Mapping[str, bytes]) -> None:
        if self.wanted(run) and not self.answer.done():
            self.result = artifacts.get(run.result or "") if run.status == "succeeded" else None
            with contextlib.suppress(InvalidStateError):  # Answered or given up meanwhile.
                self.answer.set_result(run)


class Watchers:
    def __init__(self) -> None:
        self._watches: dict[int, tuple[Watch, ...]] = {}
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._watches)

    def add(self, watch: Watch) -> None:
        with self._lock:
            self._watches[watch.number] = (*self._watches.get(watch.number, ()), watch)

    def remove(self, watch: Watch) -> None:
        with self._lock:
            if others := tuple(each for each in self._watches.pop(watch.number) if each is not watch):
                self._watches[watch.number] = others

    def tell(self, runs: Iterable[RunRow], artifacts: Mapping[str, bytes]) -> None:
        for run in runs:
            for watch in self._watches.get(run.number, ()):
                watch.offer(run, artifacts)

    def refresh(self, database: Database) -> None:
        """Look at the watched runs after another host has written."""
        with self._lock:
            numbers = list(self._watches)
        if numbers:
            snapshot = Snapshot(database, database.begin_read(), 0)
            try:
                runs = snapshot.runs(runs_by_number, numbers)
            finally:
                database.end()
            self.tell(runs, {})

    def fail(self, error: Exception) -> None:
        with self._lock:
            watches = [watch for each in self._watches.values() for watch in each]
        for watch in watches:
            with contextlib.suppress(InvalidStateError):
                watch.answer.set_exception(error)
