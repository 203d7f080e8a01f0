"""Tell whether the sender of an effect is gone. A lapsed lease does not prove it."""

import os
from collections.abc import Callable
from functools import cache

import msgspec

from ..engine.artifacts import as_text
from ..engine.processes import ProcessId
from .schema import EffectRow

# The effects that some host in this process, open or closed, is dispatching or sending.
_in_flight: list[str] = []


def begin(effect: str) -> Callable[[], None]:
    """Gives what to call once all of the sender's code has ended. A thread can outlive the task that waits for it."""
    _in_flight.append(effect)
    return lambda: _in_flight.remove(effect)


def here() -> str:
    return _identity(os.getpid())


def process_of(effect: EffectRow) -> ProcessId:
    return msgspec.json.decode(effect.sender or "", type=ProcessId)


def is_gone(effect: EffectRow) -> bool:
    return effect.id not in _in_flight if effect.sender == here() else process_of(effect).is_proved_dead()


@cache
def _identity(pid: int) -> str:
    return as_text(ProcessId.of(pid))
