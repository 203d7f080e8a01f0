"""The rule-following owner: advance, repair or retry where the contract allows, complete, and otherwise block."""

from ..record import StageRecord, TaskRecord
from .decisions import Advance, AskRequester, Block, Complete, Proposal, RepairStage, RetryStage


def suggest(record: TaskRecord) -> Proposal:
    stage = record.current
    if stage:
        return _mend(stage) if stage.stop else Advance()
    if unproved := [item for item in record.items if not record.proofs_of(item)]:
        return Block(f"No stage of the plan proves {', '.join(map(repr, unproved))}.")
    return Complete() if record.stages else Block("The plan is empty.")


def _mend(stage: StageRecord) -> Proposal:
    if stage.question:
        return AskRequester(stage.question.text, tuple(stage.question.missing))
    used = stage.retries if stage.offers_retry else stage.repairs
    if stage.offer and used < stage.repairs_max:
        return RetryStage(stage.offer) if stage.offers_retry else RepairStage()
    cause = f"{stage.failure.code}: {stage.failure.message}" if stage.failure else "it has not been judged"
    why = f"its {stage.repairs_max} repairs are used up" if stage.offer else "its contract offers no repair"
    return Block(f"Stage `{stage.name}` stopped, and {why}. {cause}")
