"""Make an adapter from plain functions."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from ...engine.definition.annotations import returned
from ...engine.definition.wiring import resolved
from ...engine.errors import Failure, bad_definition
from ..adapter import Adapter, NotApplied, Pending
from .settings import configure

Receipt = TypeVar("Receipt")


class _Functions(Adapter[Any, Any]):
    def __init__(self, request: Any, receipt: Any) -> None:
        self._types = request, receipt

    def types(self) -> tuple[Any, Any]:
        return self._types


def from_functions(
    name: str,
    execute: Callable[..., Awaitable[Receipt | Pending] | Receipt | Pending],
    reconcile: Callable[..., object] | None = None,
    *,
    resources: Callable[..., Iterable[str] | Awaitable[Iterable[str]]] | None = None,
    **settings: str | float | bool,
) -> Adapter[Any, Receipt]:
    """The functions are an adapter's methods without `self`. `settings` are its attributes, such as `target`.

    The request and the receipt have the types that `execute` is annotated with, or else `reconcile`.
    """
    hints = [_hints("execute", execute, "request", "key")]
    if reconcile is not None:
        hints.append(_hints("reconcile", reconcile, "request", "key"))
    if resources is not None:
        _signature("resources", resources, "request")
    request, receipt = (next((kind for kind in kinds if kind is not Any), Any) for kinds in zip(*hints, strict=True))
    adapter = _Functions(request, receipt)
    configure(adapter, name=name, **settings)
    adapter.execute, adapter.reconcile, adapter.resources = execute, reconcile, resources
    return adapter


def _signature(what: str, fn: Callable[..., object], *arguments: str) -> inspect.Signature:
    try:
        signature = inspect.signature(fn)
        signature.bind(*arguments, **({"ctx": None} if "ctx" in signature.parameters else {}))
    except (TypeError, ValueError):
        raise bad_definition(
            f"`{what}` cannot be called with ({', '.join(arguments)}).",
            "Give a function that takes those, and then `ctx` if it wants. Bind any other with `functools.partial`.",
        ) from None
    return signature


def _hints(what: str, fn: Callable[..., object], *arguments: str) -> tuple[Any, Any]:
    signature = _signature(what, fn, *arguments)
    written = next(iter(signature.parameters.values())).annotation, signature.return_annotation
    try:
        request, receipt = (resolved(annotation, fn, {}) for annotation in written)
    except NameError as error:
        raise bad_definition(
            f"An annotation of `{what}` cannot be read: {error}.", "Define that type earlier, at the top of its module."
        ) from None
    return request, _receipt_in(returned(receipt))


def _receipt_in(annotation: Any) -> Any:
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    receipts = [choice for choice in choices if choice not in (Pending, NotApplied, Failure)]
    return functools.reduce(lambda one, other: one | other, receipts) if receipts else Any
