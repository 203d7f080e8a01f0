"""Find the field that keeps a value from reading back the same. These walks are slow, so they follow a refusal."""

import dataclasses
import math
from collections import deque
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any, cast

from pydantic import BaseModel, Secret, SecretBytes, SecretStr

from .artifacts import canonical
from .limits import VALUE_BYTES_MAX, VALUE_LEVELS_MAX

Path = tuple[object, ...]

_INT_MAX = 10**4299  # Python refuses to convert longer integers to text and back.
_PATH_PARTS_SHOWN = 12


class Unfit(Exception):
    """A value that is invalid or cannot be stored."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"field `{path_text(path)}` {problem}" if path else f"the value {problem}")


def path_text(path: Path) -> str:
    parts = (
        f".{part:.60}" if isinstance(part, str) and part.isidentifier() else f"[{part!r:.60}]"
        for part in path[:_PATH_PARTS_SHOWN]
    )
    return "".join(parts).removeprefix(".") + ("…" if len(path) > _PATH_PARTS_SHOWN else "")


def problems_text(errors: Sequence[Mapping[str, Any]]) -> str:
    """The first few of pydantic's, without their values, which may be large or secret."""
    return "; ".join(f"`{path_text(tuple(each['loc'])):.80}`: {each['msg']}" for each in errors[:5])


def find_unstorable(value: object, plain: bool = False, path: Path = (), above: tuple[int, ...] = ()) -> Unfit | None:
    """The first part of `value` that JSON cannot hold; if `plain`, that it cannot hold without a declared type."""
    members = _members(value)
    if members is None:
        problem = _leaf_problem(value)
        if plain and not problem and not isinstance(value, str | int | float | None):
            problem = f"has type {type(value).__name__}, which is not JSON; convert it, or annotate its type"
        return Unfit(path, problem) if problem else None
    if id(value) in above:
        return Unfit(path, "contains itself")
    if len(above) >= VALUE_LEVELS_MAX:
        return Unfit(path, f"is nested more than {VALUE_LEVELS_MAX} levels deep")
    for key, member in members.items():
        if problem := _leaf_problem(key):
            return Unfit(path, f"has a key that {problem}")
        if plain and isinstance(value, dict) and not isinstance(key, str):
            return Unfit(path, _key_problem(key))
        if unfit := find_unstorable(member, plain, (*path, key), (*above, id(cast(object, value)))):
            return unfit
    return None


def find_difference(value: object, copy: object, path: Path = ()) -> Unfit | None:
    """The first part of `value` that `copy` does not equal. A tuple may come back as a list."""
    members, copies = _members(value), _members(copy)
    if members is None or copies is None or _shape(value) is not _shape(copy):
        if problem := _leaf_problem(value):
            return Unfit(path, problem)
        if type(value) is not type(copy) and (members is not None or value != copy):
            return Unfit(
                path, f"has type {type(value).__name__} but would read back as {type(copy).__name__}; annotate its type"
            )
        if isinstance(value, datetime) and isinstance(copy, datetime) and value.isoformat() == copy.isoformat():
            return None  # In the hour that a clock change repeats, Python calls no two zones' times equal.
        return None if value == copy else Unfit(path, "would read back with another value")
    if isinstance(value, set | frozenset):
        return None if value == copy else find_unstorable(members, path=path) or Unfit(path, "would read back changed")
    for key, member in members.items():
        if key not in copies:
            return Unfit((*path, key), "would be lost") if isinstance(key, str) else Unfit(path, _key_problem(key))
        if unfit := find_difference(member, copies[key], (*path, key)):
            return unfit
    return None if len(members) == len(copies) else Unfit(path, "would read back with more in it")


def find_largest(data: object, size: int) -> Unfit:
    """The refusal of JSON data that is too large, naming the field that holds most of it."""
    path: Path = ()
    while members := _members(data):
        key, part = max(members.items(), key=lambda item: len(canonical(item[1])))
        if len(canonical(part)) <= size // 2:
            break
        path, data = (*path, key), part
    return Unfit(path, f"is too large: the whole is {size:,} bytes of JSON, and the limit is {VALUE_BYTES_MAX:,}")


def sort_sets(data: Any, original: object) -> None:
    """Order the lists in JSON `data` that were sets in `original`, whose order changes from process to process."""
    if isinstance(original, set | frozenset):
        if isinstance(data, list):
            cast("list[Any]", data).sort(key=canonical)
    elif (members := _members(data)) and (originals := _members(original)):
        for member, was in zip(members.values(), originals.values(), strict=False):
            sort_sets(member, was)


def _members(value: object) -> Mapping[Any, object] | None:
    if isinstance(value, Mapping):
        return cast("Mapping[Any, object]", value)
    if isinstance(value, list | tuple | set | frozenset | deque):
        return dict(enumerate(cast("Sequence[object]", value)))
    if isinstance(value, BaseModel):
        return dict(value) | (value.__pydantic_private__ or {})
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _shape(value: object) -> type:
    kind = type(value)
    return list if kind is tuple else dict if issubclass(kind, dict) else kind


def _key_problem(key: object) -> str:
    return f"has a key of type {type(key).__name__}; use text keys, or annotate the key's type"


def _leaf_problem(value: object) -> str | None:
    if isinstance(value, SecretStr | SecretBytes | Secret):
        return "is a secret, and secrets are never stored; pass it in `deps`"
    if (isinstance(value, float) and not math.isfinite(value)) or (isinstance(value, Decimal) and value.is_nan()):
        return f"is {'infinite' if isinstance(value, float) and value == value else 'NaN'}, which JSON cannot hold"
    if isinstance(value, int) and abs(value) >= _INT_MAX:
        return "is an integer of 4,300 digits or more"
    try:
        if isinstance(value, str):
            value.encode()
        elif isinstance(value, bytes):
            value.decode()
    except UnicodeEncodeError as error:
        return f"has a lone surrogate at character {error.start:,}, which UTF-8 cannot hold"
    except UnicodeDecodeError:
        return "has bytes that are not UTF-8; store them as Base64 text"
    return None
