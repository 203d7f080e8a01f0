"""One ledger for a whole run of trials, emptied before each."""

import asyncio
import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psycopg

from remit.host import Host

_IDENTITY = "UPDATE remit_format SET identity = 'simulation'"  # The ids of keyed runs derive from it.


@contextlib.contextmanager
def ledger(server: str | None) -> Iterator[Callable[[], None]]:
    """Names it in REMIT_LEDGER, and gives what empties it. With no PostgreSQL `server`, it is a SQLite file."""
    with _postgresql(server) if server else _sqlite() as (address, empty):
        os.environ["REMIT_LEDGER"] = address
        asyncio.run(_create())
        yield empty


def reuse_sqlite_connections() -> None:
    """Parsing the schema and the statements anew for each host would be a third of a schedule's cost."""
    idle: list[sqlite3.Connection] = []
    connect = sqlite3.connect

    class Lent:
        def __init__(self, *given: Any, **options: Any) -> None:
            self._real = idle.pop() if idle else connect(*given, **options | {"cached_statements": 1000})
            self.executemany = self._real.executemany

        def execute(self, sql: str, *arguments: Any) -> sqlite3.Cursor:
            # These are about the disk, and setting one has every statement parsed again.
            is_setting = sql.startswith(("PRAGMA synchronous", "PRAGMA fullfsync"))
            return self._real.execute("" if is_setting else sql, *arguments)

        def __getattr__(self, name: str) -> Any:
            return getattr(self._real, name)

        def close(self) -> None:
            if self._real:
                self._real.rollback()
                idle.append(self._real)
            self._real = self.executemany = None

    def close_idle() -> None:
        while idle:
            idle.pop().close()

    sqlite3.connect = Lent
    os.register_at_fork(before=close_idle)


async def _create() -> None:
    async with Host(create=True, worker=False):
        pass


@contextlib.contextmanager
def _sqlite() -> Iterator[tuple[str, Callable[[], None]]]:
    def empty() -> None:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None, check_same_thread=False)) as connection:
            tables = connection.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'remit_format'"
            )
            for sql in ["BEGIN", *(f"DELETE FROM {name}" for (name,) in tables.fetchall()), _IDENTITY, "COMMIT"]:
                connection.execute(sql)

    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        path = f"{folder}/ledger.db"
        yield path, empty


@contextlib.contextmanager
def _postgresql(server: str) -> Iterator[tuple[str, Callable[[], None]]]:
    schema = f"simulation_{os.urandom(8).hex()}"
    address = f"{server}{'&' if '?' in server else '?'}options=-csearch_path%3D{schema}"

    def execute(sql: str) -> None:
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(sql)

    # Truncated, because the order of rows must not depend on where those of an earlier trial lay.
    truncate = f"""DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = '{schema}' AND tablename != 'remit_format'
            AND pg_relation_size(format('%I.%I', schemaname, tablename)) > 0
        LOOP EXECUTE format('TRUNCATE %I CASCADE', name); END LOOP;
        PERFORM setval(format('%I.%I', schemaname, sequencename), 1, false)
            FROM pg_sequences WHERE schemaname = '{schema}';
    END $$; {_IDENTITY}"""
    execute(f"CREATE SCHEMA {schema}")
    try:
        yield address, lambda: execute(truncate)
    finally:
        execute(f"DROP SCHEMA {schema} CASCADE")
