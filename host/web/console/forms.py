"""Make a form's fields from a JSON Schema. What has no plain control is typed as JSON."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...text.inert import as_json

_LEVELS_MAX = 3

Schema = dict[str, Any]
Control = Literal["text", "number", "choice", "lines", "json", "group"]


@dataclass
class Field:
    path: list[str]
    """Where its value goes in the request's body."""
    label: str
    control: Control
    required: bool
    help: str = ""
    default: str = ""
    """Shown, and never sent, so that the workflow's own default applies."""
    choices: list[Any] = field(default_factory=list[Any])
    fields: list["Field"] = field(default_factory=list["Field"])


def field_of(schema: Schema | None, name: str, label: str, absent_is_null: bool = False) -> Field:
    schema = schema or {}
    takes_null = not schema or {"type": "null"} in (schema, *schema.get("anyOf", ()))
    return _field(schema, schema, [name], label, required=not (absent_is_null and takes_null))


def _field(root: Schema, schema: Schema, path: list[str], label: str, *, required: bool) -> Field:
    own = schema = _resolved(root, schema)
    options = [_resolved(root, each) for each in schema.get("anyOf", ())]
    if nullable := len(options) == 2 and {"type": "null"} in options:
        own = next(each for each in options if each != {"type": "null"}) | schema
    kind, default = own.get("type"), schema.get("default")
    made = Field(path, label, "json", required, own.get("description", ""))
    made.default = "" if default is None else default if isinstance(default, str) else as_json(default)
    if nullable and required:
        return made  # Only JSON can say null.
    if own.get("enum") or "const" in own or kind == "boolean":
        made.control, made.choices = "choice", own.get("enum") or ([own["const"]] if "const" in own else [True, False])
    elif kind in ("integer", "number"):
        made.control = "number"
    elif kind == "string" or {str(each.get("type")) for each in options} == {"number", "string"}:  # As a Decimal is.
        made.control, made.help = "text", made.help or _FORMATS.get(own.get("format", ""), "")
    elif kind == "array" and own.get("items") == {"type": "string"}:
        made.control, made.default = "lines", "\n".join(map(str, default or ()))
    elif required and own.get("properties") and len(path) <= _LEVELS_MAX:
        made.control = "group"
        made.fields = [
            _field(root, each, [*path, name], name, required=name in own.get("required", ()))
            for name, each in own["properties"].items()
        ]
    elif names := _resolved(root, own.get("items", own)).get("properties"):
        made.help += f" {'A list of objects' if kind == 'array' else 'An object'} with {', '.join(names)}."
    return made


_FORMATS = {"date-time": "As in 2030-01-31T09:30:00Z.", "date": "As in 2030-01-31.", "time": "As in 09:30:00."}


def _resolved(root: Schema, schema: Schema | bool) -> Schema:
    if not isinstance(schema, dict):
        return {}
    named = root.get("$defs", {}).get(schema.get("$ref", "").removeprefix("#/$defs/"), {})
    return named | {name: value for name, value in schema.items() if name != "$ref"}
