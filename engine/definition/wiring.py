"""Tie each parameter of a node's function to what it reads, and refuse what cannot work."""

import difflib
import functools
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FrameType, SimpleNamespace
from typing import Any, get_type_hints

from pydantic import PydanticUndefinedAnnotation

from ..codec import Codec, codec_of
from ..errors import bad_definition
from .annotations import allows_none, describe, failures_first, names_none, plainly_differ, returned
from .plan import PREVIOUS, REQUIREMENT, On

CONTEXT = "ctx"
_ENGINE = "remit.engine."


@dataclass(frozen=True)
class Source:
    """An earlier node, as later ones see it."""

    id: str
    type: Any
    on: On
    optional: bool
    conditional: bool


@dataclass(frozen=True)
class Parameter:
    name: str
    codec: Codec[Any]
    has_default: bool
    needed: bool
    """True unless the parameter says, by `| None` or a default, that it can do without a value."""


@dataclass(frozen=True)
class Wired:
    fn: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    wants_context: bool
    returns: Any

    @property
    def identity(self) -> object:
        return self.fn, tuple((each.name, each.codec.annotation) for each in self.parameters), self.returns


@dataclass(frozen=True)
class Place:
    """Where a function stands in its workflow."""

    what: str
    on: On
    input: Any
    earlier: Mapping[str, Source]
    scope: Mapping[str, Any]
    """The local names where the node was added, for annotations written as text."""


def wire(fn: Callable[..., Any], place: Place, *, typed_by_source: bool = False) -> Wired:
    """Raises `NameError` while an annotation names a type that is not defined yet."""
    if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
        raise bad_definition(f"{place.what} is a generator.", "Return one value, such as a list.")
    try:
        signature = inspect.signature(fn)
    except ValueError:
        raise bad_definition(f"{place.what} cannot be {fn!r:.80}.", "Give a function with named parameters.") from None
    bound: dict[str, Any] = getattr(fn, "keywords", {})  # Those of a `functools.partial`.
    parameters = tuple(
        _parameter(parameter, resolved(parameter.annotation, fn, place.scope), place, typed_by_source)
        for name, parameter in signature.parameters.items()
        if name != CONTEXT and name not in bound
    )
    returns = returned(resolved(signature.return_annotation, fn, place.scope))
    return Wired(fn, parameters, CONTEXT in signature.parameters, returns)


def caller() -> FrameType:
    """The nearest frame of the user's code."""
    frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
    while frame.f_back and ((name := str(frame.f_globals.get("__name__"))) == "typing" or name.startswith(_ENGINE)):
        frame = frame.f_back
    return frame


def local_names() -> Mapping[str, Any]:
    """Those of the user's function that is making a definition, for annotations written as text."""
    frame = caller()
    return {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)


def is_async(fn: object) -> bool:
    return inspect.iscoroutinefunction(fn) or inspect.iscoroutinefunction(type(fn).__call__)


def storable_codec(annotation: Any, what: str) -> Codec[Any]:
    try:
        codec = codec_of(annotation)
    except PydanticUndefinedAnnotation:
        raise
    except Exception:  # pydantic has many errors for a type that it cannot validate.
        codec = None
    if codec is None or not codec.holds_data:
        raise bad_definition(
            f"{what} has the type {describe(annotation)}, which cannot be stored as JSON.",
            "Use a type that pydantic validates, such as a model or a dataclass, and pass live objects in `deps`.",
        )
    return codec


def last_outputs(earlier: Mapping[str, Source]) -> tuple[Sequence[Source], bool]:
    """The nodes whose output may be the last, and whether there may be none."""
    candidates: list[Source] = []
    for source in reversed(list(earlier.values())):
        if source.on == "success":
            candidates.append(source)
            if not source.conditional:
                return candidates, False
    return candidates, True


def resolved(annotation: Any, fn: Callable[..., Any], scope: Mapping[str, Any]) -> Any:
    """One of the function's annotations as a type, even if it is written as text."""
    if annotation is inspect.Signature.empty:
        return Any
    while isinstance(fn, functools.partial):
        fn = fn.func
    fn = inspect.unwrap(fn)
    names = getattr(fn if hasattr(fn, "__globals__") else type(fn).__call__, "__globals__", {})
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(holder, names, dict(scope), include_extras=True)["it"]


def _parameter(parameter: inspect.Parameter, annotation: Any, place: Place, typed_by_source: bool) -> Parameter:
    name = parameter.name
    what = f"{place.what}: the parameter `{name}`"
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise bad_definition(f"{what} cannot be passed by name.", "Name each thing that the function reads.")
    types, absent = _offered(name, what, place)
    if typed_by_source and parameter.annotation is parameter.empty and len(types) == 1:
        annotation = types[0]
    elif types and all(plainly_differ(given, annotation) for given in types):
        raise bad_definition(
            f"{what} is annotated {describe(annotation)}, but it reads {describe(types[0])}.",
            "Make the two annotations agree.",
        )
    has_default = parameter.default is not parameter.empty
    annotated = parameter.annotation is not parameter.empty
    if absent and place.on == "success" and annotated and not has_default and not allows_none(annotation):
        raise bad_definition(f"{what} may be absent, since {absent}.", f"Annotate it `{describe(annotation)} | None`.")
    needed = not has_default and not (annotated and names_none(annotation))
    return Parameter(name, storable_codec(failures_first(annotation), what), has_default, needed)


def _offered(name: str, what: str, place: Place) -> tuple[list[Any], str | None]:
    """The types that `name` may have here, and why it may have no value."""
    if name == REQUIREMENT or (name == PREVIOUS and not place.earlier):
        return [place.input], None
    if name == PREVIOUS:
        if place.on != "success":
            return [], None
        sources, may_be_none = last_outputs(place.earlier)
        optional = next((f"`{source.id}` is optional" for source in sources if source.optional), None)
        return [source.type for source in sources], "no earlier node is sure to run" if may_be_none else optional
    if (source := place.earlier.get(name)) is None:
        known = [REQUIREMENT, PREVIOUS, CONTEXT, *place.earlier]
        close = difflib.get_close_matches(name, known, n=1)
        raise bad_definition(
            f"{what} names no earlier node.",
            f"Did you mean `{close[0]}`?"
            if close
            else "A parameter is `requirement`, `previous`, `ctx`, or the id of a node defined before this one; "
            "bind any other with `functools.partial`.",
        )
    if source.on == "failure" and place.on == "success":
        raise bad_definition(f"{what} reads a node that runs only on failure.", 'Give this node `on="failure"` too.')
    if source.conditional:
        return [source.type], f"`{name}` may be skipped"
    return [source.type], f"`{name}` is optional" if source.optional else None
