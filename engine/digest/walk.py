"""Digest a value together with all the code of the project that it reaches."""

import ast
import dataclasses
import hashlib
import sys
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any, cast
from weakref import WeakKeyDictionary

from . import bytecode, sources
from .objects import attribute, functions_in, is_a, is_pydantic, layers, members
from .outline import Statement
from .project import Namespace, top_of
from .reach import Library, Loaded, Origin, Reach, Written
from .scopes import Use, defaults
from .sources import Source
from .values import OPAQUE, Values, library

_HEAP_TYPE = 1 << 9

_class_sources: WeakKeyDictionary[type, Source] = WeakKeyDictionary()


def digest(value: object, home: Namespace) -> str:
    """Give the SHA-256 of `value`. `home` is the globals of the module that makes the definition."""
    return _Walk(Reach([home, *_namespaces(value)])).digest(value)


def remember(value: object, home: Namespace) -> None:
    """Keep the source that `value` reaches, so that a later digest is not misled by files edited since."""
    digest(value, home)


def _namespaces(root: object) -> Iterator[Namespace]:
    """Give the modules of the functions that were handed in, whose projects count too."""
    if type(root) is tuple:
        for item in cast("tuple[object, ...]", root):
            yield from _namespaces(item)
    elif callable(root):
        *_, inner = layers(root)
        for function in functions_in(inner) or functions_in(type(inner).__call__):
            module, top = str(function.__globals__.get("__name__")), top_of(function.__globals__)
            is_stdlib = top in sys.stdlib_module_names and _is_beside_stdlib(function)
            if not is_stdlib and (top != "remit" or module.startswith("remit.workflows")) and _is_code(inner):
                yield function.__globals__


def _is_beside_stdlib(function: FunctionType) -> bool:
    return function.__code__.co_filename.startswith(("<frozen", ast.__file__.removesuffix("ast.py")))


def _is_code(value: object) -> bool:
    return not is_a(value, type) and not type(value).__module__.startswith("typing")


class _Walk(Values):
    """Numbers each piece of code when it is first met and describes it later, so no chain of calls is too deep."""

    def __init__(self, reach: Reach) -> None:
        super().__init__()
        self._reach = reach
        self._numbers: dict[Hashable, int] = {}
        self._pending: deque[Callable[[], object]] = deque()
        self._held: list[object] = []

    def digest(self, root: object) -> str:
        total = hashlib.sha256(ascii(self.describe(root, state=True)).encode())
        while self._pending:
            total.update(ascii(self._pending.popleft()()).encode())
        return total.hexdigest()

    def code(self, value: Any) -> object:
        if is_a(value, ModuleType):
            return self._later(value, lambda: self._origins(self._reach.trace_value(value, ())))
        if is_a(value, FunctionType):
            describe = self._function if self._reach.owns(value.__globals__) else self._library_function
            return self._later(value, lambda: describe(value))
        if not self._owns(value):
            return library(value.__module__, getattr(value, "__qualname__", value.__name__))
        return self._later(value, lambda: self._class(value) if is_a(value, type) else self._alias(value))

    def instance(self, kind: type) -> object:
        return ("instance", self.describe(kind)) if self._owns(kind) else OPAQUE

    def _later(self, value: object, describe: Callable[[], object], key: Hashable = None) -> int:
        key = key or id(value)
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers)
            self._held.append(value)
            self._pending.append(describe)
        return self._numbers[key]

    def _origins(self, origins: list[Origin]) -> list[object]:
        described = map(self._origin, origins)
        return [each for each in described if each != OPAQUE]

    def _origin(self, origin: Origin) -> object:
        match origin:
            case Library(name):
                return name
            case Loaded(value):
                return self.describe(value)
            case Written(source, statement):
                # By place, because a script that is also imported by its name is loaded twice.
                key = source.path, source.text, statement.node.lineno, statement.node.col_offset
                return self._later(statement, lambda: self._written(source, statement, statement.node), key)

    def _written(self, source: Source, statement: Statement, part: ast.AST) -> object:
        tree, uses = statement.read(part, self._reach.options(source, statement))
        return tree, self._uses(source, uses if part is statement.node else _visible(statement, uses, {}), {})

    def _uses(self, source: Source, uses: list[Use], cells: dict[str, object]) -> list[object]:
        def trace(use: Use) -> list[Origin]:
            if use.name[0] in cells and not use.imports:
                return self._reach.trace_value(cells[use.name[0]], use.name[1:])
            return self._reach.trace(source, use)

        return [(use.name, origins) for use in uses if (origins := self._origins(trace(use)))]

    def _function(self, function: FunctionType) -> object:
        source, cells = sources.of_function(function), _cells(function)
        given = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        if found := source.function(function.__code__):
            statement, node = found
            # Decorators have done their work: what they made is met as objects.
            dropped = frozenset[ast.AST](getattr(node, "decorator_list", ()))
            if node is statement.node:
                tree, uses = statement.read(node, dropped)
                given = ()
            else:
                # `lambda step=step:` holds one value of a loop, and does not depend on the others.
                bindings = source.outline.bindings
                names = (each for each in defaults(node) if isinstance(each, ast.Name))
                tree, _ = statement.read(node, dropped)
                _, uses = statement.read(
                    node, dropped | {name for name in names if statement in bindings.get(name.id, ())}
                )
                # A cell that is assigned through `nonlocal` is state.
                cells |= dict.fromkeys(cells.keys() & statement.nonlocals)
                uses = _visible(statement, uses, cells)
        else:
            tree, uses = bytecode.shape(function.__code__), bytecode.names(function.__code__)
        if "__class__" in cells:
            uses = [*uses, Use(("__class__",))]
        return tree, self._uses(source, uses, cells), self.describe((given, attribute(function, "__wrapped__")))

    def _library_function(self, function: FunctionType) -> object:
        inner = [*functions_in(function), *(each for cell in _cells(function).values() for each in functions_in(cell))]
        own = [each for each in dict.fromkeys(inner) if self._reach.owns(each.__globals__)]
        name = "" if own else function.__qualname__
        return library(top_of(function.__globals__) if own else function.__module__, name), self.describe(tuple(own))

    def _alias(self, alias: Any) -> object:
        # A `type` statement is evaluated on demand, and may name what does not exist yet.
        with suppress(NameError):
            return alias.__name__, self.describe(attribute(alias, "__supertype__") or alias.__value__)
        return alias.__name__

    def _class(self, kind: Any) -> object:
        if kind not in _class_sources:
            _class_sources[kind] = sources.of_module(self._module(kind) or _NOWHERE)
        source, top = _class_sources[kind], kind.__qualname__.partition(".")[0]
        written = source.outline.classes.get(kind.__qualname__, [])
        if written and "<locals>" not in kind.__qualname__ and top in source.outline.bindings:
            return kind.__qualname__, self._origins(self._reach.trace(source, Use((top,))))
        trees = [self._written(source, statement, node) for statement, node in written]
        return kind.__name__, trees, self.describe(kind.__bases__), self.named(_fields(kind)), self._members(kind)

    def _members(self, kind: Any) -> list[object]:
        """Describe what the author put in a class, and not what each version of a library adds."""
        described: list[object] = []
        for name, member in sorted(members(kind).items()):
            if functions := functions_in(member):
                own = [each for each in functions if self._reach.owns(each.__globals__) and not _generated(name, each)]
                described += [(name, self.code(each)) for each in own]
            elif not name.startswith("_") and not issubclass(kind, Enum) and (value := self.describe(member)) != OPAQUE:
                described.append((name, value))
        return described

    def _owns(self, kind: Any) -> bool:
        if is_a(kind, type) and not kind.__flags__ & _HEAP_TYPE:
            return False
        if kind in _class_sources:
            return self._reach.owns(_class_sources[kind].namespace)
        namespace = self._module(kind)
        return namespace is None or self._reach.owns(namespace)

    def _module(self, kind: Any) -> Namespace | None:
        imported = attribute(sys.modules.get(kind.__module__), "__dict__")
        if imported and imported.get(kind.__name__) is kind:
            return imported
        if kind.__module__ in ("types", "abc"):
            # A class that is built by a call bears the name of whichever module made the last call.
            return None
        known = [*self._reach.namespaces, imported or _NOWHERE, *sources.namespaces()]
        named = [each for each in known if each.get("__name__", "builtins") == kind.__module__]
        return next((each for each in named if each.get(kind.__name__) is kind), named[0] if named else None)


_NOWHERE: Namespace = {"__name__": ""}


def _cells(function: FunctionType) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        cells[name] = None
        with suppress(ValueError):
            cells[name] = cell.cell_contents
    return cells


def _visible(statement: Statement, uses: list[Use], cells: dict[str, object]) -> list[Use]:
    """Leave out the locals of an enclosing function that were not captured, such as those in annotations."""
    return [use for use in uses if use.imports or use.name[0] in cells or use.name[0] in statement.globals]


def _fields(kind: Any) -> dict[str, Any]:
    if issubclass(kind, Enum):
        return {name: member.value for name, member in kind.__members__.items()}
    if is_pydantic(kind, "BaseModel"):
        fields = {name: (field.annotation, field) for name, field in kind.model_fields.items()}
        return fields | {"model_config": tuple(sorted(kind.model_config.items()))}
    if dataclasses.is_dataclass(kind):
        return {each.name: (each.type, each.default, each.default_factory) for each in dataclasses.fields(kind)}
    optional, given = getattr(kind, "__optional_keys__", ()), getattr(kind, "_field_defaults", {})
    return {
        name: (form, name in optional, given.get(name))
        for name, form in members(kind).get("__annotations__", {}).items()
    }


def _generated(name: str, function: FunctionType) -> bool:
    code = function.__code__
    is_method = "." in code.co_qualname and not code.co_qualname.startswith("__create_fn__")
    return name.startswith("__") and code.co_filename.startswith("<") and not is_method
