"""Move the runs that nobody holds: take them back from lost workers, wake them when due, and mark stranded ones."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from ..ledger.records import RunRow
from ..ledger.schema import definitions, runs
from ..ledger.snapshot import Snapshot, runs_by_number
from ..ledger.sql import Param, Statement, among
from ..ledger.transaction import Transaction
from ..outcomes import Problem
from ..runs.definitions import Definitions
from ..runs.leases import Lease, Workers
from ..runs.transitions import proceed

ROUND_MAX = 500


@dataclass
class Survey:
    """What a round of upkeep leaves for the controller."""

    queued: set[str] = field(default_factory=set[str])
    """The held digests that have queued runs."""
    due_ms: float = math.inf
    """When the next round is needed."""
    leftovers: list[RunRow] = field(default_factory=list[RunRow])
    """Runs that the processes of an abandoned attempt hold up."""
    more: bool = False
    """Whether the round was cut short."""


class Upkeep:
    """One round, in one transaction. It leaves alone the runs of workflow ids that the host does not hold."""

    def __init__(self, tx: Transaction, held: Definitions, lease: Lease) -> None:
        self._tx = tx
        self._held = held
        self._lease = lease
        self._newest = held.newest_held()
        self._workers = Workers(tx, own=lease.worker)
        self._survey = Survey()

    def run(self) -> Survey:
        tx, only = self._tx, self._lease.only_runs
        self._workers.bury(tx)
        if only is not None:
            tx.lock(only)
            self._tend([tx.run(number) for number in only])
            return self._survey
        self._tend(tx.locked(_orphans, list(self._workers.alive), list(self._newest)))
        for found in self._waiting():
            writes = tx.writes
            self._tend(found)
            if len(found) == ROUND_MAX and tx.writes > writes:
                self._survey.due_ms, self._survey.more = tx.now_ms, True
        return self._survey

    def _waiting(self) -> Iterator[list[RunRow]]:
        tx, survey = self._tx, self._survey
        served = {digest for each in self._workers.alive.values() if each.only_runs is None for digest in each.digests}
        private = [number for each in self._workers.alive.values() for number in each.only_runs or ()]
        for digest, queued, due_ms, stranded, draining in tx.rows(_overview, list(self._newest)):
            if due_ms is not None and due_ms <= tx.now_ms:
                yield tx.locked(_due, digest, tx.now_ms)
                (due_ms,) = tx.column(_next_due, digest, tx.now_ms)
            survey.due_ms = min(survey.due_ms, math.inf if due_ms is None else due_ms)
            if draining:
                yield tx.locked(_waiting_for, digest, "drain")
            if digest in self._lease.digests:
                survey.queued.update([digest] if queued else [])
                if stranded:
                    yield tx.locked(_waiting_for, digest, "version")
            elif queued and digest not in served:
                yield tx.locked(_queued_except, digest, private)

    def _tend(self, found: Collection[RunRow]) -> None:
        tx = self._tx
        moving = [run for run in found if self._is_orphan(run) or self._is_ready(run) or self._is_stranded(run)]
        if any(run.worker and run.worker not in self._workers.gone for run in moving):
            # On PostgreSQL a worker may have joined, and claimed, since the list was read.
            self._workers.alive.update(Workers(tx, own=self._lease.worker).alive)
        steps = tx.steps(moving)
        for run in (tx.run(each.number) for each in moving):
            draft = self._held.draft(tx, run, steps[run.number])
            if self._is_orphan(run):
                self._workers.take_back(draft)
            elif self._is_ready(run) and not (run.errand and self._held.errands.tend(tx, draft)):
                draft.stop_waiting()
                proceed(draft)
            if self._is_stranded(draft.run):
                draft.wait("version", self._unavailable(draft.run))
            if draft.run != run:
                self._held.save(tx, draft)
        for run in (tx.run(each.number) for each in found):
            if run.status == "queued" and self._lease.covers(run):
                self._survey.queued.add(run.digest)
            elif run.status == "waiting" and run.due_ms is not None:
                self._survey.due_ms = min(self._survey.due_ms, run.due_ms)
            elif run.reason == "drain" and not run.worker:
                self._survey.leftovers.append(run)

    def _is_orphan(self, run: RunRow) -> bool:
        return run.worker is not None and run.worker not in self._workers.alive

    def _is_ready(self, run: RunRow) -> bool:
        due = run.due_ms is not None and run.due_ms <= self._tx.now_ms
        return run.status == "waiting" and (due or (run.reason == "version" and self._lease.covers(run)))

    def _is_stranded(self, run: RunRow) -> bool:
        return run.status == "queued" and run.digest not in self._held.held and not self._workers.serve(run)

    def _unavailable(self, run: RunRow) -> Problem:
        old, new = self._held.plan(self._tx, run.digest), self._newest[run.workflow].plan
        return Problem(
            "WORKFLOW_VERSION_UNAVAILABLE",
            f"No worker holds this run's definition of `{run.workflow}` ({old.digest[:12]}). "
            f"In the one at hand ({new.digest[:12]}), {old.differences(new)}.",
        )


def is_going_on(snapshot: Snapshot, held: Definitions, lease: Lease) -> bool:
    """Whether a run that this worker could execute is queued or running anywhere, or will be with nobody's help."""
    if lease.only_runs is None:
        return bool(snapshot.rows(_moving, list(lease.digests)) or snapshot.rows(_timed, list(held.newest_held())))
    found = snapshot.runs(runs_by_number, list(lease.only_runs))
    return any(
        run.status in ("queued", "running") or (run.status == "waiting" and run.due_ms and not run.for_person)
        for run in found
    )


# Each condition repeats its partial index's own, which is how both planners know that the index applies.
QUEUED = runs.c.ended_ms.is_(None) & (runs.c.status == "queued")
_WAITING = runs.c.status == "waiting"
_TIMED = _WAITING & runs.c.due_ms.is_not(None)


def _some(*conditions: sa.ColumnElement[bool]) -> sa.ClauseElement:
    return sa.select(runs).where(*conditions).limit(ROUND_MAX).with_for_update(skip_locked=True)


@Statement
def _overview(workflows: Param) -> sa.ClauseElement:
    its = runs.c.digest == definitions.c.digest
    return sa.select(
        definitions.c.digest,
        sa.exists().where(its, QUEUED),
        sa.select(sa.func.min(runs.c.due_ms)).where(its, _TIMED).scalar_subquery(),
        sa.exists().where(its, _WAITING, runs.c.reason == "version"),
        sa.exists().where(its, _WAITING, runs.c.reason == "drain"),
    ).where(among(definitions.c.workflow, workflows))


@Statement
def _moving(digests: Param) -> sa.ClauseElement:
    moving = runs.c.ended_ms.is_(None) & (runs.c.status.in_(["queued", "running"]))
    return sa.select(runs.c.number).where(among(runs.c.digest, digests), moving).limit(1)


@Statement
def _timed(workflows: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(runs.c.number).where(runs.c.digest.in_(versions), _TIMED, ~runs.c.for_person).limit(1)


@Statement
def _orphans(alive: Param, workflows: Param) -> sa.ClauseElement:
    # Concatenated, so that no planner prefers the index of all the workflow's runs.
    mine = among(runs.c.workflow + "", workflows)
    held = runs.c.worker > ""
    return sa.select(runs).where(held, ~among(runs.c.worker, alive), mine).with_for_update(skip_locked=True)


@Statement
def _due(digest: Param, now_ms: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, _TIMED, runs.c.due_ms <= now_ms)


@Statement
def _next_due(digest: Param, now_ms: Param) -> sa.ClauseElement:
    return sa.select(sa.func.min(runs.c.due_ms)).where(runs.c.digest == digest, _TIMED, runs.c.due_ms > now_ms)


@Statement
def _waiting_for(digest: Param, reason: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, _WAITING, runs.c.reason == reason, runs.c.worker.is_(None))


@Statement
def _queued_except(digest: Param, numbers: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, QUEUED, ~among(runs.c.number, numbers))
