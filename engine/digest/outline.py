"""Index a module's syntax tree by the names that its top-level statements give values to."""

import ast
import contextlib
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from types import CodeType

from .scopes import Definition, Dotted, Function, Import, Use, aliases, dotted, uses
from .syntax import fingerprint


class Statement:
    """A top-level statement, with what has been worked out about it so far."""

    def __init__(self, node: ast.stmt) -> None:
        self.node = node
        self._read: dict[object, tuple[str, list[Use]]] = {}

    def read(self, part: ast.AST, dropped: frozenset[ast.AST]) -> tuple[str, list[Use]]:
        """Give the fingerprint of `part` and the names that it uses."""
        if (part, dropped) not in self._read:
            self._read[part, dropped] = fingerprint(part, dropped), uses(part, dropped)
        return self._read[part, dropped]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def globals(self) -> set[str]:
        return {use.name[0] for use in uses(self.node) if not use.imports}

    @cached_property
    def nonlocals(self) -> set[str]:
        return {name for node in self.nodes if isinstance(node, ast.Nonlocal) for name in node.names}

    @cached_property
    def options(self) -> list[tuple[Dotted, ast.AST]]:
        """List what may be only a registration's options, each with the name that receives it."""
        decorators = [each for node in self.nodes if isinstance(node, Definition) for each in node.decorator_list]
        options: list[tuple[Dotted, ast.AST]] = [(_root(each), each) for each in decorators]
        call = self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None
        while isinstance(call, ast.Call):
            options += [(_root(call), keyword) for keyword in call.keywords]
            call = call.func
        return [(name, option) for name, option in options if name]

    @cached_property
    def _functions(self) -> dict[tuple[str, int], list[Function]]:
        functions: dict[tuple[str, int], list[Function]] = {}
        for node in self.nodes:
            if isinstance(node, ast.Lambda):
                functions.setdefault(("<lambda>", node.lineno), []).append(node)
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                functions.setdefault((node.name, [*node.decorator_list, node][0].lineno), []).append(node)
        return functions

    def functions(self, code: CodeType) -> list[Function]:
        return self._functions.get((code.co_name, code.co_firstlineno), [])


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        self.statements = [Statement(node) for node in tree.body]
        self.bindings: dict[str, list[Statement | Import]] = {}
        self.mutations: dict[str, list[tuple[Dotted, Statement]]] = {}
        for statement in self.statements:
            self._index(statement)

    def function(self, code: CodeType) -> tuple[Statement, Function] | None:
        found: list[tuple[Statement, Function]] = []
        first = bisect_left(self.statements, code.co_firstlineno, key=lambda each: each.node.end_lineno or 0)
        for index in range(first, len(self.statements)):
            statement = self.statements[index]
            found += [(statement, function) for function in statement.functions(code)]
            if statement.node.end_lineno != code.co_firstlineno:
                break
        if len(found) > 1:
            # Lambdas share a line. Outer ones are listed first, and also span the code of those inside them.
            best = max(reversed(found), key=lambda each: _instructions_within(each[1], code))
            if _instructions_within(best[1], code):
                return best
            # Python 3.12 gives no position to a lambda that only returns a constant.
            return next((each for each in found if _compiles_to(each[1], code)), None)
        return found[0] if found else None

    @cached_property
    def classes(self) -> dict[str, list[tuple[Statement, ast.ClassDef]]]:
        """Map each qualified name to the classes that bear it."""
        classes: dict[str, list[tuple[Statement, ast.ClassDef]]] = {}
        for statement in self.statements:
            pending: list[tuple[ast.AST, str]] = [(statement.node, "")]
            while pending:
                node, prefix = pending.pop()
                if isinstance(node, ast.ClassDef):
                    classes.setdefault(prefix + node.name, []).append((statement, node))
                    prefix += f"{node.name}."
                elif isinstance(node, Definition):
                    prefix += f"{node.name}.<locals>."
                pending += [(child, prefix) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]
        return classes

    def _index(self, statement: Statement) -> None:
        pending: list[ast.AST] = [statement.node]
        while pending:
            children = ast.iter_child_nodes(node := pending.pop())
            match node:
                case ast.If() if _is_main_guard(node.test):
                    children = node.orelse
                case ast.Import() | ast.ImportFrom():
                    for name, origin in aliases(node):
                        self._bind(name, origin)
                        if node is not statement.node and not _is_for_type_checkers(statement.node):
                            self._bind(name, statement)
                case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                    self._bind(node.name, statement)
                    for name in map(_root, node.decorator_list):
                        for table in (name[:-1], *self._tables_filled_by(name)):
                            self._mutate(table, statement)
                    children = ()
                case ast.Name(id=name, ctx=ast.Store()) | ast.MatchAs(name=str(name)):
                    self._bind(name, statement)
                case ast.Lambda() | ast.comprehension():
                    children = ()
                case _:
                    self._mutate(_mutated(node), statement)
            pending += reversed(list(children))

    def _bind(self, name: str, binding: Statement | Import) -> None:
        if binding not in self.bindings.setdefault(name, []):
            self.bindings[name].append(binding)

    def _mutate(self, name: Dotted, statement: Statement) -> None:
        if name:
            self.mutations.setdefault(name[0], []).append((name, statement))

    def _tables_filled_by(self, decorator: Dotted) -> Iterator[Dotted]:
        """Name the globals in which a decorator of this module files the function that it is given."""
        for binding in self.bindings.get(decorator[0], ()) if len(decorator) == 1 else ():
            if isinstance(binding, Statement) and isinstance(binding.node, ast.FunctionDef):
                for function in binding.nodes:
                    if isinstance(function, ast.FunctionDef) and len(function.args.args) == 1:
                        tables = _tables_given(function.args.args[0].arg, function.body)
                        yield from (table for table in tables if table and table[0] in binding.globals)


def _tables_given(name: str, body: list[ast.stmt]) -> Iterator[Dotted]:
    for node in body:
        match node:
            case ast.Assign(targets=[target], value=ast.Name(id=stored)) if stored == name:
                yield _mutated(target)
            case ast.Expr(value=ast.Call(args=[*_, ast.Name(id=stored)])) if stored == name:
                yield _mutated(node)
            case _:
                pass


def _root(node: ast.AST) -> Dotted:
    """Give the name that a chain of calls, subscripts and attributes starts from."""
    while not (name := dotted(node)) and isinstance(node, ast.Call | ast.Subscript | ast.Attribute):
        node = node.func if isinstance(node, ast.Call) else node.value
    return name


def _mutated(node: ast.AST) -> Dotted:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            return _root(node)
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=receiver))):
            return _root(receiver)
        case _:
            return ()


def _is_main_guard(test: ast.expr) -> bool:
    match test:
        case ast.Compare(ops=[ast.Eq()], left=left, comparators=[right]):
            return ("__name__",) in (dotted(left), dotted(right))
        case ast.BoolOp(op=ast.And()):
            return any(map(_is_main_guard, test.values))
        case _:
            return False


def _is_for_type_checkers(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and dotted(node.test)[-1:] == ("TYPE_CHECKING",)


def _compiles_to(function: Function, code: CodeType) -> bool:
    if not isinstance(function, ast.Lambda):
        return False
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(SyntaxError):
        *_, own = (each for each in compile(ast.Expression(function), "", "eval").co_consts if type(each) is CodeType)
        return (own.co_code, repr(own.co_consts), own.co_varnames) == (
            code.co_code,
            repr(code.co_consts),
            code.co_varnames,
        )
    return False


def _instructions_within(function: Function, code: CodeType) -> int:
    body = function.body if isinstance(function, ast.Lambda) else function
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    return sum(
        start <= (line or 0, column or 0) < (end_line or 0, end_column or 0) <= end
        for line, end_line, column, end_column in code.co_positions()
    )
