"""Send the events of a run or a task as server-sent events.

Followers do not watch the writer. They share one read ten times a second, and those at one place share its bytes too,
so the engine's work is the same for a hundred as for one. A slow one only falls behind: nothing is kept for it.
"""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from ...engine import Event
from ...engine.ledger.records import RunRow
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.runs.reading.events import Stretch, run_events
from ...owner import TaskEvent
from ...owner.tasks.table import OwnedRow, owned_rows
from ...owner.tasks.viewer import task_events
from ..host import Host
from .shared_reads import Together

GATHER_SECONDS = 0.1
QUIET_SECONDS = 5.0


class Place(NamedTuple):
    of: Literal["run", "task"]
    number: int
    after: int
    revision: int = -1
    """The one up to which all has been sent."""


class Batch(NamedTuple):
    frames: bytes
    next: Place | None
    """None after the last."""


class Feeds:
    def __init__(self, host: Host) -> None:
        self.closing = False
        self._now, self._soon = (Together(host.ledger, _batches, seconds) for seconds in (0, GATHER_SECONDS))

    async def first(self, place: Place) -> Batch:
        return await self._now.get(place) or Batch(b"", None)

    async def follow(self, batch: Batch, readmit: Callable[[], Awaitable[object]], live: bool) -> AsyncIterator[bytes]:
        """From the first batch. `readmit` is called before each later one, and raises if the follower is shut out."""
        yield batch.frames or b":\n\n"
        sent_at = time.monotonic()
        while (place := batch.next) and (live or place.revision < 0) and not self.closing:
            batch = await (self._now if place.revision < 0 else self._soon).get(place) or Batch(b"", None)
            if batch.frames or time.monotonic() > sent_at + QUIET_SECONDS:
                await readmit()
                yield batch.frames or b":\n\n"  # A comment keeps proxies from closing the stream.
                sent_at = time.monotonic()


def rows_of(snapshot: Snapshot, places: Iterable[Place]) -> dict[tuple[str, int], RunRow | OwnedRow]:
    runs, tasks = ([*{place.number for place in places if place.of == of}] for of in ("run", "task"))
    return {("run", row.number): row for row in (snapshot.runs(runs_by_number, runs) if runs else ())} | {
        ("task", row.number): row for row in (owned_rows(snapshot, tasks) if tasks else ())
    }


def stretch(
    snapshot: Snapshot, row: RunRow | OwnedRow, after: int, limit: int = 1000
) -> Stretch[Event] | Stretch[TaskEvent]:
    return (
        run_events(snapshot, row, after, limit)
        if isinstance(row, RunRow)
        else task_events(snapshot, row.number, after, limit)
    )


def _batches(snapshot: Snapshot, places: Collection[Place]) -> dict[Place, Batch]:
    """One that has been pruned has none."""
    rows, found = rows_of(snapshot, places), dict[Place, Batch]()
    for place in places:
        if (row := rows.get((place.of, place.number))) and row.revision == place.revision:
            found[place] = Batch(b"", place)
        elif row:
            events, last, has_more = stretch(snapshot, row, place.after)
            is_over = (row.ended_ms if isinstance(row, RunRow) else row.closed) and not has_more
            further = place._replace(after=last, revision=-1 if has_more else row.revision)
            found[place] = Batch(_frames(events), None if is_over else further)
    return found


def _frames(events: Sequence[Event | TaskEvent]) -> bytes:
    # JSON has no line break, so no text in an event can end its frame.
    return "".join(f"id: {event.seq}\ndata: {event.model_dump_json()}\n\n" for event in events).encode()
