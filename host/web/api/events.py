"""The events of a run or a task: a stream, or a page for a client that asks for JSON."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse

from ....engine import RemitError
from ....engine.errors import pruned
from ....engine.ledger.snapshot import Snapshot
from ....owner.board.arguments import ID_MAX
from ..access import admit
from ..event_feeds import Place, rows_of, stretch
from ..site import Call

After = Annotated[int, Query(ge=0, le=ID_MAX, description="The `seq` of the last event seen.")]
LastEventId = Annotated[int | None, Header(ge=0, le=ID_MAX, description="The same, and it comes first.")]
Follow = Annotated[bool, Query(description="Whether a stream goes on with live events.")]

STREAM: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {}}},
    204: {"description": "It has ended, and no event is left. An `EventSource` then stops."},
}


async def events_from(call: Call, place: Place, limit: int, follow: bool) -> Any:
    def page(snapshot: Snapshot) -> Any:
        for row in rows_of(snapshot, [place]).values():
            events, last, has_more = stretch(snapshot, row, place.after, limit)
            return {"items": events, "cursor": str(last) if has_more else None}
        raise pruned()

    async def frames() -> AsyncIterator[bytes]:
        try:
            async for part in call.site.feeds.follow(first, lambda: admit(call, "viewer"), follow):
                yield part
        except (
            RemitError
        ):  # Its token is revoked, or the ledger is at fault. The client comes back, and is told so then.
            return

    accepted = call.headers.get("accept", "")
    if "application/json" in accepted and "text/event-stream" not in accepted:
        return await call.read(page)
    if (first := await call.site.feeds.first(place)) == (b"", None):
        return Response(status_code=204)
    return StreamingResponse(frames(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
