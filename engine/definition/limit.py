"""A bound on how many nodes run at once, and how often one starts, across all the workers of a ledger."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..errors import bad_definition
from ..limits import CONCURRENCY_MAX, checked_id, checked_int


@dataclass(frozen=True)
class Limit:
    """Limits of one name share their count. Starts are spread evenly: 300 a minute is also 5 a second."""

    name: str
    concurrency: int | None = None
    per_minute: float | None = None
    per_second: float | None = None

    def __post_init__(self) -> None:
        checked_id("a limit's name", self.name)
        if self.concurrency is not None:
            checked_int("A limit's `concurrency`", self.concurrency, 1, CONCURRENCY_MAX, "E_DEFINITION")
        for name, rate in ("per_minute", self.per_minute), ("per_second", self.per_second):
            if rate is not None and not (type(rate) in (int, float) and 1e-6 <= rate < math.inf):
                raise bad_definition(f"A limit's `{name}` cannot be {rate!r:.80}.", "Give a number above zero.")
        if not (self.concurrency or self.interval_seconds):
            raise bad_definition(f"The limit `{self.name}` bounds nothing.", "Give `concurrency` or `per_minute`.")

    @property
    def interval_seconds(self) -> float:
        return max(60 / (self.per_minute or math.inf), 1 / (self.per_second or math.inf))


def require_agreement(limits: Iterable[tuple[str, Limit]]) -> None:
    """Each comes with its node's name. A node with laxer numbers would overrun what another is meant to keep to."""
    firsts: dict[str, tuple[str, Limit]] = {}
    for node, limit in limits:
        first_node, first = firsts.setdefault(limit.name, (node, limit))
        if (first.concurrency, first.interval_seconds) != (limit.concurrency, limit.interval_seconds):
            message = f"Nodes {first_node} and {node} give the limit `{limit.name}` different numbers."
            raise bad_definition(message, "Share one `Limit` between them, or give each limit a name of its own.")
