"""The one writer: each turn, on its own thread or a caller's, puts whatever is waiting into one commit."""

import contextlib
import queue
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ..errors import RemitError
from ..log import logger
from .database import Contention, Database, StorageFault
from .records import RunRow
from .snapshot import runs_by_number
from .transaction import Listeners, Transaction
from .watchers import Row, Watchers

BATCH_MAX = 1000
POLL_SECONDS = 0.05
BACKOFF_SECONDS_MAX = 1.0
FAULT_MEMORY_SECONDS = 15.0
CONTENTIONS_MAX = 20

Probe = Callable[[Literal["before", "after"], Transaction], None]
Prefetch = tuple[Callable[[Transaction, list[Any]], None], object]
"""A read for a whole batch, made before its operations, and one operation's part in it."""


@dataclass(slots=True)
class Operation:
    apply: Callable[[Transaction], Any]
    runs: Sequence[int] = ()
    """The runs that it will change, so that one statement can lock them for the whole batch."""
    patient: bool = False
    """Waits out any storage fault."""
    prefetch: Prefetch | None = None
    seen: Sequence[RunRow] = ()
    """Runs that it will save, as it last saw them. A first try takes them so, and spares their read."""
    answer: Future[Any] = field(default_factory=Future[Any])


class Resident(Protocol):
    """Work that shares the writer's turns and commits. What it could not commit, it offers again."""

    def idle_seconds(self) -> float:
        """How long it can do without a transaction."""
        ...

    def open_round(self) -> Sequence[RunRow]:
        """Called as a transaction opens. Gives the runs that it will change, as it last saw them."""
        ...

    def work(self, tx: Transaction) -> None:
        """Called after the batch's operations."""

    def notice(self) -> None:
        """Another host has written."""


class Crash(BaseException):
    """Raised by a probe to stop the writer dead, as a kill would."""


@dataclass
class Clock:
    ahead_ms: int = 0


class Writer:
    def __init__(self, database: Database, clock: Clock) -> None:
        self.resident: Resident | None = None
        self.listeners: Listeners = {}
        self.probe: Probe | None = None
        self.refusal: RemitError | None = None
        """Why it takes no more operations."""
        self.unknown_commits = 0
        """Those that were reported as failed, and may have landed. Patient operations are made again after them too."""
        self._database = database
        self._clock = clock
        self.run_watchers = Watchers[RunRow](lambda snapshot, numbers: snapshot.runs(runs_by_number, numbers))
        self._watchers: list[Watchers[Any]] = [self.run_watchers]
        self._queue: deque[Operation] = deque()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._turning = threading.Lock()
        self._crashed = False
        self._intake = threading.Lock()
        self._batch: list[Operation] = []
        self._poll_at = 0.0
        self._fault_since: float | None = None
        self._fault_last = 0.0
        self._lasting_fault: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name="remit-writer", daemon=True)
        self._thread.start()

    def submit(
        self,
        apply: Callable[[Transaction], Any],
        runs: Sequence[int] = (),
        patient: bool = False,
        here: bool = False,
        prefetch: Prefetch | None = None,
        seen: Sequence[RunRow] = (),
    ) -> Future[Any]:
        """The answer comes once the operation is on disk. If it raises, it has changed nothing."""
        operation = Operation(apply, runs, patient, prefetch, seen)
        with self._intake:
            if self.refusal:
                raise self.refusal
            self._queue.append(operation)
        self.wake(here)
        return operation.answer

    def wake(self, here: bool = False) -> None:
        """With `here`, a caller that has nothing else to do takes the turn itself, which spares two thread switches."""
        if here and self._turning.acquire(blocking=False):
            try:
                if not self.refusal:
                    self._turn()
                    if self._idle_seconds() == POLL_SECONDS:
                        return
            finally:
                self._turning.release()
        self._bell.put(None)

    def watch(self, watchers: Watchers[Row]) -> Watchers[Row]:
        """Refresh these too when another host writes."""
        self._watchers = [*self._watchers, watchers]
        return watchers

    def raise_lasting_fault(self) -> None:
        if self._lasting_fault:
            raise self._lasting_fault

    def close(self, refusal: RemitError, timeout: float) -> None:
        """Commit what is waiting, and refuse anything later."""
        with self._intake:
            self.refusal = self.refusal or refusal
        self.wake()
        self._thread.join(self._database.patience(timeout))
        self._database.abandoned = True

    def _serve(self) -> None:
        idle_seconds: float | None = 0
        try:
            while not (self._crashed or (self.refusal and not self._batch and not self._queue)):
                with contextlib.suppress(queue.Empty):
                    self._bell.get(timeout=None if idle_seconds is None else max(0, idle_seconds))
                    while True:
                        self._bell.get_nowait()
                with self._turning:
                    self._turn()
                    idle_seconds = self._idle_seconds()
        finally:
            with self._turning:
                refusal = self._stop_dead()
                while self._batch or self._queue:
                    self._gather()
                    self._refuse(self._batch, refusal)
                self._database.close()
            self._fail_watchers(refusal)

    def _stop_dead(self) -> RemitError:
        crashed = RemitError("E_CRASHED", "This host's writer has stopped dead.", "Open a new host on the ledger.")
        with self._intake:
            self._crashed, self.refusal = True, self.refusal or crashed
            return self.refusal

    def _idle_seconds(self) -> float | None:
        if self._batch or self._queue or self.refusal:
            return 0
        if self.resident is None:
            return POLL_SECONDS if any(self._watchers) else None
        return min(POLL_SECONDS, self.resident.idle_seconds())

    def _gather(self) -> None:
        while self._queue and len(self._batch) < BATCH_MAX:
            if (operation := self._queue.popleft()).answer.set_running_or_notify_cancel():
                self._batch.append(operation)

    def _turn(self) -> None:
        if self._crashed:
            return
        self._gather()
        try:
            if time.monotonic() >= self._poll_at:
                self._poll()
            if self._batch or (self.resident and self.resident.idle_seconds() <= 0):
                self._commit_or_isolate()
        except Crash:
            self._stop_dead()
        except Exception as error:
            self._endure(error)

    def _poll(self) -> None:
        self._poll_at = time.monotonic() + POLL_SECONDS
        self.run_watchers.fresh = {}
        if self._database.changed():
            if self.resident:
                self.resident.notice()
            for watchers in self._watchers:
                watchers.refresh(self._database)

    def _commit_or_isolate(self) -> None:
        """An error in the batch's shared statements names no culprit, so each operation is then tried alone."""
        try:
            self._commit_batch(self.resident)
        except StorageFault:
            raise
        except Exception:
            if not self._batch:
                raise
            waiting = deque(self._batch)
            try:
                while waiting:
                    self._batch = [waiting.popleft()]
                    try:
                        self._commit_batch(None)
                    except StorageFault:
                        raise
                    except Exception as error:
                        self._refuse(self._batch, error)
            finally:
                self._batch += waiting
            if self.resident:
                self.resident.notice()

    def _commit_batch(self, resident: Resident | None) -> None:
        for tries in range(CONTENTIONS_MAX):
            with contextlib.suppress(Contention):
                self._commit(resident, optimistic=not tries)
                return
        self._commit(resident, optimistic=False)

    def _commit(self, resident: Resident | None, *, optimistic: bool) -> None:
        database = self._database
        tx = Transaction(database, database.begin_turn(optimistic=optimistic), self._clock.ahead_ms, self.listeners)
        try:
            known = [*(resident.open_round() if resident else ()), *(run for each in self._batch for run in each.seen)]
            numbers = [number for operation in self._batch for number in operation.runs]
            tx.lock(numbers if optimistic else [*numbers, *(run.number for run in known)])
            tx.assume(known)
            if (answers := self._apply(tx, optimistic)) is None:
                return
            tx.catch_up()
            if resident:
                resident.work(tx)
                tx.catch_up()
            tx.flush()
            if self.probe:
                self.probe("before", tx)
            database.commit(announce=tx.announce, events_at_ms=tx.now_ms if tx.has_events else None)
        finally:
            database.end()
            after, tx.after = tx.after, []  # They hold the transaction, which would wait for a garbage collection.
        if self.probe:
            self.probe("after", tx)
        batch, self._batch = self._batch, []
        self.run_watchers.fresh.update(tx.saved)
        for callback in after:
            try:
                callback()
            except Exception as error:  # The commit stands, so its other consequences must still follow.
                logger().error("a step after a commit failed", exc_info=error)
        for operation, (answer, error) in zip(batch, answers, strict=True):
            operation.answer.set_exception(error) if error else operation.answer.set_result(answer)
        self.run_watchers.tell(tx.saved.values(), tx.artifacts)
        if self._fault_since is not None and tx.writes:
            self._fault_since = self._lasting_fault = None
            logger().info("the ledger can be written again")

    def _apply(self, tx: Transaction, optimistic: bool) -> list[tuple[Any, Exception | None]] | None:
        """Each operation's answer, or None if the batch must be made again without one that failed halfway."""
        parts = defaultdict[Callable[[Transaction, list[Any]], None], list[object]](list)
        for read, part in (operation.prefetch for operation in self._batch if operation.prefetch):
            parts[read].append(part)
        for read, together in parts.items():
            read(tx, together)
        answers: list[tuple[Any, Exception | None]] = []
        for operation in self._batch:
            writes = tx.writes
            try:
                answers.append((operation.apply(tx), None))
            except (StorageFault, Contention):
                raise
            except Exception as error:
                if optimistic and operation.seen:
                    raise Contention("it may have failed only because its run has changed") from error
                if writes and not isinstance(error, RemitError):
                    raise  # Its read may have sent a neighbour's write.
                if not isinstance(error, RemitError) or tx.writes != writes:
                    self._refuse([operation], error)
                    return None
                answers.append((None, error))
        return answers

    def _endure(self, error: Exception) -> None:
        """Keep the work, tell those who have waited long enough, and back off."""
        self.unknown_commits += isinstance(error, StorageFault) and error.code == "E_COMMIT_UNKNOWN"
        now = time.monotonic()
        if self._fault_since is None or now - self._fault_last > FAULT_MEMORY_SECONDS:
            self._fault_since = now
            if isinstance(error, RemitError):
                logger().error(f"{error.message} {error.hint}", code=error.code)
            else:
                logger().error("the ledger's writer failed", exc_info=error)
        self._fault_last = now
        lasted = now - self._fault_since
        mendable = isinstance(error, StorageFault) and not self.refusal
        if not mendable or lasted >= getattr(error, "patience", 0):
            self._refuse([each for each in self._batch if not (each.patient and mendable)], error)
            self._fail_watchers(error)
            self._lasting_fault = error
        if not self.refusal:
            time.sleep(min(0.05 + lasted / 2, BACKOFF_SECONDS_MAX))

    def _fail_watchers(self, error: Exception) -> None:
        for watchers in self._watchers:
            watchers.fail(error)

    def _refuse(self, operations: list[Operation], error: Exception) -> None:
        refused = {id(operation): operation for operation in operations}
        self._batch = [operation for operation in self._batch if id(operation) not in refused]
        for operation in refused.values():
            operation.answer.set_exception(error)
