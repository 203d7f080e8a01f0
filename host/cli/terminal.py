"""Print for a person or for a program. Text from users and models stays text."""

import io
import os
import sys
from typing import TYPE_CHECKING, Any, ClassVar, TextIO

from ..text.inert import as_json, inert, refusal

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

DONE, REFUSED, BAD_USAGE, WAITING = 0, 1, 2, 3

_USAGE_CODES = {"E_INPUT", "E_DEFINITION", "E_TARGET", "E_CONFIG"}


class Terminal:
    current: ClassVar["Terminal"]

    def __init__(self, out: TextIO, as_json: bool) -> None:
        self.out = out
        self.as_json = as_json

    @classmethod
    def open(cls, *, as_json: bool) -> "Terminal":
        cls.current = cls(sys.stdout, as_json)
        if isinstance(out := cls.current.out, io.TextIOWrapper):
            out.reconfigure(errors="backslashreplace")
        if as_json:
            cls.current.use_utf8()
        return cls.current

    def use_utf8(self) -> None:
        """JSON is UTF-8, whatever the locale."""
        if isinstance(out := self.out, io.TextIOWrapper):
            out.reconfigure(encoding="utf-8", errors="backslashreplace")

    def console(self, *, stderr: bool = False) -> "Console":
        from rich.console import Console

        return Console(file=None if stderr else self.out, stderr=stderr, markup=False, emoji=False, highlight=False)

    def answer(self, value: Any, *shown: "RenderableType") -> None:
        """Print `value` for a program, or `shown` for a person. Lines of plain text are never wrapped."""
        if self.as_json:
            self.line(as_json(value, indent=2))
            return
        for part in shown:
            self.line(inert(part)) if isinstance(part, str) else self.console().print(part)

    def line(self, text: str) -> None:
        print(text, file=self.out, flush=True)

    def note(self, text: str) -> None:
        print(inert(text), file=sys.stderr, flush=True)

    def refuse(self, code: str, message: str, hint: str) -> int:
        if self.as_json:
            self.line(as_json(refusal(code, message, hint), indent=2))
        else:
            self.note(f"{code}: {message}\n{hint}")
        return BAD_USAGE if code in _USAGE_CODES else REFUSED

    def report(self, error: Exception) -> int:
        """Print a refusal. Any other error is a fault of remit's, and keeps its traceback."""
        from ...engine import RemitError

        first: Any = error
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]  # pyright: ignore
        if not isinstance(first, RemitError):
            raise error
        return self.refuse(first.code, first.message, first.hint)

    def reader_left(self) -> int:
        """As when the output is piped into `head`."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.out.fileno())
        return DONE
