"""A deployed service: how it is built and deployed, and what it says that it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import ValidationError

from ...engine.credentials import Credentials
from ...engine.errors import Transient
from ...engine.runs.reading.state import View
from ..adapter import Adapter
from .http import Http
from .program import Program
from .remote import ObjectId, Remote
from .settings import configure, one_of

if TYPE_CHECKING:
    from ...engine.http_exchange import Answer

Request = TypeVar("Request")
Receipt = TypeVar("Receipt")


class Running(View):
    """What a service's status URL gives, as JSON."""

    commit: ObjectId
    image: str
    version: str
    ready: bool


@dataclass(frozen=True, kw_only=True)
class Service:
    """`find_build` and a `deploy` program run in `folder`, and `build` in a copy of the commit's files."""

    name: str
    remote: Remote
    folder: Path
    build: Program
    find_build: Program
    deploy: Program | Http
    status_url: str
    endpoint: str
    rollout_seconds: float = 300.0
    resources: Sequence[str] = ()

    def running(self) -> Running | None:
        """None if it does not say. It blocks."""
        answer = _get(self.status_url)
        try:
            # A service that is not ready may say so with 503.
            return Running.model_validate(answer.body) if answer and answer.status in (200, 503) else None
        except ValidationError:
            return None

    def answers(self) -> bool:
        """Whether a GET of its endpoint succeeds or redirects. It blocks."""
        return bool((answer := _get(self.endpoint)) and 200 <= answer.status < 400)


def _get(url: str) -> "Answer | None":
    from ...engine.http_exchange import Unanswered, exchange  # Here, because httpx is slow to import.

    headers, none = {"Cache-Control": "no-cache"}, Credentials({})
    try:
        return exchange("GET", url, headers, None, credentials=none, tls=None, connect_seconds=5, answer_seconds=15)
    except (Transient, Unanswered):
        return None


class OnServices(Adapter[Request, Receipt]):
    """Each looks before it acts, so a later generation may ask anew."""

    settle = 0.0
    repeatable = True
    local = True

    def __init__(self, services: Iterable[Service], **settings: object) -> None:
        self._services = {each.name: each for each in services}
        programs = [program for each in self._services.values() for program in (each.build, each.deploy)]
        self.timeout = 1800 + 3 * max((each.timeout for each in programs), default=0)
        configure(self, **settings)

    def service(self, name: str) -> Service:
        return one_of(self, "services", self._services, name)
