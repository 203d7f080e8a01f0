"""Tell whether the sender of an effect is gone. A lapsed lease does not prove it."""

import contextlib
import os
from collections.abc import Generator
from functools import cache

import msgspec

from ..engine.artifacts import as_text
from ..engine.processes import ProcessId
from .schema import EffectRow

# The effects that some host in this process, open or closed, is dispatching or sending.
_in_flight: list[str] = []


@contextlib.contextmanager
def sending(effect: str) -> Generator[None]:
    _in_flight.append(effect)
    try:
        yield
    finally:
        _in_flight.remove(effect)


def here() -> str:
    return _identity(os.getpid())


def process_of(effect: EffectRow) -> ProcessId:
    return msgspec.json.decode(effect.sender or "", type=ProcessId)


def is_gone(effect: EffectRow) -> bool:
    return effect.id not in _in_flight if effect.sender == here() else process_of(effect).is_proved_dead()


@cache
def _identity(pid: int) -> str:
    return as_text(ProcessId.of(pid))
