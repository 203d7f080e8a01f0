"""Find the names that a piece of code takes from outside itself."""

import ast
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Dotted = tuple[str, ...]
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Import(NamedTuple):
    level: int
    module: Dotted
    attributes: Dotted = ()

    def then(self, attributes: Dotted) -> "Import":
        return Import(self.level, self.module, self.attributes + attributes)


class Use(NamedTuple):
    """A name with the attributes read from it: a global, unless local imports bind it."""

    name: Dotted
    imports: tuple[Import, ...] = ()


@dataclass
class _Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    parent: "_Scope | None" = None
    bound: dict[str, list[Import]] = field(default_factory=dict[str, list[Import]])
    declared: dict[str, ast.stmt] = field(default_factory=dict[str, ast.stmt])

    def bind(self, name: str, *imports: Import) -> None:
        self.bound.setdefault(name, []).extend(imports)

    def resolve(self, name: Dotted) -> Use | None:
        scope = self
        while scope.parent and not isinstance(scope.declared.get(name[0]), ast.Global):
            if scope.kind != "class" and name[0] in scope.bound and name[0] not in scope.declared:
                imports = scope.bound[name[0]]
                return Use(name, tuple(imports)) if imports else None
            scope = scope.parent
        return Use(name, tuple(scope.bound.get(name[0], ())) if scope.parent else ())


def dotted(node: ast.AST) -> Dotted:
    """Read `a.b.c` as its parts, and anything else as none."""
    parts: list[str] = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return (node.id, *reversed(parts)) if isinstance(node, ast.Name) else ()


def aliases(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Import]]:
    for alias in node.names:
        parts = tuple(alias.name.split("."))
        if isinstance(node, ast.Import):
            yield alias.asname or parts[0], Import(0, parts if alias.asname else parts[:1])
        else:
            module = tuple(node.module.split(".")) if node.module else ()
            yield alias.asname or alias.name, Import(node.level, module, () if alias.name == "*" else parts)


def defaults(function: Function) -> list[ast.expr]:
    return [*function.args.defaults, *filter(None, function.args.kw_defaults)]


def uses(tree: ast.AST, dropped: Container[ast.AST] = ()) -> list[Use]:
    loads: list[tuple[Dotted, _Scope]] = []
    pending = [(tree, _Scope("module"))]
    while pending:
        node, scope = pending.pop()
        if node in dropped:
            continue
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load) and (name := dotted(node)):
            # A class body sees its own names only once it has bound them.
            if scope.kind != "class" or name[0] not in scope.bound or scope.bound[name[0]]:
                loads.append((name, scope))
        else:
            pending += reversed(list(_enter(node, scope)))
    return sorted({use for name, scope in loads if (use := scope.resolve(name))})


def _enter(node: ast.AST, scope: _Scope) -> Iterator[tuple[ast.AST, _Scope]]:
    """Note what `node` binds, and give its children in order of evaluation, each with its scope."""
    match node:
        case ast.Name():
            scope.bind(node.id)
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.Lambda() | ast.ClassDef():
            yield from _define(node, scope)
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            inner, first = _Scope("comprehension", scope), node.generators[0]
            yield first.iter, scope
            yield from _within(inner, [first.target, *first.ifs])
            yield from _within(inner, (child for child in ast.iter_child_nodes(node) if child is not first))
        case ast.NamedExpr():
            yield node.value, scope
            while scope.kind == "comprehension" and scope.parent:
                scope = scope.parent
            yield node.target, scope
        case ast.Assign():
            yield from _within(scope, [node.value, *node.targets])
        case ast.AnnAssign():
            target = node.target if node.value or scope.kind != "class" else None
            yield from _within(scope, [*_unquoted(node.annotation), node.value, target])
        case ast.Import() | ast.ImportFrom():
            for name, origin in aliases(node):
                scope.bind(name, origin)
        case ast.Global() | ast.Nonlocal():
            scope.declared.update(dict.fromkeys(node.names, node))
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            scope.bind(name)
            yield from _within(scope, ast.iter_child_nodes(node))
        case ast.MatchMapping(rest=str(name)):
            scope.bind(name)
            yield from _within(scope, ast.iter_child_nodes(node))
        case _:
            yield from _within(scope, ast.iter_child_nodes(node))


def _define(node: Function | ast.ClassDef, scope: _Scope) -> Iterator[tuple[ast.AST, _Scope]]:
    outer = scope
    if generics := getattr(node, "type_params", None):
        outer = _Scope("function", scope, {generic.name: [] for generic in generics})
        yield from _within(outer, generics)
    if isinstance(node, ast.ClassDef):
        inner = _Scope("class", outer)
        yield from _within(outer, [*node.bases, *node.keywords])
    else:
        given = node.args
        parameters = [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]
        inner = _Scope("function", outer, {parameter.arg: [] for parameter in parameters})
        yield from _within(scope, defaults(node))
        for annotation in (*(parameter.annotation for parameter in parameters), getattr(node, "returns", None)):
            yield from _within(outer, _unquoted(annotation))
    if isinstance(node, ast.Lambda):
        yield node.body, inner
    else:
        yield from _within(scope, [*node.decorator_list, ast.Name(node.name, ast.Store())])
        yield from _within(inner, node.body)


def _within(scope: _Scope, nodes: Iterable[ast.AST | None]) -> Iterator[tuple[ast.AST, _Scope]]:
    return ((node, scope) for node in nodes if node)


def _unquoted(annotation: ast.expr | None) -> Iterator[ast.AST]:
    """Give an annotation, then each type that it holds as a string."""
    pending: list[ast.AST] = [annotation] if annotation else []
    yield from pending
    while pending:
        match node := pending.pop():
            case ast.Constant(value=str(text)):
                with suppress(SyntaxError, ValueError):
                    pending.append(ast.parse(text.strip(), mode="eval").body)
                    yield pending[-1]
            case ast.Subscript() if dotted(node.value)[-1:] == ("Literal",):
                pass
            case ast.Subscript(slice=ast.Tuple(elts=[first, *_])) if dotted(node.value)[-1:] == ("Annotated",):
                pending.append(first)
            case ast.Subscript() | ast.Tuple() | ast.List() | ast.BinOp():
                pending += ast.iter_child_nodes(node)
            case _:
                pass
