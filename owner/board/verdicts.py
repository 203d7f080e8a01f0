"""Accept, reject or cancel a task. Each is an operation for the writer."""

from collections.abc import Collection
from dataclasses import dataclass

from ...engine import RemitError
from ...engine.ledger.transaction import Transaction
from ...engine.runs.reading.viewer import moment
from .caller import Caller
from .draft import Draft
from .reading.records import evidence_of, misfiled, unresolved_blockers
from .refusals import refusal
from .state_machine import decide
from .tables import waivers
from .task_rows import TaskRow
from .verification.files import Survey
from .verification.receipts import proving_receipt
from .views import Accepted, EvidenceBasis, Move, Notice, Rejected, Waiver

_BLOCKERS_QUOTED_MAX = 25


@dataclass(frozen=True, slots=True)
class Seen:
    """A task as its judge read it, so that a verdict is not given on other work. What is None is not compared."""

    status: str | None = None
    generation: int | None = None

    def require(self, task: TaskRow) -> None:
        if self.status not in (None, task.status) or self.generation not in (None, task.generation):
            raise RemitError("E_STALE", f"Task {task.id} has had a verdict since it was read.", "Read it again.")


def accept(
    tx: Transaction,
    caller: Caller,
    id: int,
    note: str | None,
    waiver: str | None,
    files: Survey | None = None,
    relying_on: Collection[int] | None = None,
) -> Accepted:
    """`files` is the state of a verified task's files, read just before, so that the writer only stats them.

    `relying_on` narrows what counts as evidence.
    """
    draft = Draft.of(tx, caller, id)
    task = draft.task
    status = decide(task, "accept", caller)
    _check_unhindered(tx, task)
    evidence = {id: path for id, path in evidence_of(tx, task).items() if relying_on is None or id in relying_on}
    receipt = proving_receipt(tx, task, files).id if task.verification and not waiver else None
    if not (evidence or receipt or waiver):
        raise refusal("E_EVIDENCE_MISSING", f"Task {id} has no unrefuted fact, artifact or evidence path.")

    warnings: list[Notice] = []
    waived = None
    if waiver:
        draft.attach(waivers, at_ms=tx.now_ms, generation=task.generation, reason=waiver.encode())
        waived = Waiver(reason=waiver, generation=task.generation, by=caller.id, at=moment(tx.now_ms))
        warnings.append(Notice(code="W_WAIVED", message="It was accepted on a waiver, which is not a verification."))
    if evidence and not receipt and not any(evidence.values()):
        warnings.append(Notice(code="W_NO_EVIDENCE_PATH", message="None of its evidence has a path to check."))
    grounds = [f"receipt {receipt}"] * bool(receipt) + [f"#{fact}" for fact in evidence]
    verdict = f"Accepted on a waiver, not verified ({waiver})" if waiver else "Accepted"
    verdict += f", relying on {', '.join(grounds)}" if grounds else ""
    draft.record(_with_note(verdict, note))
    task.accepted_receipt = receipt
    draft.become(status)
    draft.save()
    pointers = sum(evidence.values())
    return Accepted(
        **draft.answer(*warnings),
        evidence_basis=EvidenceBasis(
            count=len(evidence), fact_ids=[*evidence], with_pointer=pointers, receipt_id=receipt
        ),
        resolved_blockers=task.resolved_blockers,
        execution_verified=receipt is not None,
        waiver=waived,
    )


def reject(tx: Transaction, caller: Caller, id: int, reason: str) -> Rejected:
    draft = Draft.of(tx, caller, id)
    task = draft.task
    status = decide(task, "reject", caller)
    verdict = task.status if task.closed else None
    late = unresolved_blockers(tx, task) if task.closed else []
    task.generation += 1
    task.accepted_receipt = None
    draft.become(status)
    draft.record(_with_note(f"Reopened after being {verdict}" if verdict else "Rejected", reason))
    draft.save()
    return Rejected(**draft.answer(), reopened=bool(verdict), previous_status=verdict, late_blockers=late)


def cancel(tx: Transaction, caller: Caller, id: int, note: str | None) -> Move:
    draft = Draft.of(tx, caller, id)
    status = decide(draft.task, "cancel", caller)
    draft.record(_with_note("Cancelled", note))
    draft.become(status)
    draft.save()
    return Move(**draft.answer())


def _check_unhindered(tx: Transaction, task: TaskRow) -> None:
    """What no waiver lifts."""
    if strays := misfiled(tx, task):
        counts = ", ".join(f"{count} in {name}" for name, count in strays.items())
        raise refusal("E_STORE_INTEGRITY", f"Rows of task {task.id} carry another scope: {counts}.")
    if blockers := unresolved_blockers(tx, task):
        listed = [f"#{each.id} {each.statement!r}" for each in blockers[:_BLOCKERS_QUOTED_MAX]]
        listed += [f"#{each.id}" for each in blockers[_BLOCKERS_QUOTED_MAX:]]
        raise refusal("E_BLOCKERS_OPEN", f"Task {task.id} has unresolved blockers: {'; '.join(listed)}.")


def _with_note(verdict: str, note: str | None) -> str:
    return f"{verdict}: {note}" if note else f"{verdict}."
