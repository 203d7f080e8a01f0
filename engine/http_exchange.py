"""Make one HTTP request, and tell a connection that was never made from an answer that never came."""

import contextlib
import json
import re
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from .codec import codec_of
from .credentials import Credentials
from .errors import Transient
from .limits import SECONDS_MAX
from .readback import Unfit

ANSWER_BYTES_MAX = 1024 * 1024
_SHOWN_CHARS = 500


class Unanswered(Exception):
    """The request may have arrived, but no whole answer came."""


@dataclass(frozen=True)
class Answer:
    """`body` is JSON data, else text, or None if it is empty or `unread`."""

    status: int
    retry_after: float | None
    location: str | None
    headers: Mapping[str, str] = field(repr=False)
    body: Any = None
    is_json: bool = False
    unread: bool = False

    def __str__(self) -> str:
        text = json.dumps(self.body, ensure_ascii=False) if self.is_json else self.body or ""
        return f"HTTP {self.status} {text[:_SHOWN_CHARS]}".strip()


def exchange(
    method: str,
    url: str,
    headers: Mapping[str, str],
    content: bytes | None,
    *,
    credentials: Credentials,
    tls: ssl.SSLContext | None,
    connect_seconds: float,
    answer_seconds: float,
) -> Answer:
    """Raises `Transient` if no byte of the request left, and `Unanswered` if some may have."""
    deadline = time.monotonic() + answer_seconds
    timeout = httpx.Timeout(answer_seconds, connect=connect_seconds)
    try:
        # A client of its own: on a kept connection that the server has just closed, a send would be in doubt.
        client = httpx.Client(verify=tls or _default_tls(), timeout=timeout, follow_redirects=False)
        request = client.build_request(method, url, headers=headers, content=content)
    except Exception as error:
        raise Transient(f"The request was not made: {_described(error, credentials)}") from None
    # A small compressed answer can unpack to any size.
    request.headers.update({"Accept-Encoding": "identity", "Connection": "close"})
    try:
        with client, contextlib.closing(client.send(request, stream=True)) as response:
            data = _read(response, deadline)
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise Transient(f"No connection was made: {_described(error, credentials)}") from None
    except httpx.HTTPError as error:
        raise Unanswered(f"No whole answer came: {_described(error, credentials)}") from None
    head = response.status_code, retry_after(response.headers), response.headers.get("Location"), response.headers
    if not data:
        return Answer(*head, unread=data is None)
    try:
        codec_of(Any).encode(body := credentials.hide_in(json.loads(data)))
    except (ValueError, RecursionError, Unfit):
        return Answer(*head, credentials.hide(data.decode(errors="replace")))
    return Answer(*head, body, is_json=True)


@cache
def _default_tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _read(response: httpx.Response, deadline: float) -> bytes | None:
    if response.headers.get("Content-Encoding", "identity").lower() != "identity":
        return None
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        if len(data) > ANSWER_BYTES_MAX:
            return None
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("the answer came too slowly")
    return bytes(data)


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        seconds = float(value)
    elif until := _date(value):
        # By the server's own clock, where it gives it.
        seconds = (until - (_date(headers.get("Date", "")) or datetime.now(UTC))).total_seconds()
    else:
        return None
    return min(max(seconds, 0), SECONDS_MAX)


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _described(error: Exception, credentials: Credentials) -> str:
    return credentials.hide(f"{type(error).__name__}: {error}")
