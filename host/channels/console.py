"""The chat of the console's page, `POST /api/messages` and `remit say`."""

import os
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from ...engine import RemitError, Run, RunState
from ...engine.runs.reading.state import View
from ...workflows.intake.channel import Channel, Grant
from ...workflows.intake.messages import MESSAGE, Button, Notice, lanes_of
from ...workflows.intake.thread import output_of
from .intake import as_message

if TYPE_CHECKING:
    from ..host import Host

NAME = "console"


class ConsoleChat(Channel):
    """Its senders are the names of tokens, and it has one group, `console`. The ledger itself is the chat."""

    settle = 0.0

    def __init__(self, access: Iterable[Grant] = ()) -> None:
        super().__init__(NAME, access)

    def send(self, notice: Notice, key: str) -> None:
        """The page shows a notification once its effect is applied, so there is nothing to send."""

    def find(self, notice: Notice, key: str) -> str | None:
        return key


class Line(View):
    run_id: str
    at: datetime
    sender: str | None
    """None for a notification."""
    text: str
    quote: str | None = None
    buttons: list[Button] = Field(default=[])
    task_id: int | None = None
    state: Literal["open", "stopped", "done"] = "done"
    """Of a message's handling."""


async def say(
    host: "Host",
    sender: str,
    text: str,
    thread: str = "",
    id: str | None = None,
    version: int = 0,
    attachments: Iterable[object] = (),
) -> Run:
    """Each sender's threads and ids are their own."""
    if not any(grant.covers(sender, NAME) for grant in chat_of(host).access):
        raise RemitError("E_FORBIDDEN", f"No grant lets {sender!r} use the chat.", "Add one to the channel's `access`.")
    given = {"id": _own(sender, id or os.urandom(8).hex()), "group": NAME, "thread": _own(sender, thread)}
    return await host.receive(
        NAME, as_message(given | {"sender": sender, "text": text, "version": version, "attachments": [*attachments]})
    )


async def transcript(host: "Host", sender: str, thread: str = "", limit: int = 30) -> list[Line]:
    """The newest messages and the newest notifications that have been delivered, oldest first."""
    chat_of(host)
    incoming, outgoing = lanes_of(NAME, NAME, _own(sender, thread))

    async def line(run: RunState) -> Line:
        given = run.input or await host.artifact(run.input_ref)
        if run.workflow == MESSAGE:
            is_stuck = run.status in ("failed", "cancelled", "paused") or run.reason in ("recovery", "version")
            state = "stopped" if is_stuck else "done" if run.ended_at else "open"
            return Line(run_id=run.id, at=run.created_at, sender=sender, text=given["text"], state=state)
        notice = Notice.model_validate(given)
        shown = {"quote": notice.to.quote, "buttons": notice.buttons, "task_id": notice.task}
        return Line.model_validate(
            {"run_id": run.id, "at": run.created_at, "sender": None, "text": notice.text} | shown
        )

    runs = await host.runs(lane=incoming, workflow=MESSAGE, limit=limit)
    runs += [run for run in await host.runs(lane=outgoing, limit=2 * limit) if output_of(run, "sent")]
    oldest = runs[limit - 1].created_at if len(runs) >= limit and runs[limit - 1].workflow == MESSAGE else None
    lines = [await line(run) for run in reversed(runs) if oldest is None or run.created_at >= oldest]
    return sorted(lines, key=lambda each: (each.at, each.sender is None))


def chat_of(host: "Host") -> Channel:
    if not (intake := host.settings.intake) or NAME not in intake.access.channels:
        raise RemitError("E_NOT_FOUND", "This host has no chat.", "Give it `channels=[ConsoleChat(access=[...])]`.")
    return intake.channel(NAME)


def _own(sender: str, name: str) -> str:
    return f"{len(sender)}/{sender}/{name}"
