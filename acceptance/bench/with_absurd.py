"""Do the work on Absurd. Whoever wants a result executes the task, so nothing waits for a poll."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psycopg
import work
from absurd_sdk import Absurd, TaskContext
from absurdctl import BUNDLED_SCHEMA_SQL

BATCH = 10


def chain(value: dict, ctx: TaskContext) -> dict:
    for index in range(work.NODES):
        value = ctx.step(f"node{index}", partial(work.node, value))
    return value


class Engine:
    def __init__(self, clients: list[Absurd]) -> None:
        self.clients = clients

    def one_by_one(self, laps: work.Laps) -> None:
        client = self.clients[0]
        for value in laps:
            id = client.spawn("chain", value)["task_id"]
            client.work_batch()
            laps.finish(client.fetch_task_result(id).result)

    def all_at_once(self, values: list[dict]) -> list[dict]:
        def share(n: int) -> list[str]:
            ids = [self.clients[n].spawn("chain", value)["task_id"] for value in values[n::count]]
            for _ in range(0, len(ids), BATCH):
                self.clients[n].work_batch(batch_size=BATCH)
            return ids

        count = len(self.clients)
        with ThreadPoolExecutor(count) as pool:
            ids = list(pool.map(share, range(count)))
        return [self.clients[0].fetch_task_result(ids[n % count][n // count]).result for n in range(len(values))]


@contextmanager
def opened(url: str, threads: int | None) -> Iterator[Engine]:
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(BUNDLED_SCHEMA_SQL)
    clients = [Absurd(url) for _ in range(threads or 1)]
    clients[0].create_queue()
    for client in clients:
        client.register_task("chain")(chain)
    yield Engine(clients)
