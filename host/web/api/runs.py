"""Read and command runs."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from ....engine import Event, RemitError, RunState, Upgrade
from ....engine.errors import bad_input
from ....engine.ledger.records import Status
from ....engine.outcomes import Reason
from ....engine.runs.caller_input import JsonText
from ....engine.runs.reading.lookup import find_artifact
from ....engine.runs.versions.check import stranded_ids
from ...bulk import Command, Refused, Verb, command_matching, together
from ..event_feeds import Place
from ..guarded_route import needs, router
from ..site import Call
from .bodies import CANCEL, NOTHING, Answer, Body, Cancel, Cursor, Id, Limit, Listing, Nothing, Seen, listed
from .events import STREAM, After, Follow, LastEventId, events_from
from .starts import Amounts, Started, key_of, started
from .waiting import WAIT_SECONDS_MAX, within

routes = router("/api", "runs")


class NewInput(Body):
    input: Any


class Signal(Body):
    name: str
    value: Any = None
    key: str | None = Field(None, description="A second signal with this key is dropped.")


class Fork(Body):
    at: str | None = Field(default=None, description="The first node to run again.")
    key: str | None = None


class TopUp(Amounts, Seen):
    pass


class Moving(Body):
    keep: bool = Field(default=False, description="Let the outputs of edited nodes stand too.")
    dry_run: bool = False


class Move(Moving):
    input: Any = Field(default=None, description="Replaces an input that the new code would refuse.")


class Matching(Body):
    workflow: str | None = None
    status: Status | None = None
    reason: Reason | None = None
    parent: str | None = None
    dry_run: bool = Field(default=False, description="Only list the runs that the command would go to.")


class CancelMatching(Matching, Cancel):
    pass


_FORK, _TOP_UP, _MOVE, _MOVING = Fork(), TopUp(), Move(), Moving()


@routes.get("/runs", response_model=Listing[RunState])
async def list_runs(
    call: Call,
    workflow: str | None = None,
    status: Status | None = None,
    reason: Reason | None = None,
    parent: str | None = None,
    lane: str | None = None,
    search: Annotated[str | None, Query(description="The start of an id or a key.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Any:
    """Newest first. Values over 16 KiB are left out."""
    filters = {"workflow": workflow, "status": status, "reason": reason, "parent": parent, "lane": lane}
    return listed(await call.host.runs(**filters, search=search, limit=limit, cursor=cursor))


@routes.get("/runs/{id}")
async def get_run(
    call: Call,
    id: Id,
    wait: Annotated[float, Query(ge=0, le=WAIT_SECONDS_MAX, description="Seconds to wait for it to settle.")] = 0,
) -> RunState:
    """With `wait`, it answers as soon as the run has ended, is paused or waits for someone."""
    run = await call.host.run(id)
    settled = await within(call, wait, run.settled()) if wait else None
    return settled.result() if settled else await run.state()


@routes.get("/runs/{id}/events", response_model=Listing[Event], responses=STREAM)
async def run_events(
    call: Call, id: Id, after: After = 0, last_event_id: LastEventId = None, limit: Limit = 1000, follow: Follow = True
) -> Any:
    """Server-sent events until the run ends. For `Accept: application/json`, a page: its `cursor` is an `after`."""
    place = Place("run", (await call.host.run(id)).number, after if last_event_id is None else last_event_id)
    return await events_from(call, place, limit, follow)


@routes.get("/artifacts/{ref}", response_model=Any)
async def get_artifact(call: Call, ref: Id) -> Response:
    """A stored value, byte for byte."""
    return Response(
        (await call.read(lambda snapshot: find_artifact(snapshot, ref))).body, media_type="application/json"
    )


@routes.post("/runs/{id}/pause")
async def pause_run(call: Call, id: Id, _: Nothing = NOTHING) -> RunState:
    """Start no further node."""
    return await (await call.host.run(id)).pause(**call.audit)


@routes.post("/runs/{id}/resume")
async def resume_run(call: Call, id: Id, _: Nothing = NOTHING) -> RunState:
    """Go on after a pause."""
    return await (await call.host.run(id)).resume(**call.audit)


@routes.post("/runs/{id}/cancel")
async def cancel_run(call: Call, id: Id, body: Cancel = CANCEL) -> RunState:
    """Stop the run and its children."""
    return await (await call.host.run(id)).cancel(cleanup=body.cleanup, **call.audit)


@routes.post("/runs/{id}/retry")
async def retry_run(call: Call, id: Id, _: Nothing = NOTHING) -> RunState:
    """Go on from the node that stopped."""
    return await (await call.host.run(id)).retry(**call.audit)


@routes.post("/runs/{id}/unpin")
async def unpin_run(call: Call, id: Id, _: Nothing = NOTHING) -> RunState:
    """Let any machine go on with it."""
    return await (await call.host.run(id)).unpin(**call.audit)


@routes.post("/runs/{id}/change-input")
async def change_input(call: Call, id: Id, body: NewInput) -> RunState:
    """Replace the whole input, and start a new generation."""
    return await (await call.host.run(id)).change_input(JsonText.of(body.input), **call.audit)


@routes.post("/runs/{id}/signal")
async def signal_run(call: Call, id: Id, body: Signal) -> RunState:
    """It is kept until the run reaches the node of that name."""
    return await (await call.host.run(id)).signal(body.name, JsonText.of(body.value), body.key, **call.audit)


@routes.post("/runs/{id}/answer", openapi_extra=needs("approver"))
async def answer_run(call: Call, id: Id, body: Answer) -> RunState:
    """Answer its agent's question."""
    return await (await call.host.run(id)).answer(JsonText.of(body.value), revision=body.revision, **call.audit)


@routes.post("/runs/{id}/top-up")
async def top_up_run(call: Call, id: Id, body: TopUp = _TOP_UP) -> RunState:
    """With no amount, what ran out is granted once more."""
    return await (await call.host.run(id)).top_up(**dict(body), **call.audit)


@routes.post("/runs/{id}/fork", status_code=201, response_model=Started)
async def fork_run(call: Call, id: Id, body: Fork = _FORK) -> Response:
    """Start a new run with this one's input, and its outputs up to a node."""
    return started(call, await (await call.host.run(id)).fork(body.at, key=key_of(call, body.key), by=call.who.name))


@routes.post("/runs/{id}/upgrade")
async def upgrade_run(call: Call, id: Id, body: Move = _MOVE) -> Upgrade:
    """Move it to the code that this server holds."""
    run, input = await call.host.run(id), JsonText.of(body.input) if "input" in body.model_fields_set else ...
    return await run.upgrade(
        call.host.definitions.require_held(run.workflow), body.keep, input=input, dry_run=body.dry_run, **call.audit
    )


@routes.post("/runs/upgrade")
async def upgrade_stranded_runs(call: Call, body: Moving = _MOVING) -> list[Upgrade | Refused]:
    """Move every run that this server's code would strand. `/api/check` lists them, and the tasks."""
    held = call.host.definitions

    async def move(id: str) -> Upgrade | Refused:
        try:
            run = await call.host.run(id)
            return await run.upgrade(held.require_held(run.workflow), **dict(body), by=call.who.name)
        except RemitError as error:
            return Refused.of(id, error)

    return await together(move, await call.read(lambda snapshot: stranded_ids(snapshot, call.host.store)))


async def _for_matching(call: Call, verb: Verb, body: Matching, command: Command) -> list[RunState | Refused]:
    filters = {name: value for name, value in body if isinstance(value, str)}
    if not filters:
        raise bad_input("No filter is given.", "Give `workflow`, `status`, `reason` or `parent`.")
    return await command_matching(call.host, verb, None if body.dry_run else command, None, dict(filters), call.audit)


def _in_bulk(verb: Verb) -> Callable[[Call, Matching], Awaitable[list[RunState | Refused]]]:
    async def give(call: Call, body: Matching) -> list[RunState | Refused]:
        """For every run that the filters match."""
        return await _for_matching(call, verb, body, lambda run, audit: getattr(run, verb)(**audit))

    return give


for _verb in "pause", "resume", "retry":
    routes.post(f"/runs/{_verb}", name=f"{_verb}_runs")(_in_bulk(_verb))


@routes.post("/runs/cancel")
async def cancel_runs(call: Call, body: CancelMatching) -> list[RunState | Refused]:
    """For every run that the filters match."""
    return await _for_matching(call, "cancel", body, lambda run, audit: run.cancel(cleanup=body.cleanup, **audit))
