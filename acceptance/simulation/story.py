"""One trial, simulated or real: start work, meddle with it, help it on, let the faults stop, finish, and check."""

import logging
from collections.abc import Callable
from typing import Any

import structlog
from checks import Ending, violations
from client import Client
from finishing import finish
from person import Person
from world import world

from remit.host import Host


async def play(make_host: Callable[[], Host], pieces: int, commands: int) -> list[str]:
    """Gives the violations."""
    await (client := Client(make_host)).open()
    person = Person(client)
    moves = [True] * (pieces - 1) + [False] * commands
    world.draw.shuffle(moves)
    for number, starts in enumerate([True, *moves]):
        await (person.start(f"order-{number}") if starts else person.meddle())
    for _ in range(world.draw.choice([1, 3, 5, 8])):
        if not await person.help():
            break
    world.note("calm")
    await finish(client.host)
    ending = await Ending.read(client.host)
    await client.host.__aexit__()
    return violations(ending)


def listen_to_the_log() -> None:
    """What remit logs as an error, but for a storage fault, goes into the world's record."""

    def keep(_: object, level: str, line: dict[str, Any]) -> None:
        if level == "error" and line.get("code") not in ("E_STORAGE", "E_COMMIT_UNKNOWN"):
            world.note("error", text=f"{line['event']} {line.get('exception', '')}")
        raise structlog.DropEvent

    structlog.configure(processors=[keep])
    logging.getLogger("asyncio").addFilter(lambda line: world.note("error", text=line.getMessage()) and False)
