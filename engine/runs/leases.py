"""Who holds a run, and how it is taken back from a worker that is gone."""

from collections.abc import Collection
from dataclasses import dataclass

import msgspec
import sqlalchemy as sa

from ..artifacts import as_text, parse
from ..ledger.records import RunRow
from ..ledger.schema import workers
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from ..outcomes import Interrupted, Outcome, Problem
from ..processes import Family, ProcessId
from ..supervisor import ProcessResult
from ..threads import in_thread
from .draft import Draft
from .transitions import conclude, proceed

_PUT = insert(workers, ("id", "process", "digests", "only_runs", "lease_until_ms"), on_conflict="replace")


@dataclass(frozen=True)
class Lease:
    """A worker's hold on every run that names it, with what it offers to execute."""

    worker: str
    process: ProcessId
    digests: Collection[str]
    only_runs: Collection[int] | None
    until_ms: int

    def covers(self, run: RunRow) -> bool:
        return run.digest in self.digests and (self.only_runs is None or run.number in self.only_runs)

    def put(self, tx: Transaction) -> None:
        only = None if self.only_runs is None else as_text(list(self.only_runs))
        tx.queue(_PUT, (self.worker, as_text(self.process), as_text(list(self.digests)), only, self.until_ms))


class Workers:
    """The workers of a ledger at one moment: those alive, and why each of the others is not."""

    def __init__(self, snapshot: Snapshot, own: str | None = None) -> None:
        self.alive: dict[str, Lease] = {}
        self.gone: dict[str, str] = {}
        self._all: dict[str, Lease] = {}
        for id, process, digests, only, until_ms in snapshot.rows(_all_workers):
            lease = Lease(
                id, msgspec.json.decode(process, type=ProcessId), parse(digests), only and parse(only), until_ms
            )
            self._all[id] = lease
            if id != own and lease.process.state() == "dead":
                self.gone[id] = f"its worker, {lease.process}, died"
            elif until_ms < snapshot.wall_ms:
                self.gone[id] = f"the lease of its worker, {lease.process}, lapsed"
            else:
                self.alive[id] = lease

    def bury(self, tx: Transaction) -> None:
        for id in list(self.gone):
            if not give_up(tx, id, self._all[id].until_ms):  # On PostgreSQL it may have been renewed since the read.
                self.alive[id] = self._all[id]

    def serve(self, run: RunRow) -> bool:
        return any(lease.covers(run) for lease in self.alive.values())

    def take_back(self, draft: Draft) -> None:
        """Record that the attempt in flight is lost, if its worker is gone."""
        if (worker := draft.run.worker) and worker not in self.alive:
            abandon(draft, Interrupted(self.gone.get(worker, "its worker is gone")))


def give_up(tx: Transaction, worker: str, until_ms: int = 2**62) -> bool:
    """False if the lease has been renewed past `until_ms`."""
    return bool(tx.execute(_remove_worker, worker, until_ms))


def abandon(draft: Draft, outcome: Outcome) -> None:
    """End an attempt that has not been drained. Its processes hold the run until they are proved dead."""
    conclude(draft, outcome)
    if left := families(draft.run):
        message = (
            f"Node `{draft.run.node}` lost its worker, and {', '.join(map(str, left))} may still be running. "
            "A worker on that machine will end it; if you know that it has ended, retry the run."
        )
        draft.wait("drain", Problem("E_UNDRAINED", message, draft.run.node))


def drained(draft: Draft, marks: Collection[str]) -> None:
    """Note that the processes with these marks, which an abandoned attempt left, are dead."""
    run = draft.run
    if run.processes and not run.worker and {family.mark for family in families(run)} <= set(marks):
        run.processes = None
        draft.stop_waiting()
        draft.emit_node("node.drained")
        proceed(draft)


def enrol(draft: Draft, family: Family) -> None:
    draft.run.processes = as_text([*(each for each in families(draft.run) if each.mark != family.mark), family])


def strike_off(draft: Draft, family: Family, result: ProcessResult | None) -> None:
    others = [each for each in families(draft.run) if each.mark != family.mark]
    draft.run.processes = as_text(others) if others else None
    if result:
        # Only a failed process's last words: the arguments and the output may hold secrets that are not in URLs.
        said = result.last_words if result.returncode else None
        draft.emit_node("process.ended", program=family.program, returncode=result.returncode, stderr=said or None)


async def end_leftovers(run: RunRow) -> list[tuple[Family, str]]:
    """Try to end the processes that an abandoned attempt left, and say what is known of each afterwards."""
    return [(family, await in_thread(family.end)) for family in ([] if run.worker else families(run))]


def families(run: RunRow) -> list[Family]:
    return msgspec.json.decode(run.processes, type=list[Family]) if run.processes else []


@Statement
def _all_workers() -> sa.ClauseElement:
    return sa.select(workers)


@Statement
def _remove_worker(id: Param, until_ms: Param) -> sa.ClauseElement:
    return workers.delete().where(workers.c.id == id, workers.c.lease_until_ms <= until_ms).returning(workers.c.id)
