"""Work out the geometry of bars, as percentages for SVG."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from ....engine import NodeState

_THINNEST = 0.8


class Bar(NamedTuple):
    start: float
    whole: float
    working: float


def node_bars(nodes: Sequence[NodeState]) -> dict[str, Bar]:
    """Each node's place between the first start and the last end."""
    spans = {n.id: (n.started_at, n.total_ms or 0, n.working_ms or 0) for n in nodes if n.started_at}
    if not spans:
        return {}
    first = min(start for start, _, _ in spans.values())
    offsets = {id: (start - first) / timedelta(milliseconds=1) for id, (start, _, _) in spans.items()}
    scale = (100 - _THINNEST) / max(1, *(offsets[id] + total for id, (_, total, _) in spans.items()))
    return {
        id: Bar(
            *(round(each, 2) for each in (offsets[id] * scale, total * scale + _THINNEST, working * scale + _THINNEST))
        )
        for id, (_, total, working) in spans.items()
    }


class Block(NamedTuple):
    column: int
    top: float
    height: float
    name: str
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]


@dataclass
class Stacks:
    blocks: list[Block]
    totals: dict[str, int]
    peak: int


def stacks(columns: Sequence[Mapping[str, int]]) -> Stacks:
    totals = sum(map(Counter, columns), Counter[str]())
    peak = max(sum(each.values()) for each in columns)
    blocks: list[Block] = []
    for column, counts in enumerate(columns):
        top = 100.0
        for name in (name for name, _ in totals.most_common() if name in counts):
            height = max(100 * counts[name] / peak, _THINNEST)
            blocks.append(Block(column, round(top := top - height, 2), round(height, 2), name, counts[name]))
    return Stacks(blocks, dict(totals.most_common()), peak)
