"""The course of an effect: each change of its state, with what that means for its run."""

from dataclasses import replace

from ..engine.artifacts import Artifact
from ..engine.errors import Failure
from ..engine.ledger.transaction import Transaction
from ..engine.log import logger
from ..engine.outcomes import Failed, Outcome, Output, Problem, Wait
from ..engine.runs.draft import Draft
from ..engine.runs.store import RunStore
from ..engine.runs.transitions import conclude, outcome_of_error, wake
from ..engine.worker.evidence import failure_problem
from . import partial, records, resources
from .adapter import Pending
from .adapter_calls import Absent, Applied, Doubt, Finding, Port, Refused, Unsent, doubt
from .history import kin
from .schema import EffectRow
from .views import State

FAILED_LOOKS_MAX = 5
"""After these, a person is told. The looks go on, more and more slowly."""

RESTORED = "E_RESTORED"
"""The code of an effect that is unknown only because a restore may have lost the record of its send."""

_LOOK_MS = 250
_POLL_MS_MAX = 30_000
_LOOK_MS_MAX = 15 * 60_000


class Course:
    """Edits the effect's row and the run's draft; the caller saves both. A method gives the node's outcome, if any."""

    def __init__(self, tx: Transaction, store: RunStore, draft: Draft, effect: EffectRow) -> None:
        self.tx = tx
        self.store = store
        self.draft = draft
        self.effect = effect

    @classmethod
    def load(cls, tx: Transaction, store: RunStore, draft: Draft, id: str) -> "Course":
        return cls(tx, store, draft, records.load(tx, id))

    def move(self, outcome: Outcome | None) -> None:
        """Store the effect, and give its node the outcome."""
        records.put(self.tx, self.effect)
        if outcome is not None:
            conclude(self.draft, outcome)

    @property
    def is_current(self) -> bool:
        return self.draft.run.effect == self.effect.id

    def emit(self, kind: str, **data: object) -> None:
        self.draft.emit_node(f"effect.{kind}", self.effect.node, effect=self.effect.id, **data)

    def become(self, state: State, problem: Problem | None = None, **data: object) -> None:
        effect = self.effect
        if state != effect.state or data:
            self.emit(state, **data, **{"code": problem.code, "message": problem.message} if problem else {})
        effect.state, effect.problem = state, problem and problem.text()
        effect.settled_ms = self.tx.now_ms if state in ("applied", "failed", "denied", "abandoned") else None
        if not effect.unsettled:
            if effect.sender:
                kin.release(self.tx, self.store, self.draft.run)
            effect.sender = None
            resources.release(self.tx, self.store, effect)
        if self.is_current:
            self.draft.run.unsettled = effect.unsettled

    def apply(self, receipt: Artifact, **data: object) -> Outcome | None:
        """A receipt settles an effect however late it comes, even against a person's word."""
        effect = self.effect
        if effect.state == "applied":
            return None
        effect.receipt = self.draft.store(receipt)
        self.become("applied", None, receipt=receipt.ref, **data)
        if not self.is_current:
            effect.hold_at(effect.run, effect.generation, None)
            log = logger(run=effect.run_id, node=effect.node, effect=effect.id)
            self.tx.after.append(lambda: log.error("an effect was applied after its run had gone on without it"))
            return None
        effect.hold_at(effect.run, self.draft.run.generation, effect.node)
        return Output(receipt)

    def fail(self, failure: Failure, **data: object) -> Outcome:
        problem, evidence = failure_problem(failure)
        self.become("failed", problem, **data)
        return Failed(problem, evidence)

    def deny(self, code: str, message: str, **data: object) -> Outcome:
        self.become("denied", problem := Problem(code, message), **data)
        return Failed(problem)

    def expire(self) -> Outcome:
        return self.deny("E_APPROVAL_EXPIRED", f"The approval of effect {self.effect.id} was not used in time.")

    def not_applied(self, **data: object) -> None:
        """It is proved that no send has landed or will."""
        self.emit("not_applied", **data)
        self.effect.state, self.effect.resent, self.effect.stray = "prepared", False, False
        self.become("prepared")

    def after_send(self, send: int, finding: Finding, if_unsent: Outcome | None) -> Outcome | None:
        effect = self.effect
        if isinstance(finding, Applied):
            return self.apply(finding.receipt)
        if effect.sends != send or not effect.unsettled:
            return None
        effect.gone_ms = effect.gone_ms or self.tx.now_ms
        match finding:
            case Pending():
                return self._poll()
            case Refused(failure) if not effect.resent:
                return self.fail(failure)
            case Unsent() if not effect.resent:
                self.become("prepared")
                return if_unsent
            case Absent(Artifact() as rest) if not effect.resent:
                return self._apply_part(rest)
            case Doubt():
                return self.unknown(finding)
            case _:
                return self.unknown(doubt("it was sent again and turned away, but the first send may have landed"))

    def unknown(self, why: Doubt) -> Wait:
        """Look at once, the first time."""
        self.become("unknown", why.problem)
        return self.wait(why.problem, self._backoff_ms(_LOOK_MS_MAX) if why.lasting or self.effect.resent else 0, why)

    def after_look(self, finding: Finding | None, began_ms: int, port: Port | None, vanished: bool) -> Outcome | None:
        """`finding` is None if the adapter has no lookup. `vanished` says that the sender's lease has lapsed."""
        effect, run = self.effect, self.draft.run
        effect.looks += 1
        match finding:
            case Refused(failure):
                return self.fail(failure, by="reconcile")
            case Pending():
                effect.failed_looks = 0
                return self._poll()
            case Doubt():
                return self.no_wiser(finding)
            case _:
                pass
        assert port
        if (known := self._problem()) and known.code == "E_MISMATCH":
            return self.no_wiser(Doubt(known, lasting=True))
        ripe_ms = effect.ripe_ms(port.acting.settle)
        proved = finding if isinstance(finding, Absent) and ripe_ms is not None and began_ms >= ripe_ms else None
        suspected = known if known and known.code == RESTORED else None
        if proved and not proved.rest:
            return self._clear() if suspected else self._send_anew()
        if suspected and finding is None:
            message = f"{suspected.message}; the adapter has no `reconcile`"
            return self.no_wiser(Doubt(replace(suspected, message=message), lasting=True))
        commanded = run.cancel or run.paused or run.next_input or run.next_digest
        may_resend = port.adapter.idempotent or (proved and port.can_send_rest)
        if may_resend and not (commanded or suspected) and run.retries < effect.retries_max:
            self.become("unknown", known)
            self.draft.stop_waiting()
            run.status, run.retries = "queued", run.retries + 1
            return None
        if proved and proved.rest:
            return self._apply_part(proved.rest, by="reconcile")
        if finding is None:
            return self.no_wiser(doubt("the adapter has no `reconcile`", lasting=True))
        if ripe_ms is None:
            who = "its sender" if effect.gone_ms is None else "the platform or an earlier sender"
            return self.no_wiser(doubt(f"it is not found, but {who} may still be at work", lasting=vanished))
        self.become("unknown", known)
        settling = doubt("it is not found so far, and is sent again if that holds for the adapter's `settle` time")
        return self.wait(settling.problem, min(self._backoff_ms(_POLL_MS_MAX), ripe_ms - self.tx.now_ms), settling)

    def wait(self, problem: Problem, delay_ms: int, why: Doubt) -> Wait:
        effect = self.effect
        message = (
            f"The outcome of effect {effect.id} (`{effect.adapter}`) is unknown: {problem.message.removesuffix('.')}."
        )
        resolve = f"resolve {effect.id} --revision {effect.revision}"
        command = resolve if why.lasting else f"reconcile {effect.id} {{target}}"
        for_person = why.lasting or effect.failed_looks >= FAILED_LOOKS_MAX
        # After a mismatch, no lookup can say that all is well.
        due_in_ms = None if problem.code == "E_MISMATCH" else max(0, delay_ms)
        return Wait("outcome", replace(problem, message=message, next=problem.next or command), due_in_ms, for_person)

    def no_wiser(self, why: Doubt) -> Wait:
        self.effect.failed_looks += 1
        self.become("unknown", why.problem if why.problem.code == "E_MISMATCH" else self._problem() or why.problem)
        return self.wait(why.problem, self._backoff_ms(_LOOK_MS_MAX), why)

    def _apply_part(self, receipt: Artifact, **data: object) -> Outcome | None:
        """The run must not go on as if all had been sent. A cancel's clean-up needs the receipt as an output."""
        outcome, wait = self.apply(receipt, **data), partial.mark(self.effect)
        return outcome if outcome is None or self.draft.run.cancel else wait

    def _poll(self) -> Wait:
        effect = self.effect
        if effect.state != "dispatched" or not effect.looks:
            self.emit("pending")
        # Once the platform has accepted it, no lookup that misses it proves that it will not land.
        effect.state, effect.problem, effect.stray = "dispatched", None, True
        message = f"Effect {effect.id} (`{effect.adapter}`) has been accepted, and is not finished."
        problem = Problem("E_PENDING", message, next=f"reconcile {effect.id} {{target}}")
        return Wait("outcome", problem, self._backoff_ms(_POLL_MS_MAX))

    def _clear(self) -> None:
        """No send has failed, so no retry is used up."""
        self.not_applied(by="reconcile")
        wake(self.draft, "outcome")

    def _send_anew(self) -> Outcome:
        effect, run = self.effect, self.draft.run
        self.not_applied(by="reconcile")
        problem = Problem("E_NOT_APPLIED", f"Send {effect.sends} of effect {effect.id} did not take effect.")
        if run.retries < effect.retries_max:
            return Wait("retry", problem, 0)
        return outcome_of_error(run, self.draft.plan.node(effect.node), problem)

    def _problem(self) -> Problem | None:
        return Problem.parse(self.effect.problem) if self.effect.problem else None

    def _backoff_ms(self, most: int) -> int:
        return min(_LOOK_MS * 2 ** min(self.effect.looks, 20), most)
