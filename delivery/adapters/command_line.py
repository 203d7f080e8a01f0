"""A fixed argument list, in which a request can fill whole arguments and nothing else."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any, cast

from ...engine.errors import Failure, bad_definition

_PLACEHOLDER = re.compile(r"(?<![$%@^])\{([A-Za-z_]\w*)\}")
_INTERPRETER = re.compile(r"(ba|da|z|k|a|c|tc|fi)?sh|python[\d.]*|perl|ruby|node")


class CommandLine:
    """`fields` are the request's, where its type tells them."""

    def __init__(self, what: str, argv: object, fields: Collection[str] | None) -> None:
        given = list(cast("Sequence[Any]", argv)) if isinstance(argv, list | tuple) else []
        self.argv: list[str] = [str(each) for each in given if isinstance(each, str | PurePath)]
        if not given or len(self.argv) != len(given) or not self.argv[0] or "\0" in "".join(self.argv):
            raise bad_definition(
                f"`{what}` needs a list of texts.", 'Write ["git", "tag", "{name}"]: no shell splits it.'
            )
        for position, argument in enumerate(self.argv):
            if whole := _PLACEHOLDER.fullmatch(argument):
                if _would_be_code(self.argv[:position]):
                    raise bad_definition(
                        f"In `{what}`, `{argument}` would choose the code that runs.",
                        "Fix the program or script, and pass the placeholder after it as an argument.",
                    )
                if fields is not None and whole[1] not in (*fields, "key"):
                    raise bad_definition(
                        f"In `{what}`, `{argument}` names no field of the request.",
                        f"Use one of: {', '.join((*fields, 'key'))}.",
                    )
            # One with spaces is taken for a script, whose braces are its own.
            elif (part := _PLACEHOLDER.search(argument)) and not re.search(r"\s", argument):
                raise bad_definition(
                    f"In `{what}`, `{part[0]}` is only part of an argument.",
                    "Make it an argument of its own, or read REMIT_REQUEST in the program.",
                )

    def filled(self, request: Any, key: str) -> list[str]:
        """Raises `Failure` for a request that cannot fill it safely."""
        values = {**(cast("Mapping[str, Any]", request) if isinstance(request, dict) else {}), "key": key}
        return [_argument(it[1], values) if (it := _PLACEHOLDER.fullmatch(each)) else each for each in self.argv]


def _would_be_code(before: list[str]) -> bool:
    """It knows the common cases. What any other program makes of an argument is for its author to know."""
    names = [PurePath(each).name for each in before if not each.startswith("-")]
    if not names or "ssh" in names or names[-1] in ("env", "sudo"):
        return True
    # Only the first counts: in `sh -c SCRIPT sh ARGUMENT`, the second is the script's own name.
    interpreter = next((index for index, name in enumerate(names) if _INTERPRETER.fullmatch(name)), None)
    return interpreter is not None and (interpreter == len(names) - 1 or before[-1] == "-c")


def _argument(name: str, values: Mapping[str, Any]) -> str:
    value = values.get(name)
    if not isinstance(value, str | int | float):
        raise Failure("E_REQUEST_REFUSED", f"The request has no text or number for `{{{name}}}`.")
    text = value if isinstance(value, str) else json.dumps(value)
    # Many programs read options from the file that `@name` names.
    if text.startswith(("-", "@")) or "\0" in text:
        raise Failure("E_REQUEST_REFUSED", f"`{name}` cannot be an argument: it begins with `-` or `@`, or holds NUL.")
    return text
