"""A client that writes down each command and its answer, and repeats a command whose answer is lost."""

from collections.abc import Awaitable, Callable
from typing import Any

from world import Note, world

from remit.engine import RemitError
from remit.host import Host

Call = Callable[[Host, dict[str, str]], Awaitable[Any]]

_UNANSWERED = "E_CRASHED", "E_STORAGE", "E_COMMIT_UNKNOWN"


class Client:
    def __init__(self, make_host: Callable[[], Host]) -> None:
        self._make_host = make_host

    async def open(self) -> None:
        self.host = await self._make_host().__aenter__()

    async def give(self, verb: str, subject: Any, call: Call, **facts: Any) -> Any:
        """Its answer, or None if it is refused. `call` gets the host, and this command's own name and id."""
        command = world.note("command", verb=verb, subject=subject, **facts)
        while True:
            try:
                answer = await call(self.host, {"by": signature(command), "command_id": signature(command)})
            except RemitError as error:
                if error.code not in _UNANSWERED:
                    world.note("refused", command=command.at, code=error.code)
                    return None
                world.note("unanswered", command=command.at)
                await self.host.__aexit__()
                await self.open()
                continue
            world.note("answered", command=command.at, answer=answer)
            if not world.trouble(dropped=0.1):
                return answer


def signature(command: Note) -> str:
    return f"command-{command.at}"
