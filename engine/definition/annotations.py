"""Answer questions about type annotations, claiming only what is plain."""

import types
from collections.abc import Mapping, Sequence, Set
from functools import reduce
from typing import Annotated, Any, Literal, NoReturn, Union, get_args, get_origin

from pydantic import BaseModel, Field, RootModel

_SHAPES: tuple[tuple[Any, str], ...] = (
    (types.NoneType, "null"),
    (str, "text"),
    ((int, float), "number"),
    ((bytes, RootModel), "unknown"),
    ((Mapping, BaseModel), "object"),
    ((Sequence, Set), "array"),
)


def describe(annotation: Any) -> str:
    if annotation is types.NoneType:
        return "None"
    return annotation.__name__ if isinstance(annotation, type) else str(annotation).replace("typing.", "")


def names_none(annotation: Any) -> bool:
    return types.NoneType in _choices(annotation)


def allows_none(annotation: Any) -> bool:
    return any(choice in (types.NoneType, Any, object) for choice in _choices(annotation))


def plainly_differ(given: Any, wanted: Any) -> bool:
    """True if no value of type `given` is meant to be read as `wanted`."""
    return all(_differ(one, other) for one in _choices(given) for other in _choices(wanted))


def returned(annotation: Any) -> Any:
    """The type of value that a function with this return annotation gives."""
    return Any if annotation is NoReturn or describe(annotation) == "Never" else annotation


def failures_first(annotation: Any) -> Any:
    """In `list[dict | Failed]`, pydantic would read a failure as a `dict`, and so as a result."""
    items = get_args(annotation) if get_origin(annotation) in (list, Sequence) else ()
    members = get_args(items[0]) if items and get_origin(items[0]) in (Union, types.UnionType) else ()
    if not (failed := [each for each in members if getattr(each, "__module__", None) == "remit.engine.flow.failed"]):
        return annotation
    # The results keep a union of their own, and with it pydantic's usual choice among them.
    results = Annotated[reduce(lambda a, b: a | b, [each for each in members if each not in failed]), Field()]
    return list[Annotated[failed[0] | results, Field(union_mode="left_to_right")]]


def _choices(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _choices(arguments[0])
    if origin in (Union, types.UnionType):
        return [choice for argument in arguments for choice in _choices(argument)]
    if origin is Literal:
        return [type(argument) for argument in arguments]
    if type(annotation).__name__ == "TypeAliasType":
        return _choices(annotation.__value__)
    return [types.NoneType if annotation is None else annotation]


def _differ(given: Any, wanted: Any) -> bool:
    shapes = {_shape(given), _shape(wanted)}
    if "unknown" in shapes:
        return False
    if len(shapes) == 2:
        return True
    if _is_model(given) and _is_model(wanted) and given.model_config.get("extra") != "allow":
        required = (
            {name, field.alias} for name, field in wanted.model_fields.items() if field.is_required()
        )  # fmt: skip
        return any(not names & given.model_fields.keys() for names in required)
    if get_origin(given) is get_origin(wanted) is list and get_args(given) and get_args(wanted):
        items = get_args(given)[0], get_args(wanted)[0]
        return all(isinstance(item, type) for item in items) and plainly_differ(*items)
    return False


def _is_model(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _shape(annotation: Any) -> str:
    kind = get_origin(annotation) or annotation
    if not isinstance(kind, type):
        return "unknown"
    return next((shape for bases, shape in _SHAPES if issubclass(kind, bases)), "unknown")
