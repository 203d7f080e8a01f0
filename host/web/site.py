"""What one app's requests share, and a request as its endpoints see it."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from fastapi import Request

from ...engine.ledger.snapshot import Snapshot
from ...engine.runs.audit import Audit
from ..host import Host
from ..tokens import User, holders
from ..trend import Tally
from .event_feeds import Feeds
from .shared_reads import Together

T = TypeVar("T")

WHO = "remit.user"

Identify = Callable[[Request], Awaitable[User | None] | User | None]


class Site:
    def __init__(self, host: Host, identify: Identify | None, sign_in_url: str | None, may_verify: bool) -> None:
        self.host = host
        self.may_verify = may_verify
        self.identify = identify
        self.sign_in_url = sign_in_url
        self.holders = Together(host.ledger, holders)
        self.feeds = Feeds(host)
        self.tally = Tally()


class Call(Request):
    """By the time that an endpoint has one, its sender has been let in and its body has been read."""

    parsed: Any = None

    @property
    def who(self) -> User:
        return self.scope[WHO]

    @property
    def site(self) -> Site:
        return self.app.state.site

    @property
    def host(self) -> Host:
        return self.site.host

    @property
    def base(self) -> str:
        """The path under which the app is mounted."""
        return self.scope.get("root_path", "").rstrip("/")

    @property
    def idempotency_key(self) -> str | None:
        return self.headers.get("idempotency-key")

    @property
    def audit(self) -> Audit:
        return {"by": self.who.name, "command_id": self.idempotency_key}

    async def read(self, look: Callable[[Snapshot], T]) -> T:
        return await (await self.host.ledger()).read(look)

    async def json(self) -> Any:
        return self.parsed

    def keep_body(self, body: bytes) -> None:
        self._body = body
