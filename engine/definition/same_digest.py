"""Tell apart two workflows with one digest, which may still close over different live objects."""

import contextlib
import functools
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

from ..digest import Registry
from .node import Node
from .workflow import Workflow


def differing_node(one: Workflow, other: Workflow) -> str | None:
    """A node whose closures, or its executor's bindings, differ between the two."""
    for id, node in one.nodes.items():
        mine, theirs = (
            list(_bound([each.__wrapped__, each.when, *each.executor.bindings], set()))
            for each in (node, other.nodes[id])
        )
        if not _equal(mine, theirs):
            return id
    return None


def _bound(values: list[Any], seen: set[int]) -> Iterator[object]:
    for value in values:
        if (inside := _inside(value)) is None:
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            yield from _bound(inside, seen)


def _inside(value: Any) -> list[Any] | None:
    """What a piece of code is bound to, or None for what is not code."""
    kind: type[object] = value.__class__
    if issubclass(kind, type | Registry):
        return []
    if kind is FunctionType:
        cells: list[Any] = []
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # Not assigned yet.
                cells.append(cell.cell_contents)
        return cells
    if kind is MethodType:
        return [value.__self__, value.__func__]
    if kind is functools.partial:
        return [value.func, *value.args, *value.keywords.values()]
    return [value.__wrapped__] if kind is Node else None


def _equal(mine: list[object], theirs: list[object]) -> bool:
    try:
        return mine == theirs
    except (ValueError, TypeError):  # As arrays raise.
        return False
