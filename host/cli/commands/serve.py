"""The command that serves the HTTP API and the console."""

import asyncio
import ipaddress
import socket
from functools import partial

from ....engine import RemitError
from ....engine.limits import checked_int
from ....engine.runs.audit import actor
from ...text.inert import as_json, one_line
from ...tokens import LIFETIMES, User, first_link
from ..options import COMMON, Allowed, Common, Target
from ..terminal import DONE, Terminal


def serve(
    target: Target,
    /,
    *,
    port: int = 8377,
    host: str = "127.0.0.1",
    no_worker: bool = False,
    allow: Allowed = (),
    common: Common = COMMON,
) -> int:
    """Execute the target's runs, and serve the HTTP API and the console, until SIGTERM or Ctrl-C.

    Parameters
    ----------
    port
        With 0, any free one.
    host
        The address to listen on. Beyond loopback, put a proxy with TLS in front.
    no_worker
        Execute nothing, and leave runs to other workers.
    """
    from ...web import serving
    from ..foreground import Foreground
    from ..target import load

    engine = load(target, common.ledger)
    engine.settings.worker = not no_worker
    foreground, terminal = Foreground(engine, allow), Terminal.current

    async def work() -> int:
        ledger = await engine.ledger(starting_work=True)
        code = await ledger.write(partial(first_link, user=User(actor({}), "operator")))
        async with serving(engine, listener, verify="board.verify" in allow):
            _announce(terminal, listener, str(ledger.location), code)
            await foreground.until_signal(asyncio.Event().wait() if no_worker else engine.work())
        return DONE

    with _listening(host, checked_int("--port", port, 0, 65535)) as listener:
        return foreground.run(work)


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError, UnicodeError) as error:
        message = f"Nothing can listen on {host!r:.80}, port {port}: {getattr(error, 'strerror', error)}."
        raise RemitError("E_LISTEN", message, "Give another --port or --host.") from None
    # asyncio sets this only on sockets of its own making. Without it, each answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(terminal: Terminal, listener: socket.socket, ledger: str, code: str | None) -> None:
    name, port, *_ = listener.getsockname()
    address = ipaddress.ip_address(name)
    shown = "localhost" if address.is_unspecified else f"[{name}]" if address.version == 6 else name
    url = f"http://{shown}:{port}"
    link = code and f"{url}/sign-in?code={code}"
    if terminal.as_json:
        terminal.line(as_json({"ok": True, "url": url, "sign_in": link}))
    else:
        terminal.line(f"Serving {one_line(ledger)} at {url}")
        minutes = LIFETIMES["link"].seconds // 60
        terminal.line(f"Sign in, once and within {minutes} minutes: {link}" if link else "Sign in with a token.")
    if not address.is_loopback:
        terminal.note("Other machines can reach this port, and it has no TLS: keep it behind a proxy that has.")
