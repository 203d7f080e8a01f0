"""Handling a message: one run in its topic's lane. Its commands are one effect, and an edit before that replaces it."""

from typing import Any

from ...engine import Context, Done, Retry, Workflow
from ...owner import Command, Commands, Given
from .judging import Judgement, judge_workflow, materials_of
from .messages import ATTACHMENT_CHARS_MAX, MESSAGE, NOTICE_CHARS_MAX, Notice, Received, cut
from .rights import Access
from .situation import Heard, Situation, Thread, gather, output_of, read_thread
from .steps import EXPLICIT, Step, explicit_step, step_for
from .telling import telling

JUDGING_SECONDS = 120
"""However a model fails, it holds its topic up no longer than this."""


def message_workflow(access: Access) -> Workflow[Received, Any]:
    wf = Workflow(MESSAGE, input=Received, description="Handles one chat message.")

    @wf.node(title="Read its thread")
    async def heard(requirement: Received, ctx: Context) -> Heard:
        message = requirement
        if not access.of(message.origin).grants:
            raise Done("Its sender may do nothing in this group.")
        if not (message.text.strip() or message.attachments):
            raise Done("It is empty, or has been deleted.")
        if await _is_echo(message, thread := await read_thread(message, ctx), access, ctx):
            raise Done("It is the echo of a notification.")
        return await gather(message, thread, access, ctx)

    @wf.child(judge_workflow(access), title="Judge it", when=_needs_judging, optional=True, timeout=JUDGING_SECONDS)
    def judged(heard: Heard) -> Situation:
        return heard.situation

    @wf.node(title="Fetch what it needs", when=_needs_materials, optional=True, retry=Retry(attempts=6))
    async def materials(requirement: Received, heard: Heard, judged: Judgement | None, ctx: Context) -> dict[str, str]:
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

    @wf.node(title="Work out the commands")
    async def steps(
        requirement: Received, heard: Heard, judged: Judgement | None, materials: dict[str, str] | None, ctx: Context
    ) -> list[Step]:
        if not (rights := access.of(requirement.origin)).grants:
            raise Done("Its sender may do nothing in this group.")
        if said := EXPLICIT.fullmatch(requirement.text.strip()):
            return [await explicit_step(said, rights, ctx)]
        if judged is None:
            return [Step(words="I could not work out what you want, and have done nothing. Please try again.")]
        unread = Step(words="I could not read an attachment that this needs. Please send it again, as a text file.")
        return [
            unread
            if materials_of(item) and materials is None
            else step_for(item, requirement, heard, materials or {}, rights)
            for item in judged.items
        ]

    @wf.effect(Commands(), title="Give them", when=_has_commands)
    def given(steps: list[Step]) -> list[Command]:
        return [step.command for step in steps if step.command]

    @wf.effect(Commands(), title="Reply", when=_words)
    def replied(requirement: Received, steps: list[Step], given: list[Given] | None) -> list[Command]:
        return [telling(Notice(to=requirement.origin, kind="reply", text=_words(steps, given)))]

    return wf


async def _is_echo(message: Received, thread: Thread, access: Access, ctx: Context) -> bool:
    """Only a read-back from this group says so: neither its words nor a send's acknowledgement do."""
    for run, notice in thread.notices:
        if (delivery := output_of(run, "sent")) and delivery["id"] == message.id:
            return True
        if run.effect_id and not delivery and notice.text in message.text:
            key = (await ctx.ledger.effect(run.effect_id)).key
            if await ctx.to_thread(access.channels[message.channel].find, notice, key) == message.id:
                return True
    return False


def _needs_judging(requirement: Received) -> bool:
    return not EXPLICIT.fullmatch(requirement.text.strip())


def _materials(judged: Judgement | None) -> list[str]:
    return [*dict.fromkeys(id for item in (judged.items if judged else ()) for id in materials_of(item))]


def _needs_materials(judged: Judgement | None) -> bool:
    return bool(_materials(judged))


def _has_commands(steps: list[Step]) -> bool:
    return any(step.command for step in steps)


def _words(steps: list[Step], given: list[Given] | None) -> str:
    receipts = iter(given or ())
    lines = [step.told(next(receipts) if step.command else None) for step in steps]
    return cut("\n".join(filter(None, lines)), NOTICE_CHARS_MAX)
