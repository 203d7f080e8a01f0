"""A notification: one run in its thread's outgoing lane, whose effect sends it once and reads it back."""

from contextlib import suppress
from typing import Any

from ...delivery import Adapter, NotApplied
from ...engine import Context, Done, Failure, Retry, Transient, Workflow
from ...owner import Command, Commands, StartRun
from .messages import NOTICE, Delivery, Notice
from .read_back import read_back_later, sealing
from .rights import Access
from .thread import unless_pruned

_PAUSE_SECONDS_MAX = 60
_TRIES = 7 * 24 * 60
"""A week of them, at the longest pause."""


class Send(Adapter[Notice, Delivery]):
    name = "chat.send"
    target = "the thread that asked"

    def __init__(self, access: Access) -> None:
        self._access = access
        self.settle = max(each.settle for each in access.channels.values())

    def execute(self, request: Notice, key: str, ctx: Context) -> Delivery:
        try:
            self._access.channel_of(request).send(request, key)
        except Transient as error:
            if ctx.attempt > _TRIES:  # To wait for an operator would hold up the thread's later ones.
                raise Failure("E_TRANSIENT", f"It could not be sent for a week: {error.message}") from None
            # Without a bound on the pause, a channel that comes back after an hour would wait another.
            pause = min(2 ** min(ctx.attempt - 1, 10), _PAUSE_SECONDS_MAX)
            raise Transient(error.message, pause if error.retry_after is None else error.retry_after) from None
        # It is sent, so a failed look must neither pass for a failed send nor hold up the thread's later ones.
        with suppress(Exception):
            return Delivery(id=self._access.channel_of(request).find(request, key))
        return Delivery(id=None)

    def reconcile(self, request: Notice, key: str) -> Delivery | NotApplied:
        found = self._access.channel_of(request).find(request, key)
        return NotApplied() if found is None else Delivery(id=found)


def start_notice(notice: Notice) -> StartRun:
    return StartRun(workflow=NOTICE, input=notice.model_dump(mode="json"), lane=notice.to.lanes[1], key=notice.rest)


def notice_workflow(access: Access) -> Workflow[Notice, Any]:
    wf = Workflow(NOTICE, input=Notice, description="Sends one notification, and reads it back.")

    @wf.node(title="Check that it is still wanted")
    async def wanted(requirement: Notice, ctx: Context) -> None:
        if not access.of(requirement.to).may_be_told(requirement):
            raise Done("Its reader may not be told this.")
        if requirement.task and await _is_outrun(requirement, requirement.task, ctx):
            raise Done("Its task has moved on.")

    @wf.effect(Send(access), title="Send it", retry=Retry(attempts=_TRIES))
    def sent(requirement: Notice) -> Notice:
        return requirement

    @wf.node(title="See what is left to do", optional=True)
    async def left(requirement: Notice, sent: Delivery, ctx: Context) -> list[Command]:
        return await (read_back_later(requirement, ctx) if sent.id is None else sealing(requirement, sent.id, ctx))

    @wf.effect(Commands(), title="Seal its echo, or go on looking for it", when=_is_any)
    def followed(left: list[Command] | None) -> list[Command]:
        return left or []

    return wf


async def _is_outrun(notice: Notice, task: int, ctx: Context) -> bool:
    state = await unless_pruned(ctx.ledger.task(task))
    return state.rest != notice.rest if state else notice.kind != "completion"


def _is_any(left: list[Command] | None) -> bool:
    return bool(left)
