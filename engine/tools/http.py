"""Get named resources of one HTTP API, for which a model gives only the values."""

import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urldefrag, urljoin

from pydantic_core import to_jsonable_python

from ..artifacts import canonical
from ..errors import Correctable, Transient, bad_definition
from ..http_address import checked_base, find_escape, joined, segments
from ..http_headers import GivenHeaders, Headers
from ..limits import checked_seconds
from .stock import Authorize, StockTool, unusable
from .template import Template, tools_of
from .text import printable

if TYPE_CHECKING:
    from ssl import SSLContext

    from ..http_exchange import Answer

REDIRECTS_MAX = 5
_VALUE_CHARS_MAX = 2000
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Resource(Template):
    """`Resource("orders/{id}?lines={lines}", "One order.", id=str, lines=(bool, False))`"""

    def placeholders(self) -> set[str]:
        stray = re.search("[{}]", _PLACEHOLDER.sub("", self.text)) and "has a brace that is no placeholder's"
        if why := stray or find_escape(self.text):
            raise bad_definition(f"A Resource's path {why}.", "Give one under the base URL, like `orders/{id}`.")
        return set(_PLACEHOLDER.findall(self.text))

    def path(self, arguments: Mapping[str, Any]) -> str:
        """A query's pair is left out if its value is None."""
        texts = {name: _as_text(name, value) for name, value in arguments.items() if value is not None}
        route, _, query = self.text.partition("?")
        for name in _PLACEHOLDER.findall(route):
            # Many servers decode `%2F` before they choose a route.
            if not texts.get(name, "").strip() or len(segments(texts[name])) > 1:
                raise Correctable(f"`{name}` must be one segment of a path: not empty, and without a slash.")
        pairs = [pair for pair in query.split("&") if pair and texts.keys() >= set(_PLACEHOLDER.findall(pair))]
        template = f"{route}?{'&'.join(pairs)}" if pairs else route
        path = _PLACEHOLDER.sub(lambda found: quote(texts[found[1]], safe=""), template)
        if why := find_escape(path):
            raise Correctable(f"With these arguments the path {why}.")
        return path


def http_tools(
    base_url: str,
    resources: Mapping[str, Resource],
    *,
    headers: GivenHeaders = None,
    auth: tuple[str, str] | None = None,
    tls: "SSLContext | None" = None,
    prefix: str = "",
    authorize: Authorize = None,
    timeout: float = 30,
) -> list[StockTool]:
    """A tool for each resource. `headers` may be a function, for a token that changes."""
    base, own = checked_base(base_url), Headers(headers, auth)
    seconds = checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION")

    def read(resource: Resource, arguments: dict[str, Any]) -> Any:
        from ..http_exchange import Unanswered, exchange  # Here, because httpx is slow to import.

        url, (given, credentials) = joined(base, resource.path(arguments)), own.current()
        sent = {"accept": "application/json, */*;q=0.5"} | {name.lower(): value for name, value in given.items()}
        deadline = time.monotonic() + seconds
        for _ in range(REDIRECTS_MAX + 1):
            left = max(deadline - time.monotonic(), 0.001)
            try:
                answer = exchange(
                    "GET", url, sent, None, credentials=credentials, tls=tls, connect_seconds=left, answer_seconds=left
                )
            except Unanswered as error:
                raise Transient(str(error)) from None
            if not (300 <= answer.status < 400 and answer.location):
                return _body(answer)
            url = _redirected(base, url, answer.location)
        raise Correctable(f"The resource redirects more than {REDIRECTS_MAX} times.")

    return tools_of(resources, Resource, read, prefix, authorize, [base, headers, auth])


def require_service(status: int, said: str, retry_after: float | None) -> None:
    """Raise for a status that is no verdict on what the model asked for."""
    if status in (408, 425, 429) or status >= 500:
        raise Transient(said, retry_after)
    if status in (401, 403, 407):
        raise unusable(f"The server refused the tool: {said}.", "Check the credentials in its `headers`.")


def _as_text(name: str, value: Any) -> str:
    data = to_jsonable_python(value)
    if len(text := data if isinstance(data, str) else canonical(data).decode()) > _VALUE_CHARS_MAX:
        raise Correctable(f"`{name}` is longer than {_VALUE_CHARS_MAX:,} characters.")
    return text


def _redirected(base: str, url: str, location: str) -> str:
    try:
        target = urldefrag(urljoin(url, location)).url
    except ValueError:
        target = ""
    under = f"{base.rstrip('/')}/"
    if not target.startswith(under) or find_escape(target.removeprefix(under)):
        raise Correctable("The resource redirects to somewhere that this tool may not go.")
    return target


def _body(answer: "Answer") -> Any:
    require_service(answer.status, str(answer), answer.retry_after)
    if answer.status >= 300:
        raise Correctable(f"The server answered: {answer}")
    if answer.unread:
        raise Correctable("The answer is over 1 MiB, or is compressed, and was not read. Ask for less.")
    return printable(answer.body) if isinstance(answer.body, str) else answer.body
