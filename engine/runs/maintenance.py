"""Bring every worker of a ledger to rest, prove that they are, and let work go on."""

import asyncio
import time
from datetime import datetime
from typing import Literal, NamedTuple

import sqlalchemy as sa

from ..artifacts import as_text, parse
from ..errors import RemitError, bad_input
from ..ledger.ledger import Ledger
from ..ledger.schema import maintenance, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among, insert
from ..ledger.transaction import Transaction
from .leases import Workers, mode_of
from .reading.state import View
from .reading.viewer import moment
from .store import RunStore
from .versions.check import Undrained


class WorkerState(View):
    id: str
    machine: str
    pid: int
    state: Literal["working", "draining", "sealed", "gone"]
    running: int
    """How many nodes it has in flight."""
    workflows: list[str]
    """Each as `id@digest`, shortened."""
    only_runs: int | None
    """For a command that drives some runs and no others, how many."""
    lease_until: datetime


class Maintenance(View):
    state: Literal["off", "draining", "drained", "sealed"]
    by: str | None
    since: datetime | None
    unaware: list[str]
    """Live workers that may still start a node."""
    undrained: list[Undrained]
    unsettled: int
    """Runs whose action has been sent and has no outcome yet. They outlast a restart."""
    sealed: list[str]
    """Live workers that a seal has stopped for good."""


class _Row(NamedTuple):
    id: int
    state: str
    actor: str
    since_ms: int
    sealed: str


_PUT = insert(maintenance, _Row._fields, on_conflict="replace")


def list_workers(snapshot: Snapshot, store: RunStore) -> list[WorkerState]:
    workers, running = Workers(snapshot), dict(snapshot.rows(_running))
    return [
        WorkerState(
            id=id,
            machine=lease.machine,
            pid=lease.process.pid,
            state="gone" if id in workers.gone else "sealed" if mode_of(snapshot, id) == "sealed" else lease.mode,
            running=running.get(id, 0),
            workflows=sorted(f"{store.plan(snapshot, digest).workflow}@{digest[:12]}" for digest in lease.digests),
            only_runs=None if lease.only_runs is None else len(lease.only_runs),
            lease_until=moment(lease.until_ms),
        )
        for id, lease in sorted(workers.all.items(), key=lambda each: (each[1].machine, each[1].process.pid))
    ]


def standing(snapshot: Snapshot) -> Maintenance:
    row, alive = _row(snapshot), Workers(snapshot).alive
    unaware = [id for id, lease in alive.items() if lease.mode == "working" and row.state != "off"]
    busy = snapshot.runs(_held_by, list(alive)) + snapshot.runs(_leftovers)
    undrained = [Undrained(run_id=run.id, workflow=run.workflow, node=run.node or "") for run in busy]
    draining = "draining" if unaware or undrained else "drained"
    return Maintenance(
        state="off" if row.state == "off" else "sealed" if row.state == "sealed" else draining,
        by=row.actor or None,
        since=moment(row.since_ms) if row.since_ms else None,
        unaware=unaware,
        undrained=undrained,
        unsettled=snapshot.column(_unsettled)[0],
        sealed=[id for id in parse(row.sealed) if id in alive],
    )


async def take_step(ledger: Ledger, store: RunStore, step: str | None, timeout: float, by: str) -> Maintenance:
    steps = {"drain": _drain, "seal": _seal, "resume": _resume}
    if step is None:
        return await ledger.read(standing)
    if step not in steps:
        raise bad_input(f"{step!r:.80} is not a step of maintenance.", f"Give one of {', '.join(steps)}.")

    def take(tx: Transaction) -> Maintenance:
        tx.exclude_others()
        _take_back(tx, store)
        return steps[step](tx, by)

    now, deadline = await ledger.write(take), time.monotonic() + timeout
    while now.state == "draining" and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        now = await ledger.read(standing)
    return now


def _take_back(tx: Transaction, store: RunStore) -> None:
    """A worker that has only gone silent may wake, and would then send the action of a run that it still held."""
    tx.lock(lost := tx.column(_held_by_others, list(Workers(tx).alive)))
    for number in lost:
        if (run := tx.run(number)).worker and (draft := store.current(tx, number)).run != run:
            store.save(tx, draft)
    tx.catch_up()


def _drain(tx: Transaction, by: str) -> Maintenance:
    return _become(tx, "draining", by, []) if _row(tx).state == "off" else standing(tx)


def _seal(tx: Transaction, by: str) -> Maintenance:
    if (now := standing(tx)).state in ("off", "draining"):
        held_up = [f"node `{each.node}` of run {each.run_id} is in flight" for each in now.undrained]
        held_up += [f"worker {id} has not seen the drain" for id in now.unaware]
        why = "no drain has been asked for" if now.state == "off" else held_up[0]
        raise RemitError("E_UNDRAINED", f"The ledger cannot be sealed: {why}.", "Run `remit maintenance drain` first.")
    return _become(tx, "sealed", by, list(Workers(tx).all))


def _resume(tx: Transaction, by: str) -> Maintenance:
    return standing(tx) if _row(tx).state == "off" else _become(tx, "off", by, [])


def _become(tx: Transaction, state: str, by: str, sealed: list[str]) -> Maintenance:
    # A worker that has only gone silent stays on the list, since it may wake.
    tx.queue(_PUT, _Row(1, state, by, tx.now_ms, as_text(sorted({*parse(_row(tx).sealed), *sealed}))))
    tx.announce = True
    return standing(tx)


def _row(snapshot: Snapshot) -> _Row:
    return next(map(_Row._make, snapshot.rows(_read)), _Row(1, "off", "", 0, "[]"))


@Statement
def _read() -> sa.ClauseElement:
    return sa.select(maintenance)


@Statement
def _running() -> sa.ClauseElement:
    return sa.select(runs.c.worker, sa.func.count()).where(runs.c.worker > "").group_by(runs.c.worker)


@Statement
def _held_by(workers: Param) -> sa.ClauseElement:
    return sa.select(runs).where(among(runs.c.worker, workers))


@Statement
def _held_by_others(workers: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number).where(runs.c.worker > "", ~among(runs.c.worker, workers))


@Statement
def _leftovers() -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.reason == "drain", runs.c.status == "waiting", runs.c.worker.is_(None))


@Statement
def _unsettled() -> sa.ClauseElement:
    return sa.select(sa.func.count()).where(runs.c.reason == "outcome", runs.c.status == "waiting")
