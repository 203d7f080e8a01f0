"""A notification: one run in its thread's outgoing lane, whose effect sends it once and reads it back."""

from typing import Any

from ...delivery import Adapter, NotApplied, Pending
from ...engine import Context, Done, Failure, RemitError, Retry, Transient, Workflow
from ...owner import CancelRun, Command, Commands, StartRun
from .channel import Channel
from .messages import MESSAGE, NOTICE, Delivery, Notice, key_of
from .rights import Access

_PAUSE_SECONDS_MAX = 60
_TRIES = 7 * 24 * 60
"""A week of them, at the longest pause."""


class Send(Adapter[Notice, Delivery]):
    name = "chat.send"
    target = "the thread that asked"

    def __init__(self, access: Access) -> None:
        self._channels = access.channels
        self.settle = max(each.settle for each in access.channels.values())

    def execute(self, request: Notice, key: str, ctx: Context) -> Delivery | Pending:
        try:
            self._channel(request).send(request, key)
        except Transient as error:
            # Without a bound on the pause, a channel that comes back after an hour would wait another.
            pause = min(2 ** min(ctx.attempt - 1, 10), _PAUSE_SECONDS_MAX)
            raise Transient(error.message, pause if error.retry_after is None else error.retry_after) from None
        # An acknowledgement is no receipt. It is sent, though, so a failed look must not pass for a failed send.
        try:
            found = self.reconcile(request, key)
        except Exception:
            return Pending()
        return found if isinstance(found, Delivery) else Pending()

    def reconcile(self, request: Notice, key: str) -> Delivery | NotApplied:
        found = self._channel(request).find(request, key)
        return NotApplied() if found is None else Delivery(id=found)

    def _channel(self, notice: Notice) -> Channel:
        if (channel := self._channels.get(notice.to.channel)) is None:
            raise Failure("E_NO_CHANNEL", f"This host has no channel `{notice.to.channel}`.")
        return channel


def _is_found(echo: str | None) -> bool:
    return echo is not None


def telling(notice: Notice) -> StartRun:
    return StartRun(workflow=NOTICE, input=notice.model_dump(mode="json"), lane=notice.to.lanes[1])


def notice_workflow(access: Access) -> Workflow[Notice, Any]:
    wf = Workflow(NOTICE, input=Notice, description="Sends one notification, and reads it back.")

    @wf.node(title="Check that it is still wanted")
    async def wanted(requirement: Notice, ctx: Context) -> None:
        if not access.of(requirement.to).may_be_told(requirement):
            raise Done("Its reader may not be told this.")
        if requirement.task and (await ctx.ledger.task(requirement.task)).since != requirement.since:
            raise Done("Its task has moved on.")

    @wf.effect(Send(access), title="Send it", retry=Retry(attempts=_TRIES))
    def sent(requirement: Notice) -> Notice:
        return requirement

    @wf.node(title="Look for its echo")
    async def echo(requirement: Notice, sent: Delivery, ctx: Context) -> str | None:
        """One that has come before the read-back is being judged as if a person had written it."""
        try:
            run = await ctx.ledger.run(
                workflow=MESSAGE, key=key_of(requirement.to.channel, requirement.to.group, sent.id)
            )
        except RemitError:
            return None
        return None if run.ended_at else run.id

    @wf.effect(Commands(), title="Seal the echo", when=_is_found)
    def sealed(echo: str | None) -> list[Command]:
        return [CancelRun(run=echo or "", unless_acted=True, by="echo")]

    return wf
