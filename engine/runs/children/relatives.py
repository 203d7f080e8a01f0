"""Find a run's parents and children."""

from collections.abc import Iterable
from itertools import pairwise

import sqlalchemy as sa

from ...errors import RemitError
from ...ledger.records import RunRow
from ...ledger.schema import runs
from ...ledger.snapshot import Snapshot, runs_by_number
from ...ledger.sql import Param, Statement, among
from ...ledger.transaction import Transaction


def lineage(snapshot: Snapshot, run: RunRow) -> list[RunRow]:
    """The run, then its ancestors. It locks none of them."""
    line = [run]
    while parent := line[-1].parent:
        line += snapshot.runs(runs_by_number, [parent])
    return line


def head_of(snapshot: Snapshot, run: RunRow) -> RunRow:
    """The highest ancestor that waits for the run's work, or the run itself. Its definition names the run's."""
    line = lineage(snapshot, run)
    return next((each for each, parent in pairwise(line) if parent.ended_ms or each.superseded), line[-1])


def require_free(snapshot: Snapshot, run: RunRow, verb: str) -> None:
    """A child is not set going behind the back of an ancestor that has stopped it."""
    for above in lineage(snapshot, run)[1:]:
        given_up = run.superseded or above.superseded or above.cancel or above.ending == "cancelled" or above.cleaned
        if above.paused or (run.ended_ms and given_up):
            why = "is paused" if above.paused else "has been cancelled or cleaned up, or has gone on without it"
            message = f"Run {run.id} cannot be {verb} by itself: run {above.id}, which it works for, {why}."
            raise RemitError("E_OWNED", message, f"See `remit show {above.id}`.")


def require_unawaited(snapshot: Snapshot, run: RunRow) -> None:
    if run.ended_ms:
        require_free(snapshot, run, "upgraded")
    if (head := head_of(snapshot, run)) is not run:
        message = f"Run {run.id} works for run {head.id}, whose definition names its own."
        raise RemitError("E_OWNED", message, f"Upgrade {head.id}: that moves its children too.")


def holding_up(snapshot: Snapshot, run: RunRow) -> RunRow:
    """The descendant that a person must move, if the run waits for one, or the run itself."""
    while run.status == "waiting" and run.reason == "children" and run.for_person:
        if (child := first_open_child(snapshot, run.number)) is None:
            break
        run = child
    return run


def first_open_child(snapshot: Snapshot, parent: int) -> RunRow | None:
    return next(iter(snapshot.runs(_first_open, parent)), None)


def open_children(tx: Transaction, parent: int) -> list[RunRow]:
    return tx.locked(_open, parent)


def current_children(tx: Transaction, parent: int) -> list[RunRow]:
    return tx.locked(_current, parent)


def former_children(snapshot: Snapshot, parent: int, workflow: str) -> dict[str, list[int]]:
    """The superseded children of that workflow, by their inputs, oldest last."""
    found: dict[str, list[int]] = {}
    for number, input in snapshot.rows(_former, parent, workflow):
        found.setdefault(input, []).append(number)
    return found


def descendants(snapshot: Snapshot, numbers: Iterable[int]) -> dict[int, int]:
    """These runs and all beneath them, each with the one of these that it comes from."""
    found = {number: number for number in numbers}
    level = list(found)
    while level:
        rows = snapshot.rows(_beneath, level)
        found.update((number, found[parent]) for number, parent in rows)
        level = [number for number, _ in rows]
    return found


_OPEN = runs.c.ended_ms.is_(None)


@Statement
def _first_open(parent: Param) -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.parent == parent, _OPEN).order_by(runs.c.number).limit(1)


@Statement
def _open(parent: Param) -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.parent == parent, _OPEN).order_by(runs.c.number).with_for_update()


@Statement
def _current(parent: Param) -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.parent == parent, ~runs.c.superseded).order_by(runs.c.number).with_for_update()


@Statement
def _former(parent: Param, workflow: Param) -> sa.ClauseElement:
    alike = runs.c.parent == parent, runs.c.superseded, runs.c.workflow + "" == workflow
    return sa.select(runs.c.number, runs.c.input).where(*alike).order_by(runs.c.number.desc())


@Statement
def _beneath(parents: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number, runs.c.parent).where(among(runs.c.parent, parents))
