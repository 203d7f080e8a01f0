"""Tell who makes a request, and whether they may."""

import inspect
from datetime import timedelta
from typing import Literal

from fastapi import Response
from fastapi.concurrency import run_in_threadpool

from ...engine import RemitError
from ..tokens import LIFETIMES, PREFIX, User
from .site import Call

Need = Literal["nobody", "anyone", "viewer", "approver", "operator"]
"""The least role that a route takes. `anyone` is any role, and `nobody` needs no sign-in."""

_SAFE = "GET", "HEAD", "OPTIONS"
_HOW = "Send `Authorization: Bearer TOKEN`. To make one: remit token create NAME --role viewer|approver|operator"


async def admit(call: Call, need: Need) -> User:
    if (user := await identify(call)) is None:
        given = "This token is unknown, or has been revoked." if bearer(call) else "Nobody is signed in."
        raise RemitError("E_UNAUTHENTICATED", given, _HOW)
    if need not in ("nobody", "anyone") and not user.may(need):
        raise forbidden(user, f"Ask for the role `{need}`." if user.scope is None else "Use the board's tools at /mcp.")
    return user


def forbidden(user: User, hint: str) -> RemitError:
    return RemitError("E_FORBIDDEN", f"{user.name!r} has the role `{user.role}`, which may not do this.", hint)


async def identify(call: Call) -> User | None:
    site = call.site
    if (secret := bearer(call)).startswith(PREFIX):
        return await site.holders.get(("token", secret))
    if call.method not in _SAFE:
        _require_own_page(call)
    if site.identify:
        # FastAPI's own rule: a plain function may block, so it gets a thread.
        is_async = inspect.iscoroutinefunction(site.identify)
        found = site.identify(call) if is_async else await run_in_threadpool(site.identify, call)
        found = await found if inspect.isawaitable(found) else found
        if not isinstance(found, User | None):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise TypeError(f"`identify` must give a User or None, and gave a {type(found).__name__}")
        if found:
            return found
    session = session_of(call)
    return await site.holders.get(("session", session)) if session else None


def bearer(call: Call) -> str:
    scheme, _, secret = call.headers.get("authorization", "").partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else ""


def session_of(call: Call) -> str | None:
    return call.cookies.get(_cookie_name(call))


def set_session(call: Call, response: Response, secret: str | None) -> Response:
    seconds = int((LIFETIMES["session"] if secret else timedelta()).total_seconds())
    # Lax, so that a link from a chat opens its page. Reading changes nothing, and writes check their origin.
    response.set_cookie(
        _cookie_name(call),
        secret or "",
        seconds,
        path=call.base or "/",
        secure=call.scope["scheme"] == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _cookie_name(call: Call) -> str:
    """Browsers share a host's cookies among its ports, and two consoles must not sign each other out."""
    port = call.headers.get("host", "").rpartition(":")[2]
    return f"remit_session_{port}" if port.isascii() and port.isdigit() else "remit_session"


def _require_own_page(call: Call) -> None:
    """A browser adds cookies and passwords to any site's request, so the write must show that it is from our page."""
    headers = call.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        own = site == "same-origin"
    elif (origin := headers.get("origin")) is not None:
        own = origin.partition("://")[2] == headers.get("host")
    else:
        own = "cookie" not in headers
    if not own:
        hint = "Use the console's own pages, or send a token as `Authorization: Bearer`."
        raise RemitError("E_CROSS_SITE", "This write does not come from one of the console's pages.", hint)
