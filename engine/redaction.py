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
# A password may hold a bare `/` or `?`, and then it shows by following a colon where a port would be digits.
_CREDENTIALS = re.compile(r"://[^/?]*@|://[^/?:@\[]*:(?!\d*(?:[/?#]|$))(?:(?!://)[^@])*+@(?:[^/?]*@)?")
_PAIR = r"[^=&#?;]*+=([^&#]++)"
_QUERY_VALUE = re.compile(rf"(?<=[?&#;]){_PAIR}")
# It passes over other names and not their values, which may be URLs themselves.
_SECRET_VALUE = re.compile(
    rf"(?<=[?&#;])(?=code=|[^=&#?;]*?(?:key|token|secret|pass|pwd|auth|sig|cred|session|jwt)){_PAIR}", re.IGNORECASE
)
_ENGINE = tuple(f"{Path(__file__).parent.with_name(folder)}{os.sep}" for folder in ("engine", "delivery"))


def redact(text: str, *, as_data: bool = False) -> str:
    """Hide the credentials and the query values of every URL; in data, only values whose names suggest a secret."""
    values = _SECRET_VALUE if as_data else _QUERY_VALUE
    return _URL.sub(lambda url: _hidden(url[0], values), text)


def _hidden(url: str, values: re.Pattern[str]) -> str:
    """Both kinds are sought in the URL as it was, since a password can look like a query and a value like a login."""
    spans = [(login.start() + len("://"), login.end() - len("@")) for login in _CREDENTIALS.finditer(url)]
    # What closes the sentence or the quotation around the URL stays.
    spans += [(pair.start(1), pair.start(1) + len(pair[1].rstrip("'.,;:)]}"))) for pair in values.finditer(url)]
    kept: list[str] = []
    reached = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > reached:
            kept.append(url[reached:start])
        reached = max(reached, end)
    return "***".join([*kept, url[reached:]])


def redacted(data: Any) -> Any:
    """JSON data with each of its texts redacted."""
    match data:
        case str():
            return redact(data, as_data=True)
        case list():
            return [redacted(item) for item in cast("list[Any]", data)]
        case dict():
            clean: dict[str, Any] = {}
            for position, (key, item) in enumerate(cast("dict[str, Any]", data).items(), 1):
                name = redact(key, as_data=True)
                while name in clean:  # Two URLs that differed only in their secrets.
                    name += f" ({position})"
                clean[name] = redacted(item)
            return clean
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
