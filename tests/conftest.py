"""Every test that asks for a ledger runs on SQLite and on PostgreSQL."""

import asyncio
import contextlib
import os
import signal
import uuid

import pytest

from bank import Bank
from postgresql_server import temporary_server
from remit.host import Host
from support import Project

SERVER = "REMIT_TEST_POSTGRESQL"


def pytest_configure(config):
    # Under `nohup` or `&` these are ignored, which the tests' processes would inherit. They do not inherit a handler.
    for number, handler in (signal.SIGHUP, lambda *_: None), (signal.SIGINT, signal.default_int_handler):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, handler)
    # Parallel workers inherit the variable, and so share one server.
    if SERVER not in os.environ:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        os.environ[SERVER] = stack.enter_context(temporary_server()) or ""


def pytest_terminal_summary(terminalreporter):
    if not os.environ[SERVER]:
        terminalreporter.write_line(f"PostgreSQL is not installed and {SERVER} is not set: its tests were skipped.")


@pytest.fixture(autouse=True)
def no_ambient_ledger(monkeypatch):
    monkeypatch.delenv("REMIT_LEDGER", raising=False)


@pytest.fixture
def empty_postgresql():
    """A URL whose search path is a new, empty schema."""
    if not (server := os.environ[SERVER]):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no PostgreSQL server")
    import psycopg

    schema = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        yield f"{server}{'&' if '?' in server else '?'}application_name={schema}&options=-csearch_path%3D{schema}"
        connection.execute(f"DROP SCHEMA {schema} CASCADE")


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_place(request, tmp_path):
    """Where a ledger can be made."""
    return str(tmp_path / "ledger.db") if request.param == "sqlite" else request.getfixturevalue("empty_postgresql")


@pytest.fixture
def ledger(empty_place):
    async def create():
        async with Host(empty_place, create=True, worker=False):
            pass

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(create())
    return empty_place


@pytest.fixture
def remit_ledger(ledger):
    return ledger


@pytest.fixture
def bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def project(tmp_path, ledger):
    """A user's folder, with REMIT_LEDGER set."""
    with Project(tmp_path / "project", ledger) as project:
        yield project


@pytest.fixture
def bare_project(tmp_path):
    """A user's folder with no ledger."""
    with Project(tmp_path / "project", None) as project:
        yield project
