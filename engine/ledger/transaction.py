"""Gather the writes of every operation in a commit, and make them in a few set-based statements."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, partial
from itertools import compress, filterfalse
from operator import ne
from typing import Any, TypeVar

import sqlalchemy as sa

from ..artifacts import Artifact
from ..errors import pruned
from .database import Database
from .records import RUN_COLUMNS, EventRow, RunRow, Step, run_values
from .schema import artifacts, events, runs, steps
from .snapshot import BODY, Snapshot
from .sql import Param, Shape, Statement, among, insert

T = TypeVar("T")

_TWICE_BYTES_MAX = 16 * 1024


class Transaction(Snapshot):
    """A read sees every write before it. It may be rolled back and made anew, so memory changes only in `after`."""

    def __init__(self, database: Database, wall_ms: int, ahead_ms: int, listeners: "Listeners") -> None:
        super().__init__(database, wall_ms, ahead_ms)
        self._listeners = listeners
        self.saved: dict[int, RunRow] = {}
        self.events: list[EventRow] = []
        self.artifacts: dict[str, bytes] = {}
        self.after: list[Callable[[], object]] = []
        self.deferred: dict[tuple[str, int], Callable[[], object]] = {}
        self._gathered: dict[str, list[Any]] = {}
        self.unused_keys: set[tuple[str, str | None]] = set()
        """Workflows and start keys that have been looked up, and that no run has."""
        self.announce = False
        self.has_events = False
        self.limits_changed = False
        self._exclusive = False
        self.writes = 0
        self._stored: dict[int, RunRow] = {}
        self._unflushed: dict[int, RunRow] = {}
        self._unflushed_artifacts: dict[str, bytes] = {}
        self._queued: defaultdict[Statement, list[Sequence[object]]] = defaultdict(list)
        self._numbers: Sequence[int] = ()
        self._numbers_used = 0

    def rows(self, statement: Statement, *arguments: object) -> list[Any]:
        self._flush_rows()
        if self._unflushed_artifacts and artifacts.name in statement.compiled(self.database.dialect)[0]:
            self._flush_artifacts()
        return self.database.rows(statement, *arguments)

    def execute(self, statement: Statement, *arguments: object) -> list[Any]:
        """Write at once."""
        self.writes += 1
        return self.rows(statement, *arguments)

    def queue(self, statement: Statement, row: Sequence[object]) -> None:
        """Write with the other rows for the same statement. Rows for different statements keep no order."""
        self.writes += 1
        self._queued[statement].append(row)

    def tell(self, topic: str, subject: int) -> None:
        """Call whoever listens to the topic before the commit, once for each subject."""
        self.deferred[topic, subject] = partial(self._listeners[topic], self, subject)

    def gather(self, topic: str, note: T, handle: "Callable[[Transaction, list[T]], object]") -> None:
        """Handle the topic's notes together, before the commit."""
        self._gathered.setdefault(topic, []).append(note)
        self.deferred[topic, 0] = lambda: handle(self, self._gathered.pop(topic))

    def withdraw(self, topic: str, wanted: Callable[[Any], bool]) -> list[Any]:
        """Take notes that have been gathered, to handle them now."""
        notes = self._gathered.get(topic, [])
        taken, notes[:] = list(filter(wanted, notes)), filterfalse(wanted, notes.copy())
        return taken

    def catch_up(self) -> None:
        while self.deferred:
            self.deferred.pop(next(iter(self.deferred)))()

    def exclude_others(self) -> None:
        """Wait for every other transaction that has called this, so that they need no order among their row locks."""
        if not self._exclusive:
            self.database.exclude_others()
            self._exclusive = True

    def lock(self, numbers: Iterable[int]) -> None:
        if missing := [number for number in numbers if number not in self._stored and number not in self.saved]:
            self._stored.update((row[0], RunRow(*row)) for row in self.database.rows(_locked_runs, missing))

    def assume(self, known: Iterable[RunRow]) -> None:
        """Take runs as they were last seen, without a read. If one has changed since, saving it is a `Contention`."""
        for run in known:
            self._stored.setdefault(run.number, run)

    def locked(self, statement: Statement, *arguments: object) -> list[RunRow]:
        """The runs that a statement selects whole and `FOR UPDATE`."""
        found = self.runs(statement, *arguments)
        self._stored.update((run.number, run) for run in found)
        return found

    def run(self, number: int) -> RunRow:
        """The run, locked until the commit."""
        if (run := self.saved.get(number) or self._stored.get(number)) is None:
            self.lock([number])
            if (run := self._stored.get(number)) is None:
                raise pruned()
        return run

    def bodies(self, refs: Collection[str]) -> dict[str, bytes]:
        fresh = {ref: self.artifacts[ref] for ref in refs if ref in self.artifacts}
        return fresh | super().bodies([ref for ref in refs if ref not in fresh])

    def new_run_number(self) -> int:
        if self._numbers_used == len(self._numbers):
            after = self._numbers[-1] if self._numbers else None
            self._numbers = self.database.reserve_run_numbers(max(1, 8 * len(self._numbers)), after)
            self._numbers_used = 0
        self._numbers_used += 1
        return self._numbers[self._numbers_used - 1]

    def save(self, run: RunRow, new_steps: Iterable[Step], new_events: Sequence[EventRow]) -> None:
        run.revision += 1
        self.writes += 1
        self.saved[run.number] = self._unflushed[run.number] = run
        self._queued[_PUT_STEP].extend(new_steps)
        self._queued[_ADD_EVENT].extend(new_events)
        self.events += new_events

    def store(self, artifact: Artifact) -> str:
        self.artifacts[artifact.ref] = self._unflushed_artifacts[artifact.ref] = artifact.body
        return artifact.ref

    def flush(self) -> None:
        self._flush_rows()
        if self._unflushed_artifacts:
            self._flush_artifacts()

    def _flush_artifacts(self) -> None:
        # As late as can be and in one order, because a transaction waits for another that is storing an equal value.
        database, rows = self.database, sorted(self._unflushed_artifacts.items())
        self._unflushed_artifacts.clear()
        # Sending small bodies twice is cheaper than a round trip to learn whether they were there.
        if database.defers and sum(len(body) for _, body in rows) <= _TWICE_BYTES_MAX * len(rows):
            database.send(_ADD_ARTIFACT, rows)
        elif database.write(_ADD_ARTIFACT, rows) == len(rows):
            return
        database.send(_MEND_ARTIFACT, rows)

    def _flush_rows(self) -> None:
        if self._unflushed:
            self._flush_runs()
        for statement, queued in self._queued.items():
            if queued:
                self.database.send(statement, queued)
                self.has_events |= bool(statement.shape and statement.shape.columns[0].table is events)
        self._queued.clear()

    def _flush_runs(self) -> None:
        # Only the columns that changed, because SQLite rewrites the index entries of every column that is set.
        updates: defaultdict[tuple[bool, ...], list[Sequence[object]]] = defaultdict(list)
        for number, run in self._unflushed.items():
            values = run_values(run)
            if (stored := self._stored.get(number)) is None:
                self._queued[_ADD_RUN].append(values)
            else:
                changed = tuple(map(ne, values, run_values(stored)))
                updates[changed].append((*compress(values, changed), number, stored.revision))
            self.announce |= (
                stored is None or stored.status != run.status or bool(run.cancel or run.next_input or stored.limit_name)
            )
            self._stored[number] = run
        self._unflushed.clear()
        for changed, rows in updates.items():
            self.database.send(_update_run(changed), rows, each=True)


Listeners = dict[str, Callable[[Transaction, int], object]]

_ADD_RUN = insert(runs, RUN_COLUMNS)
_PUT_STEP = insert(steps, Step._fields, on_conflict="replace")
_ADD_EVENT = insert(events, EventRow._fields)
_ADD_ARTIFACT = insert(artifacts, Artifact._fields, on_conflict="keep")


@cache
def _update_run(changed: tuple[bool, ...]) -> Statement:
    columns = list(compress(RUN_COLUMNS, changed))

    def build(*parameters: Param) -> sa.ClauseElement:
        *values, number, revision = parameters
        unchanged = (runs.c.number == number) & (runs.c.revision == revision)
        return runs.update().where(unchanged).values(dict(zip(columns, values, strict=True)))

    shape = Shape([runs.c[name] for name in (*columns, "number", "revision")], key=[len(columns)])
    return Statement(build, len(columns) + 2, shape=shape)


@Statement
def _locked_runs(numbers: Param) -> sa.ClauseElement:
    # Children before their parents, which is the order in which news travels.
    return sa.select(runs).where(among(runs.c.number, numbers)).order_by(runs.c.number.desc()).with_for_update()


def _mend_artifact(ref: Param, body: Param) -> sa.ClauseElement:
    """Computing a value again replaces a copy of it that has been damaged, and saves it from a prune under way."""
    amiss = artifacts.c.loose.is_not(None) | (BODY != body)  # noqa: SIM300
    return artifacts.update().where(artifacts.c.ref == ref, amiss).values(body=body, loose=sa.null())


_MEND_ARTIFACT = Statement(_mend_artifact, shape=Shape([artifacts.c.ref, artifacts.c.body], key=[0]))
