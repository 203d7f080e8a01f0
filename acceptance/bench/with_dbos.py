"""Do the work on DBOS, on PostgreSQL or with SQLite in WAL mode at full durability."""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy
import work
from dbos import DBOS, SetWorkflowID

# By default DBOS looks for recovered runs, and for their results, once a second.
POLL_SECONDS = 0.02


@sqlalchemy.event.listens_for(sqlalchemy.Pool, "connect")
def make_durable(connection: sqlite3.Connection, _: object) -> None:
    if not isinstance(connection, sqlite3.Connection):
        return
    # DBOS sets neither, which leaves it on the far slower rollback journal.
    work.require(connection.execute("PRAGMA journal_mode=WAL").fetchone() == ("wal",), "DBOS is not in WAL mode")
    connection.execute("PRAGMA synchronous=FULL")


@DBOS.step()
def advance(value: dict) -> dict:
    return work.node(value)


@DBOS.workflow()
def chain(value: dict) -> dict:
    for _ in range(work.NODES):
        value = advance(value)
    return value


@DBOS.step()
def compute(number: int) -> int:
    return work.item(number)


@DBOS.workflow()
def child(number: int) -> int:
    return compute(number)


@DBOS.workflow()
def parent(items: int) -> list[int]:
    handles = [DBOS.enqueue_workflow("children", child, number) for number in range(items)]
    return [handle.get_result(polling_interval_sec=POLL_SECONDS) for handle in handles]


class Engine:
    def __init__(self, threads: int | None) -> None:
        self.threads = threads

    def one_by_one(self, laps: work.Laps) -> None:
        for value in laps:
            laps.finish(chain(value))

    def all_at_once(self, values: list[dict]) -> list[dict]:
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(chain, values))

    def fan_out(self, items: int) -> list[int]:
        DBOS.register_queue("children", polling_interval_sec=POLL_SECONDS)
        return parent(items)

    def begin(self, values: list[dict]) -> None:
        # A run is recovered through the queue that it came from, and only a queue of our own can be polled faster.
        queue = DBOS.register_queue("bench", polling_interval_sec=POLL_SECONDS)
        for value in values:
            with SetWorkflowID(work.key(value)):
                handle = queue.enqueue(chain, value)
        handle.get_result()

    def resume(self, keys: list[str]) -> list[dict]:
        return [DBOS.retrieve_workflow(key).get_result(polling_interval_sec=POLL_SECONDS) for key in keys]


@contextmanager
def opened(path: Path | str, threads: int | None) -> Iterator[Engine]:
    DBOS(
        config={
            "name": "bench",
            "system_database_url": f"sqlite:///{path}" if isinstance(path, Path) else path,
            "db_engine_kwargs": {"pool_pre_ping": False},
            "max_executor_threads": threads,
            "log_level": "WARNING",
        }
    )
    DBOS.launch()
    # No `destroy`: it waits for polling threads to wake, and the process is about to end.
    yield Engine(threads)
