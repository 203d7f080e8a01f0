"""Who holds a run, and how it is taken back from a worker that is gone."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import msgspec
import sqlalchemy as sa

from ..artifacts import as_text, parse
from ..ledger.records import RunRow
from ..ledger.schema import maintenance, workers
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from ..outcomes import Interrupted
from ..processes import ProcessId
from .draft import Draft
from .transitions import conclude

_PUT = insert(
    workers, ("id", "process", "digests", "only_runs", "lease_until_ms", "machine", "mode"), on_conflict="replace"
)

Mode = Literal["working", "draining", "sealed"]


@dataclass(frozen=True)
class Lease:
    """A worker's hold on every run that names it, with what it offers to execute."""

    worker: str
    process: ProcessId
    digests: Collection[str]
    only_runs: Collection[int] | None
    """Root runs, which stand for their descendants too."""
    until_ms: int
    machine: str
    mode: Mode = "working"

    def covers(self, run: RunRow) -> bool:
        its = self.only_runs is None or (run.root or run.number) in self.only_runs
        return its and run.digest in self.digests and run.machine in (None, self.machine) and self.mode != "sealed"

    def put(self, tx: Transaction) -> None:
        only = None if self.only_runs is None else as_text(list(self.only_runs))
        digests = as_text(list(self.digests))
        tx.queue(_PUT, (self.worker, as_text(self.process), digests, only, self.until_ms, self.machine, self.mode))


class Workers:
    """The workers of a ledger at one moment: those alive, and why each of the others is not."""

    def __init__(self, snapshot: Snapshot, own: str | None = None) -> None:
        self.alive: dict[str, Lease] = {}
        self.gone: dict[str, str] = {}
        self.all: dict[str, Lease] = {}
        for id, process, digests, only, until_ms, *rest in snapshot.rows(_all_workers):
            lease = Lease(
                id, msgspec.json.decode(process, type=ProcessId), parse(digests), only and parse(only), until_ms, *rest
            )
            self.all[id] = lease
            if id != own and lease.process.state() == "dead":
                self.gone[id] = f"its worker, {lease.process}, died"
            elif until_ms < snapshot.wall_ms:
                self.gone[id] = f"the lease of its worker, {lease.process}, lapsed"
            else:
                self.alive[id] = lease

    def bury(self, tx: Transaction) -> None:
        for id in list(self.gone):
            if not give_up(tx, id, self.all[id].until_ms):  # On PostgreSQL it may have been renewed since the read.
                self.alive[id] = self.all[id]

    def serve(self, run: RunRow) -> bool:
        return any(lease.covers(run) for lease in self.alive.values())

    def take_back(self, draft: Draft) -> None:
        """Record that the attempt in flight is lost, if its worker is gone."""
        if (worker := draft.run.worker) and worker not in self.alive:
            conclude(draft, Interrupted(self.gone.get(worker, "its worker is gone")))


def mode_of(snapshot: Snapshot, worker: str) -> Mode:
    """What maintenance asks of that worker."""
    for state, sealed in snapshot.rows(_maintenance):
        return "sealed" if worker in parse(sealed) else "working" if state == "off" else "draining"
    return "working"


def give_up(tx: Transaction, worker: str, until_ms: int = 2**62) -> bool:
    """False if the lease has been renewed past `until_ms`."""
    return bool(tx.execute(_remove_worker, worker, until_ms))


@Statement
def _maintenance() -> sa.ClauseElement:
    return sa.select(maintenance.c.state, maintenance.c.sealed)


@Statement
def _all_workers() -> sa.ClauseElement:
    return sa.select(workers)


@Statement
def _remove_worker(id: Param, until_ms: Param) -> sa.ClauseElement:
    return workers.delete().where(workers.c.id == id, workers.c.lease_until_ms <= until_ms).returning(workers.c.id)
