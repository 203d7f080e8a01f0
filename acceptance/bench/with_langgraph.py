"""Do the work on LangGraph, with `SqliteSaver` at full durability."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import work
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


class Engine:
    def __init__(self, saver: SqliteSaver, threads: int | None) -> None:
        # A plain dict is one channel, the cheapest state that LangGraph has.
        graph = StateGraph(dict).add_sequence([(f"node{index}", work.node) for index in range(work.NODES)])
        self.graph = graph.add_edge(START, "node0").compile(checkpointer=saver)
        self.threads = threads

    def one_by_one(self, laps: work.Laps) -> None:
        for value in laps:
            laps.finish(self.result(value, work.key(value)))

    def all_at_once(self, values: list[dict]) -> list[dict]:
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(self.result, values, map(work.key, values)))

    begin = all_at_once

    def resume(self, keys: list[str]) -> list[dict]:
        with ThreadPoolExecutor(self.threads) as pool:
            return list(pool.map(lambda key: self.result(None, key), keys))

    def result(self, value: dict | None, key: str) -> dict:
        return self.graph.invoke(value, {"configurable": {"thread_id": key}}, durability="sync")


@contextmanager
def opened(path: Path, threads: int | None) -> Iterator[Engine]:
    with SqliteSaver.from_conn_string(str(path)) as saver:
        saver.setup()
        work.require(saver.conn.execute("PRAGMA journal_mode").fetchone() == ("wal",), "LangGraph is not in WAL mode")
        saver.conn.execute("PRAGMA synchronous=FULL")
        yield Engine(saver, threads)
