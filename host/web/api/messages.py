"""The console's chat, and the URLs to which other channels deliver."""

from typing import Annotated

from fastapi import Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import Field

from ....engine import RemitError
from ...channels import Attachment, console
from ..console.rendering import page
from ..guarded_route import needs, router
from ..site import Call
from .bodies import Body
from .starts import Started, key_of, started

DELIVERY_BYTES_MAX = 2 * 2**20

routes = router("/api/messages", "chat")
pages = router()


class Saying(Body):
    text: str
    thread: str = Field(default="", description="The topic. Each sender's are their own.")
    id: str | None = Field(default=None, description="Makes it safe to repeat. With a higher `version`, it is an edit.")
    version: int = 0
    attachments: list[Attachment] = Field(default=[])


@routes.post("", status_code=201, response_model=Started, openapi_extra=needs("approver"))
async def send_message(call: Call, body: Saying) -> Response:
    """Answers once the message is on disk, with the run that handles it. The sender needs a grant."""
    given = body.text, body.thread, key_of(call, body.id), body.version, body.attachments
    return started(call, await console.say(call.host, call.who.name, *given))


@routes.get("")
async def list_messages(
    call: Call, thread: str = "", limit: Annotated[int, Query(ge=1, le=500)] = 30
) -> list[console.Line]:
    """The newest of the sender's own messages in that thread, with the replies, oldest first."""
    return await console.transcript(call.host, call.who.name, thread, limit)


@pages.get("/chat")
async def chat(call: Call, thread: str = "") -> Response:
    grants = [each for each in console.chat_of(call.host).access if each.covers(call.who.name, console.NAME)]
    lines = await console.transcript(call.host, call.who.name, thread)
    return page(
        call,
        "chat",
        lines=lines,
        thread=thread,
        may_write=grants and call.who.may("approver"),
        may_approve=any(each.approve for each in grants),
    )


async def deliver(request: Request) -> Response:
    """It takes no token: the channel checks the platform's signature over the very bytes."""
    host, body = Call(request.scope).host, bytearray()
    channel = host.settings.require_intake().channel(request.path_params["name"])
    async for part in request.stream():
        body += part
        if len(body) > DELIVERY_BYTES_MAX:
            raise RemitError("E_TOO_LARGE", "A delivery is at most 2 MiB.", "Send less.")
    messages, answer = channel.accept(request.headers, bytes(body))
    runs = [await host.receive(channel.name, message) for message in messages]
    return JSONResponse(answer or {"ok": True, "runs": [run.id for run in runs]})
