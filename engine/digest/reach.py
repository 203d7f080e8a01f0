"""Trace a name to the statements of the project that give it its value."""

import ast
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import ModuleType

from . import imports, sources
from .objects import attribute, is_a
from .outline import Statement
from .project import Namespace, Project, file_of, project_of, top_of
from .scopes import Dotted, Import, Use, dotted
from .sources import Source


class Registry:
    """Marks an object that code is registered with. A digest never looks into one, or at the options given to it."""


@dataclass(frozen=True)
class Written:
    source: Source
    statement: Statement


@dataclass(frozen=True)
class Loaded:
    value: object


@dataclass(frozen=True)
class Library:
    name: str


Origin = Written | Loaded | Library
Lead = tuple[Source, Dotted]

_REGISTRY = Loaded(Registry())
_ABSENT = object()


class Reach:
    """The code that counts by its source: the projects of the given modules."""

    def __init__(self, namespaces: list[Namespace]) -> None:
        self.namespaces = namespaces
        self._projects: set[Project] = set(map(project_of, namespaces))

    def owns(self, namespace: Namespace) -> bool:
        if any(namespace is each for each in self.namespaces):
            return True
        if file := file_of(namespace):
            return any(project.owns(file, top_of(namespace)) for project in self._projects)
        if folders := list(namespace.get("__path__", ())):
            return self.owns({"__name__": top_of(namespace), "__file__": f"{folders[0]}/__init__.py"})
        # Only code that was made by `exec` has neither a file nor a spec.
        return not namespace.get("__spec__")

    def trace(self, source: Source, use: Use) -> list[Origin]:
        leads = [self._import(source, origin, use.name[1:]) for origin in use.imports]
        return self._follow(leads or [(source, use.name)])

    def trace_value(self, value: object, attributes: Dotted) -> list[Origin]:
        return self._follow([self._member(value, attributes)])

    def options(self, source: Source, statement: Statement) -> frozenset[ast.AST]:
        """Pick out the parts of a statement that only register something."""
        return frozenset(
            option
            for name, option in statement.options
            if any(origin is _REGISTRY for origin in self.trace(source, Use(name)))
        )

    def _follow(self, leads: Iterable[Lead | Origin]) -> list[Origin]:
        origins: list[Origin] = []
        seen: set[Lead] = set()
        pending = deque(leads)
        while pending:
            lead = pending.popleft()
            if not isinstance(lead, tuple):
                origins.append(lead)
            elif lead not in seen:
                seen.add(lead)
                pending.extendleft(reversed(list(self._step(*lead))))
        return origins

    def _step(self, source: Source, name: Dotted) -> Iterator[Lead | Origin]:
        if not name:
            names = source.outline.bindings or source.namespace
            yield from ((source, (each,)) for each in sorted(names) if each.isidentifier())
            return
        if _is_registry(source, name):
            yield _REGISTRY
            return
        bindings = source.outline.bindings.get(name[0], [])
        starred = [] if bindings else source.outline.bindings.get("*", [])
        stars = [imports.resolve(source, each, self._projects) for each in starred if isinstance(each, Import)]
        yield from ((star[0], name) for star in stars if star)
        for binding in bindings:
            yield self._import(source, binding, name[1:]) if isinstance(binding, Import) else Written(source, binding)
        for target, statement in source.outline.mutations.get(name[0], ()):
            if self._may_change(source, bindings, target, name):
                yield Written(source, statement)
        # Another cell may have bound the name since. Names like `__file__` say only how the module was loaded.
        if (source.is_cell or not (bindings or stars)) and name[0] in source.namespace and name[0][:2] != "__":
            yield self._member(source.namespace[name[0]], name[1:])

    def _import(self, source: Source, origin: Import, attributes: Dotted) -> Lead | Library:
        if found := imports.resolve(source, origin, self._projects):
            return imports.descend(found[0], found[1] + attributes)
        return Library("." * origin.level + ".".join(origin.module + origin.attributes + attributes))

    def _member(self, value: object, attributes: Dotted) -> Lead | Origin:
        if not is_a(value, ModuleType):
            return Loaded(value)
        namespace: Namespace = attribute(value, "__dict__")
        if not self.owns(namespace):
            return Library(".".join((namespace.get("__name__", ""), *attributes)))
        if attributes and is_a(child := namespace.get(attributes[0]), ModuleType):
            return self._member(child, attributes[1:])
        return imports.descend(sources.of_module(namespace), attributes)

    def _may_change(self, source: Source, bindings: list[Statement | Import], target: Dotted, name: Dotted) -> bool:
        """Tell `helpers.RATES.update(…)`, which bears on `helpers.RATES`, from `helpers.setup()` and `sys.exit()`."""
        origins = [each for each in bindings if isinstance(each, Import)]
        for origin in origins:
            match self._import(source, origin, target[1:]), self._import(source, origin, name[1:]):
                case (Source() as module, (changed, *_)), (Source() as other, used):
                    if module is other and used[:1] in ((), (changed,)):
                        return True
                case _:
                    pass
        return not origins and (bool(bindings) or name[0] in source.namespace or "*" in source.outline.bindings)


def _is_registry(source: Source, name: Dotted) -> bool:
    if is_a(_peek(source, name), Registry):
        return True
    # `host = Host(workflows=[wf])` takes the digest before `host` is bound.
    for binding in source.outline.bindings.get(name[0], ()):
        match binding:
            case Statement(node=ast.Assign(value=ast.Call() as call) | ast.AnnAssign(value=ast.Call() as call)):
                maker = dotted(call.func.value if isinstance(call.func, ast.Subscript) else call.func)
                if maker and is_a(kind := _peek(source, maker), type) and issubclass(kind, Registry):
                    return True
            case _:
                pass
    return False


def _peek(source: Source, name: Dotted) -> object:
    """Give the first object along `name` that is not a module, as far as it has been loaded."""
    value, rest = source.namespace.get(name[0], _ABSENT), name[1:]
    match source.outline.bindings.get(name[0]):
        case [Import(level=0) as origin] if value is _ABSENT:
            value, rest = sys.modules.get(".".join(origin.module)), origin.attributes + rest
        case _:
            pass
    for part in rest:
        if is_a(value, ModuleType):
            value = attribute(value, part)
    return value
