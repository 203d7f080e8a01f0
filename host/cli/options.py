"""The options that several commands share."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from ...engine import Page, Run
from ...engine.errors import bad_input
from ...engine.limits import PAGE_MAX, VALUE_BYTES_MAX, checked_int
from ...engine.runs.audit import Audit
from ...engine.runs.caller_input import JsonText
from ..host import Host
from ..json_text import parse_json
from .terminal import Terminal

T = TypeVar("T")

# Room for a value at the limit that is written with indentation and escapes.
_INPUT_BYTES_MAX = 8 * VALUE_BYTES_MAX

RunId = Annotated[str, Parameter(help="A run's id, or any unique prefix of it.")]
TaskId = Annotated[int, Parameter(help="A task's id.")]
Target = Annotated[str, Parameter(help="`app.py`, `package.module` or a built-in's id, with `:name` if needed.")]
Allowed = Annotated[
    tuple[str, ...], Parameter(help="Send this adapter's effects without asking; `*` matches anything. Repeatable.")
]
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


def read_input(given: str, name: str = "input", example: str = '{"name": "value"}') -> JsonText:
    is_typed = given != "-" and not given.startswith("@")
    where, text = (f"The {name}", given) if is_typed else read_file(given.removeprefix("@"))
    hint = f"Give JSON, as in --{name} '{example}', or a file of it, as in --{name} @{name}.json."
    return JsonText.of(parse_json(where, text, hint))


def read_answer(given: str) -> JsonText | str:
    """Text as it is typed, unless it is a JSON object or `@FILE`."""
    return read_input(given) if given.lstrip().startswith(("{", "@")) else given


def read_text(given: str) -> str:
    """Text as it is typed, unless it is `@FILE` or `-`."""
    if given != "-" and not given.startswith("@"):
        return given
    where, data = read_file(given.removeprefix("@"))
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise bad_input(f"{where} is not text: byte {error.start:,} is not UTF-8.", "Save it as UTF-8.") from None


def typed_path(path: str) -> Path:
    """As in a shell, `~name` stays as it is if there is no such user. `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_file(path: str) -> tuple[str, bytes]:
    """Its name for messages, and what it holds. `-` is standard input."""
    where = "Standard input" if path == "-" else f"The file {path}"
    try:
        with sys.stdin.buffer if path == "-" else typed_path(path).open("rb") as file:
            data = file.read(_INPUT_BYTES_MAX + 1)
    except OSError as error:
        raise bad_input(f"{where} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(data) > _INPUT_BYTES_MAX:
        message = f"{where} is too large: a file is at most 128 MiB, and a value 16 MiB."
        raise bad_input(message, "Pass a path, and read it in a node.")
    return where, data
