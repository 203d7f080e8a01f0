"""Read a topic's latest messages and notifications from the ledger."""

from collections.abc import Awaitable
from typing import Any, TypeVar

from ...engine import Context, RemitError, RunState
from .messages import MESSAGE, Data, Notice, Received

T = TypeVar("T")

HISTORY = 10


class Thread(Data):
    """The runs of a topic, oldest first, each with its input."""

    own: RunState
    messages: list[tuple[RunState, Received]]
    notices: list[tuple[RunState, Notice]]


async def read_thread(message: Received, ctx: Context) -> Thread:
    async def inputs(runs: list[RunState]) -> list[Any]:
        return [(run, run.input or await ctx.artifact(run.input_ref)) for run in reversed(runs)]

    ledger, (lane, outgoing) = ctx.ledger, message.origin.lanes
    earlier = await ledger.runs(lane=lane, workflow=MESSAGE, before=ctx.run_id, limit=HISTORY)
    notices = await ledger.runs(lane=outgoing, limit=HISTORY)
    return Thread(own=await ledger.run(ctx.run_id), messages=await inputs(earlier), notices=await inputs(notices))


def output_of(run: RunState, node: str) -> Any:
    """For a small one: the ledger's view leaves out values over 16 KiB."""
    return next((each.output for each in run.nodes if each.id == node), None)


async def unless_pruned(read: Awaitable[T]) -> T | None:
    """None also for what was never there."""
    try:
        return await read
    except RemitError as error:
        if error.code not in ("E_NOT_FOUND", "E_PRUNED"):
            raise
        return None
