"""Sign a browser in and out."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from ...engine import RemitError
from .. import tokens
from .access import bearer, identify, session_of, set_session
from .guarded_route import needs, router
from .site import Call

routes = router()


@routes.get("/sign-in", openapi_extra=needs("nobody"))
async def follow_link(call: Call, code: str = "") -> Response:
    home = RedirectResponse(f"{call.base}/", 303)
    # A read comes first, so that a stranger's guesses cost the writer nothing.
    if await call.site.holders.get(("link", code)) and (
        session := await (await call.host.ledger()).write(lambda tx: tokens.sign_in(tx, "link", code))
    ):
        return set_session(call, home, session)
    if not code or await identify(call):
        return home
    raise RemitError("E_UNAUTHENTICATED", "This link has been used, or is too old.", "Sign in with a token instead.")


@routes.post("/api/session", openapi_extra=needs("viewer"))
async def sign_in(call: Call) -> Response:
    """Trade the request's token for a cookie."""
    if not (session := await (await call.host.ledger()).write(lambda tx: tokens.sign_in(tx, "token", bearer(call)))):
        raise RemitError("E_UNAUTHENTICATED", "Signing in takes a token.", "Send it as `Authorization: Bearer`.")
    return set_session(call, Response(status_code=204), session)


@routes.post("/api/session/end", openapi_extra=needs("viewer"))
async def sign_out(call: Call) -> Response:
    await (await call.host.ledger()).write(lambda tx: tokens.sign_out(tx, session_of(call) or ""))
    return set_session(call, Response(status_code=204), None)
