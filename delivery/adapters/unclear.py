"""The error with which a stock adapter leaves an outcome unknown."""

import contextlib
from collections.abc import Generator

from ...engine.errors import Failure, Transient


class Unclear(Exception):
    """What came back proves neither that the action was applied nor that it was not."""


@contextlib.contextmanager
def reading_back() -> Generator[None]:
    """After a send, a read that is turned away must not pass for a send that was."""
    try:
        yield
    except (Failure, Transient) as error:
        raise Unclear(f"It cannot be read back: {error.message}") from None
