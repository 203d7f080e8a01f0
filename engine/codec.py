"""Turn a typed value into an artifact that reads back the same, and back again."""

import gc
import math
import re
from dataclasses import is_dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel, PydanticInvalidForJsonSchema, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from .artifacts import Artifact, canonical, parse
from .limits import VALUE_BYTES_MAX, VALUE_LEVELS_MAX
from .readback import Unfit, find_difference, find_largest, find_unstorable, sort_sets

T = TypeVar("T")

_PLAIN_KINDS = {"any", "none", "bool", "int", "float", "str", "list", "dict", "nullable"}
_TYPED_KEYS = re.compile(r"'keys_schema': \{'type': '(?!str'|any')")
_JSON_TYPES = {dict, list, tuple, str, int, float, bool, type(None)}
_PROBLEMS_SHOWN = 5


class Codec(Generic[T]):
    """Raises `Unfit`, with the field's path, for a value that is invalid or would not survive a restart."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation
        self._adapter: TypeAdapter[T] = TypeAdapter(annotation)
        self._adapter.rebuild(raise_errors=True)
        schema = cast("dict[str, Any]", self._adapter.core_schema)
        text = repr(schema)
        kinds = set(re.findall(r"'type': '([a-z-]+)'", text))
        # Plain values are JSON as they stand, so pydantic need not copy them on the way out.
        self.plain = kinds <= _PLAIN_KINDS and "'serialization'" not in text and not _TYPED_KEYS.search(text)
        self._has_sets = bool(kinds & {"set", "frozenset"})
        self.holds_data = not kinds & {"callable", "generator", "is-subclass"}

    @cached_property
    def json_schema(self) -> dict[str, Any]:
        """Allows anything where pydantic cannot describe the type."""
        try:
            return self._adapter.json_schema()
        except PydanticInvalidForJsonSchema:
            return {}

    def encode(self, value: object) -> Artifact:
        if self.annotation is Any and (isinstance(value, BaseModel) or is_dataclass(type(value))):
            return codec_of(type(value)).encode(value)
        try:
            valid = self._adapter.validate_python(value, by_name=True)
        except ValidationError as error:
            raise find_unstorable(value) or _invalid(error) from None
        try:
            data = valid if self.plain else self._as_json(valid)
            body = canonical(data)
        except (ValueError, TypeError, RecursionError) as error:
            unfit = find_unstorable(valid) or find_unstorable(valid, plain=True)
            raise unfit or Unfit((), f"cannot be written as JSON ({error})") from None
        if len(body) > VALUE_BYTES_MAX:
            raise find_largest(data, len(body))
        if _is_pure_json(data, body):
            if self.plain:
                return Artifact.of(body)
        elif unfit := find_unstorable(valid) or find_unstorable(data):
            raise unfit
        try:
            copy = self.decode(body)
        except (Unfit, RecursionError) as error:
            raise find_unstorable(valid) or Unfit((), f"would not read back: {error}") from None
        if not _equal(valid, copy) and (unfit := find_difference(valid, copy)):
            raise unfit
        return Artifact.of(body)

    def decode(self, body: bytes, *, by_name: bool = True) -> T:
        """A private copy of the value."""
        try:
            if self.plain:
                return self._adapter.validate_python(parse(body))
            return self._adapter.validate_json(body, by_name=by_name)
        except ValidationError as error:
            raise _invalid(error) from None

    def validate_json(self, body: bytes) -> T:
        """With pydantic's own error, for a caller that wants each field's."""
        return self._adapter.validate_json(body, by_name=True)

    def _as_json(self, valid: T) -> Any:
        data = self._adapter.dump_python(valid, mode="json", by_alias=False, round_trip=True, warnings=False)
        if self._has_sets:
            sort_sets(data, self._adapter.dump_python(valid, by_alias=False, round_trip=True, warnings=False))
        return data


_codecs: dict[int, Codec[Any]] = {}
_CODECS_MAX = 1024


def codec_of(annotation: Any) -> Codec[Any]:
    # By identity, because annotations that compare equal (`int | float`, `float | int`) can validate differently.
    if (codec := _codecs.get(id(annotation))) is None:
        if len(_codecs) >= _CODECS_MAX:
            _codecs.clear()
        codec = _codecs[id(annotation)] = Codec[Any](annotation)
    return codec


def _invalid(error: ValidationError) -> Unfit:
    # Without the offending values, which may be secrets.
    first, *others = error.errors(include_input=False, include_url=False)
    more = (f"; {Unfit(each['loc'], _problem(each))}" for each in others[: _PROBLEMS_SHOWN - 1])
    problem = _problem(first) + "".join(more)
    if len(others) >= _PROBLEMS_SHOWN:
        problem += f"; and {len(others) - _PROBLEMS_SHOWN + 1:,} more"
    return Unfit(first["loc"], problem)


def _problem(error: ErrorDetails) -> str:
    return "is missing" if error["type"] == "missing" else f"is invalid: {error['msg']}"


def _equal(value: object, copy: object) -> bool:
    try:
        return bool(value == copy)
    except (ValueError, TypeError, ArithmeticError):  # An array or a signalling NaN: look field by field.
        return False


def _is_pure_json(data: object, body: bytes) -> bool:
    """Whether the data has only JSON's own types, no NaN or infinity, and no more levels than the limit."""
    level: list[Any] = [data]
    for _ in range(VALUE_LEVELS_MAX + 1):
        kinds = set(map(type, level))
        if not kinds <= _JSON_TYPES:
            return False
        # The encoder writes NaN and the infinities as null, so without a null there are none.
        floats = filter(float.__instancecheck__, level) if float in kinds and b"null" in body else ()
        if not all(map(math.isfinite, floats)):
            return False
        if kinds.isdisjoint((dict, list, tuple)):
            return True
        level = gc.get_referents(*level)  # The members of a whole level, at C speed.
    return False
