"""The command that serves the task board to an MCP client."""

import asyncio
import contextlib
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ....delivery.authorization import allowing
from ....engine import RemitError
from ....engine.errors import bad_input
from ....owner import Caller
from ...host import Host
from ..inputs import typed_path
from ..options import COMMON, Allowed, Common
from ..terminal import Terminal

_ALLOW_HELP = "With `board.verify`, run the shell commands that the lead has fixed for this client's tasks."


def mcp(
    *,
    scope: str,
    caller: str,
    lead: bool = False,
    workspace: str | None = None,
    allow: Annotated[Allowed, Parameter(help=_ALLOW_HELP)] = (),
    common: Common = COMMON,
) -> None:
    """Serve the task board to one MCP client, over standard input and output.

    Parameters
    ----------
    scope
        The board's name. Clients with the same ledger and scope share it.
    caller
        The name under which this client claims tasks and files facts. Give each client its own.
    lead
        Let this client accept and reject tasks.
    workspace
        The folder in which the commands of the tasks that this lead opens will run. By default, the working folder.
    """
    who = Caller(scope, caller, lead, workspace and typed_path(workspace))
    if who.workspace and not Path(who.workspace).is_dir():
        raise bad_input(f"The workspace {workspace!r} is not a folder.", "Name the project's folder.")
    try:
        from ...mcp import serve
    except ImportError:
        hint = "Install remit with its `mcp` extra, or run: pip install 'mcp>=2.4'"
        raise RemitError("E_MISSING_EXTRA", "`remit mcp` needs the MCP SDK.", hint) from None
    host = Host(common.ledger, worker=False)
    host.settings.authorize = allowing(allow, host.settings.authorize)
    # The SDK reads on a thread that a cancel cannot wake, so Ctrl-C would wait for the next line.
    signal.signal(signal.SIGINT, lambda _signal, _frame: os.kill(os.getpid(), signal.SIGTERM))
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _hang_up)

    async def main() -> None:
        async with host:
            location = (await host.ledger(starting_work=True)).location
            Terminal.current.note(f"Serving scope {scope!r} of {location} to {caller!r}{', the lead' * lead}.")
            await serve(host.board(who))

    # With --json, `sys.stdout` has been turned away from the client.
    with contextlib.redirect_stdout(Terminal.current.out):
        asyncio.run(main())


def _hang_up(number: int, _frame: object) -> None:
    # A terminal that closes can send two, and a second SIGTERM would not wait for a command to be ended.
    signal.signal(number, signal.SIG_IGN)
    os.kill(os.getpid(), signal.SIGTERM)
