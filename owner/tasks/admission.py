"""Admit a decision or refuse it. No owner, contract or person lifts these checks."""

from ...engine.artifacts import Artifact
from ...engine.errors import RemitError, bad_input
from ...engine.ledger.records import RunRow
from ...engine.outcomes import Problem
from ...engine.redaction import storable
from ...engine.runs import commands
from ..given import NewFact
from . import minutes, plans
from .case import Case
from .decisions import Advance, AskRequester, Block, Complete, Proposal, RepairStage, RetryStage, Revise, Wait
from .dossier import Halt, Question, StageRecord

REVISION_STAGES_MAX = 16
RETRIES_MAX = 3


def refused(message: str, hint: str) -> RemitError:
    return RemitError("E_DECISION_REFUSED", message, hint)


def admit(case: Case, decision: Proposal, by: str, *, by_person: bool = False) -> None:
    """Each branch refuses before it changes anything."""
    dossier = case.dossier
    if not isinstance(decision, Wait | AskRequester | Block):
        _check_unhindered(case)
    elif (stage := dossier.current) and stage.run and not stage.stop:
        raise refused(f"Stage `{stage.name}` is under way.", f"To hold it: remit task pause {case.id}")
    match decision:
        case Advance():
            _advance(case)
        case Wait(reason):
            case.halt(Halt("wait", Problem("E_OWNER_WAITS", storable(reason), next=f"task resume {case.id}")))
        case AskRequester():
            ask(case, question_of(decision))
        case Block(reason):
            case.block("E_BLOCKED", reason, _way_on(case))
        case Revise():
            _revise(case, decision, by, by_person)
        case RetryStage(reason):
            _retry(case, reason, by, by_person)
        case RepairStage():
            _repair(case, decision)
        case Complete():
            _complete(case, decision)
    if not isinstance(decision, Wait | AskRequester | Block):
        dossier.halt = dossier.question = None
    elif dossier.halt:
        dossier.halt.by_person = by_person
    dossier.refusal, dossier.refusals = None, 0
    case.emit("decision.admitted", decision=decision.kind, by=by)


def question_of(decision: AskRequester) -> Question:
    if not str(decision.question).strip():
        raise bad_input("The question is empty.", "Name what is missing.")
    return Question(storable(str(decision.question)), [storable(str(name), 200) for name in decision.missing[:100]])


def ask(case: Case, question: Question) -> None:
    question.revision = case.row.revision + 1
    case.dossier.question = question
    command = f"task answer {case.id} ANSWER --revision {question.revision}"
    case.halt(Halt("input", Problem("E_QUESTION", question.text, next=command)))


def stopped_stage(case: Case) -> tuple[StageRecord, RunRow]:
    """The current stage, if its run has stopped with its nodes drained and its effects settled."""
    stage = case.dossier.current
    if stage is None or stage.run is None:
        raise refused("No stage has stopped.", "Advance, revise or complete the task.")
    run = case.tx.run(stage.run)
    if stage.stop is None or run.worker or run.processes or run.unsettled:
        message = f"Stage `{stage.name}` has not stopped: its run is {run.reason or run.status}."
        raise refused(message, f"Wait for its node to drain and its effects to settle: remit show {run.id}")
    return stage, run


def begin_repair(case: Case, input: Artifact) -> None:
    """The contract has prepared it, and the dispatcher checks it again."""
    stage, before = stopped_stage(case)
    if input.ref != stage.input:
        stage.confirmed_by, stage.bound_at = None, case.row.revision + 1
    stage.repairs, stage.input, case.dossier.admitted = stage.repairs + 1, input.ref, None
    case.revive(stage, "dispatcher", lambda draft: commands.revive(draft, "dispatcher", input))
    generation = case.tx.run(before.number).generation
    names = {"task": case.id, "run_id": before.id, "repaired": before.generation, "generation": generation}
    case.emit("workflow.repair.accepted", stage, **names, reason=stage.offer, input=input.ref)
    go_again(case, stage, f"Repair {stage.repairs}, in generation {generation}: {stage.offer}")


def go_again(case: Case, stage: StageRecord, how: str) -> None:
    minutes.go_again(case, stage, how)
    stage.stop = stage.failure = stage.offer = stage.question = None
    stage.judged, stage.offers_retry, stage.blockers = False, False, []
    case.dossier.halt = case.dossier.question = case.dossier.admitted = None


def _check_unhindered(case: Case) -> None:
    dossier = case.dossier
    if dossier.retiring:
        raise refused("A run that the task no longer wants has not ended.", f"See `remit task show {case.id}`.")
    if objections := minutes.standings(case.tx, case.row.scope, case.id, dossier).objections:
        message = f"Blocker {objections[0].id} is unresolved: {objections[0].statement}"
        raise refused(message, f"See `remit task show {case.id}`.")


def _advance(case: Case) -> None:
    if (stage := case.dossier.current) is None:
        raise refused("No stage is left to start.", "Complete the task, or revise its plan.")
    if stage.digest:
        state = "is not accepted" if stage.run else "waits for a person's confirmation"
        raise refused(f"Stage `{stage.name}` {state}.", "The next stage starts only once this one is accepted.")
    case.dossier.admitted = "bind"


def _revise(case: Case, decision: Revise, by: str, by_person: bool) -> None:
    dossier, stage = case.dossier, case.dossier.current
    if len(decision.stages) > REVISION_STAGES_MAX:
        raise refused(f"A decision plans at most {REVISION_STAGES_MAX} stages.", "Plan the rest later.")
    kept = dossier.stages.index(stage) if stage else len(dossier.stages)
    stages = decision.stages if by_person else [plans.held_to_terms(dossier, each) for each in decision.stages]
    plans.check_stages(case, stages, kept)
    if by_person:
        plans.set_terms(dossier, stages)
    reason = storable(decision.reason)
    voided = plans.void_from(case, kept, f"the plan was revised{f': {reason}' if reason else ''}", by)
    plans.extend(case, stages)
    names = [each.name for each in dossier.stages[kept:]]
    case.emit("plan.revised", voided=[each.name for each in voided], planned=names, reason=reason, by=by)


def _retry(case: Case, reason: str, by: str, by_person: bool) -> None:
    stage, _ = stopped_stage(case)
    if not by_person and stage.retries >= max(RETRIES_MAX, stage.repairs_max):
        raise refused(f"Stage `{stage.name}` has been retried {stage.retries} times.", "Repair, revise or block.")
    stage.retries += 1
    case.revive(stage, by, lambda draft: commands.revive(draft, by, None))
    case.emit("stage.retried", stage, reason=storable(reason), by=by)
    go_again(case, stage, f"Retried by {by}.")


def _repair(case: Case, decision: RepairStage) -> None:
    stage, run = stopped_stage(case)
    if decision.run_id not in (None, run.id) or decision.generation not in (None, run.generation):
        raise refused(f"The stage to repair is at run {run.id}, generation {run.generation}.", "Read the task again.")
    if not stage.offer or stage.offers_retry:
        raise refused(f"The contract of `{stage.name}` offers no repair of this.", "Retry it, revise or block.")
    if stage.repairs >= stage.repairs_max:
        raise refused(f"Stage `{stage.name}` has had its {stage.repairs_max} repairs.", "Retry it, revise or block.")
    case.dossier.admitted, case.dossier.note = "repair", storable(decision.note)


def _complete(case: Case, decision: Complete) -> None:
    dossier = case.dossier
    if stage := dossier.current:
        raise refused(f"Stage `{stage.name}` is not accepted.", "See it through, or revise the plan.")
    proofs = {item: [proof.fact for _, proof in dossier.proofs_of(item)] for item in dossier.items}
    if unproved := [item for item, facts in proofs.items() if not facts]:
        raise refused(f"No accepted stage proves {', '.join(map(repr, unproved))}.", "Plan a stage that does.")
    if not dossier.stages:
        raise refused("No stage has been accepted.", "Plan one.")
    for item, cited in (decision.evidence or {}).items():
        if strays := [fact for fact in cited if fact not in proofs.get(item, ())]:
            message = f"Fact {strays[0]} is not evidence of {item!r:.140} from this task's accepted stages."
            raise refused(message, f"Its evidence is {proofs.get(item, [])}.")
    said = {f"{item}: proved by {', '.join(f'#{fact}' for fact in facts)}" for item, facts in proofs.items()}
    statements = sorted(said) or ["Every stage is accepted."]
    filed = minutes.file(
        case, case.id, [NewFact("fact", text, f"task:{case.id}", None, "CONFIRMED") for text in statements]
    )
    minutes.accept(case, case.id, filed, storable(decision.note) or None)
    case.row.closed = True
    case.emit("task.accepted")


def _way_on(case: Case) -> str:
    """The decision that a person would most likely take in a blocked owner's place."""
    dossier, stage = case.dossier, case.dossier.current
    if stage and stage.stop:
        return f"task decide {case.id} retry"
    if stage is None and not (dossier.stages and all(dossier.proofs_of(item) for item in dossier.items)):
        return f"task decide {case.id} revise --plan @FILE"
    return f"task resume {case.id}"
