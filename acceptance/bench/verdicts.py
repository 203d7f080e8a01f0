"""Judge each row by the medians of its rounds. The tables and the plot both show these."""

import statistics
from dataclasses import dataclass

from measure import PEERS, Measure, Row


def medians(taken: dict) -> dict[str, float]:
    """Of one engine in one measure. It has none if one of its trials failed."""
    rounds = taken["rounds"]
    return {name: statistics.median(each[name] for each in rounds) for name in rounds[0]} if rounds else {}


@dataclass(frozen=True)
class Verdict:
    row: Row
    figures: dict[str, dict[str, float]]

    def of(self, engine: str) -> float | None:
        return self.figures[engine].get(self.row.figure)

    @property
    def ours(self) -> float | None:
        return self.of(self.row.ours)

    @property
    def is_whole(self) -> bool:
        return None not in (self.ours, *map(self.of, self.row.peers))

    @property
    def leads(self) -> dict[str, float]:
        """How many times better remit is than each peer."""
        power = -1 if self.row.more_is_better else 1
        return {peer: (self.of(peer) / self.ours) ** power for peer in self.row.peers} if self.is_whole else {}

    @property
    def target(self) -> str:
        row = self.row
        if row.at_most is not None:
            return f"at most {row.at_most:,g} {row.unit}".strip()
        if row.at_least is not None:
            return f"at least {row.at_least:,g} {row.unit}".strip()
        return f"{row.times_better:g}x {PEERS.get(row.against, '')}".strip() if row.times_better else ""

    @property
    def is_met(self) -> bool:
        row = self.row
        if not (self.target and self.is_whole):
            return False
        if row.times_better:
            return self.leads.get(row.against, min(self.leads.values())) >= row.times_better
        return self.ours >= row.at_least if row.at_most is None else self.ours <= row.at_most


def verdicts(known: dict[str, Measure], results: dict) -> list[Verdict]:
    taken = results["measures"]
    return [
        Verdict(row, {engine: medians(one) for engine, one in taken[name].items()})
        for name, measure in known.items()
        if name in taken
        for row in measure.rows
    ]
