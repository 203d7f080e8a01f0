"""Keep the attempts in flight and their rows in step: stop requests come in, and progress and slow drains go out."""

from collections.abc import Collection

import sqlalchemy as sa

from ..ledger.records import RunRow
from ..ledger.schema import runs
from ..ledger.sql import Param, Statement
from ..ledger.transaction import Transaction
from ..outcomes import Problem, Stopped
from ..runs.leases import Lease
from ..runs.transitions import conclude, stop_cause
from .attempt import Attempt
from .site import Site

DRAIN_NOTICE_SECONDS = 0.1


def watch(tx: Transaction, site: Site, lease: Lease, settled: Collection[int], stopping: bool) -> None:
    """`settled` holds the runs that this transaction has already dealt with."""
    now = site.now()
    rows = {run.number: run for run in tx.runs(_held_by, lease.worker) if run.number not in settled}
    for number, attempt in site.active.items():
        if number in settled:
            continue
        steer(attempt, run := rows.pop(number, None), stopping=stopping)
        if attempt.deadline is not None and now >= attempt.deadline and not attempt.over:
            attempt.time_out()
        slow = run and not run.reason and attempt.halted and now >= attempt.halted_at + DRAIN_NOTICE_SECONDS
        if run and (slow or attempt.progress_text() != run.progress) and attempt.holds(run := tx.run(number)):
            draft = site.store.draft(tx, run, attempt.steps)
            draft.run.progress = attempt.progress_text()
            if slow:
                what = f"{attempt.execution.describe()} in {lease.process}"
                message = f"Node `{run.node}` was told to stop ({attempt.halted}), and {what} has not ended."
                draft.wait("drain", Problem("E_UNDRAINED", message, run.node))
            site.store.save(tx, draft)
    for number in rows:  # Begun by a commit that landed though it reported a fault.
        if (run := tx.run(number)).worker == lease.worker:
            conclude(draft := site.store.draft(tx, run), Stopped("storage fault"))
            site.store.save(tx, draft)


def steer(attempt: Attempt, run: RunRow | None, *, stopping: bool) -> None:
    if run is None or not attempt.holds(run):
        attempt.halt("lost lease")
    elif cause := stop_cause(run, attempt.plan):
        attempt.halt(cause)
    else:
        attempt.asked_to_stop = run.paused or stopping


@Statement
def _held_by(worker: Param) -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.worker == worker)
