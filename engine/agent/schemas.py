"""The JSON Schemas that a model is given, and how its submission fits one."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

WRAPPED = "value"
"""The argument of `submit` that holds an output which is not an object with fields."""


def is_wrapped(output: dict[str, Any]) -> bool:
    return "properties" not in output


def is_empty(value: Any, output: dict[str, Any]) -> bool:
    """That includes an object with none of the output's fields, which would validate as their defaults."""
    if (value.strip() if isinstance(value, str) else value) in (None, "", [], {}):
        return True
    may_default = not (is_wrapped(output) or output.get("required") or output.get("additionalProperties"))
    return may_default and output["properties"].keys().isdisjoint(value)


def portable(schema: dict[str, Any]) -> dict[str, Any]:
    """Pydantic's schema, in terms that every provider takes."""
    return json.loads(_portable(json.dumps(schema)))


@lru_cache(256)
def _portable(text: str) -> str:
    """Every conversation of an agent asks for the same."""
    schema = json.loads(text)
    for each in list(_dicts(schema)):
        if isinstance(each.get("prefixItems"), list):  # OpenAI refuses an array that has no `items`.
            each.setdefault("items", {"anyOf": each["prefixItems"]} if "maxItems" in each else {})
        if isinstance(each.get("oneOf"), list) and isinstance(each.get("discriminator"), dict):
            _require_tag(each, schema.get("$defs", {}))
    return json.dumps(schema)


def object_of(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _require_tag(union: dict[str, Any], defined: dict[str, Any]) -> None:
    """Pydantic refuses a value without its tag, yet says so only in `discriminator`, which is not JSON Schema."""
    tag, union["anyOf"] = union.pop("discriminator").get("propertyName"), union.pop("oneOf")
    for member in union["anyOf"]:
        member = defined.get(member.get("$ref", "").removeprefix("#/$defs/"), member)
        if tag in member.get("properties", ()):
            member["properties"][tag].pop("default", None)
            member["required"] = list(dict.fromkeys([tag, *member.get("required", ())]))


def _dicts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield (found := cast("dict[str, Any]", value))
        value = list(found.values())
    for member in cast("list[Any]", value) if isinstance(value, list) else ():
        yield from _dicts(member)
