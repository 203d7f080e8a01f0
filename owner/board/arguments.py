"""Check what a caller hands to the board, before any of it reaches the ledger."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar, cast

from ...engine.errors import bad_input
from ...engine.limits import UNSTORABLE, checked_int
from .refusals import refusal
from .tables import CONFIDENCES, KINDS, Confidence, Kind

T = TypeVar("T")

ID_MAX = 2**63 - 1
LINE_MAX = 2**31 - 1
TEXT_BYTES_MAX = 4 * 1024 * 1024
# A scope and a claimant share an index entry, which PostgreSQL bounds at about 2,700 bytes.
NAME_CHARS_MAX = 256
PATH_CHARS_MAX = 4096
COMMAND_CHARS_MAX = 16_384
FILES_MAX = 256


def checked_task(value: object) -> int:
    return checked_int("A task's id", value, 1, ID_MAX)


def checked_name(what: str, value: object) -> str:
    if isinstance(value, str) and _is_line(value, NAME_CHARS_MAX):
        return value
    raise bad_input(f"{value!r:.80} cannot be {what}.", f"Use text of 1 to {NAME_CHARS_MAX} characters, without NUL.")


def checked_choice(what: str, value: object, known: Sequence[T]) -> T:
    if value not in known:
        raise bad_input(f"{what} cannot be {value!r:.80}.", f"Give one of {', '.join(map(str, known))}.")
    return known[known.index(value)]


def checked_text(what: str, value: object) -> str:
    """Free text, which is kept exactly as it is given."""
    if not isinstance(value, str) or not value.strip():
        raise bad_input(f"{what} cannot be {value!r:.80}.", "Give some text.")
    try:
        size = len(value.encode())
    except UnicodeEncodeError as error:
        raise bad_input(f"{what} has a lone surrogate at {error.start:,}.", "Give valid Unicode.") from None
    if size > TEXT_BYTES_MAX:
        raise bad_input(f"{what} has {size:,} bytes, and the most is 4 MiB.", "Put it in a file, and give the path.")
    return value


def checked_note(value: object) -> str | None:
    return None if _is_blank(value) else checked_text("A note", value)


class NewFact(NamedTuple):
    kind: Kind
    statement: str
    evidence_path: str | None = None
    evidence_line: int | None = None
    confidence: Confidence = "PLAUSIBLE"
    resolves: int | None = None

    def checked(self) -> Self:
        checked_choice("`kind`", self.kind, KINDS)
        checked_choice("`confidence`", self.confidence, CONFIDENCES)
        checked_text("A statement", self.statement)
        path = None if _is_blank(self.evidence_path) else self.evidence_path
        if path is not None and not _is_line(path, PATH_CHARS_MAX):
            hint = f"Use text of up to {PATH_CHARS_MAX:,} characters, without NUL."
            raise bad_input(f"`evidence_path` cannot be {path!r:.80}.", hint)
        if path is None and self.confidence == "CONFIRMED":
            raise bad_input("A CONFIRMED fact needs an `evidence_path`.", "Name its evidence, or file it as PLAUSIBLE.")
        if self.evidence_line is not None:
            checked_int("`evidence_line`", self.evidence_line, 1, LINE_MAX)
            if path is None:
                raise bad_input("`evidence_line` needs an `evidence_path`.", "Name the file that has the line.")
        if self.resolves is not None:
            checked_int("The id of the blocker to resolve", self.resolves, 1, ID_MAX)
        return self._replace(evidence_path=path)


@dataclass(frozen=True)
class Verification:
    """A shell command that must pass, and the files in the workspace that its receipt vouches for."""

    command: str
    files: Sequence[str]


def checked_verification(value: object) -> Verification:
    fields = cast("Mapping[str, Any]", vars(value) if isinstance(value, Verification) else value)
    if not isinstance(value, Verification | Mapping) or set(fields) != {"command", "files"}:
        raise refusal("E_VERIFICATION_POLICY", "A verification has a `command` and `files`, and nothing else.")
    command, files = fields["command"], fields["files"]
    if not _is_line(command, COMMAND_CHARS_MAX):
        message = f"A command is text of up to {COMMAND_CHARS_MAX:,} characters without NUL, not {command!r:.80}."
        raise refusal("E_VERIFICATION_POLICY", message)
    if type(files) not in (list, tuple) or not 0 < len(files) <= FILES_MAX:
        raise refusal("E_VERIFICATION_POLICY", f"A verification lists 1 to {FILES_MAX} files, not {files!r:.80}.")
    for name in files:
        if not _is_line(name, PATH_CHARS_MAX):
            raise refusal("E_VERIFICATION_POLICY", f"{name!r:.80} cannot name a file.")
    return Verification(command, tuple(dict.fromkeys(files)))


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _is_line(value: object, chars_max: int) -> bool:
    return isinstance(value, str) and len(value) <= chars_max and bool(value.strip()) and not UNSTORABLE.search(value)
