"""Decide which errors are tried again, and when."""

from dataclasses import dataclass

from ..errors import Transient, bad_definition
from ..limits import SECONDS_MAX, checked_int, checked_seconds

DELAY_SECONDS_MAX = 3600

# Clients whose connection errors and timeouts derive from neither built-in. By name, to import none of them.
_CLIENT_ERRORS = {
    ("aiohttp", "ClientConnectionError"),
    ("httpx", "NetworkError"),
    ("httpx", "RemoteProtocolError"),
    ("httpx", "TimeoutException"),
    ("requests", "ConnectionError"),
    ("requests", "Timeout"),
    ("socket", "gaierror"),
}


@dataclass(frozen=True)
class Retry:
    """Up to `attempts` tries after the first, `delay` seconds apart and doubling. `on` adds errors to try again."""

    attempts: int = 3
    delay: float = 1.0
    on: type[Exception] | tuple[type[Exception], ...] = ()

    def __post_init__(self) -> None:
        checked_int("Retry's `attempts`", self.attempts, 0, 1_000_000, "E_DEFINITION")
        checked_seconds("Retry's `delay`", self.delay, 0, "E_DEFINITION")
        try:
            issubclass(Exception, self.on)
        except TypeError:
            raise bad_definition(f"Retry's `on` cannot be {self.on!r}.", "Give a tuple of exception classes.") from None

    def covers(self, error: BaseException) -> bool:
        return isinstance(error, self.on) or _is_transient(error)

    def delay_ms(self, retries: int, error: BaseException) -> int:
        """The wait before the next try, when `retries` have been made."""
        seconds = min(self.delay * 2 ** min(retries, 40), max(self.delay, DELAY_SECONDS_MAX))
        if isinstance(error, Transient) and error.retry_after is not None:
            seconds = min(max(error.retry_after, 0), SECONDS_MAX)
        return round(seconds * 1000)


def _is_transient(error: BaseException) -> bool:
    names = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(error).__mro__}
    if ("urllib", "URLError") in names and isinstance(reason := getattr(error, "reason", None), OSError):
        return _is_transient(reason)
    return isinstance(error, Transient | ConnectionError | TimeoutError) or bool(names & _CLIENT_ERRORS)
