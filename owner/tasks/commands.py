"""What a person's commands do to a task. Each refuses before it changes anything."""

from collections.abc import Mapping, Sequence
from functools import partial

from ...engine.artifacts import Artifact
from ...engine.definition.plan import Plan
from ...engine.errors import RemitError, bad_input
from ...engine.outcomes import Problem
from ...engine.redaction import storable
from ...engine.runs import commands as run_commands
from ...engine.runs.draft import Draft
from .. import verdicts, work
from . import minutes, plans, reviews
from .admission import admit, go_again
from .case import Case
from .decisions import Proposal
from .dossier import Answer, StageRecord
from .rules import suggest
from .state import is_named

ANSWERS_MAX = 100


def confirm(case: Case, by: str, named: object, revision: int | None) -> None:
    """It lets the stage start, and approves none of its effects."""
    stage = _require_open(case).dossier.current
    if stage is None or not (stage.unconfirmed and stage.digest):
        raise _not_now(case, "No stage waits for confirmation.")
    if named not in (None, stage.id) and not is_named(stage.name, stage.workflow, named):
        raise _not_now(case, f"The stage that waits for confirmation is `{stage.name}`.")
    _require_seen(case, revision, since=stage.bound_at)
    stage.confirmed_by = by
    if stage.run and not case.dossier.paused:
        _command_runs(case, partial(run_commands.resume, by=by))
    case.emit("stage.confirmed", stage, by=by)


def answer(case: Case, by: str, value: Artifact, revision: int | None) -> None:
    dossier = _require_open(case).dossier
    if (question := dossier.question) is None:
        raise _not_now(case, "No question is open.")
    _require_seen(case, revision, since=question.revision)
    stage = dossier.current
    dossier.answers = [
        *dossier.answers[1 - ANSWERS_MAX :],
        Answer(question.text, case.tx.store(value), by, stage and stage.id),
    ]
    case.emit("task.answered", by=by, answer=value.ref)
    _look_again(case)


def amend(
    case: Case,
    by: str,
    requirement: Artifact | None,
    acceptance: Sequence[str] | Mapping[str, str] | None,
    revision: int | None,
) -> None:
    """A new requirement voids every stage. A reworded item voids the stages from the first that proves it."""
    dossier = _require_open(case).dossier
    _require_seen(case, revision, since=dossier.amended_at)
    reworded = {old: new for old, new in acceptance.items() if old != new} if isinstance(acceptance, Mapping) else {}
    if strays := [old for old in reworded if old not in dossier.items]:
        raise bad_input(f"{strays[0]!r:.140} is not an acceptance item.", f"The items are {dossier.items}.")
    if acceptance is not None:
        listed = dossier.items if isinstance(acceptance, Mapping) else acceptance
        dossier.items = list(dict.fromkeys(reworded.get(item, item) for item in listed))
    affected = [n for n, stage in enumerate(dossier.stages) if reworded.keys() & set(stage.proves)]
    for each in (*dossier.stages, *dossier.terms.values()):
        each.proves = [reworded.get(item, item) for item in each.proves]
    if requirement and requirement.ref != dossier.requirement:
        dossier.requirement, affected = case.tx.store(requirement), [0]
        for each in dossier.answers:
            each.stage = None  # It was an answer about the old requirement, and must not be laid over the new.
    voided = plans.redo_from(case, affected[0], f"the task was amended by {by}", by) if affected else []
    case.emit("task.amended", by=by, requirement=requirement and requirement.ref, items=dossier.items, voided=voided)
    dossier.amended_at = case.row.revision
    _look_again(case)


def decide(case: Case, by: str, decision: Proposal | None, revision: int | None) -> None:
    """None takes the rule-following owner's decision."""
    if _require_open(case).dossier.paused:
        raise _not_now(case, "The task is paused.")
    _require_seen(case, revision, since=case.row.revision)
    admit(case, decision or suggest(case.dossier), by, by_person=True)
    reviews.drop(case)
    case.dossier.decisions = 0


def pause(case: Case, by: str) -> None:
    if not _require_open(case).dossier.paused:
        case.dossier.paused = True
        _command_runs(case, partial(run_commands.pause, by=by))
        case.emit("task.paused", by=by)


def resume(case: Case, by: str) -> None:
    """Ends a pause. Otherwise it has the contract or the owner that stopped the task asked again."""
    dossier = _require_open(case).dossier
    if not ((stage := dossier.current) and stage.run and stage.unconfirmed):
        _command_runs(case, partial(run_commands.resume, by=by))
    if not dossier.paused:
        _look_again(case)
    dossier.paused = False
    case.emit("task.resumed", by=by)


def cancel(case: Case, by: str, cleanup: bool) -> None:
    dossier = case.dossier
    if case.row.closed and minutes.status_of(case, case.id) == "accepted":
        raise _ended(case)
    reviews.drop(case)
    for stage in dossier.stages:
        if not stage.proofs and not case.row.closed:
            minutes.void(case, stage, f"the task was cancelled by {by}")
            dossier.retiring += [stage.run] if stage.run else []
    for run in dossier.retiring:
        case.command(run, partial(run_commands.supersede, by=by, cleanup=cleanup))
    if not case.row.closed:
        verdicts.cancel(case.tx, case.steward, case.id, f"by {by}")
        case.row.closed, dossier.paused = True, False
        dossier.halt = dossier.question = dossier.admitted = None
        case.emit("task.cancelled", by=by)


def reopen(case: Case, by: str, reason: str, named: object) -> None:
    """Reject an accepted stage, and plan the later ones afresh."""
    dossier = case.dossier
    late = [each for each in minutes.standings(case.tx, case.row.scope, case.id, dossier).objections if each.late]
    stage = _stage_to_reopen(case, named, {blocker.task_id for blocker in late})
    reason = storable("; ".join([reason, *(blocker.statement for blocker in late)]))
    if case.row.closed:
        minutes.reject(case, case.id, reason)
        work.claim(case.tx, case.steward, case.id, case.steward.id)
        minutes.resolve(case, case.id, [each.id for each in late if each.task_id == case.id], f"Reopened by {by}.")
        case.row.closed = False
    first_void = dossier.stages.index(stage) + 1 if stage else sum(bool(each.proofs) for each in dossier.stages)
    plans.extend(case, plans.void_from(case, first_void, f"the task was reopened by {by}", by))
    if stage:
        minutes.reject(case, stage.id, reason)
        stage.proofs, stage.result, stage.judged, stage.failure = [], None, False, Problem("E_REOPENED", reason)
        stage.blockers, stage.repairs, stage.retries = [each.id for each in minutes.blockers_of(case, stage.id)], 0, 0
    case.emit("task.reopened", stage, by=by, reason=reason)
    _look_again(case)


def upgrade(case: Case, by: str, plan: Plan, keep: bool) -> None:
    """Move the current stage to another definition. Later stages bind when their turn comes."""
    stage = _require_open(case).dossier.current
    if stage is None or stage.workflow != plan.workflow:
        raise bad_input(
            f"The current stage of task {case.id} is not one of `{plan.workflow}`.", "See `remit task show`."
        )
    if not plan.has_contract:
        raise plans.no_contract(plan.workflow)
    if stage.digest in (None, plan.digest):
        return
    if case.dossier.halt and case.dossier.halt.by_person:
        pause(case, by)  # A deploy does not undo a person's stop.
    case.emit("stage.upgraded", stage, was=stage.digest, digest=plan.digest, by=by)
    stage.confirmed_by, stage.bound_at = None, case.row.revision
    if stage.run is None:
        stage.digest = stage.input = None
        case.dossier.admitted, case.dossier.halt = "bind", None
        return
    afresh = stage.failure is not None and stage.failure.code == "E_REOPENED"
    case.revive(stage, by, partial(run_commands.revive_under, by=by, digest=plan.digest, keep=keep, afresh=afresh))
    if stage.stop:
        go_again(case, stage, f"Upgraded by {by}.")


def _stage_to_reopen(case: Case, named: object, blocked: set[int]) -> StageRecord | None:
    accepted = [stage for stage in case.dossier.stages if stage.proofs]
    if named is not None:
        chosen = [stage for stage in accepted if named == stage.id or is_named(stage.name, stage.workflow, named)]
        if not chosen:
            raise _not_now(case, f"No accepted stage is called {named!r:.140}.")
        return next((stage for stage in chosen if stage.name == named), chosen[0])
    if stage := next((stage for stage in accepted if stage.id in blocked), None):
        return stage
    if not case.row.closed:
        raise _not_now(case, "The task is not closed, and no accepted stage of it has a late blocker.")
    return accepted[-1] if minutes.status_of(case, case.id) == "accepted" else None


def _look_again(case: Case) -> None:
    dossier = case.dossier
    dossier.halt = dossier.question = None
    dossier.refusals = dossier.decisions = 0
    if stage := dossier.current:
        stage.judged = False  # Its contract may now see a repair.


def _command_runs(case: Case, change: partial[None]) -> None:
    def if_open(draft: Draft) -> None:
        if draft.run.ended_ms is None:
            change(draft)

    for run in case.dossier.open_runs():
        case.command(run, if_open)


def _require_seen(case: Case, revision: int | None, since: int) -> None:
    if revision is not None and not since <= revision <= case.row.revision:
        raise reviews.stale(revision, case.row.revision)


def _require_open(case: Case) -> Case:
    if case.row.closed:
        raise _ended(case)
    return case


def _ended(case: Case) -> RemitError:
    hint = f"To take it up again: remit task reopen {case.id} --reason TEXT"
    return RemitError("E_TERMINAL", f"Task {case.id} is {minutes.status_of(case, case.id)}.", hint)


def _not_now(case: Case, message: str) -> RemitError:
    return RemitError("E_STATUS", message, f"See `remit task show {case.id}`.")
