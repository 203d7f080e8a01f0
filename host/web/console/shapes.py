"""Choose how to lay out a JSON value."""

from typing import Any, cast

from ...cli.lines import brief

COLUMNS_MAX = 7
SUMMARY_CHARS = 140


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
