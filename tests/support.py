"""What several test files share."""

import asyncio
import contextlib
import json
import os
import shlex
import sqlite3
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from remit.engine import RemitError

REMIT = str(Path(sys.executable).with_name("remit"))
PATIENCE = 30


@contextlib.contextmanager
def refused(code, *words):
    """The block raises a RemitError with this code, a hint, and these words."""
    with pytest.raises(RemitError) as caught:
        yield caught
    assert caught.value.code == code
    assert caught.value.hint
    for word in words:
        assert word in str(caught.value)


async def until(look):
    """Wait for a plain or async function to give something true."""
    async with asyncio.timeout(PATIENCE):
        while not (found := await value if asyncio.iscoroutine(value := look()) else value):
            await asyncio.sleep(0.005)
    return found


async def waiting_for(run, reason):
    async def look():
        state = await run.state()
        return state if state.reason == reason else None

    return await until(look)


def wait_until(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return found


async def kinds(run, node=None):
    return [event.kind async for event in run.events(follow=False) if node in (None, event.node)]


def statuses(state):
    return {node.id: node.status for node in state.nodes}


class Gate:
    """Holds a `def` node until the test opens it."""

    def __init__(self):
        self.arrivals = 0
        self._open = threading.Event()

    def wait(self):
        self.arrivals += 1
        assert self._open.wait(PATIENCE)

    def open(self):
        self._open.set()

    async def reached(self, times=1):
        await until(lambda: self.arrivals >= times)


def sql(ledger, statement):
    """Reach into a ledger as another tool would."""
    if "://" in ledger:
        import psycopg

        connection = psycopg.connect(ledger, autocommit=True)
    else:
        connection = sqlite3.connect(ledger, isolation_level=None, timeout=PATIENCE)
    with contextlib.closing(connection):
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Project:
    """A folder where a user writes files and types commands."""

    def __init__(self, folder, ledger):
        self.folder = folder
        self.ledger = ledger
        self.env = {**os.environ, "COLUMNS": "120", "PYTHONDONTWRITEBYTECODE": "1"}
        self.env["PYTHONPATH"] = str(Path(__file__).parent)
        self.env.update({"REMIT_LEDGER": ledger} if ledger else {})
        self._started = []
        folder.mkdir()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            with process:  # Its pipes are closed unread, since a child of its own may still hold them.
                process.kill()

    def write(self, name, text):
        (self.folder / name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def spawn(self, command):
        """Start `remit ...` or `python ...`."""
        program, *arguments = shlex.split(command)
        process = subprocess.Popen(
            [{"remit": REMIT, "python": sys.executable}[program], *arguments],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._started.append(process)
        return process

    def finish(self, process, status=0, stdin=None):
        out, err = process.communicate(stdin, timeout=PATIENCE)
        self._started.remove(process)
        assert process.returncode == status, f"exit {process.returncode}\n{out}\n{err}"
        assert "remit/" not in err.partition("Traceback")[2].replace(str(self.folder), ""), err
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def type(self, command, status=0, stdin=None):
        return self.finish(self.spawn(command), status, stdin)

    def json(self, command, status=0):
        return json.loads(self.type(f"{command} --json", status).stdout)
