"""The commit before a send. It checks the run's commands, history, authorization, approval, fences and resources."""

from collections.abc import Sequence
from dataclasses import dataclass
from shlex import quote

from ..engine.artifacts import Artifact
from ..engine.outcomes import Outcome, Output, Problem, Stopped, Wait
from ..engine.redaction import storable
from ..engine.runs.transitions import stop_cause
from . import fences, partial, records, resources, restores
from .adapter_calls import Doubt, doubt
from .authorization import Ask, Decision, Deny
from .history import kin, pool, precedents
from .schema import EffectRow
from .transitions import RESTORED, Course
from .views import Fence


@dataclass(frozen=True)
class Proposal:
    """What an attempt would send, and what the authorizer has just said of it."""

    effect: EffectRow
    request: Artifact
    is_new: bool
    decision: Decision
    resources: Sequence[str]
    retries_max: int
    sender: str
    idempotent: bool
    rest_after: float | None
    """The adapter's `settle`, if it can send what an earlier send left out."""
    wary: bool
    """Whether it must be looked up first, if a restore may have lost the record of its send."""


def admit(course: Course, proposal: Proposal, stopping: bool) -> Outcome | None:
    """None if the effect is now `dispatched`, and so must be sent. Otherwise the node's outcome."""
    effect, draft, run = course.effect, course.draft, course.draft.run
    if stopping or run.paused or run.next_digest or stop_cause(run, draft.plan.node(effect.node)):
        return Stopped("asked to stop")
    if effect.state == "applied" and effect.receipt:  # In part, or by a receipt that came after the node had failed.
        if wait := partial.obstacle(course.tx, run.number, effect):
            return wait
        effect.hold_at(run.number, run.generation, effect.node)
        records.put(course.tx, effect)
        return Output(course.tx.artifact(effect.receipt))
    beside = None
    if not effect.unsettled:
        family, held = pool.history_of(course.tx, run, draft.steps, effect.request)
        if wait := kin.obstacle(course.tx, run, family):
            return wait
        same, beside = precedents.consult(effect, family, held, run.root or run.number)
        if same:
            return partial.obstacle(course.tx, run.number, same) or _take_over(course, same)
    run.effect = effect.id
    if effect.settled_ms:  # A retry of a node that failed: it needs its approval anew.
        effect.approved_by = effect.approved_ms = effect.expires_ms = None
        effect.resent = effect.stray = False
        course.become("prepared")
    if effect.unsettled:
        outcome = _resend(course, proposal)
    elif proposal.wary and (restore := restores.bearing_on(course.tx, course.store, run, effect)):
        outcome = _obstacle(course, proposal) or _suspect(course, proposal, restore)
    else:
        outcome = _first_send(course, proposal, beside)
    if outcome is None:
        _dispatch(course, proposal)
    if proposal.is_new and run.family:
        effect.pool, effect.pool_owner = run.family, run.root or run.number
    records.add(course.tx, effect) if proposal.is_new else records.put(course.tx, effect)
    return outcome


def _first_send(course: Course, proposal: Proposal, beside: EffectRow | None) -> Outcome | None:
    effect, decision, now_ms = course.effect, proposal.decision, course.tx.now_ms
    if isinstance(decision, Deny):
        return course.deny("E_DENIED", storable(f"Effect {effect.id} was denied: {decision.reason}"))
    if beside and beside.id != effect.earlier:
        effect.earlier, effect.approved_by, effect.approved_ms = beside.id, None, None
    if isinstance(decision, Ask) or beside:
        if not effect.approved_by:
            return _ask(course, decision if isinstance(decision, Ask) else None, beside)
        if effect.expires_ms is not None and now_ms >= effect.expires_ms:
            return course.expire()
    return _obstacle(course, proposal)


def _obstacle(course: Course, proposal: Proposal) -> Wait | None:
    effect = course.effect
    if fence := fences.barring(course.tx, effect.adapter):
        resources.release(course.tx, course.store, effect)
        return Wait("fence", _fenced(fence, f"Effect {effect.id} is held by"), for_person=True)
    return resources.take(course.tx, course.store, effect, proposal.resources)


def _suspect(course: Course, proposal: Proposal, restore: restores.Restore) -> Wait:
    """It comes before authorization, since a denial would not undo what the lost ledger sent."""
    effect = course.effect
    effect.restore, effect.sender, effect.retries_max = restore.fence, proposal.sender, proposal.retries_max
    # Lifting the fence is a person's word that the lost ledger's workers have stopped.
    effect.gone_ms, effect.looks, effect.failed_looks = restore.lifted_ms or course.tx.now_ms, 0, 0
    course.draft.run.attempts -= 1
    message = "the ledger has been restored from a backup, and it may have been sent after that was taken"
    return course.unknown(Doubt(Problem(RESTORED, message)))


def _resend(course: Course, proposal: Proposal) -> Outcome | None:
    """An earlier send may have landed, so a refusal now fails nothing: it only leaves the outcome unknown."""
    effect, decision = course.effect, proposal.decision
    approved = effect.approved_by and (effect.expires_ms is None or course.tx.now_ms < effect.expires_ms)
    refused = isinstance(decision, Deny) or (isinstance(decision, Ask) and not approved)
    fence = fences.barring(course.tx, effect.adapter)
    ripe_ms = None if proposal.rest_after is None else effect.ripe_ms(proposal.rest_after)
    is_safe = proposal.idempotent or (ripe_ms is not None and course.tx.now_ms >= ripe_ms)
    if is_safe and not refused and not fence:
        effect.resent, effect.stray = True, effect.stray or effect.gone_ms is None
        return None
    course.draft.run.retries -= 1
    if fence and not refused:
        return course.no_wiser(Doubt(_fenced(fence, "it cannot be sent again past"), lasting=True))
    return course.no_wiser(doubt("it may not be sent again", lasting=True))


def _fenced(fence: Fence, opening: str) -> Problem:
    message = f"{opening} the fence over {fence.adapters!r} that {fence.by} raised"
    message += f": {fence.reason}" if fence.reason else "."
    return Problem("E_FENCED", message, next=f"fence --lift {quote(fence.adapters)}")


def _ask(course: Course, ask: Ask | None, beside: EffectRow | None) -> Wait:
    effect, now_ms = course.effect, course.tx.now_ms
    reasons = [str(ask.reason)] if ask else []
    if beside:
        where = f"generation {beside.generation}" if beside.run == effect.run else f"run {beside.run_id} of its family"
        reasons.append(f"effect {beside.id} has already been applied, in {where}")
    effect.reason, effect.asks = storable("; ".join(reasons)), effect.asks + 1
    effect.expires_ms = ask and ask.expires_ms(now_ms)
    course.become("asking", reason=effect.reason)
    message = f"Effect {effect.id} (`{effect.adapter}`) needs approval: {effect.reason}"
    delay_ms = None if effect.expires_ms is None else effect.expires_ms - now_ms
    return Wait("approval", Problem("E_APPROVAL_NEEDED", message, next=f"approve {effect.id}"), delay_ms, True)


def _take_over(course: Course, same: EffectRow) -> Outcome:
    run = course.draft.run
    if course.is_current:
        course.become("abandoned")
        records.put(course.tx, course.effect)
    pool.take_over(course.tx, same, run)
    course.draft.emit_node("effect.carried", effect=same.id, generation=same.generation)
    return Output(course.tx.artifact(same.receipt or ""))


def _dispatch(course: Course, proposal: Proposal) -> None:
    effect = course.effect
    effect.sends, effect.retries_max, effect.sender = effect.sends + 1, proposal.retries_max, proposal.sender
    effect.dispatched_ms, effect.gone_ms, effect.failed_looks = course.tx.now_ms, None, 0
    effect.looks = effect.looks if effect.resent else 0
    course.become("dispatched", adapter=effect.adapter, approved_by=effect.approved_by)
