"""Look into live objects without waking those that load themselves on first use."""

from collections.abc import Iterator
from functools import cached_property, partial, partialmethod, singledispatchmethod
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any, TypeGuard, TypeVar

T = TypeVar("T")

_HOLDERS: dict[Any, tuple[str, ...]] = {
    MethodType: ("__func__",),
    property: ("fget", "fset", "fdel"),
    (partial, partialmethod, cached_property, singledispatchmethod): ("func",),
    object: ("__wrapped__",),
}


def is_a(value: object, kind: type[T]) -> TypeGuard[T]:
    """Like `isinstance`, which a lazy proxy answers by loading its target."""
    return issubclass(type(value), kind)


def attribute(value: object, name: str) -> Any:
    """Read an attribute that `__getattr__` does not make up, or give None."""
    try:
        return object.__getattribute__(value, name)
    except Exception:
        return None


def attributes(value: object) -> dict[str, object]:
    declared = (item for kind in type(value).__mro__ for item in vars(kind).items())
    slots = {name: attribute(value, name) for name, member in declared if type(member) is MemberDescriptorType}
    everything: dict[str, object] = {**slots, **(attribute(value, "__dict__") or {})}
    return {name: everything[name] for name in sorted(everything) if not name.startswith("__")}


def members(kind: type) -> dict[str, Any]:
    return dict(vars(kind))


def layers(value: object) -> Iterator[object]:
    """Give `value`, then all that it wraps."""
    found = [value]
    for layer in found:
        yield layer
        names = (name for kinds, names in _HOLDERS.items() if issubclass(type(layer), kinds) for name in names)
        inner = [] if is_a(layer, type) else [attribute(layer, name) for name in names]
        found += [each for each in inner if each is not None and not any(each is seen for seen in found)]


def functions_in(value: object) -> list[FunctionType]:
    return [layer for layer in layers(value) if is_a(layer, FunctionType)]


def is_pydantic(kind: type, *names: str) -> bool:
    return any(base.__name__ in names and str(base.__module__).startswith("pydantic") for base in kind.__mro__)
