"""Fingerprint a syntax tree alike on every Python version, which `ast.dump` does not."""

import ast
import hashlib
from collections.abc import Container
from itertools import groupby
from typing import cast


def literal(value: object) -> str:
    """Spell a constant of the language."""
    if type(value) is int:
        # Decimal conversion refuses very large integers.
        return hex(value)
    if type(value) is tuple:
        return f"({','.join(map(literal, cast('tuple[object, ...]', value)))})"
    if type(value) is frozenset:
        return f"{{{','.join(sorted(map(literal, cast('frozenset[object]', value))))}}}"
    # `repr` escapes by the interpreter's Unicode tables.
    return ascii(value)


def fingerprint(tree: ast.AST, dropped: Container[object]) -> str:
    words: list[str] = []
    pending: list[object] = [tree]
    while pending:
        match item := pending.pop():
            case ast.Constant():
                words.append(literal(item.value))
            case ast.JoinedStr():
                words.append("f")
                pending.append(_pieces(item))
            case ast.FormattedValue():
                words.append(f"format!{item.conversion}")
                pending += _pieces(item.format_spec), item.value
            case ast.AST():
                # Newer versions add fields, which are empty in code that older versions can run.
                fields = {name: _kept(value, dropped) for name, value in ast.iter_fields(item) if name != "ctx"}
                fields = {name: value for name, value in fields.items() if value is not None and value != []}
                words.append(f"{type(item).__name__}({','.join(fields)})")
                pending += reversed(fields.values())
            case list():
                items = cast("list[object]", item)
                words.append(f"[{len(items)}]")
                pending += reversed(items)
            case None:  # The key of `{**a}` or a default that is missing, either of which could be the constant.
                words.append("absent")
            case _:
                words.append(literal(item))
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


def _kept(field: object, dropped: Container[object]) -> object:
    if not isinstance(field, list):
        return field
    return [item for item in cast("list[object]", field) if item not in dropped and not _says_nothing(item)]


def _says_nothing(item: object) -> bool:
    match item:
        # An import counts through the names that are used from it.
        case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant(value=str())):
            return True
        case _:
            return False


def _pieces(text: ast.expr | None) -> list[object]:
    """List an f-string's parts, whose constant text each version splits in its own way."""
    parts = text.values if isinstance(text, ast.JoinedStr) else [text] if text else []
    pieces: list[object] = []
    for constant, run in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        if not constant:
            pieces += run
        elif joined := "".join(str(cast("ast.Constant", part).value) for part in run):
            pieces.append(joined)
    return pieces
