"""Put the API and the console together."""

import contextlib
from collections.abc import AsyncGenerator
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...engine import RemitError
from ...engine.errors import bad_input
from ..host import Host
from . import mcp, sessions
from .api import board, effects, messages, overview, runs, starts, tasks, teams
from .console import pages, run_pages
from .console.rendering import refusal_page
from .guarded_route import KEY_CHARS_MAX, need_of, router
from .refusals import as_refusal, as_response
from .site import Call, Identify, Site

_POLICY = (
    b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
]
_FOR_PROGRAMS = "/api/", "/channels/", "/mcp", "/metrics", "/healthz"
_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes the request safe to repeat. For a start, a fork or a new task, it is the `key`.",
    "schema": {"type": "string", "minLength": 1, "maxLength": KEY_CHARS_MAX},
}

_documents = router()


def create_app(
    host: Host, *, identify: Identify | None = None, sign_in_url: str | None = None, verify: bool = False
) -> FastAPI:
    """Served alone, it opens and closes the host. An application that mounts it does so itself.

    `identify(request)` gives the `User` whom the application's own sign-in has let in, or None; a browser that it
    does not know is sent to `sign_in_url`. remit's tokens work beside it. Only with `verify` may `/mcp` run a task's
    verification, since an authorizer that allows what it does not know would give a lead's token a shell.
    """
    if not isinstance(host, Host):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise bad_input(f"An app cannot be made of {host!r:.80}.", "Give a `Host`.")

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncGenerator[None]:
        async with contextlib.nullcontext() if host.opened else host:
            yield

    app = _App(
        title="remit",
        version=version("remit"),
        openapi_url=None,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys((RemitError, RequestValidationError, HTTPException, Exception), _refuse),
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site = Site(host, identify, sign_in_url, verify)
    for module in starts, runs, teams, effects, tasks, board, overview, sessions, mcp, pages, run_pages:
        app.include_router(module.routes)
    for more in messages.routes, messages.pages, _documents:
        app.include_router(more)
    app.add_route("/channels/{name}", messages.deliver, ["POST"], include_in_schema=False)
    return app


@_documents.get("/api/openapi.json")
async def openapi(call: Call) -> Response:
    document: dict[str, Any] = call.app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["x-role"] = need_of(method.upper(), operation)
            takes_key = method == "post" and not path.startswith("/api/board")
            if takes_key and _KEY not in operation.setdefault("parameters", []):
                operation["parameters"].append(_KEY)
    return JSONResponse(document | {"security": [{"token": []}], "servers": [{"url": call.base or "/"}]})


async def _refuse(request: Request, error: Exception) -> Response:
    call, refusal = Call(request.scope), as_refusal(request, error)
    is_for_program = call.scope["path"].removeprefix(call.base).startswith(_FOR_PROGRAMS)
    response = as_response(refusal) if is_for_program else refusal_page(call, refusal)
    response.headers.update((isinstance(error, HTTPException) and error.headers) or {})
    return response


class _App(FastAPI):
    def build_middleware_stack(self) -> ASGIApp:
        # Ordinary middleware sits inside the handler of unexpected errors, and would miss its page.
        return _Fortified(super().build_middleware_stack())


class _Fortified:
    """Gives every response the content policy, and keeps it out of caches unless it says otherwise."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_fortified(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"] = [*message.get("headers", ()), *_HEADERS]
                if all(name != b"cache-control" for name, _ in headers):
                    headers.append((b"cache-control", b"no-store"))
            await send(message)

        await self._app(scope, receive, send_fortified)
