"""Make text from users and models safe to print, plainly or as JSON."""

import json
import re
from typing import Any

# Control characters, the marks that reorder text, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """Spell out what a terminal would obey, in a way that is also valid inside a JSON string."""
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def as_json(value: Any, indent: int | None = None) -> str:
    return inert(json.dumps(value, indent=indent, ensure_ascii=False, default=lambda v: v.model_dump(mode="json")))


def refusal(code: str, message: str, hint: str) -> dict[str, object]:
    return {"ok": False, "code": code, "error": message, "hint": hint}
