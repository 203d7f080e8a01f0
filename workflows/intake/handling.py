"""Handling a message: one run in its topic's lane. Its commands are one effect, and an edit before that replaces it."""

from typing import Any

from ...engine import Context, Done, Retry, Workflow
from ...owner import Command, Commands, Given
from .commands import EXPLICIT, Step, explicit_step, step_for
from .judging import Judgement, judge_workflow, materials_of
from .messages import ATTACHMENT_CHARS_MAX, MESSAGE, NOTICE_CHARS_MAX, Notice, Received, cut
from .notifying import start_notice
from .read_back import is_echo
from .rights import Access
from .situation import Heard, Situation, gather
from .thread import read_thread

JUDGING_SECONDS = 120
"""However a model fails, it holds its topic up no longer than this."""

_AT_A_LOSS = Step(words="I could not work out what you want, and have done nothing. Please try again.")


def message_workflow(access: Access) -> Workflow[Received, Any]:
    """What only reads is optional: a run that waited for an operator would hold up its whole topic."""
    wf = Workflow(MESSAGE, input=Received, description="Handles one chat message.")

    @wf.node(title="Read its thread", optional=True)
    async def heard(requirement: Received, ctx: Context) -> Heard:
        message = requirement
        if not access.of(message.origin).grants:
            raise Done("Its sender may do nothing in this group.")
        if not (message.text.strip() or message.attachments):
            raise Done("It is empty, or has been deleted.")
        if await is_echo(message, thread := await read_thread(message, ctx), access, ctx):
            raise Done("It is the echo of a notification.")
        return await gather(message, thread, access, ctx)

    @wf.child(judge_workflow(access), title="Judge it", when=_needs_judging, optional=True, timeout=JUDGING_SECONDS)
    def judged(heard: Heard | None) -> Situation:
        assert heard
        return heard.situation

    @wf.node(title="Fetch what it needs", when=_needs_materials, optional=True, retry=Retry(attempts=6))
    async def materials(
        requirement: Received, heard: Heard | None, judged: Judgement | None, ctx: Context
    ) -> dict[str, str]:
        assert heard
        texts: dict[str, str] = {}
        for id in _materials(judged):
            ref, place = heard.attachments[id]
            file, channel = (
                Received.model_validate(await ctx.artifact(ref)).attachments[place],
                access.channels[requirement.channel],
            )
            texts[id] = await ctx.to_thread(channel.fetch, file) if file.text is None else file.text
            if len(texts[id]) > ATTACHMENT_CHARS_MAX:
                raise ValueError(f"the attachment {file.name!r} has more than {ATTACHMENT_CHARS_MAX:,} characters")
        return texts

    @wf.node(title="Work out the commands", optional=True)
    async def steps(
        requirement: Received,
        heard: Heard | None,
        judged: Judgement | None,
        materials: dict[str, str] | None,
        ctx: Context,
    ) -> list[Step]:
        if not (rights := access.of(requirement.origin)).grants:
            raise Done("Its sender may do nothing in this group.")
        if said := EXPLICIT.fullmatch(requirement.text.strip()):
            return [await explicit_step(said, rights, ctx)]
        if heard is None or judged is None:
            return [_AT_A_LOSS]
        unread = Step(words="I could not read an attachment that this needs. Please send it again, as a text file.")
        return [
            unread
            if materials_of(item) and materials is None
            else step_for(item, requirement, heard, materials or {}, rights)
            for item in judged.items
        ]

    @wf.effect(Commands(), title="Give them", when=_has_commands)
    def given(steps: list[Step] | None) -> list[Command]:
        return [step.command for step in steps or () if step.command]

    @wf.effect(Commands(), title="Reply", when=_words)
    def replied(requirement: Received, steps: list[Step] | None, given: list[Given] | None) -> list[Command]:
        return [start_notice(Notice(to=requirement.origin, kind="reply", text=_words(steps, given)))]

    return wf


def _needs_judging(requirement: Received, heard: Heard | None) -> bool:
    return heard is not None and not EXPLICIT.fullmatch(requirement.text.strip())


def _materials(judged: Judgement | None) -> list[str]:
    return [*dict.fromkeys(id for item in (judged.items if judged else ()) for id in materials_of(item))]


def _needs_materials(judged: Judgement | None) -> bool:
    return bool(_materials(judged))


def _has_commands(steps: list[Step] | None) -> bool:
    return any(step.command for step in steps or ())


def _words(steps: list[Step] | None, given: list[Given] | None) -> str:
    if steps is None:
        return _AT_A_LOSS.words
    receipts = iter(given or ())
    lines = [step.told(next(receipts) if step.command else None) for step in steps]
    return cut("\n".join(filter(None, lines)), NOTICE_CHARS_MAX)
