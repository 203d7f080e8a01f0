"""The commands that move an agent which waits for a person: an answer, and a top-up."""

from typing import Any

import sqlalchemy as sa

from ..artifacts import Artifact, parse
from ..errors import RemitError, bad_input
from ..ledger.schema import events
from ..ledger.sql import Param, Statement
from ..ledger.transaction import Transaction
from ..outcomes import Reason
from .commands import describe, require_open
from .draft import Draft
from .spending import Budget, accounts_of, set_ceiling
from .transitions import wake


def answer(tx: Transaction, draft: Draft, by: str, value: Artifact, revision: int | None) -> None:
    asked = _awaited(tx, draft, "input", "agent.asked", "answered", revision)
    if (names := asked.get("answerers")) is not None and by not in names:
        message = f"{by!r} may not answer the question of run {draft.run.id}."
        raise RemitError("E_NOT_ALLOWED", message, f"It is for {', '.join(names) or 'nobody'}.")
    draft.emit_node("agent.answered", draft.run.node, call=asked["call"], answer=draft.store(value), by=by)
    wake(draft, "input")


def top_up(tx: Transaction, draft: Draft, by: str, more: Budget, revision: int | None) -> None:
    """With no amounts, what ran out is granted once more. An amount is on top of any overshoot."""
    run, node = draft.run, draft.run.node or ""
    short = _awaited(tx, draft, "budget", "budget.spent", "topped up", revision)
    granted = more.amounts() or short["lacks"]
    if still := [name for name in short["lacks"] if name not in granted]:
        raise bad_input(f"Run {run.id} has run out of {still[0]}.", f"Give `{still[0]}` too, or no amount at all.")
    spent = accounts_of(tx, [run.number])[run.number, node].spent.amounts()
    ceiling = {name: max(most, spent[name]) + granted.get(name, 0) for name, most in short["budget"].items()}
    set_ceiling(tx, run.number, node, Budget(**ceiling))
    draft.emit_node("budget.raised", node, by=by, **granted)
    wake(draft, "budget")


def _awaited(tx: Transaction, draft: Draft, reason: Reason, kind: str, verb: str, revision: int | None) -> Any:
    """The data of the event that began the wait."""
    run = draft.run
    require_open(draft, verb)
    if revision is not None and revision != run.revision:
        message = f"The command rests on revision {revision} of run {run.id}, which is now at {run.revision}."
        raise RemitError("E_STALE", message, f"Read it again: remit show {run.id}")
    if run.reason != reason:
        message = f"Run {run.id} is {describe(draft)}, and can be {verb} only while it waits for {reason}."
        raise RemitError("E_STATUS", message, f"See what moves it: remit show {run.id}")
    return parse(tx.column(_latest, run.number, kind)[0])


@Statement
def _latest(run: Param, kind: Param) -> sa.ClauseElement:
    its = events.c.run == run, events.c.kind == kind
    return sa.select(events.c.data).where(*its).order_by(events.c.seq.desc()).limit(1)
