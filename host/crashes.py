"""Name a moment just before or after a commit, and stop a host there."""

import os
import signal
from collections.abc import Callable

from ..engine.errors import bad_input
from ..engine.ledger.transaction import Transaction
from ..engine.ledger.writer import Probe
from .host import Host

_OUTCOMES = ("node.succeeded", "node.failed", "node.skipped", "node.errored")


def probe_at(point: str, strike: Callable[[], None]) -> Probe:
    """`point` is `before:` or `after:`, then a node's id (the commit of its outcome), an event's kind, or `#N`.

    `#N` is the host's Nth commit that changes a run.
    """
    side, _, what = point.partition(":")
    if side not in ("before", "after") or not what:
        raise bad_input(f"{point!r} is not a crash point.", 'Write "before:NODE" or "after:NODE".')
    commits = 0

    def probe(moment: str, tx: Transaction) -> None:
        nonlocal commits
        if moment == side and tx.events:
            commits += 1
            named = any(what == each.kind or (what == each.node and each.kind in _OUTCOMES) for each in tx.events)
            if named or what == f"#{commits}":
                strike()

    return probe


def kill_at(host: Host, point: str) -> None:
    """Have a host that is not open yet kill its own process at that point, with no chance to clean up."""
    host.settings.probe = probe_at(point, lambda: os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM)))
