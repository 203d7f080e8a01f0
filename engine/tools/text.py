"""Give a model text that can be stored and quoted, a part at a time."""

from typing import Annotated, Any

from pydantic import Field

from ..errors import Correctable
from ..limits import UNSTORABLE

PART_CHARS = 12_000

Position = Annotated[int, Field(ge=1, le=10**9)]
Skip = Annotated[int, Field(ge=0, le=10**9)]


def printable(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def decoded(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def part(text: str, line: int, column: int, beyond: str | None = None) -> dict[str, Any]:
    """The text from a position on. `beyond` is what to say at its end, if it is not all that there is."""
    lines = text.count("\n") + (not text.endswith("\n"))
    if line > lines:
        raise Correctable(f"The last line is {lines}. {beyond or ''}".strip())
    rest = text.split("\n", line - 1)[-1]
    if column > len(rest.partition("\n")[0]) + 1:
        raise Correctable(f"Line {line} has no column {column}.")
    rest = rest[column - 1 :]
    shown, cut = rest[:PART_CHARS], beyond
    if len(rest) > PART_CHARS and (end := shown.rfind("\n") + 1):
        shown, following = shown[:end], line + shown.count("\n")
        cut = f"There are {lines} lines. Go on with line={following}."
    elif len(rest) > PART_CHARS:
        cut = f"The line is longer. Go on with line={line}, column={column + PART_CHARS}."
    return noting(cut, line=line, text=printable(shown))


def noting(cut: str | None, **result: Any) -> dict[str, Any]:
    return result | {"cut": cut} if (cut := printable(cut or "").strip()) else result
