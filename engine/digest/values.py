"""Describe a live value, leaving the code that it holds to a subclass."""

import dataclasses
import re
import typing
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta, timezone
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import partial, partialmethod
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType, NoneType, UnionType
from typing import Annotated, Any, ForwardRef, Literal, NewType, TypeVar, Union, get_args, get_origin
from uuid import UUID
from zoneinfo import ZoneInfo

from .objects import attribute, attributes, is_a, is_pydantic, members
from .reach import Registry
from .syntax import literal

OPAQUE = "?"

_LITERALS = (NoneType, type(...), bool, int, float, complex, str, bytes, range)
_FIELD_SETTINGS = ("default", "default_factory", "alias", "validation_alias", "serialization_alias", "discriminator")


def library(module: object, name: str = "") -> object:
    """Name something of a library, whose versions move things between private modules."""
    package = str(module or "builtins").partition(".")[0].lstrip("_")
    return "library", {"typing_extensions": "typing", "pydantic_core": "pydantic"}.get(package, package), name


class Values:
    """Used by itself it gives code by name alone, which serves to put unordered things in order."""

    def __init__(self) -> None:
        self._entered: set[int] = set()

    def code(self, value: Any) -> object:
        """Describe a function, class, module or named type."""
        return getattr(value, "__qualname__", value.__name__)

    def instance(self, kind: type) -> object:
        """Describe an object whose state does not count."""
        return OPAQUE

    def describe(self, value: object, *, state: bool = False) -> object:
        """Give nested tuples and lists of strings. With `state`, a mutable instance's attributes count too."""
        if type(value) in _LITERALS:
            return literal(value)
        if id(value) in self._entered:
            return "cycle"
        self._entered.add(id(value))
        try:
            return self._describe(value, state)
        finally:
            self._entered.remove(id(value))

    def named(self, values: Mapping[str, object]) -> list[object]:
        return [(name, self.describe(values[name])) for name in sorted(values)]

    def _describe(self, value: Any, state: bool) -> object:
        kind = typing.cast("type[object]", type(value))
        if issubclass(kind, Registry) or is_pydantic(kind, "Secret", "_SecretBase", "_SecretField"):
            return OPAQUE
        if issubclass(kind, type):
            generic = members(value).get("__pydantic_generic_metadata__")
            if generic and generic["origin"]:
                return "generic", self.describe(generic["origin"]), self._each(generic["args"])
            return literal(None) if value is NoneType else self.code(value)
        if issubclass(kind, FunctionType | ModuleType | NewType) or kind.__name__ == "TypeAliasType":
            return self.code(value)
        if kind.__module__ in ("typing", "typing_extensions", "types", "collections.abc") and (
            form := self._form(value)
        ):
            return form
        if call := self._callable(value, state):
            return call
        if any("__class__" in vars(base) for base in kind.__mro__[:-1]):
            # A proxy may load its target at the first question.
            return OPAQUE
        if data := self._data(value, state):
            return self.describe(kind), data
        return (self.describe(kind), self.named(attributes(value))) if state else self.instance(kind)

    def _callable(self, value: Any, state: bool) -> object:
        if is_a(value, MethodType):
            return "method", self.describe(value.__func__), self.describe(value.__self__, state=state)
        if issubclass(type(value), partial | partialmethod):
            return "partial", self.describe(value.func, state=state), self._each(value.args), self.named(value.keywords)
        if issubclass(type(value), BuiltinFunctionType | MethodDescriptorType):
            owner = getattr(value, "__self__", None)
            bound = None if is_a(owner, ModuleType) else self.describe(owner)
            return library(getattr(value, "__module__", None), value.__qualname__), bound
        if (wrapped := attribute(value, "__wrapped__")) is not None:
            inner, wrapper = (
                self.describe(wrapped, state=state),
                self.instance(typing.cast("type[object]", type(value))),
            )
            return inner if wrapper == OPAQUE else (wrapper, self.named(attributes(value)), inner)
        return None

    def _form(self, form: Any) -> object:
        origin, arguments = get_origin(form), get_args(form)
        if origin in (Union, UnionType, Literal):
            # `typing` caches forms that are equal, so their order depends on what was imported first.
            return "literal" if origin is Literal else "union", self._unordered(arguments)
        if origin is Annotated:
            return (
                "annotated",
                self.describe(arguments[0]),
                [self._note(each) for each in arguments[1:] if each is not None],
            )
        if origin is not None:
            flat = [tuple(typing.cast("list[object]", each)) if type(each) is list else each for each in arguments]
            return ("generic", self.describe(origin), self._each(flat)) if flat else self.describe(origin)
        if isinstance(form, ForwardRef):
            return literal(form.__forward_arg__)
        if isinstance(form, TypeVar):
            return "variable", form.__name__, self.describe(form.__bound__), self._each(form.__constraints__)
        name = attribute(form, "_name") or attribute(form, "__name__")
        return library("typing", name) if type(form).__module__.startswith("typing") and type(name) is str else None

    def _note(self, note: object) -> object:
        """Describe metadata of `Annotated` by what was set, since each version of pydantic adds fields."""
        if is_pydantic(type(note), "_PydanticGeneralMetadata") or (
            dataclasses.is_dataclass(note) and not isinstance(note, type)
        ):
            return self.describe(type(note)), self.named(_changed(note))
        return self.describe(note)

    def _data(self, value: Any, state: bool) -> object:
        match value:
            case Enum():
                return "member", self.describe(value.name or value.value)
            case tuple():
                return "items", [self.describe(each, state=state) for each in typing.cast("tuple[object]", value)]
            case frozenset():
                return "items", self._set(typing.cast("frozenset[object]", value))
            case str():
                return literal(str.__str__(value))
            case int() | float() | bytes():
                return literal(value.__getnewargs__())
            case date() | time():
                return value.isoformat(), attribute(attribute(value, "tzinfo"), "key")
            case Decimal() | Fraction() | UUID() | timedelta() | timezone() | ZoneInfo():
                return str(value)
            case re.Pattern():
                return literal(typing.cast("re.Pattern[str]", value).pattern), value.flags
            case _:
                return self._record(value)

    def _record(self, value: Any) -> object:
        kind: Any = value.__class__
        if is_pydantic(kind, "FieldInfo"):
            settings = {name: getattr(value, name) for name in _FIELD_SETTINGS}
            notes = sorted(value.metadata, key=lambda note: ascii(Values()._note(note)))
            return "field", self.named(settings), [self._note(note) for note in notes]
        if is_pydantic(kind, "BaseModel") and kind.model_config.get("frozen"):
            return "fields", self.named(dict(value))
        if dataclasses.is_dataclass(value) and kind.__dataclass_params__.frozen:
            return "fields", self.named(_changed(value))
        return None

    def _each(self, values: Iterable[object]) -> list[object]:
        return [self.describe(value) for value in values]

    def _unordered(self, values: Iterable[object]) -> list[object]:
        return self._each(sorted(values, key=lambda value: ascii(Values().describe(value))))

    def _set(self, values: frozenset[object]) -> object:
        names = sorted(ascii(Values().describe(value)) for value in values)
        # Members that go by one name have no order but that of their addresses.
        return self._unordered(values) if len(set(names)) == len(names) else names


def _changed(record: Any) -> dict[str, object]:
    """Give the fields that do not hold their defaults."""
    if not dataclasses.is_dataclass(record):
        return {name: value for name, value in attributes(record).items() if value is not None}
    values = {field.name: (attribute(record, field.name), field.default) for field in dataclasses.fields(record)}
    return {
        name: value
        for name, (value, default) in values.items()
        if not (type(value) is type(default) and type(value) in _LITERALS and value == default)
    }
