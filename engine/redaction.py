"""Make text from errors, logs and processes fit to be stored."""

import re
import traceback
from pathlib import Path

MESSAGE_CHARS_MAX = 4_000
TRACEBACK_CHARS_MAX = 16_000

# A URL whole, or the bare path and query that HTTP clients put in their errors.
_URL = re.compile(r"""(?:://|(?<![^\s'"(=])/)[^\s"<>]*""")
_CREDENTIALS = re.compile(r"^://[^/?]*@|^://[^/?:@\[]*:(?!\d*(?:[/?#]|$))[^@]*@")
_QUERY_VALUE = re.compile(r"(?<=[?&#])([^=&#?]*=)[^&#']*[^&#'.,;)]")
_ENGINE = str(Path(__file__).parent)


def redact(text: str) -> str:
    """Hide the credentials and the query values of every URL."""
    return _URL.sub(lambda url: _QUERY_VALUE.sub(r"\1***", _CREDENTIALS.sub("://***@", url[0])), text)


def storable(text: str, chars_max: int = MESSAGE_CHARS_MAX) -> str:
    """Redact the text, spell out lone surrogates, and cut the middle out of one that is too long."""
    text = redact(text).encode(errors="backslashreplace").decode()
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
