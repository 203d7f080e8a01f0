"""Find a notification in its thread, and by that alone tell its echo from what a person has written."""

from contextlib import suppress
from typing import Any

from ...engine import Context, Failure, Retry, RunState, Transient, Workflow
from ...owner import CancelRun, Command, Commands, StartRun
from .messages import MESSAGE, READ_BACK, Data, Notice, Received, key_of
from .rights import Access
from .thread import Thread, output_of, unless_pruned

_LOOKS = 12


class Posted(Data):
    notice: Notice
    key: str


def read_back_workflow(access: Access) -> Workflow[Posted, Any]:
    """It has no lane, so a post that was deleted, or a token that may not read, silences no thread."""
    wf = Workflow(READ_BACK, input=Posted, description="Looks for a notification that was not found at once.")

    @wf.node(title="Read it back", retry=Retry(attempts=_LOOKS))
    def found(requirement: Posted, ctx: Context) -> str:
        why = "its thread does not show it"
        try:
            if id := access.channel_of(requirement.notice).find(requirement.notice, requirement.key):
                return id
        except Exception as error:
            why = f"{type(error).__name__}: {error}"
        if ctx.attempt > _LOOKS:
            raise Failure("E_NOT_READ_BACK", f"The channel took a notification, and it cannot be read back: {why}")
        raise Transient(why)

    @wf.effect(Commands(), title="Seal its echo")
    async def sealed(requirement: Posted, found: str, ctx: Context) -> list[Command]:
        return await sealing(requirement.notice, found, ctx)

    return wf


async def read_back_later(notice: Notice, ctx: Context) -> list[Command]:
    posted = Posted(notice=notice, key=await _key_of_send(ctx.run_id, ctx))
    return [StartRun(workflow=READ_BACK, input=posted.model_dump(mode="json"), key=posted.key)]


async def sealing(notice: Notice, id: str, ctx: Context) -> list[Command]:
    """An echo that has come before the read-back is being judged as if a person had written it."""
    echo = await unless_pruned(ctx.ledger.run(workflow=MESSAGE, key=key_of(notice.to.channel, notice.to.group, id)))
    return [CancelRun(run=echo.id, unless_acted=True, by="echo")] if echo and not echo.ended_at else []


async def is_echo(message: Received, thread: Thread, access: Access, ctx: Context) -> bool:
    """Only a read-back from this group says so: neither its words nor a send's acknowledgement do."""

    async def id_of(run: RunState, notice: Notice) -> str | None:
        if (delivery := output_of(run, "sent")) and delivery["id"]:
            return delivery["id"]
        if not (delivery or run.effect_id) or not (key := await _key_of_send(run.id, ctx)):
            return None
        later = await unless_pruned(ctx.ledger.run(workflow=READ_BACK, key=key))
        if (id := later and output_of(later, "found")) or notice.text not in message.text:
            return id
        with suppress(Exception):  # A person may quote us while the channel is down.
            return await ctx.to_thread(access.channel_of(notice).find, notice, key)
        return None

    return message.id in [await id_of(*each) for each in thread.notices]


async def _key_of_send(run: str, ctx: Context) -> str:
    return next((each.key for each in reversed(await ctx.ledger.effects(run)) if each.node == "sent"), "")
