"""Tell which effects a ledger that has gone back to a backup may have sent without remembering it."""

import contextlib
from datetime import datetime
from typing import NamedTuple
from weakref import WeakSet

import sqlalchemy as sa

from ..engine.ledger.records import RunRow
from ..engine.ledger.schema import schedules
from ..engine.ledger.snapshot import Snapshot, runs_by_number
from ..engine.ledger.sql import Param, Statement
from ..engine.runs.store import RunStore
from .schema import EffectRow, fences, restores

# Known for one transaction and no longer: a worker may reconnect to a database that has been restored under it.
_unheeding = WeakSet[Snapshot]()


class Restore(NamedTuple):
    fence: int
    last_run: int
    last_task: int
    caution_ms: int
    """How long after the lift a start under a key may be the repeat of one that was lost."""
    lifted_ms: int | None

    def doubts_start(self, started_ms: int, scheduled_ms: int | None) -> bool:
        if self.lifted_ms is None:
            return True
        if scheduled_ms is not None:
            return scheduled_ms <= self.lifted_ms
        return started_ms < self.lifted_ms + self.caution_ms


def heeded(snapshot: Snapshot) -> list[Restore]:
    """Those whose caution nobody has ended, oldest first."""
    return sorted(map(Restore._make, snapshot.database.rows(_heeded)))


def bearing_on(snapshot: Snapshot, store: RunStore, run: RunRow, effect: EffectRow) -> Restore | None:
    """The latest restore, if the effect is yet to be looked up on account of it or of an earlier one."""
    if snapshot in _unheeding or not (found := heeded(snapshot)):
        _unheeding.add(snapshot)
        return None
    found = [each for each in found if each.fence > (effect.restore or 0)]
    if any(run.task <= each.last_task if run.task else (run.root or run.number) <= each.last_run for each in found):
        return found[-1]
    start = _keyed_start(snapshot, store, run) if found else None
    return found[-1] if start and any(each.doubts_start(*start) for each in found) else None


def _keyed_start(snapshot: Snapshot, store: RunStore, run: RunRow) -> tuple[int, int | None] | None:
    """When its root or task was started, if under a key, and the schedule's time that the key names."""
    if run.task:
        opened_ms = store.task_hooks.keyed_ms(snapshot, run.task)
        return None if opened_ms is None else (opened_ms, None)
    root = snapshot.runs(runs_by_number, [run.root])[0] if run.root else run
    if root.key is None:
        return None
    schedule, _, time = root.key.rpartition(" ")
    if schedule and snapshot.rows(_schedule, schedule):
        with contextlib.suppress(ValueError):
            return root.created_ms, round(datetime.strptime(time, "%Y-%m-%dT%H:%M:%S%z").timestamp() * 1000)
    return root.created_ms, None


@Statement
def _heeded() -> sa.ClauseElement:
    chosen = sa.select(*restores.c[Restore._fields[:-1]], fences.c.lifted_ms)
    return chosen.where(restores.c.fence > 0, fences.c.number == restores.c.fence, restores.c.ended_ms.is_(None))


@Statement
def _schedule(id: Param) -> sa.ClauseElement:
    return sa.select(schedules.c.id).where(schedules.c.id == id)
