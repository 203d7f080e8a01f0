"""The ledger in a PostgreSQL database, shared by any number of machines."""

import time
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import psycopg
import tenacity
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult
from sqlalchemy.dialects import postgresql

from ..redaction import storable
from . import setwise
from .database import LOCK_WAIT_SECONDS, Contention, Database, StorageFault
from .location import Location, unreadable_url
from .pipeline import Command, Pipeline
from .sql import Statement

_POLL_SECONDS = 0.5
_RECONNECT_PATIENCE_SECONDS = 30.0
_GIVE_WAY_SECONDS = 0.1
_IDLE_SECONDS = 30.0
_TURN_IDLE_SECONDS = LOCK_WAIT_SECONDS / 2
"""The server ends a frozen worker's transaction before those who wait for its locks give up."""
_TURN_MS_MAX = 600_000
_CONNECTION_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
    "fallback_application_name": "remit",
}

_NOW = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
# Local to the transaction, so that a pooler passes none of them on. A plan made while a table was small must not scan
# it once it is large.
_SETTINGS = (
    "set_config('lock_timeout', $1, true), set_config('idle_in_transaction_session_timeout', $2, true),"
    "set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
)
_DURABLE = "CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"
_READ = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", f"SELECT {_NOW}, '', {_SETTINGS}"
_WRITE = "BEGIN ISOLATION LEVEL READ COMMITTED", f"SELECT {_NOW}, pg_current_xact_id()::text, {_SETTINGS}, {_DURABLE}"
_LEDGER = "'remit_format'::regclass::oid"
_CHANGED = "remit: another transaction changed a row first"
_OWN_EVENT = (
    "SELECT at_ms = $1 FROM remit_events WHERE (at_ms = $1 AND xmin = $2::text::xid8::xid) OR at_ms < $3 "
    "ORDER BY seq DESC LIMIT 1"
)


class PostgreSQL(Database):
    """Writes wait here for the next read or the commit, so most transactions are two round trips."""

    dialect = postgresql.dialect()
    defers = True

    def __init__(self, location: Location) -> None:
        super().__init__(location)
        try:
            self._options: dict[str, Any] = _CONNECTION_DEFAULTS | conninfo_to_dict(location.address)
        except psycopg.Error:
            raise unreadable_url() from None
        self._options["client_encoding"] = "utf8"
        self._unsent: list[Command] = []
        self._transaction_id = ""
        self._giving_way = False
        self._turn_idle_seconds = _TURN_IDLE_SECONDS
        self._polled = 0.0
        self._connect()

    def query(self, sql: str, arguments: Sequence[object] = ()) -> list[Any]:
        return self._pipeline.rows(self._exchange((sql, arguments))[-1])

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> int:
        return sum(result.command_tuples or 0 for result in self._exchange(*((sql, row) for row in rows)))

    def send(self, statement: Statement, rows: Sequence[Sequence[object]], *, each: bool = False) -> None:
        for sql, arguments, count in setwise.commands(statement.compiled(self.dialect)[0], statement.shape, rows):
            self._unsent.append((_counted(sql, len(arguments)), [*arguments, count]) if each else (sql, arguments))

    def holds_ledger(self) -> bool:
        found = "SELECT 1 FROM pg_class WHERE relname = 'remit_format' AND pg_table_is_visible(oid)"
        return bool(self.query(found))

    def begin_read(self) -> int:
        return self._begin(_READ)

    def begin_write(self) -> int:
        return self._begin(_WRITE)

    def begin_turn(self, *, optimistic: bool) -> int:
        # The server takes a second to find a deadlock, and only a superuser may shorten that. So a first try gives way
        # soon, and those that wait go one at a time.
        now_ms = self._begin(_WRITE, _GIVE_WAY_SECONDS if optimistic else LOCK_WAIT_SECONDS, self._turn_idle_seconds)
        self._giving_way = optimistic
        if optimistic:
            return now_ms
        try:
            self._unsent.append((f"SELECT pg_advisory_xact_lock({_LEDGER}::int, 1)", ()))
            return self.query(f"SELECT {_NOW}")[0][0]
        except BaseException:
            self.end()
            raise

    def begin_creation(self) -> None:
        self.begin_write()
        self.query("SELECT pg_advisory_xact_lock(hashtext('remit'))")

    def exclude_others(self) -> None:
        self.query(f"SELECT pg_advisory_xact_lock({_LEDGER}::bigint)")

    def commit(self, *, announce: bool = False, events_at_ms: int | None = None) -> None:
        if announce:
            self._unsent.append(("NOTIFY remit", ()))
        try:
            self._exchange(("COMMIT", ()))
        except StorageFault:
            if not self._pipeline.closed or not self._landed(events_at_ms):
                raise
        self._turn_idle_seconds = _TURN_IDLE_SECONDS

    def end(self) -> None:
        self._unsent.clear()
        if self._pipeline.in_transaction:
            try:
                self._exchange(("ROLLBACK", ()))
            except StorageFault:
                self._pipeline.close()

    def reserve_run_numbers(self, count: int, after: int | None) -> Sequence[int]:
        sql = "SELECT nextval((SELECT pg_get_serial_sequence('remit_runs', 'number')::regclass))"
        return [number for (number,) in self.query(f"{sql} FROM generate_series(1, {count})")]

    def changed(self) -> bool:
        # Notifications are a hint: a reconnection loses them, and a pooler would hand them to strangers.
        try:
            told = self._listening and self._pipeline.notified()
        except psycopg.Error:
            self._pipeline.close()
            told = True
        if self._pipeline.closed:
            self._connect()
        if not (self._listening or self._pipeline.pooled):
            self.query("LISTEN remit")
            self._listening = True
        if not told and time.monotonic() - self._polled < _POLL_SECONDS:
            return False
        self._polled = time.monotonic()
        return True

    def close(self) -> None:
        self._pipeline.close()

    def _connect(self) -> None:
        self._listening = False
        self.unanswered_since = self.unanswered_since or time.monotonic()
        try:
            if self.abandoned:
                raise psycopg.OperationalError("the server does not answer")
            self._pipeline = Pipeline(self._options, lambda: self.abandoned)
        except psycopg.Error as error:
            raise self._fault(error) from None
        self.unanswered_since = None

    def _exchange(self, *commands: Command) -> list[PGresult]:
        """Send these after the writes that wait, and give their results."""
        unsent, self._unsent, pipeline, now = self._unsent, [], self._pipeline, time.monotonic()
        if pipeline.in_transaction and now - pipeline.answered_at > self._turn_idle_seconds:
            # If it was working and not frozen, the next try must not be ended at the same place.
            self._turn_idle_seconds = 2 * (now - pipeline.answered_at)
        self.unanswered_since = self.unanswered_since or now
        try:
            return pipeline.exchange([*unsent, *commands])[len(unsent) :]
        except psycopg.Error as error:
            raise self._fault(error) from None
        finally:
            if not pipeline.closed:
                self.unanswered_since = None

    def _begin(self, kind: tuple[str, str], lock: float = LOCK_WAIT_SECONDS, idle: float = _IDLE_SECONDS) -> int:
        self._giving_way = False
        commands = (kind[0], ()), (kind[1], [f"{lock * 1000:.0f}", f"{min(idle * 1000, _TURN_MS_MAX):.0f}"])
        try:
            results = self._exchange(*commands)
        except StorageFault:
            self._pipeline.close()  # Most often one that the server closed while it was idle.
            self._connect()
            results = self._exchange(*commands)
        now_ms, self._transaction_id, *_ = self._pipeline.rows(results[1])[0]
        return now_ms

    def _landed(self, events_at_ms: int | None) -> bool:
        """Whether the commit whose answer was lost took effect. Making it again unasked could do its work twice."""
        asking = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(StorageFault) | tenacity.retry_if_result("in progress".__eq__),
            wait=tenacity.wait_exponential(0.05, max=1),
            stop=lambda tried: self.abandoned or (tried.seconds_since_start or 0) > _RECONNECT_PATIENCE_SECONDS,
        )
        try:
            return asking(partial(self._status, events_at_ms)) == "committed"
        except tenacity.RetryError:
            hint = "Once the server answers, read the run before you repeat a command that had no key or command id."
            raise StorageFault(self.location, "a commit's answer was lost", hint, code="E_COMMIT_UNKNOWN") from None

    def _status(self, events_at_ms: int | None) -> str:
        if self._pipeline.closed:
            self._connect()
        try:
            status = self.query("SELECT pg_xact_status($1::text::xid8)", [self._transaction_id])[0][0] or "aborted"
        except psycopg.errors.InvalidParameterValue:  # An id that a restarted server has not reached.
            return "aborted"
        if status != "committed" or events_at_ms is None:
            return status
        # After a crash or a failover, an id that never reached the disk is given to another transaction.
        own = self.query(_OWN_EVENT, [events_at_ms, self._transaction_id, events_at_ms - _TURN_MS_MAX])
        return status if own == [(True,)] else "aborted"

    def _fault(self, error: psycopg.Error) -> Exception:
        cause = storable(str(error).strip().partition("\n")[0])
        state = error.sqlstate or "08000"
        gave_way = state == "55P03" and self._giving_way
        if gave_way or state == "23505" or state.startswith("40") or (state == "22P02" and _CHANGED in cause):
            return Contention(cause)
        if state == "55P03":
            return StorageFault(self.location, cause, "End the session that holds the lock.", code="E_STORE_BUSY")
        if isinstance(error, psycopg.OperationalError | psycopg.InternalError) or state == "42501":
            hint = "Check the server and the URL. Nothing is lost, and workers go on by themselves."
            return StorageFault(self.location, cause, hint, _RECONNECT_PATIENCE_SECONDS)
        return error


@cache
def _counted(sql: str, arity: int) -> str:
    """Fails unless it changes as many rows as its last argument says, so that a COMMIT can be sent along with it."""
    refusal = f"('{_CHANGED}: ' || count(*))::int"  # Plain SQL has no other way to raise an error.
    return f"WITH changed AS ({sql} RETURNING 1) SELECT {refusal} FROM changed HAVING count(*) <> ${arity + 1}"
