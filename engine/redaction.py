"""Make text from errors, logs and processes fit to be stored."""

import os
import re
import traceback
from pathlib import Path
from typing import Any, cast

MESSAGE_CHARS_MAX = 4_000
TRACEBACK_CHARS_MAX = 16_000

# A URL whole, or the bare path and query that HTTP clients put in their errors.
_URL = re.compile(r"""(?:://|(?<![^\s'"(=])/)[^\s"<>]*""")
_CREDENTIALS = re.compile(r"^://[^/?]*@|^://[^/?:@\[]*:(?!\d*(?:[/?#]|$))[^@]*@")
_QUERY_VALUE = re.compile(r"(?<=[?&#])([^=&#?]*=)[^&#']*[^&#'.,;)]")
_SECRET_NAME = re.compile("key|token|secret|pass|pwd|auth|sig|cred|session|jwt|^code=", re.IGNORECASE)
_ENGINE = tuple(f"{Path(__file__).parent.with_name(folder)}{os.sep}" for folder in ("engine", "delivery"))


def redact(text: str, *, as_data: bool = False) -> str:
    """Hide the credentials and the query values of every URL; in data, only values whose names suggest a secret."""

    def hide(pair: re.Match[str]) -> str:
        return pair[0] if as_data and not _SECRET_NAME.search(pair[1]) else f"{pair[1]}***"

    return _URL.sub(lambda url: _QUERY_VALUE.sub(hide, _CREDENTIALS.sub("://***@", url[0])), text)


def redacted(data: Any) -> Any:
    """JSON data with each of its texts redacted."""
    match data:
        case str():
            return redact(data, as_data=True)
        case list():
            return [redacted(item) for item in cast("list[Any]", data)]
        case dict():
            return {key: redacted(item) for key, item in cast("dict[str, Any]", data).items()}
        case _:
            return data


def storable(text: str, chars_max: int = MESSAGE_CHARS_MAX, *, as_data: bool = False) -> str:
    """Redact the text, spell out NUL and lone surrogates, and cut the middle out of one that is too long."""
    text = redact(text, as_data=as_data).encode(errors="backslashreplace").decode().replace("\0", "\\x00")
    if len(text) <= chars_max:
        return text
    half = chars_max // 2
    return f"{text[:half]} [{len(text) - 2 * half:,} characters cut] {text[-half:]}"


def summary(error: BaseException) -> str:
    """The error's type and message."""
    return storable("".join(traceback.format_exception_only(error)).strip())


def trace(error: BaseException) -> str:
    """The error's traceback, without locals and without the engine's own frames."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_ENGINE)]
    return storable("".join(report.format()), TRACEBACK_CHARS_MAX)
