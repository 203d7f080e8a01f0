"""The rule-following owner: advance, repair or retry where the contract allows, complete, and otherwise block."""

from collections.abc import Sequence

from ..record import RULES, StageRecord, TaskRecord
from .decisions import Advance, AskRequester, Block, Complete, Proposal, RepairStage, RetryStage, Stage


def suggest(record: TaskRecord) -> Proposal:
    stage = record.current
    if stage and stage.stop:
        return _mend(stage)
    # Another owner may yet plan the rest. The rules never do, so they start nothing that cannot be completed.
    if (stage is None or record.owner == RULES) and (gap := plan_gap(record.items, record.stages)):
        return Block(gap)
    return Advance() if stage else Complete()


def plan_gap(items: Sequence[str], stages: Sequence[Stage | StageRecord]) -> str | None:
    """Why the task could not be completed, even with every stage accepted."""
    if unproved := [item for item in items if all(item not in stage.proves for stage in stages)]:
        return f"No stage of the plan proves {', '.join(map(repr, unproved))}."
    return None if stages else "The plan is empty."


def _mend(stage: StageRecord) -> Proposal:
    if stage.question:
        return AskRequester(stage.question.text, tuple(stage.question.missing))
    used = stage.retries if stage.offers_retry else stage.repairs
    if stage.offer and used < stage.repairs_max:
        return RetryStage(stage.offer) if stage.offers_retry else RepairStage()
    cause = f"{stage.failure.code}: {stage.failure.message}" if stage.failure else "it has not been judged"
    why = f"its {stage.repairs_max} repairs are used up" if stage.offer else "its contract offers no repair"
    return Block(f"Stage `{stage.name}` stopped, and {why}. {cause}")
