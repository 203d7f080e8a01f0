"""A measure: the trials that take it, and the rows that report it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import Bench

PEERS = {"dbos": "DBOS", "langgraph": "LangGraph", "absurd": "Absurd", "restate": "Restate"}
ON_SQLITE = ("dbos", "langgraph")
ON_POSTGRESQL = ("dbos", "absurd")
THREADED = ("dbos", "langgraph", "absurd")


@dataclass(frozen=True)
class Row:
    label: str
    figure: str
    unit: str
    peers: tuple[str, ...] = ()
    # Than the best of the peers, or than the one named by `against`.
    times_better: float | None = None
    against: str | None = None
    at_most: float | None = None
    at_least: float | None = None
    ours: str = "remit"
    # Words to go beside the figure, in which `<name>` stands for another of remit's figures.
    detail: str = ""

    @property
    def more_is_better(self) -> bool:
        return self.unit.endswith("/s")


@dataclass(frozen=True)
class Measure:
    take: Callable[[Bench], dict]
    rows: list[Row]
    rounds: int = 3
    # Each peer tries them all in the first round, and keeps the best by the first row.
    peer_threads: tuple[int | None, ...] = (None,)
    # For a measure with a table of its own, from remit's figures.
    table: Callable[[dict[str, float]], str] | None = None

    @property
    def engines(self) -> list[str]:
        return list(dict.fromkeys(["remit", *(engine for row in self.rows for engine in (row.ours, *row.peers))]))
