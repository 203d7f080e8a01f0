"""Put what has become of a task into words for the thread that asked for it."""

import json
from typing import Any

from ...delivery import Effect
from ...engine import Context, Done, Workflow
from ...owner import Command, Commands, TaskState
from .messages import NOTICE_CHARS_MAX, Button, Kind, Notice, cut
from .notifying import start_notice
from .rights import asker_of

NEWS = "chat-news"
_SHOWN_CHARS_MAX = 2000

news = Workflow(NEWS, input=TaskState, description="Words the news of a task that a message has opened.")


# It has the topic's lane, so that it follows the reply, and must never wait for an operator there.
@news.node(title="Put it into words", optional=True)
async def notice(requirement: TaskState, ctx: Context) -> Notice:
    task = requirement
    if task.reason in ("paused", "signal", "resource"):
        raise Done("Nobody in the thread can do anything about it.")
    run = await ctx.ledger.run(task.behind) if task.behind else None
    buttons: list[Button] = []
    kind: Kind
    if task.status == "accepted":
        ref = task.stages[-1].result_ref
        kind, words = "completion", f"is done.\n{cut(_plain(ref and await ctx.artifact(ref)), _SHOWN_CHARS_MAX)}"
    elif task.status == "cancelled" and run is None:
        kind, words = "completion", "is cancelled."
    elif task.reason == "confirmation" and (stage := task.current):
        given = cut(_exact(await ctx.artifact(stage.input_ref or "")), _SHOWN_CHARS_MAX)
        kind, words = "question", f"would start its stage {stage.name} with:\n{given}\nDo you confirm that?"
    elif question := task.question.text if task.question else run and run.question:
        kind, words = "question", f"asks: {question}"
    elif task.reason == "approval" and run and run.effect_id:
        kind, (words, buttons) = "approval", _request(await ctx.ledger.effect(run.effect_id))
    else:
        why = f" {cut(task.error.message, 500)}" if task.error else ""
        kind, words = "block", f"has stopped, and waits for an operator ({task.reason}).{why}"
    text = cut(f"Task {task.id}, “{cut(task.title, 200)}”, {words}".strip(), NOTICE_CHARS_MAX)
    workflows = [] if kind == "completion" and task.status == "cancelled" else [each.workflow for each in task.stages]
    about = {"workflows": workflows, "task": task.id, "rest": task.rest}
    return Notice.model_validate({"to": asker_of(task), "kind": kind, "text": text, "buttons": buttons} | about)


@news.effect(Commands(), title="Hand it to the thread")
def handed(notice: Notice | None) -> list[Command]:
    return [start_notice(notice)] if notice else []


def shown_whole(effect: Effect) -> str | None:
    """All that an approver must see, if one message can hold it."""
    lines = [
        f"{effect.adapter} on {_exact(effect.target)}",
        f"Request: {_exact(effect.request)}",
        f"Why it asks: {effect.reason}",
    ]
    if earlier := effect.earlier:
        lines.append(f"It may repeat what was already done: {earlier.adapter}, {_exact(earlier.request)}")
    return text if len(text := "\n".join(lines)) <= _SHOWN_CHARS_MAX else None


def _request(effect: Effect) -> tuple[str, list[Button]]:
    if (shown := shown_whole(effect)) is None:
        return f"needs approval for {effect.adapter}. The request is too long to show here: decide in the console.", []
    buttons = [
        Button(label=verb.title(), command=f"!{verb} {effect.id}.{effect.revision}") for verb in ("approve", "deny")
    ]
    return f"needs approval for {shown}\nAn approver can say {buttons[0].command} or {buttons[1].command}", buttons


def _exact(value: object) -> str:
    """In ASCII, so that no character is hidden or passes for another."""
    return json.dumps(value)


def _plain(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
