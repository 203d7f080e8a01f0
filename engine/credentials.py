"""Keep credentials out of what a server or a program says back."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, cast
from urllib.parse import quote

_SECRET_NAME = re.compile("auth(?!or_)|key|token|secret|passw|cookie|signature|credential|session", re.IGNORECASE)
# A shorter one is likely to occur in an answer by chance, and hiding it there would spoil the answer.
_SECRET_CHARS_MIN = 8


class Credentials:
    """The values of the headers or variables whose names suggest a secret."""

    def __init__(self, named: Mapping[str, str], others: Iterable[str] = ()) -> None:
        values = [*(value for name, value in named.items() if _SECRET_NAME.search(name)), *others]
        # The token of `Bearer token` or `id=token` may come back alone.
        tokens = [re.sub(r"^\w+[ =]+", "", part.strip()) for value in values for part in value.split(";")]
        secrets = {each for each in (*values, *tokens) if len(each) >= _SECRET_CHARS_MIN}
        self._secrets = sorted({form for each in secrets for form in _spellings(each)}, key=len, reverse=True)

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    def hide_in(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self.hide(name): self.hide_in(each) for name, each in cast("dict[str, Any]", data).items()}
        if isinstance(data, list):
            return [self.hide_in(each) for each in cast("list[Any]", data)]
        return self.hide(data) if isinstance(data, str) else data


def _spellings(secret: str) -> tuple[str, ...]:
    """As it may come back in a URL, in JSON or in a Python error."""
    return secret, quote(secret, safe="", errors="replace"), json.dumps(secret)[1:-1], repr(secret)[1:-1]
