"""Choose which runs a worker takes next, within its slots and its nodes' limits."""

import math
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ..definition.limit import Limit
from ..ledger.records import RunRow
from ..ledger.schema import runs
from ..ledger.sql import Param, Statement, among
from ..ledger.transaction import Transaction
from ..runs.draft import Draft
from ..runs.leases import Lease
from ..runs.store import RunStore
from .node_limits import Quota, park, parked, runs_on
from .upkeep import OPEN, QUEUED

if TYPE_CHECKING:
    from .attempt import Attempt

SUSPECT_INTERRUPTIONS = 3
"""Runs interrupted this often go one at a time, so that one which kills its worker does not condemn the others."""

undrained: dict[str, "Attempt"] = {}
"""By run id, the attempts whose code is running in this process, under any host, open or closed."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=undrained.clear)

Place = tuple[str, str]
"""A digest, and the name of a limit for which its runs wait."""


class Claims:
    """One commit's. `begin` is given each run that is taken."""

    def __init__(
        self,
        tx: Transaction,
        store: RunStore,
        lease: Lease,
        busy: Sequence[RunRow],
        slots: int,
        begin: Callable[[Draft], None],
    ) -> None:
        self.slots = slots
        self.due_ms = math.inf
        """When a rate next lets a parked run start."""
        self.parked: set[Place] = set()
        """Where it has parked runs."""
        self._tx = tx
        self._store = store
        self._lease = lease
        self._begin = begin
        self._only = None if lease.only_runs is None else list(lease.only_runs)
        self._barred = {run.id for run in busy}
        self._barred.update(id for id, attempt in undrained.copy().items() if attempt.execution.may_be_running)
        self._suspect = any(run.interruptions >= SUSPECT_INTERRUPTIONS for run in busy)
        self._quotas: dict[Limit, Quota] = {}

    def take_parked(self, places: set[Place]) -> None:
        """Before any queued run, so that none overtakes them. Places found to have no more leave `places`."""
        found: list[RunRow] = []
        for place in sorted(places, key=lambda place: place[::-1]):
            quota = self._quota_at(*place)
            if most := int(min(self.slots, quota.room if quota else math.inf)):
                found += (more := parked(self._tx, *place, most, self._lease.machine, self._only))
                places -= set() if more else {place}
        self._take([run for run in found if run.id not in self._barred])
        for quota in filter(None, (self._quota_at(*place) for place in places)):
            self._plan_for(quota)

    def take_queued(self, queued: set[str]) -> None:
        """By priority, and then by age. Digests found to have no more leave `queued`."""
        tx, slots, barred, machine = self._tx, self.slots, list(self._barred), self._lease.machine
        interruptions_max = SUSPECT_INTERRUPTIONS - 1 if self._suspect else 2**30
        found: list[RunRow] = []
        for statement in (_next_of, _next_beneath) if self._only is not None else ():
            found += tx.locked(statement, self._only, list(queued), interruptions_max, barred, machine, slots)
        for digest in sorted(queued) if self._only is None else ():
            found += tx.locked(_next, digest, interruptions_max, barred, machine, slots)
        self._take(found)
        if len(found) < slots and not self._suspect:
            queued.clear()

    def _take(self, found: list[RunRow]) -> None:
        tx = self._tx
        chosen = sorted(found, key=lambda run: (-run.priority, run.number))[: self.slots]
        steps = tx.steps(run for run in chosen if run.revision > 1 or run.family)
        for run in chosen:
            if self._suspect and run.interruptions >= SUSPECT_INTERRUPTIONS:
                continue
            draft = self._store.draft(tx, run, steps.get(run.number, {}))
            node = self._store.definitions.workflows[run.digest].planned(run.node or "")
            quota = node.limit and self._quota(node.limit)
            if quota and quota.room < 1:
                if node.limit and run.limit_name != node.limit.name:
                    park(draft, node.limit)
                    self._store.save(tx, draft)
                    self.parked.add((run.digest, node.limit.name))
                    self._plan_for(quota)
                continue
            draft.stop_waiting()
            if quota:
                quota.hold(draft)
                if not node.executor.counts_limit_itself:
                    quota.spend()
            self._suspect |= run.interruptions >= SUSPECT_INTERRUPTIONS
            self.slots -= 1
            self._barred.add(run.id)
            self._begin(draft)
            self._store.save(tx, draft)

    def _quota_at(self, digest: str, name: str) -> Quota | None:
        """None if the limit, which no digest covers, has been renamed or removed since."""
        limits = (node.limit for node in self._store.definitions.workflows[digest].nodes.values())
        return next((self._quota(limit) for limit in limits if limit and limit.name == name), None)

    def _quota(self, limit: Limit) -> Quota:
        if limit not in self._quotas:
            self._quotas = {other: each for other, each in self._quotas.items() if other.name != limit.name}
            self._quotas[limit] = Quota(self._tx, limit)
        return self._quotas[limit]

    def _plan_for(self, quota: Quota) -> None:
        if quota.due_ms > self._tx.now_ms:
            self.due_ms = min(self.due_ms, quota.due_ms)


def _first(
    interruptions_max: Param, barred: Param, machine: Param, limit: Param, *which: sa.ColumnElement[bool]
) -> sa.ClauseElement:
    return (
        sa.select(runs)
        .where(*which, runs_on(machine), runs.c.interruptions <= interruptions_max, ~among(runs.c.id, barred))
        .order_by(runs.c.priority.desc(), runs.c.number)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )


@Statement
def _next(digest: Param, interruptions_max: Param, barred: Param, machine: Param, limit: Param) -> sa.ClauseElement:
    return _first(interruptions_max, barred, machine, limit, runs.c.digest == digest, QUEUED)


# Concatenating hides the indexes that hold everybody's runs from the planner.
@Statement
def _next_of(
    numbers: Param, digests: Param, interruptions_max: Param, barred: Param, machine: Param, limit: Param
) -> sa.ClauseElement:
    which = among(runs.c.number, numbers), runs.c.status + "" == "queued", among(runs.c.digest + "", digests)
    return _first(interruptions_max, barred, machine, limit, *which)


@Statement
def _next_beneath(
    roots: Param, digests: Param, interruptions_max: Param, barred: Param, machine: Param, limit: Param
) -> sa.ClauseElement:
    which = among(runs.c.root, roots), OPEN, runs.c.status == "queued", among(runs.c.digest + "", digests)
    return _first(interruptions_max, barred, machine, limit, *which)
