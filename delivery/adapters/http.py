"""Send a JSON request to one HTTP API, and look it up there by its key."""

import re
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, cast
from urllib.parse import quote

from pydantic import ConfigDict
from typing_extensions import TypeVar

from ...engine.artifacts import canonical
from ...engine.codec import codec_of
from ...engine.definition.wiring import is_async, storable_codec
from ...engine.errors import Failure, Transient, bad_definition
from ...engine.http_address import checked_base, find_escape, joined
from ...engine.http_headers import GivenHeaders, Headers, checked_headers
from ...engine.readback import Unfit
from ...engine.runs.reading.state import View
from ..adapter import Adapter, Mismatch, NotApplied, Pending
from .settings import configure
from .unclear import Unclear

if TYPE_CHECKING:
    from ssl import SSLContext

    from ...engine.http_exchange import Answer

_CONNECT_SECONDS_MAX = 10.0
_COME_BACK_LATER = (425, 429)
# 409 is how many platforms say that the key is in use, and 499 is a proxy's word for a request that was cut off.
_DOUBTFUL = (408, 409, 499)


class HttpRequest(View):
    """`path` is under the base URL, and may have a query. `body` is JSON data, or None for no body."""

    model_config = ConfigDict(extra="forbid")

    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    path: str = ""
    body: Any = None


class HttpReceipt(View):
    """It has no status, which differs between the send and the lookup of one action."""

    body: Any = None
    """The answer as JSON data, else as text."""
    unread: bool = False
    """The answer was too large to keep, or compressed."""


Receipt = TypeVar("Receipt", default=HttpReceipt)


class Http(Adapter[HttpRequest, Receipt]):
    """`lookup` is a path with `{key}` in it, where a GET gives the action as JSON, or 404 if there is none.

    `matches(request, found)` says whether that JSON is what was requested. Without it, a find is believed only if an
    unused key gets 404. `receipt` is a type to read answers as. `headers` may be a function, for a token that changes.
    """

    def __init__(
        self,
        base_url: str,
        *,
        lookup: str | None = None,
        matches: Callable[[HttpRequest, Any], bool] | None = None,
        receipt: type[Receipt] = HttpReceipt,
        headers: GivenHeaders = None,
        auth: tuple[str, str] | None = None,
        tls: "SSLContext | None" = None,
        key_header: str = "Idempotency-Key",
        name: str = "http",
        target: str | None = None,
        timeout: float = 60.0,
        settle: float = 30.0,
        idempotent: bool = False,
        repeatable: bool = False,
    ) -> None:
        self.base_url = checked_base(base_url)
        configure(self, name=name, target=base_url if target is None else target, timeout=timeout, settle=settle)
        configure(self, idempotent=idempotent, repeatable=repeatable)
        _check_lookup(lookup, matches)
        checked_headers({key_header: ""})
        if receipt is not HttpReceipt:
            storable_codec(receipt, "The receipt")
        if tls is not None and not hasattr(tls, "wrap_socket"):
            raise bad_definition("`tls` takes an `ssl.SSLContext`.", "Give `ssl.create_default_context(cafile=…)`.")
        self._headers = Headers(headers, auth)
        self._lookup, self._matches, self._receipt = lookup or "", matches, receipt
        self._tls, self._key_header = tls, key_header
        self.reconcile = self._look_up if lookup else None

    def types(self) -> tuple[type[HttpRequest], type[Receipt]]:
        return HttpRequest, self._receipt

    def execute(self, request: HttpRequest, key: str) -> Receipt | Pending:
        if why := find_escape(request.path):
            raise Failure("E_REQUEST_REFUSED", f"The path {request.path!r:.200} {why}. Give a path under the base URL.")
        own, content = {self._key_header: key}, None if request.body is None else canonical(request.body)
        # It listens on past its timeout, since a late answer settles what a lookup might get wrong.
        answer = self._ask(request.method, request.path, own, content, self.timeout + self.settle)
        if answer.status == 202:
            return Pending()
        if 200 <= answer.status < 300:
            return self._as_receipt(answer)
        if answer.status in _COME_BACK_LATER:
            raise Transient(str(answer), answer.retry_after)
        if 400 <= answer.status < 500 and answer.status not in _DOUBTFUL:
            raise Failure("E_PLATFORM_REFUSED", str(answer), {"status": answer.status, "body": answer.body})
        raise Unclear(f"The answer does not say whether the request was applied: {answer}")

    def _look_up(self, request: HttpRequest, key: str) -> Receipt | NotApplied | Pending:
        answer = self._get(key)
        if answer.status == 404:
            return NotApplied()
        if answer.status == 202:
            return Pending()
        # A login page and an empty search result come with 200 too.
        if answer.status != 200 or not answer.is_json or not answer.body:
            raise Unclear(f"The lookup gave neither 404 nor the action as JSON: {answer}")
        if self._matches and not self._matches(request, answer.body):
            raise Mismatch(f"The lookup found something else under the key: {answer}")
        # Nothing in `{"results": [], "page": 1}` says that it is empty, but any other key would get it too.
        if not self._matches and (control := self._get(uuid.uuid4().hex)).status != 404:
            raise Unclear(f"The lookup proves nothing, since a key that was never used gets no 404: {control}")
        return self._as_receipt(answer)

    def _get(self, key: str) -> "Answer":
        path = self._lookup.replace("{key}", quote(key, safe=""))
        return self._ask("GET", path, {"Cache-Control": "no-cache"}, None, self.timeout)

    def _ask(self, method: str, path: str, own: dict[str, str], content: bytes | None, seconds: float) -> "Answer":
        from ...engine.http_exchange import Unanswered, exchange  # Here, because httpx is slow to import.

        given, credentials = self._headers.current()
        usual = {"Accept": "application/json"} | ({"Content-Type": "application/json"} if content else {})
        try:
            return exchange(
                method,
                joined(self.base_url, path),
                {name.lower(): value for name, value in (*usual.items(), *given.items(), *own.items())},
                content,
                credentials=credentials,
                tls=self._tls,
                connect_seconds=min(_CONNECT_SECONDS_MAX, self.timeout / 2),
                answer_seconds=seconds,
            )
        except Unanswered as error:
            raise Unclear(str(error)) from None

    def _as_receipt(self, answer: "Answer") -> Receipt:
        if self._receipt is HttpReceipt:
            return cast("Receipt", HttpReceipt(body=answer.body, unread=answer.unread))
        try:
            return codec_of(self._receipt).decode(canonical(answer.body))
        except Unfit as unfit:
            raise Unclear(f"The answer is not a receipt ({unfit}): {answer}") from None


def _check_lookup(lookup: object, matches: object) -> None:
    if lookup is not None and (
        not isinstance(lookup, str) or re.sub(r"\{key\}|[^{}]", "", lookup) or "{" not in lookup
    ):
        raise bad_definition("`lookup` needs `{key}`, and no other placeholder.", "Give one like `payments/{key}`.")
    if isinstance(lookup, str) and (why := find_escape(lookup)):
        raise bad_definition(f"`lookup` {why}.", "Give a path under the base URL, like `payments/{key}`.")
    if matches is not None and (lookup is None or not callable(matches) or is_async(matches)):
        raise bad_definition(
            "`matches` judges what a lookup finds.", "Give `lookup`, and a plain function of the request and that JSON."
        )
