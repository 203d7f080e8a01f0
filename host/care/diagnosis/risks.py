"""Find the settings of a ledger's file, server and machine that put it at risk."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from shlex import quote

from ....engine.ledger.database import Database
from .findings import Finding

FREE_BYTES_MIN = 256 * 2**20
SKEW_SECONDS_MAX = 5.0

_SERVER = {
    "fsync": "a power cut can lose commits or damage the database, and an action may then be sent twice",
    "full_page_writes": "a power cut can damage the database, unless its file system never tears a page",
    "autovacuum": "the ledger's tables will swell, and claims slow down",
}


def risks(database: Database) -> Iterator[Finding]:
    yield from _of_server(database) if database.location.is_postgresql else _of_file(database)


def _of_file(database: Database) -> Iterator[Finding]:
    path = Path(database.location.address)
    if (mode := path.stat().st_mode & 0o777) & 0o077 and os.name == "posix":
        message = f"The file has mode {mode:04o}, so other users may reach every input and result."
        yield Finding("warning", "mode", message, f"chmod 600 {quote(str(path))}")
    if (journal := database.query("PRAGMA journal_mode")[0][0]) != "wal":
        message = f"Its journal mode is `{journal}`, as a backup's is, so readers and the writer block each other."
        yield Finding("warning", "wal", message, f"sqlite3 {quote(str(path))} 'PRAGMA journal_mode = WAL'")
    if (free := shutil.disk_usage(path.parent).free) < max(FREE_BYTES_MIN, size := path.stat().st_size):
        message = f"Its disk has {free / 2**20:,.0f} MiB free. A migration's backup needs {size / 2**20:,.0f} MiB."
        yield Finding("warning", "disk", message)
    for (at_ms,) in database.query("SELECT at_ms FROM remit_events ORDER BY seq DESC LIMIT 1"):
        if (ahead := at_ms / 1000 - time.time()) > SKEW_SECONDS_MAX:
            message = f"The last event is {ahead:,.0f} seconds in the future, so the clock has been set back."
            yield Finding("warning", "clock", f"{message} Timers and leases will run long by as much.")


def _of_server(database: Database) -> Iterator[Finding]:
    for name, risk in _SERVER.items():
        if database.query(f"SHOW {name}")[0][0] == "off":
            yield Finding("warning", name, f"The server has `{name}` off: {risk}.")
    if database.query("SHOW synchronous_commit")[0][0] == "off":
        yield Finding("note", "synchronous_commit", "`synchronous_commit` is off. remit turns it on for its commits.")
    before = time.time()
    server = float(database.query("SELECT extract(epoch FROM clock_timestamp())")[0][0])
    # The server read its clock somewhere between ours, however long the round trip took.
    if (skew := max(before - server, server - time.time())) > SKEW_SECONDS_MAX:
        message = (
            f"This machine's clock is {skew:,.0f} seconds {'ahead of' if before > server else 'behind'} the server's."
        )
        yield Finding("warning", "clock", f"{message} Leases and timers follow the server, and your code does not.")
