"""The runs of one lane go one at a time, in order. A run has the lane until it ends."""

from functools import partial
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ..ledger.records import RunRow
from ..ledger.schema import runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement
from ..ledger.transaction import Transaction
from .draft import Draft
from .transitions import proceed, wake

if TYPE_CHECKING:
    from .store import RunStore


def before_save(tx: Transaction, store: "RunStore", draft: Draft) -> None:
    run = draft.run
    was_open = draft.before.revision > 0 and draft.before.ended_ms is None
    if run.ended_ms is None and not was_open:
        tx.exclude_others()
        if head(tx, run.lane):
            run.barred = True
            proceed(draft)
    elif run.ended_ms is not None and was_open:
        run.barred = False
        tx.gather("lanes", run.lane, partial(_move_on, store=store))


def head(snapshot: Snapshot, lane: str | None) -> RunRow | None:
    """The run that has the lane, or is next to have it."""
    return next(iter(snapshot.runs(_head, lane)), None)


def _move_on(tx: Transaction, lanes: list[str | None], store: "RunStore") -> None:
    tx.exclude_others()
    for lane in dict.fromkeys(lanes):
        while (first := head(tx, lane)) and first.barred:
            draft = store.draft(tx, tx.run(first.number))
            if draft.run.ended_ms is None:  # On PostgreSQL it may have been cancelled since the read.
                draft.run.barred = False
                wake(draft, "limit")
                store.save(tx, draft)


@Statement
def _head(lane: Param) -> sa.ClauseElement:
    its = runs.c.lane == lane, runs.c.ended_ms.is_(None)
    return sa.select(runs).where(*its).order_by(runs.c.barred, runs.c.number).limit(1)
