"""A signal is kept until its run reaches the node of that name."""

from typing import NamedTuple

import sqlalchemy as sa

from ..artifacts import Artifact
from ..definition.plan import NodePlan, Plan
from ..errors import RemitError
from ..ledger.schema import signals
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from .commands import require_open
from .draft import Draft
from .transitions import wake

SIGNALS_MAX = 1000
"""For one node of one run."""


class Signal(NamedTuple):
    position: int
    key: str | None
    payload: str
    taken: bool


_PUT = insert(signals, ("run", "name", *Signal._fields), on_conflict="replace")


def node_for(plan: Plan, run_id: str, name: str) -> NodePlan:
    names = [node.id for node in plan.nodes if node.kind == "signal"]
    if name not in names:
        hint = f"It waits for {', '.join(names)}." if names else "It waits for none."
        hint += " A child's signal goes to the child." * plan.has_children
        raise RemitError("E_NOT_FOUND", f"Run {run_id} has no signal {name!r:.140}.", hint)
    return plan.node(name)


def send(tx: Transaction, draft: Draft, by: str, name: str, payload: Artifact, key: str | None) -> None:
    run, step = draft.run, draft.steps.get(name)
    require_open(draft, "signalled")
    kept = of_node(tx, run.number, name)
    passed = step is not None and step.finished and not run.next_input
    # With no key to go by, a signal is a repeat if the same payload still waits, or has been this generation's.
    alike = any(each.payload == payload.ref and (passed or not each.taken) for each in kept)
    if alike if key is None else any(each.key == key for each in kept):
        draft.emit_node("signal.repeated", name, key=key, by=by)
        return
    if passed:
        message = f"Run {run.id} has gone past its wait for `{name}`, so nothing would read this signal."
        raise RemitError("E_SIGNAL_LATE", message, f"See what it did: remit show {run.id}")
    if len(kept) >= SIGNALS_MAX:
        message = f"Run {run.id} has had {SIGNALS_MAX:,} signals `{name}`."
        raise RemitError("E_STATUS", message, "A wait takes only the first; send no more.")
    tx.queue(_PUT, (run.number, name, len(kept), key, draft.store(payload), False))
    draft.emit_node("signal.received", name, key=key, payload=payload.ref, by=by)
    if run.node == name:
        wake(draft, "signal")


def of_node(snapshot: Snapshot, run: int, name: str) -> list[Signal]:
    return list(map(Signal._make, snapshot.rows(_of_node, run, name)))


def first_waiting(snapshot: Snapshot, run: int, name: str) -> Signal | None:
    return next((each for each in of_node(snapshot, run, name) if not each.taken), None)


def take(tx: Transaction, run: int, name: str, signal: Signal) -> None:
    tx.queue(_PUT, (run, name, *signal._replace(taken=True)))


@Statement
def _of_node(run: Param, name: Param) -> sa.ClauseElement:
    its = signals.c.run == run, signals.c.name == name
    return sa.select(*signals.c[Signal._fields]).where(*its).order_by(signals.c.position)
