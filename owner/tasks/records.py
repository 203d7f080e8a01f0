"""Record what a contract has said of the current stage."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...engine.artifacts import Artifact
from ...engine.outcomes import Problem
from ..given import NewFact
from ..tables import Confidence
from . import minutes
from .admission import stopped_stage
from .case import Case
from .dossier import Proof, Question, StageRecord

Found = Sequence[tuple[str, str]]
"""Evidence, each item as its node and its artifact's reference."""


@dataclass(frozen=True)
class Offer:
    repair: str | None
    retry: bool
    question: Question | None
    most: int


def bound(case: Case, digest: str, input: Artifact) -> None:
    stage = case.dossier.current
    assert stage
    stage.digest, stage.input, case.dossier.admitted = digest, case.tx.store(input), None
    case.emit("stage.bound", stage, digest=digest, input=input.ref)
    stage.bound_at = case.row.revision


def accepted(case: Case, evidence: Found) -> None:
    stage, run = stopped_stage(case)
    facts = _file(case, stage, evidence, "CONFIRMED")
    minutes.accept(case, stage.id, facts)
    stage.proofs = [Proof(fact, node, ref) for fact, (node, ref) in zip(facts, evidence, strict=True)]
    stage.result, stage.judged, case.dossier.decisions = run.result, True, 0
    case.emit("stage.accepted", stage, generation=run.generation)


def rejected(case: Case, failure: Problem, evidence: Found | None, offer: Offer) -> None:
    """`evidence` is None if the stage had its failure already."""
    stage, run = stopped_stage(case)
    if evidence is not None:
        _file(case, stage, evidence, "REFUTED")  # On record, and never evidence.
        minutes.reject(case, stage.id, failure.message or failure.code)
        case.emit("stage.rejected", stage, generation=run.generation, message=failure.message)
    stage.failure, stage.judged = failure, True
    stage.offer, stage.offers_retry, stage.question, stage.repairs_max = (
        offer.repair,
        offer.retry,
        offer.question,
        offer.most,
    )
    case.emit("stage.inspected", stage, repair=offer.repair)


def _file(case: Case, stage: StageRecord, evidence: Found, confidence: Confidence) -> list[int]:
    run = case.tx.run(stage.run or 0)
    plan = case.held.plan(case.tx, run.digest)
    facts: list[NewFact] = []
    for node, ref in evidence:
        what = "Receipt" if plan.node(node).kind == "effect" else "Output"
        statement = f"{what} of node `{node}` in run {run.id}, generation {run.generation}"
        facts.append(NewFact("artifact", statement, f"artifact:{ref}", None, confidence))
    return minutes.file(case, stage.id, facts)
