"""Choose which queued runs a worker takes next."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ..ledger.records import RunRow
from ..ledger.schema import runs
from ..ledger.sql import Param, Statement, among
from ..ledger.transaction import Transaction
from ..runs.leases import Lease
from .upkeep import QUEUED

if TYPE_CHECKING:
    from .attempt import Attempt

SUSPECT_INTERRUPTIONS = 3
"""Runs interrupted this often go one at a time, so that one which kills its worker does not condemn the others."""

undrained: dict[str, "Attempt"] = {}
"""By run id, the attempts whose code is running in this process, under any host, open or closed."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=undrained.clear)


def choose(tx: Transaction, lease: Lease, queued: set[str], busy: Sequence[RunRow], slots: int) -> list[RunRow]:
    """Up to `slots` runs, locked, by priority and then by age. Digests found to have no more leave `queued`."""
    barred = {run.id for run in busy}
    barred.update(id for id, attempt in undrained.copy().items() if attempt.execution.may_be_running)
    found: list[RunRow] = []
    if lease.only_runs is not None:
        rows = (tx.run(number) for number in lease.only_runs)
        found = [run for run in rows if run.status == "queued" and lease.covers(run) and run.id not in barred]
    suspect = any(run.interruptions >= SUSPECT_INTERRUPTIONS for run in busy)
    for digest in sorted(queued) if lease.only_runs is None else ():
        interruptions_max = SUSPECT_INTERRUPTIONS - 1 if suspect else 2**30
        found += tx.locked(_next, digest, interruptions_max, list(barred), slots)
    chosen: list[RunRow] = []
    for run in sorted(found, key=lambda run: (-run.priority, run.number))[:slots]:
        if not (suspect and run.interruptions >= SUSPECT_INTERRUPTIONS):
            suspect |= run.interruptions >= SUSPECT_INTERRUPTIONS
            chosen.append(run)
    if len(found) < slots and not suspect:
        queued.clear()
    return chosen


@Statement
def _next(digest: Param, interruptions_max: Param, barred: Param, limit: Param) -> sa.ClauseElement:
    return (
        sa.select(runs)
        .where(runs.c.digest == digest, QUEUED, runs.c.interruptions <= interruptions_max, ~among(runs.c.id, barred))
        .order_by(runs.c.priority.desc(), runs.c.number)
        .limit(limit)
        .with_for_update(skip_locked=True)
    )
