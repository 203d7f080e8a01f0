"""Run named queries, for which a model gives only the values."""

import math
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from enum import Enum
from typing import Any, cast

import sqlalchemy as sa
from pydantic_core import to_jsonable_python

from ..artifacts import canonical
from ..limits import checked_int, checked_seconds
from .database import Database, GivenDatabase
from .stock import Authorize, StockTool
from .template import Template, tools_of
from .text import noting, printable

VALUE_CHARS_MAX = 10_000
ROWS_BYTES_MAX = 1024 * 1024


class Query(Template):
    """`Query("SELECT total FROM orders WHERE id = :id", "An order's total.", id=int)`"""

    def placeholders(self) -> set[str]:
        return set(sa.text(self.text).compile().params)


def sql_tools(
    database: GivenDatabase,
    queries: Mapping[str, Query],
    *,
    prefix: str = "",
    authorize: Authorize = None,
    max_rows: int = 100,
    timeout: float = 10,
) -> list[StockTool]:
    """A tool for each query. `database` is a SQLite file, a URL or a SQLAlchemy engine."""
    source = Database(database, checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION"))
    checked_int("`max_rows`", max_rows, 1, 100_000, "E_DEFINITION")

    def read(query: Query, arguments: dict[str, Any]) -> dict[str, Any]:
        values = {name: _bound(value, source.is_sqlite) for name, value in arguments.items()}
        lists: list[Any] = [sa.bindparam(name, expanding=True) for name in values if isinstance(values[name], list)]
        # From a cursor on the server, so that rows past the cap are never sent.
        statement = sa.text(query.text).bindparams(*lists).execution_options(stream_results=True)
        with source.reading() as connection, connection.execute(statement, values) as result:
            columns, found = list(result.keys()), result.fetchmany(max_rows + 1)
        rows: list[Any] = []
        size = 0
        for row in found[:max_rows]:
            cells = [_cell(value) for value in row]
            if (size := size + len(canonical(cells))) > ROWS_BYTES_MAX:
                break
            rows.append(cells)
        more = f"Only the first {len(rows)} rows are shown. Give narrower arguments."
        return noting(more if len(found) > len(rows) else None, columns=columns, rows=rows)

    return tools_of(queries, Query, read, prefix, authorize, [source.place])


def _bound(value: Any, for_sqlite: bool) -> Any:
    match value:
        case Enum():
            return _bound(value.value, for_sqlite)
        case list() | tuple() | set() | frozenset():
            return [_bound(each, for_sqlite) for each in cast("list[Any]", value)]
        case _ if not for_sqlite or isinstance(value, bytes):
            return value
        case datetime():
            return value.isoformat(" ")  # As SQLite's own functions write it.
        case Decimal():
            return float(value)
        case _:
            return to_jsonable_python(value)


def _cell(value: object) -> Any:
    data = _as_json(value)
    text = data if isinstance(data, str) else canonical(data).decode()
    if len(text) <= VALUE_CHARS_MAX:
        return data
    return f"{text[:VALUE_CHARS_MAX]} [{len(text) - VALUE_CHARS_MAX:,} characters cut]"


def _as_json(value: object) -> Any:
    match value:
        case str():
            return printable(value)
        case bytes() | memoryview():
            return f"\\x{value.hex()}"
        case float() if not math.isfinite(value):
            return str(value)
        case list() | tuple():
            return [_as_json(each) for each in cast("list[object]", value)]
        case dict():
            return {printable(name): _as_json(each) for name, each in cast("dict[str, object]", value).items()}
        case _:
            return to_jsonable_python(value, fallback=str)
