"""Execute many runs and no others. A worker pays in each commit for every run that it names, so it names a few."""

import asyncio
import heapq
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from ....engine import Run
from ....engine.ledger.records import RunRow
from ....engine.ledger.snapshot import Snapshot, runs_by_number
from ....engine.runs import lanes
from ....engine.runs.children.fanout import shown_reason
from ....engine.runs.leases import Workers
from ....engine.runs.run import is_at_rest
from ...host import Host

_RUNS_MIN = 500
_LOOK_SECONDS = 0.05
_NEAR_MS = 1000
"""A run that is due later than this gives its place up until then."""


class Window:
    """`approve` is offered each run that waits for approval, and says whether it may have moved."""

    def __init__(self, host: Host, runs: Sequence[Run], approve: Callable[[Run], Awaitable[bool]]) -> None:
        self.settled = Counter[str]()
        """How many runs have come to rest, by status."""
        self._host, self._approve = host, approve
        self._left = {run.number: run for run in runs}
        self._pending = deque(self._left)
        self._sleeping: list[tuple[int, int]] = []
        self._open: set[int] = set()
        self._size = max(_RUNS_MIN, 2 * host.settings.concurrency)

    async def drive(self) -> None:
        assembly = await self._host.assembly()
        controller = assembly.controller
        assert controller
        # The runs of `on_ask` come from the writer's thread, and go first.
        assembly.keeper.on_ask.on_start = self._pending.appendleft
        now_ms = 0
        while self._pending or self._open or self._sleeping:
            self._fill(now_ms)
            if controller.only_runs != (named := frozenset(self._open)):
                controller.only_runs = named
                await controller.look()  # So that a run which only lacked this worker is not taken for settled.
            await asyncio.sleep(_LOOK_SECONDS)
            assembly.ledger.writer.raise_lasting_fault()
            now_ms, rows, heads = await assembly.ledger.read(partial(_look, list(self._open)))
            await self._sort(now_ms, rows, heads)
            if not (self._pending or self._open):
                controller.only_runs = frozenset()
                await controller.look()  # The commit that was just read may not have told of its `on_ask` yet.

    def _fill(self, now_ms: int) -> None:
        while len(self._open) < self._size:
            if self._sleeping and self._sleeping[0][0] <= now_ms + _NEAR_MS:
                self._open.add(heapq.heappop(self._sleeping)[1])
            elif self._pending:
                self._open.add(self._pending.popleft())
            else:
                return

    async def _sort(self, now_ms: int, rows: list[RunRow], heads: dict[str | None, tuple[int, bool]]) -> None:
        for pruned in self._open - {row.number for row in rows}:
            self._settle(pruned, "pruned")
        asking = [row.number for row in rows if shown_reason(row) == "approval" and row.number in self._left]
        answers = await asyncio.gather(*(self._approve(self._left[number]) for number in asking))
        moved = {number for number, answer in zip(asking, answers, strict=True) if answer}
        for row in (row for row in rows if row.number not in moved):
            if is_at_rest(row):
                self._settle(row.number, row.status)
            elif row.barred:
                head, is_moving = heads[row.lane]
                if head in self._left:
                    self._open.add(head)
                elif not is_moving:
                    self._settle(row.number, row.status)
            elif row.reason in ("timer", "retry") and not row.lane and (row.due_ms or 0) > now_ms + _NEAR_MS:
                self._open.discard(row.number)
                heapq.heappush(self._sleeping, (row.due_ms or 0, row.number))

    def _settle(self, number: int, status: str) -> None:
        self._open.discard(number)
        if self._left.pop(number, None):
            self.settled[status] += 1


def lane_head(snapshot: Snapshot, lane: str | None) -> tuple[int, bool]:
    """The number of the run that has the lane, and whether some worker is seeing that run through."""
    head = lanes.head(snapshot, lane)
    return (head.number, not is_at_rest(head) and Workers(snapshot).serve(head)) if head else (0, True)


def _look(numbers: list[int], snapshot: Snapshot) -> tuple[int, list[RunRow], dict[str | None, tuple[int, bool]]]:
    rows = snapshot.runs(runs_by_number, numbers) if numbers else []
    return snapshot.now_ms, rows, {lane: lane_head(snapshot, lane) for lane in {row.lane for row in rows if row.barred}}
