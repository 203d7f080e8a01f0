"""The ledger in a SQLite file, shared by any number of processes on one machine."""

import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy.dialects import sqlite

from ..artifacts import as_text
from ..errors import RemitError
from .database import LOCK_WAIT_SECONDS, Database, StorageFault
from .location import Location

_LAST_RUN = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'remit_runs'"  # Pruned ones count.
_WRITE_PATIENCE_SECONDS = 2.0
_WRITE_HINT = "Free some space, or mend the disk or its permissions. Nothing is lost, and workers go on by themselves."


class SQLite(Database):
    dialect = sqlite.dialect()

    def __init__(self, location: Location, *, create: bool) -> None:
        super().__init__(location)
        path = Path(location.address)
        self._lock: int | None = None
        self._busy = threading.Lock()
        self._writing = False
        self._data_version = None
        if path.is_dir():
            raise location.not_a_ledger("it is a folder")
        with _registry:
            try:
                if not path.exists():
                    if not create:
                        raise location.missing()
                    _make_file(path, location)
                self._connection = sqlite3.connect(
                    path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
                )
            except (OSError, sqlite3.Error) as error:
                raise self._fault(error) from None
            _open.add(self)
        try:
            self.query("PRAGMA synchronous = FULL")
            self.query("PRAGMA fullfsync = ON")  # Without it, macOS leaves a commit in the drive's cache.
            self.query("PRAGMA journal_size_limit = 67108864")
        except RemitError:
            self.close()
            raise

    def query(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        try:
            return self._connection.execute(sql, [as_text(a) if type(a) is list else a for a in arguments]).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._fault(error) from None

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> int:
        try:
            return self._connection.executemany(sql, rows).rowcount
        except sqlite3.DatabaseError as error:
            raise self._fault(error) from None

    def holds_ledger(self) -> bool:
        tables = {name for (name,) in self.query("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if tables and "remit_format" not in tables:
            raise self.location.not_a_ledger("it is another program's database")
        return bool(tables)

    def begin_read(self) -> int:
        self._busy.acquire()
        return self._begin("BEGIN")

    def begin_write(self) -> int:
        self._take_write_lock()
        return self._begin("BEGIN IMMEDIATE")

    def begin_creation(self) -> None:
        self._take_write_lock()
        self._begin("PRAGMA journal_mode = WAL", "BEGIN IMMEDIATE")

    def exclude_others(self) -> None:
        """Every write does."""

    def commit(self, *, announce: bool = False, events_at_ms: int | None = None) -> None:
        self.query("COMMIT")

    def end(self) -> None:
        try:
            if self._connection.in_transaction:
                self.query("ROLLBACK")
        finally:
            if self._writing and self._lock is not None:
                self._writing = False
                unlock_descriptor(self._lock)
            self._busy.release()

    def reserve_run_numbers(self, count: int, after: int | None) -> Sequence[int]:
        last: int = after or self.query(_LAST_RUN)[0][0]
        return range(last + 1, last + 1 + count)

    def changed(self) -> bool:
        with self._busy:
            before, self._data_version = self._data_version, self.query("PRAGMA data_version")
        return before != self._data_version

    def close(self) -> None:
        with _registry:
            self.forget()

    def forget(self) -> None:
        _open.discard(self)
        self._connection.close()
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def hold_still(self, still: bool) -> None:
        self._busy.acquire() if still else self._busy.release()

    def _begin(self, *statements: str) -> int:
        try:
            for sql in statements:
                self.query(sql)
        except BaseException:
            self.end()
            raise
        return time.time_ns() // 1_000_000

    def _take_write_lock(self) -> None:
        # SQLite up to 3.51.2 can corrupt a WAL when a checkpoint races another connection's write. Checkpoints happen
        # inside COMMIT, after SQLite's own lock is released, so this lock covers both.
        try:
            if self._lock is None:
                mode = Path(self.location.address).stat().st_mode & 0o777
                self._lock = os.open(f"{self.location.address}-lock", os.O_RDWR | os.O_CREAT, mode)
            waited, pause = 0.0, 0.0001
            while not lock_descriptor(self._lock, blocking=False):
                if waited > LOCK_WAIT_SECONDS:
                    raise self._locked()
                time.sleep(pause)
                waited, pause = waited + pause, min(pause * 2, 0.002)
        except OSError as error:
            raise self._fault(error) from None
        self._busy.acquire()
        self._writing = True

    def _locked(self) -> StorageFault:
        cause = f"another process has held its write lock for {LOCK_WAIT_SECONDS:g} seconds"
        return StorageFault(self.location, cause, "Wake or end that process, then try again.", code="E_STORE_BUSY")

    def _fault(self, error: Exception) -> Exception:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            return self.location.not_a_ledger("it is not a SQLite database")
        if name.startswith("SQLITE_BUSY"):
            return self._locked()
        if name.startswith("SQLITE_CORRUPT"):
            return StorageFault(self.location, "the file is damaged", "Restore it from a backup.")
        if isinstance(error, OSError) or (isinstance(error, sqlite3.OperationalError) and name != "SQLITE_ERROR"):
            cause = error.strerror if isinstance(error, OSError) else str(error)
            cause = f"{cause}, as when a disk is full" if name.startswith("SQLITE_IOERR") else cause
            return StorageFault(self.location, str(cause), _WRITE_HINT, _WRITE_PATIENCE_SECONDS)
        return error


def _make_file(path: Path, location: Location) -> None:
    path.parent.mkdir(mode=0o777 if location.named else 0o700, parents=True, exist_ok=True)
    if not location.named:
        (path.parent / ".gitignore").write_text("*\n")
    path.touch(mode=0o600)


# A connection that crosses a fork would make the child believe that it holds locks which only the parent has. So a
# fork waits for each connection to be at rest, and the child closes its copies.
_registry = threading.Lock()
_open: set[SQLite] = set()


def _before_fork() -> None:
    _registry.acquire()
    for database in _open:
        database.hold_still(True)


def _after_fork(in_child: bool) -> None:
    for database in list(_open):
        database.hold_still(False)
        if in_child:
            database.forget()
    _registry.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=lambda: _after_fork(False), after_in_child=lambda: _after_fork(True)
    )
