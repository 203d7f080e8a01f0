"""Open, read and command owned tasks."""

from typing import Any

from pydantic import Field

from ....engine import RemitError
from ....engine.runs.caller_input import JsonText
from ....owner import Decision, Stage, TaskEvent, TaskState
from ....owner.tasks.record import MANUAL, RULES
from ..event_feeds import Place
from ..guarded_route import needs, router
from ..site import Call
from .bodies import (
    CANCEL,
    NOTHING,
    Answer,
    Body,
    Cancel,
    Cursor,
    Limit,
    Listing,
    Nothing,
    Seen,
    TaskId,
    listed,
)
from .events import STREAM, After, Follow, LastEventId, events_from
from .starts import key_of

routes = router("/api/tasks", "tasks")


class NewTask(Body):
    title: str
    requirement: Any = None
    acceptance: list[str] = Field(default=[])
    plan: list[Stage | str] = Field(description="Workflow ids, or stages.")
    owner: str = Field(default=RULES, description="`rules`, `manual`, or the id of an owner workflow.")
    key: str | None = Field(default=None, description="Always gives the same task.")


class Confirmation(Seen):
    stage: str | None = None


class Amendment(Body):
    requirement: Any = None
    acceptance: list[str] | None = None


class Deciding(Seen):
    decision: Decision | None = Field(default=None, description="By default, what the rules would decide.")


class Reopening(Body):
    reason: str
    stage: str | None = None


class Keeping(Body):
    keep: bool = False


_CONFIRMATION, _DECIDING, _KEEPING = Confirmation(), Deciding(), Keeping()


@routes.get("", response_model=Listing[TaskState])
async def list_tasks(call: Call, closed: bool | None = None, limit: Limit = 50, cursor: Cursor = None) -> Any:
    """Newest first."""
    return listed(await call.host.tasks(closed=closed, limit=limit, cursor=cursor))


@routes.post("", status_code=201)
async def open_task(call: Call, body: NewTask) -> TaskState:
    """Its owner may plan with any of this server's workflows that has a contract."""
    stages = [Stage(each) if isinstance(each, str) else each for each in body.plan]
    task = await call.host.open_task(
        body.title,
        JsonText.of(body.requirement),
        body.acceptance,
        [
            Stage(call.host.definitions.require_held(str(each.workflow)), each.proves, each.confirm, each.name)
            for each in stages
        ],
        key=key_of(call, body.key),
        owner=body.owner if body.owner in (RULES, MANUAL) else call.host.definitions.require_held(body.owner),
        workflows=[Stage(each) for each in call.host.definitions.newest_held().values() if each.contract is not None],
        by=call.who.name,
    )
    return await task.state()


@routes.get("/{id}")
async def get_task(call: Call, id: TaskId) -> TaskState:
    """The plan, each acceptance item with its evidence or what it lacks, and the next move."""
    return await (await call.host.task(id)).state()


@routes.get("/{id}/events", response_model=Listing[TaskEvent], responses=STREAM)
async def task_events(
    call: Call,
    id: TaskId,
    after: After = 0,
    last_event_id: LastEventId = None,
    limit: Limit = 1000,
    follow: Follow = True,
) -> Any:
    """As for a run, until the task is closed."""
    place = Place("task", (await call.host.task(id)).id, after if last_event_id is None else last_event_id)
    return await events_from(call, place, limit, follow)


@routes.post("/{id}/confirm", openapi_extra=needs("approver"))
async def confirm_stage(call: Call, id: TaskId, body: Confirmation = _CONFIRMATION) -> TaskState:
    """Let the stage that waits for it start. This approves none of its effects."""
    return await (await call.host.task(id)).confirm(body.stage, revision=body.revision, **call.audit)


@routes.post("/{id}/answer", openapi_extra=needs("approver"))
async def answer_task(call: Call, id: TaskId, body: Answer) -> TaskState:
    """Answer the open question."""
    return await (await call.host.task(id)).answer(JsonText.of(body.value), revision=body.revision, **call.audit)


@routes.post("/{id}/amend")
async def amend_task(call: Call, id: TaskId, body: Amendment) -> TaskState:
    """Replace the requirement, or the whole list of acceptance items."""
    requirement = JsonText.of(body.requirement) if "requirement" in body.model_fields_set else ...
    return await (await call.host.task(id)).amend(requirement, acceptance=body.acceptance, **call.audit)


@routes.post("/{id}/decide")
async def decide_task(call: Call, id: TaskId, body: Deciding = _DECIDING) -> TaskState:
    """Decide in the owner's place."""
    return await (await call.host.task(id)).decide(body.decision, revision=body.revision, **call.audit)


@routes.post("/{id}/pause")
async def pause_task(call: Call, id: TaskId, _: Nothing = NOTHING) -> TaskState:
    """Pause the task and its runs."""
    return await (await call.host.task(id)).pause(**call.audit)


@routes.post("/{id}/resume")
async def resume_task(call: Call, id: TaskId, _: Nothing = NOTHING) -> TaskState:
    """End a pause, or have the contract or the owner that stopped the task asked again."""
    return await (await call.host.task(id)).resume(**call.audit)


@routes.post("/{id}/cancel")
async def cancel_task(call: Call, id: TaskId, body: Cancel = CANCEL) -> TaskState:
    """Cancel the task and its runs."""
    return await (await call.host.task(id)).cancel(cleanup=body.cleanup, **call.audit)


@routes.post("/{id}/reopen")
async def reopen_task(call: Call, id: TaskId, body: Reopening) -> TaskState:
    """Reject an accepted stage, to have it mended."""
    return await (await call.host.task(id)).reopen(body.reason, body.stage, **call.audit)


@routes.post("/{id}/upgrade")
async def upgrade_task(call: Call, id: TaskId, body: Keeping = _KEEPING) -> TaskState:
    """Move the current stage to the code that this server holds."""
    task = await call.host.task(id)
    if (stage := (await task.view()).current) is None:
        raise RemitError("E_STATUS", f"Task {id} has no stage to move.", f"See `remit task show {id}`.")
    return await task.upgrade(call.host.definitions.require_held(stage.workflow), body.keep, **call.audit)
