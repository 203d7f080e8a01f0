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
from ..board import verdicts, work
from . import on_board, plans
from .draft import TaskDraft
from .owners import reviews
from .owners.admission import admit
from .owners.decisions import Proposal
from .owners.rules import suggest
from .record import Answer, StageRecord
from .stage_runs import go_again
from .state import is_named

ANSWERS_MAX = 100


def confirm(task: TaskDraft, by: str, named: object, revision: int | None) -> None:
    """It lets the stage start, and approves none of its effects."""
    stage = _require_open(task).record.current
    if stage is None or not (stage.unconfirmed and stage.digest):
        raise _not_now(task, "No stage waits for confirmation.")
    if named not in (None, stage.id) and not is_named(stage.name, stage.workflow, named):
        raise _not_now(task, f"The stage that waits for confirmation is `{stage.name}`.")
    _require_seen(task, revision, since=stage.bound_at)
    stage.confirmed_by = by
    if stage.run and not task.record.paused:
        _command_runs(task, partial(run_commands.resume, by=by))
    task.emit("stage.confirmed", stage, by=by)


def answer(task: TaskDraft, by: str, value: Artifact, revision: int | None) -> None:
    record = _require_open(task).record
    if (question := record.question) is None:
        raise _not_now(task, "No question is open.")
    _require_seen(task, revision, since=question.revision)
    stage = record.current
    record.answers = [
        *record.answers[1 - ANSWERS_MAX :],
        Answer(question.text, task.tx.store(value), by, stage and stage.id),
    ]
    task.emit("task.answered", by=by, answer=value.ref)
    _look_again(task)


def amend(
    task: TaskDraft,
    by: str,
    requirement: Artifact | None,
    acceptance: Sequence[str] | Mapping[str, str] | None,
    revision: int | None,
) -> None:
    """A new requirement voids every stage. A reworded item voids the stages from the first that proves it."""
    record = _require_open(task).record
    _require_seen(task, revision, since=record.amended_at)
    reworded = {old: new for old, new in acceptance.items() if old != new} if isinstance(acceptance, Mapping) else {}
    if strays := [old for old in reworded if old not in record.items]:
        raise bad_input(f"{strays[0]!r:.140} is not an acceptance item.", f"The items are {record.items}.")
    if acceptance is not None:
        listed = record.items if isinstance(acceptance, Mapping) else acceptance
        record.items = list(dict.fromkeys(reworded.get(item, item) for item in listed))
    affected = [n for n, stage in enumerate(record.stages) if reworded.keys() & set(stage.proves)]
    for each in (*record.stages, *record.terms.values()):
        each.proves = [reworded.get(item, item) for item in each.proves]
    if requirement and requirement.ref != record.requirement:
        record.requirement, affected = task.tx.store(requirement), [0]
        for each in record.answers:
            each.stage = None  # It was an answer about the old requirement, and must not be laid over the new.
    voided = plans.redo_from(task, affected[0], f"the task was amended by {by}", by) if affected else []
    task.emit("task.amended", by=by, requirement=requirement and requirement.ref, items=record.items, voided=voided)
    record.amended_at = task.row.revision
    _look_again(task)


def decide(task: TaskDraft, by: str, decision: Proposal | None, revision: int | None) -> None:
    """None takes the rule-following owner's decision."""
    if _require_open(task).record.paused:
        raise _not_now(task, "The task is paused.")
    _require_seen(task, revision, since=task.row.revision)
    admit(task, decision or suggest(task.record), by, by_person=True)
    reviews.drop(task)
    task.record.decisions = 0


def pause(task: TaskDraft, by: str) -> None:
    if not _require_open(task).record.paused:
        task.record.paused = True
        _command_runs(task, partial(run_commands.pause, by=by))
        task.emit("task.paused", by=by)


def resume(task: TaskDraft, by: str) -> None:
    """Ends a pause. Otherwise it has the contract or the owner that stopped the task asked again."""
    record = _require_open(task).record
    if not ((stage := record.current) and stage.run and stage.unconfirmed):
        _command_runs(task, partial(run_commands.resume, by=by))
    if not record.paused:
        _look_again(task)
    record.paused = False
    task.emit("task.resumed", by=by)


def cancel(task: TaskDraft, by: str, cleanup: bool) -> None:
    record = task.record
    if task.row.closed and on_board.status_of(task, task.id) == "accepted":
        raise _ended(task)
    reviews.drop(task)
    for stage in record.stages:
        if not stage.proofs and not task.row.closed:
            on_board.void(task, stage, f"the task was cancelled by {by}")
            record.retiring += [stage.run] if stage.run else []
    for run in record.retiring:
        task.command(run, partial(run_commands.supersede, by=by, cleanup=cleanup))
    if not task.row.closed:
        verdicts.cancel(task.tx, task.caller, task.id, f"by {by}")
        task.row.closed, record.paused = True, False
        record.halt = record.question = record.admitted = None
        task.emit("task.cancelled", by=by)


def reopen(task: TaskDraft, by: str, reason: str, named: object) -> None:
    """Reject an accepted stage, and plan the later ones afresh."""
    record = task.record
    late = [each for each in on_board.board_state(task.tx, task.row.scope, task.id, record).blockers if each.late]
    stage = _stage_to_reopen(task, named, {blocker.task_id for blocker in late})
    reason = storable("; ".join([reason, *(blocker.statement for blocker in late)]))
    if task.row.closed:
        on_board.reject(task, task.id, reason)
        work.claim(task.tx, task.caller, task.id, task.caller.id)
        on_board.resolve(task, task.id, [each.id for each in late if each.task_id == task.id], f"Reopened by {by}.")
        task.row.closed = False
    first_void = record.stages.index(stage) + 1 if stage else record.position
    plans.extend(task, plans.void_from(task, first_void, f"the task was reopened by {by}", by))
    if stage:
        on_board.reject(task, stage.id, reason)
        stage.proofs, stage.result, stage.judged, stage.failure = [], None, False, Problem("E_REOPENED", reason)
        stage.blockers, stage.repairs, stage.retries = [each.id for each in on_board.blockers_of(task, stage.id)], 0, 0
    task.emit("task.reopened", stage, by=by, reason=reason)
    _look_again(task)


def upgrade(task: TaskDraft, by: str, plan: Plan, keep: bool) -> None:
    """Move the current stage to another definition. Later stages bind when their turn comes."""
    stage = _require_open(task).record.current
    if stage is None or stage.workflow != plan.workflow:
        raise bad_input(
            f"The current stage of task {task.id} is not one of `{plan.workflow}`.", f"See `remit task show {task.id}`."
        )
    if not plan.has_contract:
        raise plans.no_contract(plan.workflow)
    if stage.digest in (None, plan.digest):
        return
    if task.record.halt and task.record.halt.by_person:
        pause(task, by)  # A deploy does not undo a person's stop.
    task.emit("stage.upgraded", stage, was=stage.digest, digest=plan.digest, by=by)
    stage.confirmed_by, stage.bound_at = None, task.row.revision
    if stage.run is None:
        stage.digest = stage.input = None
        task.record.admitted, task.record.halt = "bind", None
        return
    afresh = stage.failure is not None and stage.failure.code == "E_REOPENED"
    task.revive(stage, by, partial(run_commands.revive_under, by=by, digest=plan.digest, keep=keep, afresh=afresh))
    if stage.stop:
        go_again(task, stage, f"Upgraded by {by}.")


def _stage_to_reopen(task: TaskDraft, named: object, blocked: set[int]) -> StageRecord | None:
    accepted = [stage for stage in task.record.stages if stage.proofs]
    if named is not None:
        chosen = [stage for stage in accepted if named == stage.id or is_named(stage.name, stage.workflow, named)]
        if not chosen:
            raise _not_now(task, f"No accepted stage is called {named!r:.140}.")
        return next((stage for stage in chosen if stage.name == named), chosen[0])
    if stage := next((stage for stage in accepted if stage.id in blocked), None):
        return stage
    if not task.row.closed:
        raise _not_now(task, "The task is not closed, and no accepted stage of it has a late blocker.")
    return accepted[-1] if on_board.status_of(task, task.id) == "accepted" else None


def _look_again(task: TaskDraft) -> None:
    record = task.record
    record.halt = record.question = None
    record.refusals = record.decisions = 0
    if stage := record.current:
        stage.judged = False  # Its contract may now see a repair.


def _command_runs(task: TaskDraft, change: partial[None]) -> None:
    def if_open(draft: Draft) -> None:
        if draft.run.ended_ms is None:
            change(draft)

    for run in task.record.open_runs():
        task.command(run, if_open)


def _require_seen(task: TaskDraft, revision: int | None, since: int) -> None:
    if revision is not None and not since <= revision <= task.row.revision:
        raise task.stale(revision)


def _require_open(task: TaskDraft) -> TaskDraft:
    if task.row.closed:
        raise _ended(task)
    return task


def _ended(task: TaskDraft) -> RemitError:
    hint = f"To take it up again: remit task reopen {task.id} --reason TEXT"
    return RemitError("E_TERMINAL", f"Task {task.id} is {on_board.status_of(task, task.id)}.", hint)


def _not_now(task: TaskDraft, message: str) -> RemitError:
    return RemitError("E_STATUS", message, f"See `remit task show {task.id}`.")
