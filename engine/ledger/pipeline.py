"""A connection to PostgreSQL that sends any number of statements in one round trip.

It drives libpq itself, because psycopg's cursors cost more than the server takes for most of the ledger's statements.
"""

import select
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import psycopg
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

Command = tuple[str, Sequence[object]]

_PREPARED_MAX = 500
_GLANCE_SECONDS = 0.1


class Pipeline:
    """It raises psycopg's errors, and is closed after any that leaves it out of step with the server."""

    def __init__(self, options: Mapping[str, Any], given_up: Callable[[], bool]) -> None:
        self._connection = psycopg.connect(autocommit=True, **options)
        self._libpq = self._connection.pgconn
        self._adapter = Transformer(self._connection)
        self._given_up = given_up
        self._names: dict[object, bytes] = {}
        self._named = 0
        self.answered_at = time.monotonic()
        # A pooler makes up the process id that it announces. Through one, nothing may outlast a transaction.
        self.pooled = True
        self.pooled = self.rows(self.exchange([("SELECT pg_backend_pid()", ())])[0]) != [(self._libpq.backend_pid,)]

    @property
    def closed(self) -> bool:
        return self._connection.closed

    @property
    def in_transaction(self) -> bool:
        return self._libpq.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR)

    def exchange(self, commands: Sequence[Command]) -> list[PGresult]:
        """Each command's result. The server skips those after one that fails."""
        if len(self._names) > _PREPARED_MAX and not self.in_transaction:
            self._names.clear()
            self.exchange([("DEALLOCATE ALL", ())])
        try:
            self._libpq.enter_pipeline_mode()
            preparing = [key for command in commands for key in self._send(*command)]
            self._libpq.pipeline_sync()
            results = self._receive()
            self._libpq.exit_pipeline_mode()
        except BaseException:
            self.close()
            raise
        self.answered_at = time.monotonic()
        if failed := next((each for each in results if each.status == ExecStatus.FATAL_ERROR), None):
            for key, result in zip(preparing, results, strict=False):
                if key and result.status != ExecStatus.COMMAND_OK:
                    del self._names[key]
            raise error_from_result(failed)
        return [result for key, result in zip(preparing, results, strict=True) if not key]

    def rows(self, result: PGresult) -> list[Any]:
        if not result.ntuples:
            return []
        self._adapter.set_pgresult(result)
        return self._adapter.load_rows(0, result.ntuples, tuple)

    def notified(self) -> bool:
        """Whether another connection has sent a notification since the last call."""
        self._libpq.consume_input()
        return any([note.be_pid != self._libpq.backend_pid for note in iter(self._libpq.notifies, None)])  # noqa: C419

    def close(self) -> None:
        self._connection.close()

    def _send(self, sql: str, arguments: Sequence[object]) -> Sequence[object]:
        """For each result that is to come, the statement that it prepares, if any."""
        values = self._adapter.dump_sequence(arguments, [PyFormat.AUTO] * len(arguments))
        types, formats = self._adapter.types, self._adapter.formats
        if self.pooled:
            self._libpq.send_query_params(sql.encode(), values, types, formats, Format.BINARY)
            return [None]
        if new := (key := (sql, types)) not in self._names:
            self._named += 1
            self._names[key] = b"remit_%d" % self._named
            self._libpq.send_prepare(self._names[key], sql.encode(), types)
        self._libpq.send_query_prepared(self._names[key], values, formats, Format.BINARY)
        return [key, None] if new else [None]

    def _receive(self) -> list[PGresult]:
        libpq = self._libpq
        results: list[PGresult] = []
        while libpq.flush():
            self._wait(writing=True)
        while True:
            while libpq.is_busy():
                self._wait(writing=False)
            if (result := libpq.get_result()) is None:
                if self.closed:
                    raise psycopg.OperationalError("the server closed the connection")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return results
            else:
                results.append(result)

    def _wait(self, *, writing: bool) -> None:
        while not _is_ready(self._libpq.socket, writing):
            if self._given_up():
                raise psycopg.OperationalError("the server does not answer")
        self._libpq.consume_input()


def _is_ready(socket: int, writing: bool) -> bool:
    if not hasattr(select, "poll"):  # Windows. Elsewhere `select` refuses descriptors past 1023.
        return any(select.select([socket], [socket] * writing, [socket], _GLANCE_SECONDS))
    poll = select.poll()
    poll.register(socket, select.POLLIN | select.POLLOUT * writing)
    return bool(poll.poll(_GLANCE_SECONDS * 1000))
