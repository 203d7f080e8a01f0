"""Lend a connection on which the database itself refuses to write, or to work for long."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Generator
from functools import cached_property
from pathlib import Path
from typing import cast

import sqlalchemy as sa
from sqlalchemy import exc

from ..credentials import Credentials
from ..errors import Correctable, RemitError, Transient, bad_definition
from .stock import unusable

GivenDatabase = str | os.PathLike[str] | sa.URL | sa.Engine

_CONNECT_SECONDS = 10
_STEPS_BETWEEN_GLANCES = 1000
_TIMED_OUT = ("57014", "SQLITE_INTERRUPT")
_BAD_VALUE = ("22", "SQLITE_MISMATCH", "SQLITE_TOOBIG")
_PASSING = ("08", "40", "53", "55P03", "57", "SQLITE_BUSY", "SQLITE_LOCKED")


class Database:
    def __init__(self, given: GivenDatabase, seconds: float) -> None:
        self.place = given if isinstance(given, sa.Engine) else _url(given)
        self._url = self.place.url if isinstance(self.place, sa.Engine) else self.place
        self._seconds = seconds
        if self._url.get_backend_name() not in ("sqlite", "postgresql"):
            raise bad_definition("Only SQLite and PostgreSQL can be kept from writing.", "Write a `@tool` instead.")
        self.is_sqlite = self._url.get_backend_name() == "sqlite"
        query = {name: values[0] for name, values in self._url.normalized_query.items()}
        self._credentials = Credentials(query, [self._url.password or ""])

    @contextlib.contextmanager
    def reading(self) -> Generator[sa.Connection]:
        try:
            with self._engine.connect() as connection, (self._sqlite if self.is_sqlite else self._postgres)(connection):
                yield connection
        except (exc.SQLAlchemyError, OverflowError) as error:
            raise self._meaning(error) from None

    @cached_property
    def _engine(self) -> sa.Engine:
        """Its own has no pool, since nobody would close it."""
        if isinstance(self.place, sa.Engine):
            return self.place
        if self.is_sqlite:
            # In this mode a missing file is not made.
            uri = f"{Path(self._url.database or '').as_uri()}?mode=ro"
            return sa.create_engine("sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=sa.NullPool)
        try:
            url = self._url.update_query_dict({"connect_timeout": str(_CONNECT_SECONDS), **self._url.query})  # pyright: ignore[reportArgumentType]
            return sa.create_engine(url, poolclass=sa.NullPool)
        except ImportError:
            hint = "Install remit with its `postgres` extra, or run: pip install 'psycopg[binary]'"
            raise RemitError("E_MISSING_EXTRA", "Queries on PostgreSQL need psycopg.", hint) from None

    @contextlib.contextmanager
    def _sqlite(self, connection: sa.Connection) -> Generator[None]:
        raw = cast("sqlite3.Connection", connection.connection.driver_connection)
        deadline = time.monotonic() + self._seconds
        was = connection.exec_driver_sql("PRAGMA query_only").scalar_one()
        connection.exec_driver_sql("PRAGMA query_only = 1")
        # Even so, `ATTACH` and `VACUUM INTO` would make files.
        attachable = raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        raw.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_GLANCES)
        try:
            yield
        finally:  # It may go back to the application's pool.
            raw.set_progress_handler(None, 0)
            raw.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, attachable)
            connection.exec_driver_sql(f"PRAGMA query_only = {was}")

    @contextlib.contextmanager
    def _postgres(self, connection: sa.Connection) -> Generator[None]:
        # Under an engine's AUTOCOMMIT there would be no transaction to make read-only.
        connection.execution_options(isolation_level="READ COMMITTED")
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {min(round(self._seconds * 1000), 2**31 - 1)}")
        yield

    def _meaning(self, error: Exception) -> Exception:
        cause = getattr(error, "orig", None) or error
        code = next(filter(None, (getattr(cause, name, "") for name in ("sqlstate", "pgcode", "sqlite_errorname"))), "")
        said = self._credentials.hide(str(cause).strip().partition("\n")[0])
        if code in _TIMED_OUT:
            return Correctable(f"The query took more than {self._seconds:g} seconds. Give narrower arguments.")
        if code.startswith(_BAD_VALUE) or isinstance(error, exc.DataError | OverflowError):
            return Correctable(f"The database refused a value: {said}")
        unreached = not code and not self.is_sqlite and isinstance(error, exc.OperationalError)
        if unreached or code.startswith(_PASSING) or isinstance(error, exc.TimeoutError):
            return Transient(f"The database gave no answer: {said}")
        return unusable(f"The query failed: {said}.", "It must be one statement that only reads what is there.")


def _url(given: str | os.PathLike[str] | sa.URL) -> sa.URL:
    # It quotes nothing, since there is no telling which part is the password.
    hint = "Give a SQLite file, a `postgresql://` URL with special characters %-encoded, or a SQLAlchemy `Engine`."
    unreadable = bad_definition("The database's address cannot be read.", hint)
    try:
        text = given if isinstance(given, sa.URL) else os.fspath(given)
        is_path = isinstance(text, str) and "://" not in text and "password=" not in text
        url = sa.URL.create("sqlite", database=str(text)) if is_path else sa.make_url(text)
    except (exc.ArgumentError, ValueError, TypeError):
        raise unreadable from None
    if url.get_backend_name() == "sqlite":
        if not url.database or url.database == ":memory:" or "\0" in url.database:
            raise unreadable
        return sa.URL.create("sqlite", database=str(Path(os.path.expanduser(url.database)).absolute()))  # noqa: PTH111
    if "@" in f"{url.host}{url.database}":
        raise unreadable
    return url.set(drivername="postgresql+psycopg") if url.get_backend_name() in ("postgres", "postgresql") else url
