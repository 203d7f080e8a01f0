"""Messages in and notifications out as webhooks, signed in the manner of Standard Webhooks."""

import base64
import hmac
import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from ...delivery import Http, HttpRequest, NotApplied
from ...delivery.adapters.unclear import Unclear
from ...engine import RemitError
from ...engine.artifacts import canonical
from ...engine.errors import bad_definition
from ...engine.http_address import checked_base
from ...workflows.intake.channel import Channel, Delivered, Grant
from ...workflows.intake.messages import Notice
from ..json_text import parse_json
from .intake import as_message

if TYPE_CHECKING:
    from ssl import SSLContext

TOLERANCE_SECONDS = 300
_SECRET_BYTES_MIN = 24


class Webhook(Channel):
    """Notifications are POSTed to `url`, and read back from `url/KEY`. `secret` is `whsec_` and then base64."""

    def __init__(
        self,
        url: str,
        *,
        secret: str,
        access: Iterable[Grant] = (),
        name: str = "webhook",
        tls: "SSLContext | None" = None,
    ) -> None:
        super().__init__(name, access)
        self._url, self._tls = checked_base(url), tls
        try:
            self._secret = base64.b64decode(secret.strip().removeprefix("whsec_"), validate=True)
        except ValueError:
            self._secret = b""
        if len(self._secret) < _SECRET_BYTES_MIN:
            hint = "Make one: echo whsec_$(openssl rand -base64 32)"
            raise bad_definition(f"The secret of `{name}` is not {_SECRET_BYTES_MIN} bytes or more in base64.", hint)

    def accept(self, headers: Mapping[str, str], body: bytes) -> Delivered:
        id, at = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
        right = self._signature(id, at, body).encode()
        is_signed = any(
            hmac.compare_digest(each.encode(), right) for each in headers.get("webhook-signature", "").split()
        )
        if not (is_signed and at.isdecimal() and abs(time.time() - int(at[:18])) <= TOLERANCE_SECONDS):
            raise unsigned()
        return Delivered([as_message(parse_json("The body", body, "Send one JSON object."))])

    def send(self, notice: Notice, key: str) -> None:
        to = notice.to
        body = {"key": key, "group": to.group, "thread": to.thread, "reply_to": to.message, "kind": notice.kind}
        request = HttpRequest(body=body | notice.model_dump(mode="json", include={"text", "buttons", "task"}))
        self._http(key, canonical(request.body)).execute(request, key)

    def find(self, notice: Notice, key: str) -> str | None:
        http = self._http(key, b"", f"{{key}}?{urlencode({'group': notice.to.group})}")
        if isinstance(found := http.reconcile(HttpRequest(), key), NotApplied):
            return None
        match getattr(found, "body", None):
            case {"id": str(id), "group": notice.to.group}:
                return id
            case _:
                raise Unclear("The lookup gave no `id` of a message in that `group`.")

    def _http(self, key: str, body: bytes, lookup: str | None = None) -> Http[Any]:
        at = str(int(time.time()))
        headers = {"webhook-id": key, "webhook-timestamp": at, "webhook-signature": self._signature(key, at, body)}
        return Http(self._url, headers=headers, lookup=lookup, tls=self._tls, timeout=20, settle=0)

    def _signature(self, id: str, at: str, body: bytes) -> str:
        return f"v1,{base64.b64encode(hmac.digest(self._secret, f'{id}.{at}.'.encode() + body, 'sha256')).decode()}"


def unsigned() -> RemitError:
    message = "The signature is missing or wrong, or more than five minutes old."
    return RemitError("E_UNAUTHENTICATED", message, "Check the secret, and the sender's clock.")
