"""Turn a refusal into a response."""

from typing import Any, Literal

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from ...engine import RemitError
from ...engine.errors import bad_input
from ...engine.readback import problems_text
from ...engine.runs.reading.state import View
from ..text.inert import as_json, refusal

_CODES = {
    401: ["E_UNAUTHENTICATED"],
    403: ["E_FORBIDDEN", "E_CROSS_SITE", "E_NOT_ALLOWED", "E_NOT_LEAD"],
    404: ["E_NOT_FOUND"],
    405: ["E_METHOD"],
    410: ["E_PRUNED"],
    413: ["E_TOO_LARGE"],
    422: ["E_INPUT", "E_DEFINITION"],
    500: ["E_INTERNAL", "E_ARTIFACT_CORRUPT"],
    501: ["E_MISSING_EXTRA"],
    503: ["E_STORAGE", "E_STORE_BUSY", "E_COMMIT_UNKNOWN", "E_CLOSED", "E_CRASHED", "E_FORKED", "E_NO_LEDGER"],
}
_STATUSES = {code: status for status, codes in _CODES.items() for code in codes}


class Refusal(View):
    ok: Literal[False]
    code: str
    error: str
    hint: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "Refused. Nothing has changed."},
    "5XX": {"model": Refusal, "description": "The server or its ledger is at fault."},
}


def status_of(error: RemitError) -> int:
    """Any other code says that things do not stand as the request supposes."""
    return _STATUSES.get(error.code, 409)


def as_response(error: RemitError) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status_of(error) == 401 else None
    body = as_json(refusal(error.code, error.message, error.hint))
    return Response(body, status_of(error), headers, "application/json")


def as_refusal(request: Request, error: Exception) -> RemitError:
    if isinstance(error, RemitError):
        return error
    listed = f"{request.scope.get('root_path', '')}/api/openapi.json"
    if isinstance(error, RequestValidationError):
        problems = problems_text(error.errors())
        return bad_input(f"The request is refused: {problems}.", f"{listed} says what it takes.")
    if isinstance(error, HTTPException) and error.status_code == 405:
        return RemitError("E_METHOD", f"This path does not take {request.method}.", f"{listed} says what it takes.")
    if isinstance(error, HTTPException):
        return RemitError("E_NOT_FOUND", "There is nothing at this path.", f"{listed} lists the API's paths.")
    return RemitError("E_INTERNAL", "The server has met an error of its own.", "Its log has the cause.")
