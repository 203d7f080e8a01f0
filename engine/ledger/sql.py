"""Statements that are written once in SQLAlchemy Core, compiled once for each database, and run on its driver."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

Param = sa.ColumnElement[Any]


@dataclass(frozen=True, eq=False)
class Shape:
    """Says of an insert or an update that many rows can go in one statement."""

    columns: Sequence[sa.Column[Any]]
    """The one that each argument is for."""
    key: Sequence[int] = ()
    """The arguments that name a row which it may change. An update has one."""

    @cached_property
    def binary(self) -> list[int]:
        return [n for n, column in enumerate(self.columns) if column.type.python_type is bytes]


class Statement:
    """Decorates a function from placeholders to a statement. Other values in it become literals.

    Literals let both planners use partial indexes, and skipping SQLAlchemy's execution layer halves a commit's cost.
    """

    def __init__(
        self,
        build: Callable[..., sa.ClauseElement],
        arity: int | None = None,
        suffix: str = "",
        shape: Shape | None = None,
    ) -> None:
        self.shape = shape
        self._build = build
        self._suffix = suffix
        self._arity = len(inspect.signature(build).parameters) if arity is None else arity
        self._compiled: dict[str, tuple[str, list[int] | None]] = {}

    def compiled(self, dialect: sa.Dialect) -> tuple[str, list[int] | None]:
        """The SQL, and which argument each placeholder takes where that is not the arguments' own order."""
        if (found := self._compiled.get(dialect.name)) is None:
            built = self._build(*(sa.literal_column(f"${n + 1}") for n in range(self._arity)))
            sql = str(built.compile(dialect=dialect, compile_kwargs={"literal_binds": True})) + self._suffix
            order = [int(n) - 1 for n in re.findall(r"\$(\d+)", sql)]
            if dialect.name == "sqlite":
                # Not `?1`, which Python 3.12.0 to 3.12.3 mistake for a named parameter.
                found = re.sub(r"\$\d+", "?", sql), None if order == list(range(self._arity)) else order
            else:
                found = sql, None
            self._compiled[dialect.name] = found
        return found


@cache
def insert(table: sa.Table, columns: tuple[str, ...], on_conflict: str = "") -> Statement:
    """Insert rows of `columns`. Where the primary key is taken, `on_conflict` can "keep", "replace" or "add" to it."""

    def build(*values: Param) -> sa.ClauseElement:
        return table.insert().inline().values(dict(zip(columns, values, strict=True)))

    # Both databases spell this clause alike, though SQLAlchemy has a construct for each.
    keys = [column.name for column in table.primary_key]
    new = f'{table.name}."{{0}}" + excluded."{{0}}"' if on_conflict == "add" else 'excluded."{0}"'
    news = ", ".join(f'"{name}" = {new.format(name)}' for name in columns if name not in keys)
    action = "NOTHING" if on_conflict == "keep" else f"UPDATE SET {news}"
    changing = [n for n, name in enumerate(columns) if name in keys and on_conflict in ("replace", "add")]
    suffix = f" ON CONFLICT ({', '.join(keys)}) DO {action}" if on_conflict else ""
    return Statement(build, len(columns), suffix, Shape([table.c[name] for name in columns], changing))


def update(table: sa.Table, columns: tuple[str, ...]) -> Statement:
    """Set `columns` of the row whose `id` is the last argument."""

    def build(*parameters: Param) -> sa.ClauseElement:
        *values, id = parameters
        return table.update().where(table.c.id == id).values(dict(zip(columns, values, strict=True)))

    return Statement(build, len(columns) + 1)


def among(column: sa.ColumnElement[Any], values: Param) -> sa.ColumnElement[bool]:
    """`column` is in a list that is passed as one argument, so that the statement is the same for any length."""
    return _Among(column, values)


class _Among(sa.ColumnElement[bool]):
    def __init__(self, column: sa.ColumnElement[Any], values: Param) -> None:
        self.parts: Sequence[sa.ColumnElement[Any]] = column, values


@compiles(_Among)
def compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(part, **options) for part in element.parts)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY({values})"
