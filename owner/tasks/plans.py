"""Check a plan, and change one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...engine.errors import RemitError, bad_input
from ...engine.limits import checked_id
from ...engine.runs import commands
from ...engine.runs.store import newest_definition
from . import on_board
from .draft import TaskDraft
from .owners.decisions import Stage
from .record import StageRecord, TaskRecord, Terms

STAGES_MAX = 64


def no_contract(workflow: str) -> RemitError:
    message = f"Workflow `{workflow}` has no contract, so nothing could say when a stage of it is done."
    return RemitError("WORKFLOW_OWNER_CONTRACT_UNAVAILABLE", message, "Give it one: `Workflow(..., contract=...)`.")


def check_stages(task: TaskDraft, stages: Sequence[Stage], kept: int) -> None:
    record = task.record
    if kept + len(stages) > STAGES_MAX:
        raise bad_input(f"A plan has at most {STAGES_MAX} stages.", "Split the task.")
    for stage in stages:
        workflow = checked_id("a workflow's id", stage.workflow)
        if not (newest := task.tx.rows(newest_definition, workflow)):
            raise RemitError("E_NOT_FOUND", f"No host has had a workflow `{workflow}`.", "List it in a host first.")
        if not task.store.plan(task.tx, newest[0][0]).has_contract:
            raise no_contract(workflow)
        if strays := [item for item in stage.proves if item not in record.items]:
            message = f"Stage `{workflow}` proves {strays[0]!r:.140}, which is not an acceptance item."
            raise bad_input(message, f"The items are {record.items}.")
        if stage.name is not None:
            checked_id("a stage's name", stage.name)


def set_terms(record: TaskRecord, stages: Sequence[Stage]) -> None:
    """A person has planned these, and so permits their workflows, on these terms."""
    for workflow in dict.fromkeys(checked_id("a workflow's id", stage.workflow) for stage in stages):
        uses = [stage for stage in stages if stage.workflow == workflow]
        proves = [item for stage in uses for item in stage.proves]
        record.terms[workflow] = Terms(proves, any(stage.confirm for stage in uses))


def held_to_terms(record: TaskRecord, stage: Stage) -> Stage:
    """An owner's stage cannot shed a confirmation, or claim an item that a person gave to another workflow."""
    if (terms := record.terms.get(str(stage.workflow))) is None:
        hint = f"It may use {', '.join(record.terms) or 'none'}."
        raise RemitError("E_NOT_PERMITTED", f"This task may not use the workflow {stage.workflow!r:.140}.", hint)
    for item in stage.proves:
        provers = [workflow for workflow, other in record.terms.items() if item in other.proves]
        if provers and stage.workflow not in provers:
            message = f"`{stage.workflow}` may not prove {item!r}."
            hint = f"The requester gave that to {', '.join(provers)}, and can offer another as `Stage(wf, proves=...)`."
            raise RemitError("E_NOT_PERMITTED", message, hint)
    return replace(stage, confirm=stage.confirm or terms.confirm)


def extend(task: TaskDraft, stages: Sequence[Stage]) -> None:
    planned = task.record.stages
    for stage in stages:
        base, taken = stage.name or str(stage.workflow), {each.name for each in planned}
        name = next(name for n in range(1, STAGES_MAX + 2) if (name := f"{base}-{n}" if n > 1 else base) not in taken)
        id = on_board.open_stage(task, name)
        planned.append(StageRecord(id, name, str(stage.workflow), list(stage.proves), bool(stage.confirm)))


def void_from(task: TaskDraft, position: int, why: str, by: str) -> list[Stage]:
    """Take the stages from there on out of the plan, with their proofs and runs. Gives them as they were planned."""
    record = task.record
    voided, record.stages = record.stages[position:], record.stages[:position]
    for stage in voided:
        on_board.void(task, stage, why)
        if stage.run:
            task.command(stage.run, partial(commands.supersede, by=by))
            record.retiring.append(stage.run)
    record.admitted = None
    return [Stage(stage.workflow, stage.proves, stage.confirm, stage.name) for stage in voided]


def redo_from(task: TaskDraft, position: int, why: str, by: str) -> list[str]:
    """Plan those stages afresh, and give their names."""
    if not any(stage.digest for stage in task.record.stages[position:]):
        return []
    extend(task, stages := void_from(task, position, why, by))
    return [str(stage.name) for stage in stages]
