"""Time the start-up of the `remit` command, beside that of the libraries that it needs."""

import asyncio
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import work
from with_remit import chain

from remit.host import Host

REMIT = Path(sys.executable).with_name("remit")
LIBRARIES = {"sqlalchemy", "sqlite3", "psycopg", "alembic", "pydantic", "pydantic_core", "jsonschema", "msgspec"}


def start_up(path: Path, rounds: int) -> dict:
    async def fill() -> None:
        async with Host(path, create=True) as host:
            for run in await host.start_many(chain(), map(work.small, range(100))):
                await run.result()

    asyncio.run(fill())
    commands = {
        "python": [sys.executable, "-c", ""],
        "help": [REMIT, "--help"],
        # pydantic loads nothing until a name of it is used.
        "imports": [sys.executable, "-c", "import sqlalchemy; from pydantic import BaseModel"],
        "runs": [REMIT, "runs", "--ledger", path],
    }
    laps = defaultdict(list)
    for _ in range(rounds):
        for name, command in commands.items():
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            laps[name].append((time.perf_counter() - began) * 1000)
    ms = {name: statistics.median(each) for name, each in laps.items()}
    traced = subprocess.run(
        [sys.executable, "-Ximporttime", REMIT, "--help"], check=True, capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in traced.stderr.splitlines()}
    work.require("cyclopts" in loaded, "the imports were not traced")
    return ms | {"share": ms["runs"] / ms["imports"], "loaded": len(loaded & LIBRARIES)}
