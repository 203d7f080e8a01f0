"""What the doctor reports."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

SHOWN_MAX = 10
"""Of each kind. One more finding counts the rest."""


@dataclass(frozen=True)
class Finding:
    level: Literal["damage", "stuck", "warning", "note"]
    check: str
    message: str
    next: str | None = None
    """The command that deals with it, where there is one."""


def some(names: Sequence[object]) -> str:
    more = len(names) - SHOWN_MAX
    return ", ".join(map(str, names[:SHOWN_MAX])) + (f" and {more:,} more" if more > 0 else "")
