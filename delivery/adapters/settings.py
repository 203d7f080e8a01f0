"""Refuse an adapter's settings when it is made, and not when it first sends."""

from collections.abc import Mapping
from typing import Any, TypeVar

from ...engine import Failure
from ...engine.errors import bad_definition
from ...engine.limits import LABEL_CHARS_MAX, checked_id, checked_seconds
from ..adapter import Adapter

COMMON = ("name", "version", "target", "timeout", "settle", "idempotent", "repeatable", "local")

T = TypeVar("T")


def configure(adapter: Adapter[Any, Any], **settings: object) -> None:
    """Set those of the settings that every adapter has."""
    for setting, value in settings.items():
        setattr(adapter, setting, _checked(setting, value))


def one_of(adapter: Adapter[Any, Any], what: str, given: Mapping[str, T], name: str) -> T:
    """A request may only name what the adapter was given."""
    if name not in given:
        raise Failure("E_REQUEST_REFUSED", f"{name!r:.200} is not one of the {what} of `{adapter.name}`.")
    return given[name]


def _checked(setting: str, value: object) -> object:
    match setting:
        case "name" | "version":
            return checked_id(f"an adapter's {setting}", value)
        case "timeout" | "settle":
            return checked_seconds(f"`{setting}`", value, 0.001 if setting == "timeout" else 0, "E_DEFINITION")
        case "target":
            if isinstance(value, str) and len(value) <= LABEL_CHARS_MAX:
                return value
            raise bad_definition(
                "An adapter's `target` is too long, or is not text.",
                f"Give text of up to {LABEL_CHARS_MAX} characters.",
            )
        case "idempotent" | "repeatable" | "local":
            if isinstance(value, bool):
                return value
            raise bad_definition(f"`{setting}` cannot be {value!r:.80}.", "Give True or False.")
        case _:
            raise bad_definition(f"An adapter has no setting `{setting}`.", f"Use {', '.join(COMMON)}.")
