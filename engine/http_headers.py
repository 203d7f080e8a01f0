"""The headers that a user gives for the requests to one server."""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any, cast

from .credentials import Credentials
from .definition.wiring import is_async
from .errors import RemitError, Transient, bad_definition

GivenHeaders = Mapping[str, str] | Callable[[], Mapping[str, str]] | None

_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_HEADER_VALUE = re.compile(r"([!-~]([ -~]*[!-~])?)?")


class Headers:
    def __init__(self, headers: GivenHeaders, auth: tuple[str, str] | None = None) -> None:
        if is_async(headers):
            raise bad_definition("`headers` cannot be an `async def`.", "Give a plain function: it runs on a thread.")
        self._headers = headers if callable(headers) else checked_headers(headers or {})
        self._basic = _basic(auth)
        self._passwords = auth[1:] if auth else ()

    def current(self) -> tuple[dict[str, str], Credentials]:
        try:
            given = (checked_headers(self._headers()) if callable(self._headers) else self._headers) | self._basic
        except Exception as error:
            # Only remit's own messages are known to hold no secret.
            why = error.message if isinstance(error, RemitError) else type(error).__name__
            raise Transient(f"The `headers` function failed, so nothing was sent: {why}") from None
        return given, Credentials(given, self._passwords)


def checked_headers(headers: object) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise bad_definition("`headers` is not a mapping.", "Give a dict, or a function that returns one.")
    checked = dict(cast("Mapping[Any, Any]", headers))
    for name, value in checked.items():
        if not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            raise bad_definition("A header's name is malformed.", "Use letters, digits and `-`.")
        if not isinstance(value, str) or not _HEADER_VALUE.fullmatch(value):
            raise bad_definition(
                f"The value of the header `{name}` is malformed.",
                "Give ASCII text with no line break, and no space at either end.",
            )
    return checked


def _basic(auth: object) -> dict[str, str]:
    match auth:
        case None:
            return {}
        case (str(user), str(password)):
            return {"Authorization": f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"}
        case _:
            raise bad_definition(
                "`auth` takes a user and a password.", "Give a pair of texts, or a token in `headers`."
            )
