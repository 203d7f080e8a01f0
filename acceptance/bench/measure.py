"""A measure: the trials that take it, and the rows that report it."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import Bench

PEERS = {"dbos": "DBOS", "langgraph": "LangGraph", "absurd": "Absurd"}
ON_SQLITE = ("dbos", "langgraph")
ON_POSTGRESQL = ("dbos", "absurd")


@dataclass(frozen=True)
class Row:
    label: str
    figure: str
    unit: str
    times_better: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    more_is_better: bool = False
    ours: str = "remit"
    against: tuple[str, ...] = ON_SQLITE


@dataclass(frozen=True)
class Measure:
    take: Callable[[Bench], dict]
    rows: list[Row]
    engines: tuple[str, ...] = ("remit", *ON_SQLITE)
    rounds: int = 3
    # Each peer tries them all in the first round, and keeps the best by the first row.
    peer_threads: tuple[int | None, ...] = (None,)
