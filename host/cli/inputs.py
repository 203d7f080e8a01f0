"""Read what is typed as a value, `@FILE` or `-`."""

import os
import sys
from pathlib import Path

from ...engine.errors import bad_input
from ...engine.limits import VALUE_BYTES_MAX
from ...engine.runs.caller_input import JsonText
from ..json_text import parse_json

# Room for a value at the limit that is written with indentation and escapes.
_INPUT_BYTES_MAX = 8 * VALUE_BYTES_MAX


def read_input(given: str, name: str = "input", example: str = '{"name": "value"}') -> JsonText:
    is_typed = given != "-" and not given.startswith("@")
    where, text = (f"The {name}", given) if is_typed else read_file(given.removeprefix("@"))
    hint = f"Give JSON, as in --{name} '{example}', or a file of it, as in --{name} @{name}.json."
    hint += """ Text needs its own quotes: '"text"'.""" * (is_typed and not given.lstrip().startswith(("{", "[")))
    return JsonText.of(parse_json(where, text, hint))


def read_answer(given: str) -> JsonText | str:
    """Text as it is typed, unless it is a JSON object or `@FILE`."""
    return read_input(given) if given.lstrip().startswith(("{", "@")) else given


def read_text(given: str) -> str:
    """Text as it is typed, unless it is `@FILE` or `-`."""
    if given != "-" and not given.startswith("@"):
        return given
    where, data = read_file(given.removeprefix("@"))
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise bad_input(f"{where} is not text: byte {error.start:,} is not UTF-8.", "Save it as UTF-8.") from None


def typed_path(path: str) -> Path:
    """As in a shell, `~name` stays as it is if there is no such user. `Path.expanduser` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_file(path: str) -> tuple[str, bytes]:
    """Its name for messages, and what it holds. `-` is standard input."""
    where = "Standard input" if path == "-" else f"The file {path}"
    try:
        with sys.stdin.buffer if path == "-" else typed_path(path).open("rb") as file:
            data = file.read(_INPUT_BYTES_MAX + 1)
    except OSError as error:
        raise bad_input(f"{where} cannot be read: {error.strerror}.", "Check the path.") from None
    if len(data) > _INPUT_BYTES_MAX:
        message = f"{where} is too large: a file is at most 128 MiB, and a value 16 MiB."
        raise bad_input(message, "Pass a path, and read it in a node.")
    return where, data
