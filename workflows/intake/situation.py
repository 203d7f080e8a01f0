"""Gather what the judge of a message may know: its thread, and the work that its sender may touch."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ...engine import Context, RemitError, RunState
from ...owner import AnswerRun, AnswerTask, ConfirmStage, TaskState
from .channel import definition_of
from .messages import NOTICE, Attachment, Data, Received, cut
from .rights import Access, Rights, asker_of
from .thread import Thread, output_of, unless_pruned

TASKS = 20
_SAID_CHARS_MAX = 1000
_NULL = hashlib.sha256(b"null").hexdigest()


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
    stages: Sequence[str] = ()
    requirement: Any = None
    requirement_is_too_long: bool = False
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


async def gather(message: Received, thread: Thread, access: Access, ctx: Context) -> Heard:
    rights = access.of(message.origin)
    standing = {each.id: run.id for run, each in thread.messages}
    # What a stranger has written reaches no model, even as history. Nor does an echo, or what has been withdrawn.
    known = [
        (run, each)
        for run, each in thread.messages
        if standing[each.id] == run.id and _was_heard(run) and access.of(each.origin).grants
    ]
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
    found = await _work(message, thread, rights, ctx)
    workflows = [definition_of(stage) for stage in rights.stages.values()]
    situation = Situation(
        sender=message.sender,
        message=message.text,
        edits_a_message_that_was_acted_on=bool(message.acted),
        history=[each for _, each in sorted(said, key=lambda pair: pair[0])],
        work=[work for work, _ in found],
        workflows=[Offer(id=wf.id, description=wf.description, input_schema=wf.input.json_schema) for wf in workflows],
        attachments={f"attachment:{n}": file.name for n, (file, _) in enumerate(files, 1)},
    )
    places = {id: place for id, (_, place) in zip(situation.attachments, files, strict=True)}
    return Heard(situation=situation, handles={work.id: handle for work, handle in found}, attachments=places)


def _was_heard(run: RunState) -> bool:
    return any(node.id == "steps" and node.status == "succeeded" for node in run.nodes)


async def _work(message: Received, thread: Thread, rights: Rights, ctx: Context) -> list[tuple[Work, Handle]]:
    ledger, who = ctx.ledger, rights.who
    if message.acted:
        # To correct a "yes" or a "stop" is not to say it again, of whatever is there by now.
        runs = [await unless_pruned(ledger.run(id)) for id in message.acted]
        receipts = [given for run in runs if run for given in output_of(run, "given") or ()]
    else:
        runs = [run for run, each in thread.messages if each.sender == message.sender]
        receipts = [given for run in runs for given in output_of(run, "given") or ()]
    answers = [await _answer(given["run"], ctx) for given in receipts if given["run"] and not given["task"]]
    tasks = await ledger.open_tasks(who.scope, by=who.by, limit=TASKS)
    tasks += await ledger.open_tasks(who.scope, limit=TASKS) if rights.is_owner else []
    touched = {given["task"] for given in receipts}
    found = {task.id: task for task in tasks if task.notify and (task.id in touched or not message.acted)}
    return [*filter(None, answers)] + [
        await _task(rights, task, not message.acted and await _was_shown(task, thread.own.created_at, ctx), ctx)
        for task in found.values()
    ]


async def _answer(id: str, ctx: Context) -> tuple[Work, Handle] | None:
    if (run := await unless_pruned(ctx.ledger.run(id))) is None or run.ended_at:
        return None
    title = (run.input or await ctx.artifact(run.input_ref))["objective"]
    return Work(id=f"answer {run.id[:6]}", title=title, is_senders=True, in_this_thread=True), Handle(run=run.id)


async def _was_shown(task: TaskState, written_at: datetime, ctx: Context) -> bool:
    """A message cannot answer or confirm what its writer could not yet have read."""
    if not (task.question or task.reason in ("input", "confirmation")) or task.rest is None:
        return False
    try:
        effects = await ctx.ledger.effects((await ctx.ledger.run(workflow=NOTICE, key=task.rest)).id)
    except RemitError as error:
        if error.code not in ("E_NOT_FOUND", "E_PRUNED"):
            raise
        return error.code == "E_PRUNED"  # Then it was dealt with long ago.
    sends = [each for each in effects if each.node == "sent" and each.state in ("dispatched", "unknown", "applied")]
    return any(each.dispatched_at and each.dispatched_at <= written_at for each in sends)


async def _task(rights: Rights, task: TaskState, was_shown: bool, ctx: Context) -> tuple[Work, Handle]:
    by, question, answer, stage, confirm = rights.who.by, None, None, None, None
    if was_shown:
        if task.question:
            question = task.question.text
            answer = AnswerTask(task=task.id, value=None, revision=task.question.revision, by=by)
        elif task.reason == "input":
            run = await ctx.ledger.run(task.behind)
            # It may have been answered, and have asked again, since the task was read.
            if run.question and (await ctx.ledger.task(task.id)).rest == task.rest:
                question, answer = run.question, AnswerRun(run=run.id, value=None, revision=run.revision, by=by)
        elif stage := task.current:
            confirm = ConfirmStage(task=task.id, revision=stage.bound_at, by=by)
    work = Work(
        id=f"task {task.id}",
        title=task.title,
        is_senders=rights.has_asked_for(task),
        in_this_thread=asker_of(task).thread == rights.who.thread,
        stages=[each.workflow for each in task.stages],
        requirement=task.requirement,
        requirement_is_too_long=task.requirement is None and task.requirement_ref != _NULL,
        question=question,
        awaits_confirmation_of=stage and stage.name,
    )
    return work, Handle(task=task.id, revision=task.revision, answer=answer, confirm=confirm)
