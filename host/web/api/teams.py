"""Read what a run's agents have said, and write to the members of its team."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel

from ....engine import Letter, Member, Message, RemitError
from ..guarded_route import router
from ..site import Call
from .bodies import Body, Id
from .waiting import WAIT_SECONDS_MAX, within

routes = router("/api", "runs")


class Post(Body):
    member: str
    text: str


class Reply(BaseModel):
    replied: bool
    value: Any = None


@routes.get("/runs/{id}/conversation")
async def get_conversation(call: Call, id: Id, node: str | None = None, member: str | None = None) -> list[Message]:
    """What was said at one agent node, or at each; or to and by one member of its team."""
    return await (await call.host.run(id)).conversation(node, member=member)


@routes.get("/runs/{id}/members")
async def list_members(call: Call, id: Id) -> list[Member]:
    """Those of its team, each with its unread letters and what it has spent."""
    return await (await call.host.run(id)).members()


@routes.get("/runs/{id}/letters")
async def list_letters(call: Call, id: Id, to: str | None = None) -> list[Letter]:
    """Its team's mail, oldest first."""
    return await (await call.host.run(id)).letters(to)


@routes.get("/runs/{id}/letters/{letter}/reply")
async def get_reply(
    call: Call,
    id: Id,
    letter: int,
    wait: Annotated[float, Query(gt=0, le=WAIT_SECONDS_MAX, description="Seconds to wait for it.")] = 1,
) -> Reply:
    """The first thing that the letter's recipient submits after reading it."""
    run = await call.host.run(id)
    if not (sent := next((each for each in await run.letters() if each.id == letter), None)):
        raise RemitError("E_NOT_FOUND", f"Run {run.id} has no such letter.", "Give the `id` that `post` answered with.")
    replied = await within(call, wait, run.reply(sent))
    return Reply(replied=bool(replied), value=replied and replied.result())


@routes.post("/runs/{id}/post")
async def post_letter(call: Call, id: Id, body: Post) -> Letter:
    """Mail a member, which reads the letter before its next model request."""
    return await (await call.host.run(id)).post(body.member, body.text, **call.audit)
