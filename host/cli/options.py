"""The options that several commands share."""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from ...engine import Page, Run
from ...engine.errors import bad_input
from ...engine.limits import PAGE_MAX, checked_int
from ...engine.runs.audit import Audit
from ..host import Host
from .terminal import Terminal

T = TypeVar("T")

RunId = Annotated[str, Parameter(help="A run's id, or any unique prefix of it.")]
TaskId = Annotated[int, Parameter(help="A task's id.")]
Target = Annotated[str, Parameter(help="`app.py`, `package.module` or a built-in's id, with `:name` if needed.")]
Allowed = Annotated[
    tuple[str, ...], Parameter(help="Send this adapter's effects without asking; `*` matches anything. Repeatable.")
]
Answer = Annotated[str, Parameter(help="Text, a JSON object or `@FILE`.")]
INPUT = Parameter(help="JSON, `@FILE`, or `-` for standard input.", allow_leading_hyphen=True)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Common:
    ledger: str | None = None
    """A path or a PostgreSQL URL. By default REMIT_LEDGER, else the project's `.remit/ledger.db`."""
    json: bool = False
    """Print one JSON value."""

    def with_host(self, use: Callable[[Host], Coroutine[Any, Any, T]]) -> T:
        """Open a host that executes nothing and holds no code."""

        async def main() -> T:
            async with Host(self.ledger, worker=False) as host:
                return await use(host)

        return asyncio.run(main())

    def with_run(self, id: str, use: Callable[[Run], Coroutine[Any, Any, T]]) -> T:
        async def main(host: Host) -> T:
            return await use(await host.run(id))

        return self.with_host(main)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Audited(Common):
    by: str | None = None
    """The name to record. By default, your user name."""
    command_id: str | None = None
    """Makes the command safe to repeat: the same id gets the first answer."""

    @property
    def audit(self) -> Audit:
        return {"by": self.by, "command_id": self.command_id}


COMMON = Common()
AUDITED = Audited()


def refuse_idle_allow(allow: tuple[str, ...], *, executes: bool) -> None:
    if allow and not executes:
        raise bad_input("--allow holds only for what this command executes.", "Give it to the worker instead.")


async def read_pages(page: Callable[..., Coroutine[Any, Any, Page[T]]], limit: int, cursor: str | None) -> list[T]:
    checked_int("--limit", limit, 1, 1000 * PAGE_MAX)
    found: list[T] = []
    while len(found) < limit and (cursor or not found):
        found += (more := await page(limit=min(PAGE_MAX, limit - len(found)), cursor=cursor))
        if not (cursor := more.cursor):
            return found
    Terminal.current.note(f"There are more: add --cursor {cursor}")
    return found
