"""Gather what the judge of a message may know: its thread, and the work that its sender may touch."""

from datetime import datetime
from typing import Any

from ...engine import Context, RunState
from ...owner import AnswerRun, AnswerTask, ConfirmStage, TaskState
from .channel import definition_of
from .messages import MESSAGE, Attachment, Data, Notice, Received, cut
from .rights import Access, Rights, asker_of

HISTORY = 10
TASKS = 20
_SAID_CHARS_MAX = 1000


class Said(Data):
    sender: str | None
    """None for a notification."""
    text: str


class Work(Data):
    """A task, or an answer that is being worked out."""

    id: str
    title: str
    is_senders: bool
    in_this_thread: bool
    requirement: Any = None
    question: str | None = None
    awaits_confirmation_of: str | None = None


class Offer(Data):
    id: str
    description: str
    input_schema: dict[str, Any]


class Situation(Data):
    """The judge's brief."""

    sender: str
    message: str
    edits_a_message_that_was_acted_on: bool
    history: list[Said]
    work: list[Work]
    workflows: list[Offer]
    attachments: dict[str, str]
    """Their names, by the id to use."""


class Handle(Data):
    """How to command a piece of work, as it stood when it was read. The judge never sees this."""

    run: str | None = None
    task: int | None = None
    revision: int = 0
    answer: AnswerRun | AnswerTask | None = None
    confirm: ConfirmStage | None = None


class Heard(Data):
    situation: Situation
    handles: dict[str, Handle]
    attachments: dict[str, tuple[str, int]]
    """Each as its message's reference, and its place there."""


class Thread(Data):
    """The runs of a topic, oldest first, each with its input."""

    own: RunState
    messages: list[tuple[RunState, Received]]
    notices: list[tuple[RunState, Notice]]


async def read_thread(message: Received, ctx: Context) -> Thread:
    async def inputs(runs: list[RunState]) -> list[Any]:
        return [(run, run.input or await ctx.artifact(run.input_ref)) for run in reversed(runs)]

    ledger, (lane, outgoing) = ctx.ledger, message.origin.lanes
    earlier = await ledger.runs(lane=lane, workflow=MESSAGE, before=ctx.run_id, limit=HISTORY)
    notices = await ledger.runs(lane=outgoing, limit=HISTORY)
    return Thread(own=await ledger.run(ctx.run_id), messages=await inputs(earlier), notices=await inputs(notices))


def output_of(run: RunState, node: str) -> Any:
    return next((each.output for each in run.nodes if each.id == node), None)


async def gather(message: Received, thread: Thread, access: Access, ctx: Context) -> Heard:
    rights = access.of(message.origin)
    # What a stranger has written reaches no model, even as history.
    known = [(run, each) for run, each in thread.messages if output_of(run, "heard") and access.of(each.origin).grants]
    said = [(run.created_at, Said(sender=each.sender, text=cut(each.text, _SAID_CHARS_MAX))) for run, each in known]
    said += [
        (run.created_at, Said(sender=None, text=cut(each.text, _SAID_CHARS_MAX)))
        for run, each in thread.notices
        if output_of(run, "sent")
    ]
    files: list[tuple[Attachment, tuple[str, int]]] = [
        (file, (run.input_ref, n))
        for run, each in (*known, (thread.own, message))
        for n, file in enumerate(each.attachments)
    ]
    found = await _answers([run for run, each in known if each.sender == message.sender], ctx)
    tasks = await ctx.ledger.open_tasks(rights.who.scope, by=rights.who.by, limit=TASKS)
    tasks += await ctx.ledger.open_tasks(rights.who.scope, limit=TASKS) if rights.is_owner else []
    found += [
        await _task(rights, task, thread.own.created_at, ctx) for task in {t.id: t for t in tasks if t.notify}.values()
    ]
    workflows = [definition_of(stage) for stage in rights.stages.values()]
    situation = Situation(
        sender=message.sender,
        message=message.text,
        edits_a_message_that_was_acted_on=message.repeats,
        history=[each for _, each in sorted(said, key=lambda pair: pair[0])],
        work=[work for work, _ in found],
        workflows=[Offer(id=wf.id, description=wf.description, input_schema=wf.input.json_schema) for wf in workflows],
        attachments={f"attachment:{n}": file.name for n, (file, _) in enumerate(files, 1)},
    )
    places = {id: place for id, (_, place) in zip(situation.attachments, files, strict=True)}
    return Heard(situation=situation, handles={work.id: handle for work, handle in found}, attachments=places)


async def _answers(messages: list[RunState], ctx: Context) -> list[tuple[Work, Handle]]:
    found: list[tuple[Work, Handle]] = []
    for message in messages:
        for given in output_of(message, "given") or ():
            if given["run"] and not given["task"] and not (run := await ctx.ledger.run(given["run"])).ended_at:
                title = (run.input or await ctx.artifact(run.input_ref))["objective"]
                found.append(
                    (
                        Work(id=f"answer {run.id[:6]}", title=title, is_senders=True, in_this_thread=True),
                        Handle(run=run.id),
                    )
                )
    return found


async def _task(rights: Rights, task: TaskState, written_at: datetime, ctx: Context) -> tuple[Work, Handle]:
    by, question, answer, stage, confirm = rights.who.by, None, None, None, None
    # A message cannot answer or confirm what was asked only after it was written.
    if task.since and task.since <= written_at:
        if task.question:
            question = task.question.text
            answer = AnswerTask(task=task.id, value=None, revision=task.question.revision, by=by)
        elif task.reason == "input" and (run := await ctx.ledger.run(task.behind)).question:
            question, answer = run.question, AnswerRun(run=run.id, value=None, revision=run.revision, by=by)
        elif task.reason == "confirmation" and (stage := task.current):
            confirm = ConfirmStage(task=task.id, revision=stage.bound_at, by=by)
    work = Work(
        id=f"task {task.id}",
        title=task.title,
        is_senders=rights.has_asked_for(task),
        in_this_thread=asker_of(task).thread == rights.who.thread,
        requirement=task.requirement,
        question=question,
        awaits_confirmation_of=stage and stage.name,
    )
    return work, Handle(task=task.id, revision=task.revision, answer=answer, confirm=confirm)
