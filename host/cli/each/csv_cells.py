"""Make an input of a CSV row. Its cells stay text for the input type to convert, unless that could misread them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ....engine import RemitError
from ....engine.errors import bad_input
from ...json_text import parse_json

Schema = dict[str, Any]

WHOLE = "input"
"""The column for an input that is not an object."""

_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
_NUMBER = re.compile(r"[+-]?[\d.]+")


class Shape:
    """What a JSON Schema allows at one place."""

    def __init__(self, schema: Schema, root: Schema | None = None) -> None:
        self._root = root or schema
        choices = list(self._choices(schema, ()))
        self.kinds: set[str] = {each.get("type", "any") for each in choices}
        self.is_time = any(each.get("format") in ("date", "date-time") for each in choices)
        is_choice = any("enum" in each or "const" in each for each in choices) and "boolean" not in self.kinds
        self.is_json = not self.kinds & {"string", "any"} and (is_choice or bool(self.kinds & {"object", "array"}))
        objects = [each for each in choices if each.get("type", "object") == "object"]
        self.is_object = any(each.get("type") == "object" for each in objects)
        self.fields: dict[str, Schema] = {k: v for each in objects for k, v in each.get("properties", {}).items()}
        self.required: set[str] = {name for each in objects for name in each.get("required", ())}
        self.takes_any_field = any(each.get("additionalProperties", "properties" not in each) for each in objects)
        self.forbids_others = any(each.get("additionalProperties") is False for each in objects)
        others = (each.get("additionalProperties") for each in objects)
        self._other: Schema = next((each for each in others if each and each is not True), Schema())

    def field(self, name: str) -> "Shape":
        return Shape(self.fields.get(name, self._other), self._root)

    def _choices(self, schema: Schema, seen: tuple[str, ...]) -> Iterator[Schema]:
        if ref := schema.get("$ref"):
            if ref not in seen:
                yield from self._choices(self._root.get("$defs", {}).get(ref.rpartition("/")[2], {}), (*seen, ref))
        elif options := schema.get("anyOf") or schema.get("oneOf"):
            for option in options:
                yield from self._choices(option, seen)
        else:
            yield schema


class Columns:
    """A header, matched to an input type's fields."""

    def __init__(
        self, where: str, header: list[str], shape: Shape, delimiter: str, key_from: str | None, skipped: Sequence[str]
    ) -> None:
        self._header, self._shape = header, shape
        self._has_decimal_commas = delimiter == ";"
        self._is_whole = not (shape.is_object or shape.takes_any_field)
        fields = [WHOLE] if self._is_whole else list(shape.fields)
        spellings = {_plain(name): name for name in fields}

        def field_for(title: str) -> str:
            return title if title in fields else spellings.get(_plain(title), title)

        names = self._names = [field_for(title.strip()) for title in header]
        key_from, skipped = key_from and field_for(key_from), [field_for(title) for title in skipped]
        listed = ", ".join(f"`{name:.60}`" for name in names[:30] if name)
        wanted = f"The first line must name the columns: {', '.join(fields)}." if fields else "Give each its own name."
        seen: set[str] = set()
        for name in (name for name in names if name and name not in skipped):
            if name in seen:
                raise bad_input(f"{where} names the column `{name:.80}` twice.", wanted)
            if not (name in fields or shape.takes_any_field or name == key_from):
                message = f"{where} names a column `{name:.80}`, which the input does not have."
                raise bad_input(message, f"{wanted} To leave one out, add --skip-column NAME.")
            seen.add(name)
        for name in (name for name in fields if (self._is_whole or name in shape.required) and name not in seen):
            raise bad_input(f"{where} has no column `{name}`, which the input needs.", wanted)
        if key_from is not None and key_from not in names:
            raise bad_input(f"{where} has no column `{key_from:.80}` for --key-from.", f"It has {listed}.")
        self._key_at = None if key_from is None else names.index(key_from)
        self._read = [
            (at, name, shape if self._is_whole else shape.field(name))
            for at, name in enumerate(names)
            if name in seen and (name in fields or shape.takes_any_field)
        ]

    def read(self, where: str, cells: list[str]) -> tuple[Any, str | None]:
        """The input, and its key."""
        width = len(self._names)
        if any(self._names[len(cells) :]) or any(map(str.strip, cells[width:])):
            message = f"{where} has {len(cells)} cell{'s' * (len(cells) != 1)}, and the header has {width}."
            raise bad_input(message, "Put the header on the first line, and quote a cell that holds the delimiter.")
        if cells == self._header:
            raise bad_input(f"{where} repeats the header.", "Remove it.")
        for at in (at for at, cell in enumerate(cells[:width]) if not self._names[at] and cell.strip()):
            raise bad_input(f"{where} has a value in column {at + 1}, which has no name.", "Name it on the first line.")
        value: dict[str, Any] = {}
        for at, name, shape in self._read:
            if cells[at].strip() or not (self._is_whole or name in self._shape.fields):
                value[name] = self._cell(f"{where}, column `{name:.80}`,", cells[at], shape)
            elif self._is_whole or name in self._shape.required:
                if not shape.kinds & {"null", "any"}:
                    raise bad_input(f"{where}, column `{name}`, is empty.", "Fill it in, or give the field a default.")
                value[name] = None
        return value[WHOLE] if self._is_whole else value, None if self._key_at is None else cells[self._key_at].strip()

    def _cell(self, where: str, cell: str, shape: Shape) -> Any:
        if shape.is_json:
            return parse_json(where, cell, 'Write a list or an object as JSON, as in `["a", "b"]`.', lines=False)
        text = cell.strip()
        is_doubtful = "integer" in shape.kinds if "number" not in shape.kinds else self._has_decimal_commas
        if is_doubtful and _GROUPED.fullmatch(text):
            raise _ambiguous(where, text, "the point may be a decimal point or mark thousands", "Write 1234 or 1.2340.")
        if shape.is_time and _NUMBER.fullmatch(text):
            raise _ambiguous(
                where, text, "it is not a date in ISO form", "Write it as 2027-03-14 or 2027-03-14T09:30Z."
            )
        return cell if shape.kinds & {"string", "any"} and not shape.is_time else text


def _plain(title: str) -> str:
    return re.sub(r"[\s_-]+", "_", title.strip().casefold())


def _ambiguous(where: str, text: str, why: str, hint: str) -> RemitError:
    return bad_input(f"{where} has {text:.80}, which is ambiguous: {why}.", hint)
