"""The benchmark's own PostgreSQL, at default settings, started when a measure first needs it."""

import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import psycopg
from bench import TrialFailed

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from postgresql_server import Server, installed

# On a disk, as the system's temporary folder may not be, and within reach of the server's user.
FOLDER = "/var/tmp"

lifetime = ExitStack()
# Empty until it has started.
versions: dict[str, dict] = {}


@cache
def _started() -> Server:
    if not installed("initdb"):
        raise TrialFailed(
            "This measure needs PostgreSQL's server programs. Install them, or choose others with --only."
        )
    started = lifetime.enter_context(Server(FOLDER))
    with psycopg.connect(started.url()) as connection:
        version, fsync = connection.execute("SELECT version(), current_setting('fsync')").fetchone()
    versions["server"] = {"PostgreSQL": version.split()[1], "fsync": fsync, "psycopg": psycopg.__version__}
    return started


def new_database() -> str:
    return _started().new_database()
