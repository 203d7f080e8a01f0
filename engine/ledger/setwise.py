"""Turn a statement for one row into PostgreSQL's statement for many, which takes them as one JSON value.

PostgreSQL sets up a table's constraints and indexes anew for each statement, and that costs more than writing a row.
"""

import re
from collections.abc import Sequence
from functools import cache
from operator import itemgetter

import msgspec
import sqlalchemy as sa

from .sql import Shape

_ROWS_MAX = 1000
_BYTES_MAX = 1024 * 1024


def commands(
    sql: str, shape: Shape | None, rows: Sequence[Sequence[object]]
) -> list[tuple[str, Sequence[object], int]]:
    """The statements that write these rows, each with its arguments and how many rows it is for."""
    if shape and len(rows) > _ROWS_MAX:
        parts = (rows[start : start + _ROWS_MAX] for start in range(0, len(rows), _ROWS_MAX))
        return [command for part in parts for command in commands(sql, shape, part)]
    if shape is None or len(rows) < 2 or not _go_together(shape, rows):
        return [(sql, row, 1) for row in rows]
    if sql.startswith("INSERT"):
        return [(_inserting(sql, shape), [msgspec.json.encode(rows).decode()], len(rows))]
    by_key = {row[shape.key[0]]: row for row in rows}
    return [(_updating(sql, shape), [msgspec.json.encode(by_key).decode(), list(by_key)], len(rows))]


def _go_together(shape: Shape, rows: Sequence[Sequence[object]]) -> bool:
    """A statement cannot change one row twice, and large bodies travel faster as they are."""
    if shape.key and len(set(map(itemgetter(*shape.key), rows))) < len(rows):
        return False
    return sum(len(body) for n in shape.binary for row in rows if isinstance(body := row[n], bytes)) <= _BYTES_MAX


@cache
def _inserting(sql: str, shape: Shape) -> str:
    selecting = re.sub(r"VALUES \((.*?)\)", r"SELECT \1 FROM jsonb_array_elements(@rows) AS given", sql, count=1)
    values = [_typed(f"given ->> {n}", column) for n, column in enumerate(shape.columns)]
    return _filled(selecting, values).replace("@rows", "$1::jsonb")


@cache
def _updating(sql: str, shape: Shape) -> str:
    # Each row looks its values up by its key. A join could be planned while the table is small, and then scan it.
    key = shape.columns[shape.key[0]].name
    paths = (f"$1::jsonb #>> ARRAY[{key}::text, '{n}']" for n in range(len(shape.columns)))
    values = list(map(_typed, paths, shape.columns))
    values[shape.key[0]] = "ANY($2)"
    return _filled(sql, values)


def _filled(sql: str, values: Sequence[str]) -> str:
    return re.sub(r"\$(\d+)", lambda found: values[int(found[1]) - 1], sql)


def _typed(text: str, column: sa.Column[object]) -> str:
    casts = {bytes: "decode({}, 'base64')", int: "({})::bigint", float: "({})::float8", bool: "({})::boolean"}
    return casts.get(column.type.python_type, "({})").format(text)
