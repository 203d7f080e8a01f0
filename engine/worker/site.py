"""What the attempts and lookups of one open host share."""

import asyncio
import contextvars
import threading
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..ledger.ledger import Ledger
from ..runs.store import RunStore
from ..threads import Threads
from .models import Models

if TYPE_CHECKING:
    from .attempt import Attempt


@dataclass(frozen=True)
class Site:
    ledger: Ledger
    store: RunStore
    deps: object
    loop: asyncio.AbstractEventLoop
    threads: Threads
    variables: contextvars.Context
    models: Models
    active: dict[int, "Attempt"] = field(default_factory=dict[int, "Attempt"])
    """The attempts in flight, by their runs' numbers."""
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set once the host starts nothing more."""

    def now(self) -> float:
        """Seconds that no setting of the system's clock moves, but a test's clock does."""
        return time.monotonic() + self.ledger.clock.ahead_ms / 1000
