"""Admit a decision or refuse it. No owner, contract or person lifts these checks."""

from ....engine.errors import bad_input
from ....engine.outcomes import Problem
from ....engine.redaction import storable
from ....engine.runs import commands
from ...board.arguments import NewFact
from .. import on_board, plans
from ..draft import TaskDraft, refused
from ..record import Halt, Question
from ..stage_runs import go_again, stopped_stage
from .decisions import Advance, AskRequester, Block, Complete, Proposal, RepairStage, RetryStage, Revise, Wait
from .rules import suggest

REVISION_STAGES_MAX = 16
RETRIES_MAX = 3


def admit(task: TaskDraft, decision: Proposal, by: str, *, by_person: bool = False) -> None:
    """Each branch refuses before it changes anything."""
    record = task.record
    if not isinstance(decision, Wait | AskRequester | Block):
        _check_unhindered(task)
    elif (stage := record.current) and stage.run and not stage.stop:
        raise refused(f"Stage `{stage.name}` is under way.", f"To hold it: remit task pause {task.id}")
    match decision:
        case Advance():
            _advance(task)
        case Wait(reason):
            task.halt(Halt("wait", Problem("E_OWNER_WAITS", storable(reason), next=f"task resume {task.id}")))
        case AskRequester():
            task.ask(question_of(decision))
        case Block(reason):
            _block(task, reason)
        case Revise():
            _revise(task, decision, by, by_person)
        case RetryStage(reason):
            _retry(task, reason, by, by_person)
        case RepairStage():
            _repair(task, decision)
        case Complete():
            _complete(task, decision)
    if not isinstance(decision, Wait | AskRequester | Block):
        record.halt = record.question = None
    elif record.halt:
        record.halt.by_person = by_person
    record.refusal, record.refusals = None, 0
    task.emit("decision.admitted", decision=decision.kind, by=by)


def question_of(decision: AskRequester) -> Question:
    if not str(decision.question).strip():
        raise bad_input("The question is empty.", "Name what is missing.")
    return Question(storable(str(decision.question)), [storable(str(name), 200) for name in decision.missing[:100]])


def _check_unhindered(task: TaskDraft) -> None:
    record = task.record
    if record.retiring:
        raise refused("A run that the task no longer wants has not ended.", f"See `remit task show {task.id}`.")
    if blockers := on_board.board_state(task.tx, task.row.scope, task.id, record).blockers:
        message = f"Blocker {blockers[0].id} is unresolved: {blockers[0].statement}"
        raise refused(message, f"See `remit task show {task.id}`.")


def _advance(task: TaskDraft) -> None:
    if (stage := task.record.current) is None:
        raise refused("No stage is left to start.", "Complete the task, or revise its plan.")
    if stage.digest:
        state = "is not accepted" if stage.run else "waits for a person's confirmation"
        raise refused(f"Stage `{stage.name}` {state}.", "The next stage starts only once this one is accepted.")
    task.record.admitted = "bind"


def _revise(task: TaskDraft, decision: Revise, by: str, by_person: bool) -> None:
    record, kept = task.record, task.record.position
    if len(decision.stages) > REVISION_STAGES_MAX:
        raise refused(f"A decision plans at most {REVISION_STAGES_MAX} stages.", "Plan the rest later.")
    stages = decision.stages if by_person else [plans.held_to_terms(record, each) for each in decision.stages]
    plans.check_stages(task, stages, kept)
    if by_person:
        plans.set_terms(record, stages)
    reason = storable(decision.reason)
    voided = plans.void_from(task, kept, f"the plan was revised{f': {reason}' if reason else ''}", by)
    plans.extend(task, stages)
    names = [each.name for each in record.stages[kept:]]
    task.emit("plan.revised", voided=[each.name for each in voided], planned=names, reason=reason, by=by)


def _retry(task: TaskDraft, reason: str, by: str, by_person: bool) -> None:
    stage, _ = stopped_stage(task)
    if not by_person and stage.retries >= max(RETRIES_MAX, stage.repairs_max):
        raise refused(f"Stage `{stage.name}` has been retried {stage.retries} times.", "Repair, revise or block.")
    stage.retries += 1
    task.revive(stage, by, lambda draft: commands.revive(draft, by, None))
    task.emit("stage.retried", stage, reason=storable(reason), by=by)
    go_again(task, stage, f"Retried by {by}.")


def _repair(task: TaskDraft, decision: RepairStage) -> None:
    stage, run = stopped_stage(task)
    if decision.run_id not in (None, run.id) or decision.generation not in (None, run.generation):
        raise refused(f"The stage to repair is at run {run.id}, generation {run.generation}.", "Read the task again.")
    if not stage.offer or stage.offers_retry:
        raise refused(f"The contract of `{stage.name}` offers no repair of this.", "Retry it, revise or block.")
    if stage.repairs >= stage.repairs_max:
        raise refused(f"Stage `{stage.name}` has had its {stage.repairs_max} repairs.", "Retry it, revise or block.")
    task.record.admitted, task.record.note = "repair", storable(decision.note)


def _complete(task: TaskDraft, decision: Complete) -> None:
    record = task.record
    if stage := record.current:
        raise refused(f"Stage `{stage.name}` is not accepted.", "See it through, or revise the plan.")
    proofs = {item: [proof.fact for _, proof in record.proofs_of(item)] for item in record.items}
    if unproved := [item for item, facts in proofs.items() if not facts]:
        raise refused(f"No accepted stage proves {', '.join(map(repr, unproved))}.", "Plan a stage that does.")
    if not record.stages:
        raise refused("No stage has been accepted.", "Plan one.")
    for item, cited in (decision.evidence or {}).items():
        if strays := [fact for fact in cited if fact not in proofs.get(item, ())]:
            message = f"Fact {strays[0]} is not evidence of {item!r:.140} from this task's accepted stages."
            raise refused(message, f"Its evidence is {proofs.get(item, [])}.")
    said = {f"{item}: proved by {', '.join(f'#{fact}' for fact in facts)}" for item, facts in proofs.items()}
    statements = sorted(said) or ["Every stage is accepted."]
    filed = on_board.file(
        task, task.id, [NewFact("fact", text, f"task:{task.id}", None, "CONFIRMED") for text in statements]
    )
    on_board.accept(task, task.id, filed, storable(decision.note) or None)
    task.row.closed = True
    task.emit("task.accepted")


def _block(task: TaskDraft, reason: str) -> None:
    """With the command that a person would most likely give in the blocked owner's place."""
    record, stage, id = task.record, task.record.current, task.id
    command, revise = f"task resume {id}", f"task decide {id} revise --plan @FILE"
    if stage and stage.offer and not stage.offers_retry and stage.repairs >= stage.repairs_max:
        # Its input has to change, or its code. An amendment would void the stages that are accepted.
        command = revise if record.position else f"task amend {id} --input @FILE"
        reason += (
            "\nAmend the requirement, revise the plan, or mend the code and upgrade the task. "
            f"If the cause has passed by itself: remit task decide {id} retry"
        )
    elif stage and stage.stop:
        command = f"task decide {id} retry"
    elif isinstance(suggest(record), Block):  # For a gap in the plan.
        command = revise
    task.block("E_BLOCKED", reason, command)
