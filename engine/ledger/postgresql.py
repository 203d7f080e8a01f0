"""The ledger in a PostgreSQL database, shared by any number of machines."""

import time
from collections.abc import Sequence
from typing import Any

import psycopg
import tenacity
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from sqlalchemy.dialects import postgresql

from ..redaction import storable
from .database import LOCK_WAIT_SECONDS, Contention, Database, StorageFault
from .location import Location, unreadable_url

_POLL_SECONDS = 0.5
_RECONNECT_PATIENCE_SECONDS = 30.0
_CONNECTION_DEFAULTS = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}

_NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
# Local to the transaction, so that a pooler passes none of them on. A frozen worker must not keep its row locks, and
# a plan made while a table was small must not scan it once it is large.
_SETTINGS = (
    f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS:g}s'; SET LOCAL idle_in_transaction_session_timeout = '30s';"
    "SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
)
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS}; SELECT {_NOW}"
_BEGIN_WRITE = (
    f"BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}; SELECT {_NOW}, pg_current_xact_id()::text,"
    "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
)


class PostgreSQL(Database):
    dialect = postgresql.dialect()

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        try:
            self._options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(location.address)
        except psycopg.Error:
            raise unreadable_url() from None
        self._transaction_id = ""
        self._polled = 0.0
        self._connect()

    def query(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        try:
            cursor = self._cursor.execute(sql.encode(), arguments or None, binary=bool(arguments))
            while cursor.nextset():
                pass
            return [] if cursor.rownumber is None else cursor.fetchall()
        except psycopg.Error as error:
            raise self._fault(error) from None

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> int:
        try:
            if len(rows) == 1:
                self._cursor.execute(sql.encode(), rows[0])
            else:
                self._cursor.executemany(sql.encode(), rows)
        except psycopg.Error as error:
            raise self._fault(error) from None
        return self._cursor.rowcount

    def holds_ledger(self) -> bool:
        found = "SELECT 1 FROM pg_class WHERE relname = 'remit_format' AND pg_table_is_visible(oid)"
        return bool(self.query(found))

    def begin_read(self) -> int:
        return self._begin(_BEGIN_READ)[0]

    def begin_write(self) -> int:
        now_ms, self._transaction_id, _ = self._begin(_BEGIN_WRITE)
        return now_ms

    def begin_creation(self) -> None:
        self.begin_write()
        self.query("SELECT pg_advisory_xact_lock(hashtext('remit'))")

    def exclude_others(self) -> None:
        self.query("SELECT pg_advisory_xact_lock('remit_format'::regclass::oid::bigint)")

    def commit(self, *, announce: bool = False) -> None:
        try:
            self.query("NOTIFY remit; COMMIT" if announce else "COMMIT")
        except StorageFault:
            if not self._connection.closed or not self._landed():
                raise

    def end(self) -> None:
        if self._connection.info.transaction_status not in (TransactionStatus.IDLE, TransactionStatus.UNKNOWN):
            try:
                # Not ROLLBACK, after which the driver forgets its prepared statements, unless there is a need.
                self.query("ROLLBACK" if self._transaction_id else "COMMIT")
            except StorageFault:
                self._connection.close()

    def reserve_run_numbers(self, count: int, after: int | None) -> Sequence[int]:
        sql = "SELECT nextval(pg_get_serial_sequence('remit_runs', 'number')) FROM generate_series(1, $1::int)"
        return [number for (number,) in self.query(sql, [count])]

    def changed(self) -> bool:
        # Notifications are a hint: a pooler or a reconnection loses them.
        if self._connection.closed:
            self._connect()
        if not self._listening:
            self.query("LISTEN remit")
            self._listening = True
        try:
            own = self._connection.info.backend_pid
            told = [note for note in self._connection.notifies(timeout=0) if note.pid != own]
        except psycopg.Error as error:
            raise self._fault(error) from None
        if not told and time.monotonic() - self._polled < _POLL_SECONDS:
            return False
        self._polled = time.monotonic()
        return True

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        try:
            self._connection = psycopg.connect(autocommit=True, client_encoding="utf8", **self._options)
        except psycopg.Error as error:
            raise self._fault(error) from None
        self._cursor = psycopg.RawCursor(self._connection)
        self._listening = False

    def _begin(self, sql: str) -> Any:
        self._transaction_id = ""
        try:
            return self.query(sql)[0]
        except StorageFault:
            self._connection.close()  # Most often one that the server closed while it was idle.
        self._connect()
        return self.query(sql)[0]

    def _landed(self) -> bool:
        """Whether the commit whose answer was lost took effect. Making it again unasked could do its work twice."""
        asking = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(StorageFault) | tenacity.retry_if_result("in progress".__eq__),
            wait=tenacity.wait_exponential(0.05, max=1),
            stop=tenacity.stop_after_delay(_RECONNECT_PATIENCE_SECONDS),
        )
        try:
            return asking(self._status) == "committed"
        except tenacity.RetryError:
            hint = "Once the server answers, read the run before you repeat a command that had no key or command id."
            raise StorageFault(self.location, "a commit's answer was lost", hint, code="E_COMMIT_UNKNOWN") from None

    def _status(self) -> str:
        if self._connection.closed:
            self._connect()
        try:
            return self.query("SELECT pg_xact_status($1::text::xid8)", [self._transaction_id])[0][0] or "aborted"
        except psycopg.errors.InvalidParameterValue:  # An id that a restarted server has not reached.
            return "aborted"

    def _fault(self, error: psycopg.Error) -> Exception:
        cause = storable(str(error).strip().partition("\n")[0])
        state = error.sqlstate or "08000"
        if state == "23505" or state.startswith("40"):
            return Contention(cause)
        if state == "55P03":
            return StorageFault(self.location, cause, "End the session that holds the lock.", code="E_STORE_BUSY")
        if isinstance(error, psycopg.OperationalError | psycopg.InternalError) or state == "42501":
            hint = "Check the server and the URL. Nothing is lost, and workers go on by themselves."
            return StorageFault(self.location, cause, hint, _RECONNECT_PATIENCE_SECONDS)
        return error
