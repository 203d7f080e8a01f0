"""Turn judged items into commands and words, within the sender's rights. The words are ours, and never a model's."""

import re
from typing import Any

from ...engine import Context, RemitError
from ...owner import AmendTask, CancelRun, CancelTask, Command, DecideEffect, Given, Notify, OpenTask, StartRun
from .answering import ANSWER, Question
from .judging import Amend, Ask, Cancel, Confirm, Item, Open, Reply, Which, under_way, work_named
from .messages import Data, Received
from .rights import Rights
from .situation import Heard, Work
from .task_news import NEWS, shown_whole

EXPLICIT = re.compile(r"!(approve|deny)\b(?: +([a-z2-7]{16})\.([0-9]{1,9})(?: +(.+))?|.*)", re.DOTALL)


class Step(Data):
    command: Command | None = None
    words: str = ""
    """What to say once it is done. `{task}` stands for the task's id."""

    def told(self, given: Given | None) -> str:
        if given and given.code in ("E_STALE", "E_STATUS", "E_RUN_ENDED", "E_TERMINAL"):
            return f"That came too late, and has changed nothing. {given.error}"
        if given and given.code:
            return f"That was refused. {given.error}"
        return self.words.replace("{task}", str(given.task), 1) if given else self.words


NOT_ALLOWED = Step(words="I cannot do that for you here.")


def step_for(item: Item, message: Received, heard: Heard, materials: dict[str, str], rights: Rights) -> Step:
    who, situation = rights.who, heard.situation
    match item:
        case Ask():
            names = {f"{id} {situation.attachments[id]}": materials[id] for id in item.materials}
            asked = Question(
                asker=who,
                objective=item.objective,
                message=message.text,
                history=situation.history,
                materials=names,
                tools=rights.tools,
            )
            return Step(command=StartRun(workflow=ANSWER, input=asked.model_dump(mode="json")))
        case Open() if same := under_way(item, situation):
            return Step(words=f"You have that under way already: {same.id}, “{same.title}”.")
        case Open() if set(item.stages) <= rights.stages.keys():
            plan = [rights.stages[id] for id in item.stages]
            command = OpenTask(
                title=item.title,
                requirement=_filled(item.requirement, materials),
                acceptance=[*dict.fromkeys(text for stage in plan for text in stage.proves)],
                plan=plan,
                scope=who.scope,
                notify=Notify(NEWS, who.model_dump(), who.lanes[0]),
                by=who.by,
            )
            return Step(command=command, words=f"Opened task {{task}}, “{item.title}”: {', then '.join(item.stages)}.")
        case Amend() | Reply() | Confirm() if _may_move(work_named(item.work, situation), rights):
            return _on_task(item, heard, materials, who.by)
        case Cancel():
            return _cancel(item, heard, who.by)
        case Which():
            return _which([work_named(id, situation) for id in item.candidates])
        case _:
            return NOT_ALLOWED


async def explicit_step(said: re.Match[str], rights: Rights, ctx: Context) -> Step:
    """An approval is never a model's reading of a message, and names the one effect and revision that were shown."""
    verb, id, revision, reason = said.groups()
    if id is None:
        return Step(words=f"Name the action, as its request for approval does: !{verb} ID.REVISION")
    try:
        effect = await ctx.ledger.effect(id)
        task = await ctx.ledger.task(effect.task_id or 0)
    except RemitError:
        return NOT_ALLOWED
    if task.scope != rights.who.scope or not rights.may_approve(effect.adapter) or shown_whole(effect) is None:
        return NOT_ALLOWED
    kind = "approve" if verb == "approve" else "deny"
    command = DecideEffect(kind=kind, effect=id, revision=int(revision), reason=reason or "", by=rights.who.by)
    return Step(command=command, words=f"{'Approved' if kind == 'approve' else 'Denied'}, for task {{task}}.")


def _may_move(work: Work, rights: Rights) -> bool:
    return (work.is_senders or rights.is_owner) and rights.may_follow(work.stages)


def _on_task(item: Amend | Reply | Confirm, heard: Heard, materials: dict[str, str], by: str) -> Step:
    handle = heard.handles[item.work]
    if isinstance(item, Amend):
        requirement = _filled(item.requirement, materials)
        command = AmendTask(task=handle.task or 0, requirement=requirement, revision=handle.revision, by=by)
        return Step(command=command, words="Task {task} is amended, and starts again.")
    if isinstance(item, Reply) and handle.answer:
        return Step(
            command=handle.answer.model_copy(update={"value": item.answer}), words="Task {task} has your answer."
        )
    return Step(command=handle.confirm, words="Task {task} is confirmed, and goes on.")


def _cancel(item: Cancel, heard: Heard, by: str) -> Step:
    own = [work for work in heard.situation.work if work.is_senders]
    if not (meant := [work for work in own if work.id in item.candidates]):
        return Step(words="You have nothing like that under way here. Only whoever asked for it can cancel it.")
    if len(meant) > 1 or not _is_clear(meant[0], own, item.words, heard.situation.message):
        return _which(meant if len(meant) > 1 else own)
    if (handle := heard.handles[meant[0].id]).task:
        return Step(command=CancelTask(task=handle.task, by=by))  # The task's own news says so.
    return Step(command=CancelRun(run=handle.run or "", by=by), words=f"I have dropped “{meant[0].title}”.")


def _is_clear(meant: Work, own: list[Work], words: str, message: str) -> bool:
    """A model's choice among several stands only if the thread or the message's own words bear it out."""

    def has(text: str) -> bool:
        return bool(words.strip() and re.search(rf"(?<![0-9a-z]){re.escape(words.strip())}(?![0-9a-z])", text, re.I))

    named = [work for work in own if has(message) and has(f"{work.id} {work.title}")]
    return [meant] in (own, named, named or [work for work in own if work.in_this_thread])


def _which(candidates: list[Work]) -> Step:
    return Step(words="\n".join(["Which do you mean?", *(f"- {work.id}, “{work.title}”" for work in candidates)]))


def _filled(value: Any, materials: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {name: _filled(each, materials) for name, each in value.items()}  # pyright: ignore
    if isinstance(value, list):
        return [_filled(each, materials) for each in value]  # pyright: ignore
    return materials.get(value, value) if isinstance(value, str) else value
