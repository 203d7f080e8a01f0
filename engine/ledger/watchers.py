"""Wake those who wait for a row, such as a run's, to change."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, InvalidStateError
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from .database import Database
from .snapshot import Snapshot


class Numbered(Protocol):
    number: int


Row = TypeVar("Row", bound=Numbered)


@dataclass(eq=False)
class Watch(Generic[Row]):
    number: int
    wanted: Callable[[Row], bool]
    answer: Future[Row] = field(default_factory=Future[Any])
    artifacts: Mapping[str, bytes] = field(default_factory=dict[str, bytes])
    """Those of the commit that answered it, which can spare a read."""

    def offer(self, row: Row, artifacts: Mapping[str, bytes]) -> None:
        if self.wanted(row) and not self.answer.done():
            self.artifacts = artifacts
            with contextlib.suppress(InvalidStateError):  # Answered or given up meanwhile.
                self.answer.set_result(row)


class Watchers(Generic[Row]):
    def __init__(self, load: Callable[[Snapshot, list[int]], list[Row]]) -> None:
        self.load = load
        self.fresh: dict[int, Row] = {}
        """What this host has committed since its last poll. The next poll tells of any later change."""
        self._watches: dict[int, tuple[Watch[Row], ...]] = {}
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self._watches)

    def add(self, watch: Watch[Row]) -> None:
        with self._lock:
            self._watches[watch.number] = (*self._watches.get(watch.number, ()), watch)

    def remove(self, watch: Watch[Row]) -> None:
        with self._lock:
            if others := tuple(each for each in self._watches.pop(watch.number) if each is not watch):
                self._watches[watch.number] = others

    def tell(self, rows: Iterable[Row], artifacts: Mapping[str, bytes]) -> None:
        for row in rows:
            for watch in self._watches.get(row.number, ()):
                watch.offer(row, artifacts)

    def refresh(self, database: Database) -> None:
        """Look at the watched rows after another host has written."""
        with self._lock:
            numbers = list(self._watches)
        if numbers:
            snapshot = Snapshot(database, database.begin_read(), 0)
            try:
                rows = self.load(snapshot, numbers)
            finally:
                database.end()
            self.tell(rows, {})

    def fail(self, error: Exception) -> None:
        with self._lock:
            watches = [watch for each in self._watches.values() for watch in each]
        for watch in watches:
            with contextlib.suppress(InvalidStateError):
                watch.answer.set_exception(error)
