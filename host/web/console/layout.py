"""Choose how to lay out a JSON value."""

from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any, cast

from ...text.runs import brief

COLUMNS_MAX = 7
SUMMARY_CHARS = 140
PARTS_MAX = 5000
_BREADTHS = 200, 50, 20, 10, 5, 3
_PART_CHARS = 200


def breadth(value: Any) -> int:
    """How many members of each list or object to show, so that the whole stays a page that a browser can hold."""
    return next((most for most in _BREADTHS if all(n <= PARTS_MAX for n in accumulate(_parts(value, most)))), 2)


def _parts(value: Any, most: int) -> Iterator[int]:
    yield 1 + min(len(value) // _PART_CHARS, PARTS_MAX // 5) if isinstance(value, str) else 1
    if isinstance(value, dict | list):
        members = cast("dict[str, Any]", value).values() if isinstance(value, dict) else cast("list[Any]", value)
        for member in islice(members, most):
            yield from _parts(member, most)


def columns(items: list[Any]) -> list[str]:
    """For a list of flat records, such as checks or scenarios, that reads best as a table. Otherwise none."""
    records = [cast("dict[str, Any]", item) for item in items if isinstance(item, dict)]
    if len(records) < max(2, len(items)) or any(isinstance(each, dict) for one in records for each in one.values()):
        return []
    names = list(dict.fromkeys(name for record in records for name in record))
    return names if len(names) <= COLUMNS_MAX else []


def summary(value: Any) -> str:
    """One line, in which a long list is only counted."""
    if isinstance(value, dict) and (record := cast("dict[str, Any]", value)):
        value = ", ".join(f"{name}: {_short(record[name])}" for name in list(record)[:SUMMARY_CHARS])
    text = " ".join(value[: 4 * SUMMARY_CHARS].split()) if isinstance(value, str) else _short(value)
    return (text or '""') if len(text) <= SUMMARY_CHARS else f"{text[:SUMMARY_CHARS]}…"


def _short(value: Any) -> str:
    text, count = brief(value, 60), len(cast("list[Any]", value)) if isinstance(value, list) else 0
    return f"{count:,} item{'s' * (count > 1)}" if count and text.endswith("…") else text
