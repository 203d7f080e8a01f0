"""The commands that move an agent which waits for a person: an answer, and a top-up."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ...artifacts import Artifact, parse
from ...budget import Budget
from ...errors import RemitError, bad_input
from ...ledger.schema import events, runs
from ...ledger.sql import Param, Statement
from ...ledger.transaction import Transaction
from ...outcomes import Reason
from ..children.relatives import holding_up
from ..commands import describe, require_open
from ..draft import Draft
from ..store import RunStore
from ..transitions import wake
from .spending import accounts_of, set_ceiling


def answer(tx: Transaction, draft: Draft, by: str, value: Artifact, revision: int | None) -> None:
    asked = _awaited(tx, draft, "input", "agent.asked", "answered", revision)
    if (names := asked.get("answerers")) is not None and by not in names:
        message = f"{by!r} may not answer the question of run {draft.run.id}."
        raise RemitError("E_NOT_ALLOWED", message, f"It is for {', '.join(names)}.")
    draft.emit_node("agent.answered", draft.run.node, call=asked["call"], answer=draft.store(value), by=by)
    wake(draft, "input")


def top_up(tx: Transaction, draft: Draft, by: str, store: RunStore, more: Budget, revision: int | None) -> None:
    """With no amounts, what ran out is granted once more. An amount is on top of any overshoot."""
    run = draft.run
    short = _awaited(tx, draft, "budget", "budget.spent", "topped up", revision)
    granted, (number, node) = more.amounts() or short["lacks"], short["account"]
    if still := [name for name in short["lacks"] if name not in granted]:
        raise bad_input(f"Run {run.id} has run out of {still[0]}.", f"Give `{still[0]}` too, or no amount at all.")
    account, budget = accounts_of(tx, [number])[number, node], short["budget"]
    spent = account.spent.amounts()
    raised = {name: max(budget[name], spent[name]) + granted[name] for name in granted if name in budget}
    set_ceiling(tx, number, node, replace(account.ceiling, **raised))
    draft.emit_node("budget.raised", run.node, by=by, **granted)
    wake(draft, "budget")
    for other in tx.locked(_short_of_budget, run.root or run.number) if run.root or run.fanout else ():
        if other.number != run.number and _told(tx, other.number, "budget.spent")["account"] == short["account"]:
            wake(woken := store.draft(tx, other), "budget")
            store.save(tx, woken)


def _awaited(tx: Transaction, draft: Draft, reason: Reason, kind: str, verb: str, revision: int | None) -> Any:
    """The data of the event that began the wait."""
    run = draft.run
    require_open(draft, verb)
    if revision is not None and revision != run.revision:
        message = f"The command rests on revision {revision} of run {run.id}, which is now at {run.revision}."
        raise RemitError("E_STALE", message, f"Read it again: remit show {run.id}")
    # A parent can be topped up in its children's place. An answer must name the one that asked.
    waiter = holding_up(tx, run) if reason == "budget" else run
    if waiter.reason != reason:
        message = f"Run {run.id} is {describe(draft)}, and can be {verb} only while it waits for {reason} itself."
        raise RemitError("E_STATUS", message, f"See what moves it: remit show {run.id}")
    return _told(tx, waiter.number, kind)


def _told(tx: Transaction, run: int, kind: str) -> Any:
    return parse(tx.column(_latest, run, kind)[0])


@Statement
def _short_of_budget(root: Param) -> sa.ClauseElement:
    within = runs.c.root == root, runs.c.ended_ms.is_(None), runs.c.reason + "" == "budget"
    return sa.select(runs).where(*within).with_for_update()


@Statement
def _latest(run: Param, kind: Param) -> sa.ClauseElement:
    its = events.c.run == run, events.c.kind == kind
    return sa.select(events.c.data).where(*its).order_by(events.c.seq.desc()).limit(1)
