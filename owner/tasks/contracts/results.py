"""Record what a contract has said of the current stage."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....engine.artifacts import Artifact
from ....engine.outcomes import Problem
from ....engine.runs import commands
from ...board.arguments import NewFact
from ...board.tables import Confidence
from .. import on_board
from ..draft import TaskDraft
from ..record import Proof, Question, StageRecord
from ..stage_runs import go_again, stopped_stage

Found = Sequence[tuple[str, str]]
"""Evidence, each item as its node and its artifact's reference."""


@dataclass(frozen=True)
class Offer:
    repair: str | None
    retry: bool
    question: Question | None
    most: int


def bound(task: TaskDraft, digest: str, input: Artifact) -> None:
    stage = task.record.current
    assert stage
    stage.digest, stage.input, task.record.admitted = digest, task.tx.store(input), None
    task.emit("stage.bound", stage, digest=digest, input=input.ref)
    stage.bound_at = task.row.revision


def accepted(task: TaskDraft, evidence: Found) -> None:
    stage, run = stopped_stage(task)
    facts = _file(task, stage, evidence, "CONFIRMED")
    on_board.accept(task, stage.id, facts)
    stage.proofs = [Proof(fact, node, ref) for fact, (node, ref) in zip(facts, evidence, strict=True)]
    stage.result, stage.judged, task.record.decisions = run.result, True, 0
    task.emit("stage.accepted", stage, generation=run.generation)


def rejected(task: TaskDraft, failure: Problem, evidence: Found | None, offer: Offer) -> None:
    """`evidence` is None if the stage had its failure already."""
    stage, run = stopped_stage(task)
    if evidence is not None:
        _file(task, stage, evidence, "REFUTED")  # On record, and never evidence.
        on_board.reject(task, stage.id, failure.message or failure.code)
        task.emit("stage.rejected", stage, generation=run.generation, message=failure.message)
    stage.failure, stage.judged = failure, True
    stage.offer, stage.offers_retry = offer.repair, offer.retry
    stage.question, stage.repairs_max = offer.question, offer.most
    task.emit("stage.inspected", stage, repair=offer.repair)


def repaired(task: TaskDraft, input: Artifact) -> None:
    """The contract has prepared it, and the dispatcher checks it again."""
    stage, before = stopped_stage(task)
    if input.ref != stage.input:
        stage.confirmed_by, stage.bound_at = None, task.row.revision + 1
    stage.repairs, stage.input, task.record.admitted = stage.repairs + 1, input.ref, None
    task.revive(stage, "dispatcher", lambda draft: commands.revive(draft, "dispatcher", input))
    generation = task.tx.run(before.number).generation
    names = {"task": task.id, "run_id": before.id, "repaired": before.generation, "generation": generation}
    task.emit("workflow.repair.accepted", stage, **names, reason=stage.offer, input=input.ref)
    go_again(task, stage, f"Repair {stage.repairs}, in generation {generation}: {stage.offer}")


def _file(task: TaskDraft, stage: StageRecord, evidence: Found, confidence: Confidence) -> list[int]:
    run = task.tx.run(stage.run or 0)
    plan = task.store.plan(task.tx, run.digest)
    facts: list[NewFact] = []
    for node, ref in evidence:
        what = "Receipt" if plan.node(node).kind == "effect" else "Output"
        statement = f"{what} of node `{node}` in run {run.id}, generation {run.generation}"
        facts.append(NewFact("artifact", statement, f"artifact:{ref}", None, confidence))
    return on_board.file(task, stage.id, facts)
