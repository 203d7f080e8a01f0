"""Read the effect ledger, and decide what only a person may."""

from typing import Any, Literal

from pydantic import Field

from ....delivery import Effect, Fence, NotApplied
from ....delivery.commands import given_up
from ....delivery.views import State
from ....engine.errors import bad_input
from ....engine.runs.caller_input import JsonText
from ..guarded_route import needs, router
from ..site import Call
from .bodies import NOTHING, SEEN, WHY, Body, Cursor, Id, Limit, Listing, Nothing, Seen, Why, listed

routes = router("/api", "effects")


class Denial(Seen, Why):
    pass


class Finding(Denial):
    outcome: Literal["applied", "not_applied", "failed"] = Field(description="After `not_applied` it is sent again.")
    receipt: Any = Field(default=None, description="Goes with `applied`.")


class NewFence(Why):
    adapters: str = Field(default="*", description="An adapter's name, in which `*` matches anything.")


class Lift(Body):
    adapters: str | None = None


_DENIAL, _FENCE, _LIFT = Denial(), NewFence(), Lift()


@routes.get("/effects", response_model=Listing[Effect])
async def list_effects(
    call: Call, run: str | None = None, state: State | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Any:
    """Newest first. Those of a `run` include its descendants'."""
    return listed(await call.host.effects.list(run=run, state=state, limit=limit, cursor=cursor))


@routes.get("/effects/{id}")
async def get_effect(call: Call, id: Id) -> Effect:
    """Its exact request, its target and why it asks."""
    return await call.host.effects.get(id)


@routes.post("/effects/{id}/approve", openapi_extra=needs("approver"))
async def approve_effect(call: Call, id: Id, body: Seen = SEEN) -> Effect:
    """Let exactly this request be sent. The path is the decision, and the body can carry none."""
    return await call.host.effects.approve(id, revision=body.revision, **call.audit)


@routes.post("/effects/{id}/deny", openapi_extra=needs("approver"))
async def deny_effect(call: Call, id: Id, body: Denial = _DENIAL) -> Effect:
    """Refuse it. Its node fails."""
    return await call.host.effects.deny(id, reason=body.reason, revision=body.revision, **call.audit)


@routes.post("/effects/{id}/revoke", openapi_extra=needs("approver"))
async def revoke_effect(call: Call, id: Id, body: Why = WHY) -> Effect:
    """Stop one that is approved or allowed, and not sent."""
    return await call.host.effects.revoke(id, reason=body.reason, **call.audit)


@routes.post("/effects/{id}/reconcile")
async def reconcile_effect(call: Call, id: Id, _: Nothing = NOTHING) -> Effect:
    """Look an unknown outcome up now."""
    return await call.host.effects.reconcile(id)


@routes.post("/effects/{id}/resolve")
async def resolve_effect(call: Call, id: Id, body: Finding) -> Effect:
    """Say what became of an unknown outcome."""
    if ("receipt" in body.model_fields_set) != (body.outcome == "applied"):
        raise bad_input("A receipt goes with the outcome `applied`, and only with that.", "Add or drop `receipt`.")
    found = {"applied": JsonText.of(body.receipt), "not_applied": NotApplied(), "failed": given_up(body.reason)}
    return await call.host.effects.resolve(
        id, found[body.outcome], reason=body.reason, revision=body.revision, **call.audit
    )


@routes.get("/fences")
async def list_fences(call: Call) -> list[Fence]:
    """Those that stand."""
    return await call.host.effects.fences()


@routes.post("/fences")
async def raise_fence(call: Call, body: NewFence = _FENCE) -> Fence:
    """Send nothing more through these adapters."""
    return await call.host.effects.fence(body.adapters, reason=body.reason, **call.audit)


@routes.post("/fences/lift")
async def lift_fence(call: Call, body: Lift = _LIFT) -> Fence:
    """Let sending go on."""
    return await call.host.effects.lift(body.adapters, **call.audit)
