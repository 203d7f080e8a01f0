"""The one kind of route. It lets the sender in before it reads a body, and a write is an operator's unless it says."""

from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any, get_type_hints

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from ...engine import RemitError
from ...engine.errors import bad_input
from ...engine.limits import VALUE_BYTES_MAX
from ..json_text import parse_json
from .access import Need, admit
from .refusals import DOCUMENTED
from .site import WHO, Call

BODY_BYTES_MAX = VALUE_BYTES_MAX + 2**20
KEY_CHARS_MAX = 400

_HINT = "Send a JSON object, with `Content-Type: application/json`."
_METHODS = defaultdict[str, set[str]](set)
"""By path. A route knows only its own, and a path may have several routes."""


def needs(role: Need) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    return {"x-role": role, **({"security": []} if role == "nobody" else {})}


def need_of(method: str, extra: dict[str, Any] | None) -> Need:
    return (extra or {}).get("x-role", "viewer" if method in ("GET", "HEAD") else "operator")


def router(prefix: str = "", tag: str | None = None) -> APIRouter:
    """Without a tag, its routes are left out of the OpenAPI document."""
    return APIRouter(
        prefix=prefix,
        tags=[tag] if tag else None,
        route_class=_Guarded,
        responses=DOCUMENTED,
        include_in_schema=bool(tag),
    )


class _Guarded(APIRoute):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        _METHODS[self.path].update(self.methods or ())
        self._shortcut = self._direct() and self.get_route_handler()

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        # It has no dependencies to close, so it needs none of FastAPI's exit stacks.
        if self._shortcut and scope["method"] in (self.methods or ()):
            return await (await self._shortcut(Call(scope, receive)))(scope, receive, send)
        try:
            await super().handle(scope, receive, send)
        except HTTPException as error:
            if error.status_code == 405:
                path = scope["path"].removeprefix(scope.get("root_path", ""))
                error.headers = {"Allow": ", ".join(sorted(_METHODS.get(path) or _METHODS[self.path]))}
            raise

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, extra = self._direct() or super().get_route_handler(), self.openapi_extra
        known, is_api = [each.name for each in self.dependant.query_params], self.path.startswith("/api/")

        async def guard(request: Request) -> Response:
            call = Call(request.scope, request.receive)
            if (need := need_of(call.method, extra)) != "nobody":
                call.scope[WHO] = await admit(call, need)
            if call.scope["query_string"] and (is_api or call.method == "POST"):
                # A filter that was dropped in silence would list runs that were not asked for.
                for name in (name for name in call.query_params if name not in known):
                    hint = _HINT if call.method == "POST" else f"It takes {', '.join(known) or 'nothing'}."
                    raise bad_input(f"This path takes no `{name:.80}` in its query.", hint)
            if call.method == "POST":
                if (key := call.idempotency_key) is not None and not 0 < len(key) <= KEY_CHARS_MAX:
                    raise bad_input(
                        "The Idempotency-Key is empty or too long.", f"Use 1 to {KEY_CHARS_MAX} characters."
                    )
                await _read_body(call)
            return await handle(call)

        return guard

    def _direct(self) -> Callable[[Call], Coroutine[Any, Any, Response]] | None:
        """For an endpoint from a body alone to a response. FastAPI's way would cost as much as starting a run does."""
        types = get_type_hints(self.endpoint)
        if list(types) != ["call", "body", "return"] or types["return"] is not Response:
            return None

        async def handle(call: Call) -> Response:
            try:
                body = types["body"].model_validate(call.parsed)
            except ValidationError as error:
                raise RequestValidationError(
                    [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
                ) from None
            return await self.endpoint(call, body)

        return handle


async def _read_body(call: Call) -> None:
    """Strictly, even where a route takes no body: a `null` or a `false` must never pass for a yes."""
    declared, body = call.headers.get("content-length", ""), bytearray()
    try:
        _require_fit(int(declared[:18]) if declared.isdecimal() else 0)
        async for part in call.stream():
            body += part
            _require_fit(len(body))
    except ClientDisconnect:
        raise bad_input("The body breaks off.", "Send it again.") from None
    call.keep_body(bytes(body))
    if body:
        if call.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise bad_input("The body is not marked as JSON.", _HINT)
        call.parsed = parse_json("The body", await call.body(), _HINT)
        if not isinstance(call.parsed, dict):
            raise bad_input("The body is not a JSON object.", _HINT)


def _require_fit(size: int) -> None:
    if size > BODY_BYTES_MAX:
        message = "The body is too large: a value is at most 16 MiB, and a body 17 MiB."
        raise RemitError("E_TOO_LARGE", message, "Pass a path or a URL, and read it in a node.")
