"""Write structlog lines to wherever the application sends its logs, without configuring anything."""

import contextlib
import logging
import sys
from collections.abc import Callable, MutableMapping
from typing import TYPE_CHECKING, Any, cast

from .redaction import redact, trace

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

_Line = MutableMapping[str, Any]


def logger(**bound: object) -> "FilteringBoundLogger":
    """A logger for the application's structlog, else for its `logging` handlers, else for standard error."""
    import structlog  # Slow to import, and most programs log nothing.

    standard = logging.getLogger("remit")
    stamps: list[Any] = []
    render: list[Any] = [structlog.dev.ConsoleRenderer(colors=False, pad_event_to=0, pad_level=False)]
    if structlog.is_configured():
        sink, level, render = structlog.get_logger("remit"), logging.NOTSET, []
    elif standard.hasHandlers():
        sink, level = standard, logging.NOTSET
    else:
        sink, level = structlog.WriteLogger(sys.stderr), standard.level or logging.INFO
        stamps = [structlog.processors.add_log_level, structlog.processors.TimeStamper("%H:%M:%S", utc=False)]
    return structlog.make_filtering_bound_logger(level)(_Forgiving(sink), [_redacted, *stamps, *render], bound)  # pyright: ignore


class _Forgiving:
    """A log that cannot be written, as on a full disk, must not stop a worker."""

    def __init__(self, sink: object) -> None:
        self._sink = sink

    def __getattr__(self, level: str) -> Callable[..., None]:
        def write(*args: object, **kwargs: object) -> None:
            with contextlib.suppress(Exception):
                getattr(self._sink, level)(*args, **kwargs)

        return write


def _redacted(_sink: object, _method: str, line: _Line) -> _Line:
    error = line.pop("exc_info", None)
    if error and not isinstance(error, BaseException):
        error = cast("tuple[Any, ...]", error)[1] if isinstance(error, tuple) else sys.exception()
    if error:
        line["exception"] = trace(error)
    return {name: _without_secrets(value) for name, value in line.items()}


def _without_secrets(value: object) -> object:
    text = value if isinstance(value, str) else repr(value)
    redacted = redact(text)
    return value if redacted == text else redacted
