"""Time claiming, listing and showing in a ledger with few finished runs, and in one with many."""

import asyncio
import sqlite3
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, closing
from pathlib import Path

import psycopg
import work

from remit.engine import Failure, Workflow
from remit.host import Host

ROUNDS = 40
EARLY_RUNS = 20

common, rare = Workflow("common", input=int), Workflow("rare", input=int)
common.node(lambda requirement: work.item(requirement), id="compute")


@rare.node
def refuse(requirement: int) -> int:
    raise Failure("REFUSED", "on purpose")


def fill(ledger: str, count: int) -> None:
    """Copy the first run, with its step, its events and an artifact, until there are that many."""
    on_server = "://" in ledger
    with closing(psycopg.connect(ledger) if on_server else sqlite3.connect(ledger)) as connection:
        run = connection.execute
        first = run("SELECT max(number) + 1 FROM remit_runs").fetchone()[0]
        numbers = f"WITH RECURSIVE copies(n) AS (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {count})"
        name = "md5(n::text)" if on_server else "lower(hex(randomblob(16)))"

        def copy(table: str, where: str, **changed: str | None) -> None:
            # An index is made far faster afterwards than row by row.
            indexes = run(
                f"SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index "
                f"WHERE indrelid = '{table}'::regclass AND NOT indisprimary"
                if on_server
                else f"SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = '{table}' AND sql > ''"
            ).fetchall()
            for index, _ in indexes:
                run(f"DROP INDEX {index}")
            columns = [column[0] for column in run(f"SELECT * FROM {table} LIMIT 0").description]
            values = {f'"{each}"': value for each in columns if (value := changed.get(each, f'model."{each}"'))}
            run(f"CREATE TEMPORARY TABLE model AS SELECT * FROM {table} WHERE {where}")
            into = f"{table} ({', '.join(values)})"
            run(f"{numbers} INSERT INTO {into} SELECT {', '.join(values.values())} FROM copies CROSS JOIN model")
            run("DROP TABLE model")
            for _, definition in indexes:
                run(definition)

        run("SET maintenance_work_mem = '256MB'" if on_server else "PRAGMA cache_size = -500000")
        copy("remit_runs", "number = 1", number="n", id=f"substr({name}, 1, 16)", key="'key ' || n")
        copy("remit_steps", "run = 1", run="n")
        copy("remit_events", "run = 1", seq=None, run="n")
        copy("remit_artifacts", "ref = (SELECT result FROM remit_runs WHERE number = 1)", ref=f"{name} || {name}")
        if on_server:
            run(f"SELECT setval(pg_get_serial_sequence('remit_runs', 'number'), {count})")
            run("ANALYZE")  # As the server would have by itself.
            run("CHECKPOINT")
        connection.commit()


async def prepare(ledger: str, count: int) -> None:
    """The oldest runs are of another workflow and status, so a listing that walks history finds them last."""
    async with Host(ledger, create=True) as host:
        await (await host.start(common, 0)).result()
        for run in await host.start_many(rare, range(EARLY_RUNS)):
            await run.settled()
    fill(ledger, count)


def calls(host: Host) -> dict[str, Callable[[], Awaitable[object]]]:
    async def claim() -> None:
        await (await host.start(common, 1)).result()

    async def listing() -> None:
        for filters in (
            {},
            {"workflow": "common"},
            {"status": "succeeded"},
            {"workflow": "rare"},
            {"status": "failed"},
            {"workflow": "common", "status": "failed"},
            {"workflow": "rare", "status": "succeeded"},
            {"reason": "recovery"},
        ):
            await host.runs(limit=EARLY_RUNS, **filters)

    async def show() -> None:
        id = (await host.run(workflow=common, key="key 500")).id
        run = await host.run(id[:12])
        work.require((await run.state()).result == work.item(0), "a copied run is not as the first")
        work.require(bool([event async for event in run.events()]), "a copied run has no events")

    return {"claim": claim, "look": host.opened.controller.look, "list": listing, "show": show}


def compare(path: Path, sizes: list[int], urls: list[str]) -> dict:
    """The ledgers take turns, so that a busy moment slows both."""
    ledgers = dict(zip(sizes, urls or [f"{path}-{size}" for size in sizes], strict=True))
    seconds = defaultdict(list)

    async def main() -> None:
        for size, ledger in ledgers.items():
            await prepare(ledger, size)
        async with AsyncExitStack() as stack:
            hosts = {n: await stack.enter_async_context(Host(each, workflows=[common])) for n, each in ledgers.items()}
            for _ in range(ROUNDS):
                for size, host in hosts.items():
                    for name, call in calls(host).items():
                        began = time.perf_counter()
                        await call()
                        seconds[f"{name}_{size}"].append(time.perf_counter() - began)

    asyncio.run(main())
    return {name: statistics.median(each) * 1000 for name, each in seconds.items()}
