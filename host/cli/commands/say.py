"""Say something in a target's chat."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ....engine.runs.audit import actor
from ...channels import console
from ..foreground import Foreground
from ..inputs import read_text
from ..options import COMMON, Allowed, Common, Target, refuse_idle_allow
from ..target import load
from ..terminal import DONE, Terminal


def say(
    target: Target,
    text: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    thread: str = "",
    attach: tuple[str, ...] = (),
    by: str | None = None,
    detach: bool = False,
    allow: Allowed = (),
    common: Common = COMMON,
) -> int:
    """Send a message to the target's console chat, execute its runs until all wait, and print the replies.

    Parameters
    ----------
    text
        The message, `@FILE`, or `-` for standard input.
    thread
        The topic. By default, your first.
    attach
        A text file to go with it. Repeatable.
    by
        The sender. By default, your user name.
    detach
        Only store the message, and leave it to a worker.
    """
    refuse_idle_allow(allow, executes=not detach)
    files = [{"name": Path(path).name, "text": read_text(f"@{path}")} for path in attach]
    host, sender, written = load(target, common.ledger), actor({"by": by}), read_text(text)
    console.chat_of(host)
    host.settings.worker = not detach
    foreground = Foreground(host, allow)

    async def work() -> int:
        before = {line.run_id for line in await console.transcript(host, sender, thread)} if not detach else set[str]()
        run = await console.say(host, sender, written, thread, attachments=files)
        if detach:
            Terminal.current.answer({"ok": True, "run_id": run.id, "replies": []}, run.id)
            return DONE
        await foreground.until_signal(host.work(until_idle=True))
        replies = [
            line
            for line in await console.transcript(host, sender, thread)
            if not line.sender and line.run_id not in before
        ]
        state = await run.state(brief=True)
        silence = "There is no reply" if state.ended_at else "There is no reply yet"
        shown = [line.text for line in replies] or [f"{silence}. See: remit show {run.id}"]
        Terminal.current.answer({"ok": True, "run_id": run.id, "replies": replies}, *shown)
        return foreground.status([state])

    return foreground.run(work)
