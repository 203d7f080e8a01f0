"""The bounds on what a user may hand to remit."""

import re

from .errors import RemitError, bad_definition, bad_input

ID_CHARS_MAX = 128
LABEL_CHARS_MAX = 512
NODES_MAX = 256
VALUE_BYTES_MAX = 16 * 1024 * 1024
VALUE_LEVELS_MAX = 100
EVIDENCE_MAX = 126
PROCESS_OUTPUT_BYTES_MAX = 2 * 1024 * 1024
INTERRUPTIONS_MAX = 5
CONCURRENCY_MAX = 100_000
ITEMS_MAX = 100_000
DEPTH_MAX = 16
COUNT_MAX = 10**15
PAGE_MAX = 1000
SECONDS_MAX = 100 * 365 * 24 * 3600

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]*")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def checked_id(what: str, value: object) -> str:
    if isinstance(value, str) and len(value) <= ID_CHARS_MAX and _ID.fullmatch(value):
        return value
    raise bad_definition(
        f"{value!r:.150} cannot be {what}.",
        f"Use up to {ID_CHARS_MAX} ASCII letters, digits and `_.:-`, beginning with a letter or digit.",
    )


def checked_label(what: str, value: object) -> str:
    """A key or a name: free text, but short enough to index and storable in both databases."""
    if isinstance(value, str) and 0 < len(value) <= LABEL_CHARS_MAX and not UNSTORABLE.search(value):
        return value
    raise bad_input(f"{value!r:.80} cannot be {what}.", f"Use text of 1 to {LABEL_CHARS_MAX} characters, without NUL.")


def checked_int(what: str, value: object, least: int, most: int, code: str = "E_INPUT") -> int:
    if type(value) is int and least <= value <= most:
        return value
    raise RemitError(code, f"{what} cannot be {_shown(value)}.", f"Give a whole number from {least:,} to {most:,}.")


def checked_seconds(what: str, value: object, least: float, code: str = "E_INPUT") -> float:
    if isinstance(value, int | float) and least <= value <= SECONDS_MAX:
        return float(value)
    raise RemitError(code, f"{what} cannot be {_shown(value)}.", f"Give a number of seconds, {least:g} or more.")


def _shown(value: object) -> str:
    # Python refuses to print a number of thousands of digits.
    return "so long a number" if isinstance(value, int) and value.bit_length() > 256 else f"{value!r:.80}"
