"""What any caller does to a task on its way to a verdict. Each is an operation for the writer."""

import sqlalchemy as sa

from ...engine.ledger.sql import Param, Statement
from ...engine.ledger.transaction import Transaction
from ...engine.runs.reading.viewer import moment
from .arguments import NewFact
from .caller import Caller, DispatcherCaller
from .draft import Draft
from .reading.records import facts_of, of_task, unresolved_blockers
from .refusals import refusal
from .state_machine import decide
from .tables import facts, handoffs
from .views import Check, Fact, Handoff, Move, Notice


def open_task(
    tx: Transaction, caller: Caller, title: str, note: str | None, check: Check | None, part_of: int | None = None
) -> Move:
    """For the dispatcher, `part_of` is the owned task that this is a stage of, or None for that task itself."""
    draft = Draft.new(tx, caller, title, note, check and check.model_dump_json())
    draft.task.owned_by = (part_of or draft.task.id) if isinstance(caller, DispatcherCaller) else None
    draft.save()
    return Move(**draft.answer())


def claim(tx: Transaction, caller: Caller, id: int, to: str) -> Move:
    draft = Draft.of(tx, caller, id)
    task = draft.task
    if (status := decide(task, "claim", caller, to)) == task.status:
        return Move(**draft.answer(already=True))
    if task.claimant not in (None, to):
        draft.record(said := f"Reassigned from {task.claimant} to {to}.")
        _hand_off(draft, to, said)
    task.claimant = to
    draft.become(status)
    draft.save()
    return Move(**draft.answer())


def file_fact(tx: Transaction, caller: Caller, id: int, fact: NewFact) -> Fact:
    draft = Draft.of(tx, caller, id)
    decide(draft.task, "blocker" if fact.kind == "blocker" else "fact", caller)
    if fact.resolves is not None:
        if fact.kind != "decision" or fact.confidence == "REFUTED":
            raise refusal("E_RESOLUTION_INVALID", f"A {fact.confidence} {fact.kind} resolves nothing.")
        if not tx.rows(_blocker, fact.resolves, id, caller.scope):
            raise refusal("E_RESOLUTION_INVALID", f"Fact {fact.resolves} is not a blocker of task {id}.")
    draft.file(fact)
    filed = facts_of(tx, draft.task, 1)[0]
    if draft.task.owned_by and (fact.kind == "blocker" or fact.resolves):
        tx.tell("blockers", draft.task.owned_by)
    draft.save()
    return filed


def hand_off(tx: Transaction, caller: Caller, id: int, to: str, note: str) -> Handoff:
    draft = Draft.of(tx, caller, id)
    decide(draft.task, "fact", caller)
    handoff = _hand_off(draft, to, note)
    draft.save()
    return handoff


def submit(tx: Transaction, caller: Caller, id: int, note: str | None) -> Move:
    draft = Draft.of(tx, caller, id)
    task = draft.task
    already = (status := decide(task, "submit", caller)) == task.status
    warnings: list[Notice] = []
    if task.blockers:
        ids = ", ".join(f"#{blocker.id}" for blocker in unresolved_blockers(tx, task))
        message = f"It cannot be accepted until a decision resolves each of its blockers: {ids}."
        warnings.append(Notice(code="W_BLOCKERS_OPEN", message=message))
    if task.claimant is None:
        warnings.append(Notice(code="W_UNCLAIMED", message="Nobody has claimed it, so nobody answers for it."))
    if not already:
        if note:
            draft.record(f"Submitted: {note}")
        task.submitted_ms = tx.now_ms
        draft.become(status)
        draft.save()
    return Move(**draft.answer(*warnings, already=already))


def _hand_off(draft: Draft, to: str, note: str) -> Handoff:
    task, now_ms = draft.task, draft.tx.now_ms
    id = draft.attach(handoffs, at_ms=now_ms, claimant=task.claimant, recipient=to, note=note.encode())
    by, at = draft.caller.id, moment(now_ms)
    return Handoff(id=id, task_id=task.id, claimant=task.claimant, to=to, note=note, by=by, at=at)


@Statement
def _blocker(id: Param, task: Param, scope: Param) -> sa.ClauseElement:
    return sa.select(facts.c.id).where(facts.c.id == id, of_task(facts, task, scope), facts.c.kind == "blocker")
