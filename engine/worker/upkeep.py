"""Move the runs that nobody holds: take them back from lost workers, wake them when due, and mark stranded ones."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from ..ledger.records import RunRow
from ..ledger.schema import definitions, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among
from ..ledger.transaction import Transaction
from ..outcomes import Problem
from ..runs.leases import Lease, Workers
from ..runs.pinning import is_elsewhere, machine_gone
from ..runs.store import RunStore
from ..runs.transitions import proceed
from .node_limits import PARKED, parked_limits, runs_on

ROUND_MAX = 500
_STRANDED = "version", "machine"
SOON_MS = 60_000
"""A worker that exits when idle stays for a timer that is due within this."""


@dataclass
class Survey:
    """What a round of upkeep leaves for the controller."""

    queued: set[str] = field(default_factory=set[str])
    """The held digests that have queued runs."""
    parked: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    """The held digests, and the limits for which their runs wait."""
    due_ms: float = math.inf
    """When the next round is needed."""
    leftovers: list[RunRow] = field(default_factory=list[RunRow])
    """Runs that the processes of an abandoned attempt hold up."""
    more: bool = False
    """Whether the round was cut short."""


class Upkeep:
    """One round, in one transaction. It leaves alone the runs of workflow ids that the host does not hold."""

    def __init__(self, tx: Transaction, store: RunStore, lease: Lease) -> None:
        self._tx = tx
        self._store = store
        self._lease = lease
        self._newest = store.definitions.newest_held()
        self._workers = Workers(tx, own=lease.worker)
        self._survey = Survey()

    def run(self) -> Survey:
        tx, only = self._tx, self._lease.only_runs
        self._workers.bury(tx)
        if only is not None:
            self._tend_only(list(only))
            return self._survey
        self._tend(tx.locked(_orphans, list(self._workers.alive), list(self._newest)))
        for found in self._waiting():
            writes = tx.writes
            self._tend(found)
            if len(found) == ROUND_MAX and tx.writes > writes:
                self._survey.due_ms, self._survey.more = tx.now_ms, True
        return self._survey

    def _tend_only(self, roots: list[int]) -> None:
        tx, survey = self._tx, self._survey
        self._tend(tx.locked(_needy, roots, list(self._workers.alive), tx.now_ms))
        for digest, limit, queued, due_ms, is_parked in tx.rows(_overview_of, roots, tx.now_ms):
            survey.due_ms = min(survey.due_ms, math.inf if due_ms is None else due_ms)
            if digest in self._lease.digests:
                survey.queued.update([digest] if queued else [])
                survey.parked.update([(digest, limit)] if is_parked else [])

    def _waiting(self) -> Iterator[list[RunRow]]:
        tx, survey = self._tx, self._survey
        served = {digest for each in self._workers.alive.values() if each.only_runs is None for digest in each.digests}
        private = [number for each in self._workers.alive.values() for number in each.only_runs or ()]
        for digest, queued, due_ms, stranded, draining, is_parked, pinned in tx.rows(_overview, list(self._newest)):
            if due_ms is not None and due_ms <= tx.now_ms:
                yield tx.locked(_due, digest, tx.now_ms)
                (due_ms,) = tx.column(_next_due, digest, tx.now_ms)
            survey.due_ms = min(survey.due_ms, math.inf if due_ms is None else due_ms)
            if draining:
                yield tx.locked(_waiting_for, digest, "drain")
            if digest in self._lease.digests:
                survey.queued.update([digest] if queued else [])
                survey.parked.update((digest, name) for name in (parked_limits(tx, digest) if is_parked else ()))
                if stranded:
                    yield tx.locked(_stranded_here, digest, "version", self._lease.machine)
                if pinned:
                    machines = {each.machine for each in self._workers.alive.values() if digest in each.digests}
                    yield tx.locked(_stranded_here, digest, "machine", self._lease.machine)
                    yield tx.locked(_queued_elsewhere, digest, list(machines))
                    yield tx.locked(_parked_elsewhere, digest, list(machines)) if is_parked else []
                    yield tx.locked(_stranded_elsewhere, digest, list(machines)) if stranded else []
            elif digest not in served:
                yield tx.locked(_queued_except, digest, private) if queued else []
                yield tx.locked(_parked_except, digest, private) if is_parked else []

    def _tend(self, found: Collection[RunRow]) -> None:
        tx = self._tx
        moving = [run for run in found if self._is_orphan(run) or self._is_ready(run) or self._is_stranded(run)]
        if any(run.worker and run.worker not in self._workers.gone for run in moving):
            # On PostgreSQL a worker may have joined, and claimed, since the list was read.
            self._workers.alive.update(Workers(tx, own=self._lease.worker).alive)
        steps = tx.steps(moving)
        for run in (tx.run(each.number) for each in moving):
            draft = self._store.draft(tx, run, steps[run.number])
            if self._is_orphan(run):
                self._workers.take_back(draft)
            elif self._is_ready(run) and not (run.effect and self._store.effect_hooks.tend(tx, draft)):
                draft.stop_waiting()
                proceed(draft)
            if self._is_stranded(draft.run):
                draft.stop_waiting()
                if draft.run.machine and self._workers.serve(replace(draft.run, machine=None)):
                    draft.wait("machine", machine_gone(draft.run.machine, run.id))
                else:
                    draft.wait("version", self._unavailable(draft.run))
            if draft.run != run:
                self._store.save(tx, draft)
        for run in (tx.run(each.number) for each in found):
            if run.status == "queued" and self._lease.covers(run):
                self._survey.queued.add(run.digest)
            elif run.status == "waiting" and run.due_ms is not None and not self._is_anothers(run):
                self._survey.due_ms = min(self._survey.due_ms, run.due_ms)
            elif run.reason == "drain" and not run.worker:
                self._survey.leftovers.append(run)

    def _is_orphan(self, run: RunRow) -> bool:
        return run.worker is not None and run.worker not in self._workers.alive

    def _is_ready(self, run: RunRow) -> bool:
        due = run.due_ms is not None and run.due_ms <= self._tx.now_ms
        return (
            run.status == "waiting"
            and (due or (run.reason in _STRANDED and self._lease.covers(run)))
            and not self._is_anothers(run)
        )

    def _is_anothers(self, run: RunRow) -> bool:
        """Its action can be looked up only on another machine, which has a worker."""
        if run.reason != "outcome" or run.machine in (None, self._lease.machine) or not self._workers.serve(run):
            return False
        return is_elsewhere(self._store.draft(self._tx, run, {}), self._lease.machine)

    def _is_stranded(self, run: RunRow) -> bool:
        is_ready = run.status == "queued" or (run.limit_name is not None and run.worker is None)
        if run.reason == "version" and run.machine:  # Once its code is held somewhere, only its machine is missing.
            is_ready = self._workers.serve(replace(run, machine=None))
        is_foreign = run.digest not in self._store.definitions.workflows or run.machine not in (
            None,
            self._lease.machine,
        )
        return is_ready and is_foreign and not self._workers.serve(run)

    def _unavailable(self, run: RunRow) -> Problem:
        old, new = self._store.plan(self._tx, run.digest), self._newest.get(run.workflow)
        message = f"No worker holds this run's definition of `{run.workflow}` ({old.digest[:12]})."
        message += f" In the one at hand ({new.digest[:12]}), {old.differences(new.plan)}." if new else ""
        return Problem("WORKFLOW_VERSION_UNAVAILABLE", message)


def is_going_on(snapshot: Snapshot, store: RunStore, lease: Lease) -> bool:
    """Whether a run that this worker could execute is queued or running anywhere, or will be with nobody's help."""
    soon_ms = snapshot.now_ms + SOON_MS
    if lease.only_runs is not None:
        return bool(snapshot.rows(_going_on_of, list(lease.only_runs), soon_ms))
    moving = snapshot.column(_moving, list(lease.digests))[0]
    return bool(moving or snapshot.rows(_timed, list(store.definitions.newest_held()), soon_ms))


# Each condition repeats its partial index's own, which is how both planners know that the index applies.
OPEN = runs.c.ended_ms.is_(None)
QUEUED = OPEN & (runs.c.status == "queued")
_WAITING = runs.c.status == "waiting"
_ROOT = sa.func.coalesce(runs.c.root, runs.c.number)
_UNTAKEN = (runs.c.status + "" == "queued") | ((runs.c.limit_name + "" > "") & (runs.c.status + "" == "waiting"))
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
        sa.exists().where(its, PARKED),
        sa.exists().where(its, OPEN, runs.c.machine.is_not(None)),
    ).where(among(definitions.c.workflow, workflows))


@Statement
def _moving(digests: Param) -> sa.ClauseElement:
    its = among(runs.c.digest, digests)
    moving = sa.exists().where(its, OPEN, runs.c.status.in_(["queued", "running"]))
    return sa.select(moving | sa.exists().where(its, PARKED))


@Statement
def _timed(workflows: Param, soon_ms: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(runs.c.number).where(runs.c.digest.in_(versions), _TIMED, _by_itself(soon_ms)).limit(1)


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
def _stranded_here(digest: Param, reason: Param, machine: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, _WAITING, runs.c.reason == reason, runs_on(machine))


@Statement
def _stranded_elsewhere(digest: Param, machines: Param) -> sa.ClauseElement:
    elsewhere = runs.c.machine > "", ~among(runs.c.machine, machines)
    return _some(runs.c.digest == digest, _WAITING, runs.c.reason == "version", *elsewhere)


@Statement
def _queued_elsewhere(digest: Param, machines: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, QUEUED, runs.c.machine.is_not(None), ~among(runs.c.machine, machines))


@Statement
def _parked_elsewhere(digest: Param, machines: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, PARKED, runs.c.machine > "", ~among(runs.c.machine, machines))


@Statement
def _queued_except(digest: Param, numbers: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, QUEUED, ~among(_ROOT, numbers))


@Statement
def _parked_except(digest: Param, numbers: Param) -> sa.ClauseElement:
    return _some(runs.c.digest == digest, PARKED, ~among(_ROOT, numbers))


def _trees(roots: Param) -> sa.ColumnElement[bool]:
    """The open runs of these roots' trees. Conditions beside it concatenate, so that no planner starts from them."""
    beneath = runs.alias("beneath")
    numbers = sa.union_all(
        sa.select(beneath.c.number).where(among(beneath.c.number, roots)),
        sa.select(beneath.c.number).where(among(beneath.c.root, roots), beneath.c.ended_ms.is_(None)),
    )
    return runs.c.number.in_(numbers)


@Statement
def _needy(roots: Param, alive: Param, now_ms: Param) -> sa.ClauseElement:
    lost = ~among(runs.c.worker + "", alive) & (runs.c.worker + "" > "")
    needy = lost | (runs.c.due_ms + 0 <= now_ms) | (runs.c.reason + "").in_([*_STRANDED, "drain"]) | _UNTAKEN
    return sa.select(runs).where(_trees(roots), needy).with_for_update(skip_locked=True)


@Statement
def _overview_of(roots: Param, now_ms: Param) -> sa.ClauseElement:
    def count(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
        return sa.func.count(sa.case((condition, 1)))

    due_ms = sa.func.min(sa.case((_WAITING & (runs.c.due_ms > now_ms), runs.c.due_ms)))
    chosen = sa.select(runs.c.digest, runs.c.limit_name, count(runs.c.status == "queued"), due_ms, count(PARKED))
    return chosen.where(_trees(roots)).group_by(runs.c.digest, runs.c.limit_name)


@Statement
def _going_on_of(roots: Param, soon_ms: Param) -> sa.ClauseElement:
    moving = _UNTAKEN | (runs.c.status + "" == "running") | ((runs.c.status + "" == "waiting") & _by_itself(soon_ms))
    return sa.select(runs.c.number).where(_trees(roots), moving).limit(1)


def _by_itself(soon_ms: Param) -> sa.ColumnElement[bool]:
    distant = (runs.c.reason + "").in_(["timer", "children"]) & (runs.c.due_ms + 0 > soon_ms)
    return (runs.c.due_ms + 0 > 0) & ~runs.c.for_person & ~distant
