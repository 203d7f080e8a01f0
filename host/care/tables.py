"""Every table of a ledger, and how to read one of any size."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from ...engine.ledger.schema import artifacts, metadata
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement

ROWS_AT_ONCE = 1000
BYTES_AT_ONCE = 16 * 2**20

for _home in "...delivery.schema", "...owner.board.tables", "...owner.tasks.table", "..tokens":
    import_module(_home, __package__)

TABLES: list[sa.Table] = sorted(metadata.tables.values(), key=lambda table: table.name)


def names(table: sa.Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns)


def pages(snapshot: Snapshot, table: sa.Table, columns: Sequence[str]) -> Iterator[list[Sequence[Any]]]:
    """Those columns of every row, in the order of the primary key."""
    width = len(table.primary_key)
    after: Sequence[object] = ()
    while rows := snapshot.rows(_page(table, tuple(columns), bool(after)), *after):
        yield [row[width:] for row in rows]
        if len(rows) < ROWS_AT_ONCE or not width:
            return
        after = rows[-1][:width]


def body_pages(snapshot: Snapshot) -> Iterator[dict[str, bytes]]:
    """Every artifact, unchecked."""
    after = ""
    while sizes := snapshot.rows(_sizes, after):
        refs, total = list[str](), 0
        for after, size in sizes:
            refs.append(after)
            if (total := total + size) >= BYTES_AT_ONCE:
                yield snapshot.bodies(refs)
                refs, total = [], 0
        yield snapshot.bodies(refs)


@cache
def _page(table: sa.Table, columns: tuple[str, ...], continued: bool) -> Statement:
    key = list(table.primary_key)

    def build(*after: Param) -> sa.ClauseElement:
        chosen = sa.select(*key, *(table.c[name].label(f"its_{name}") for name in columns))
        chosen = chosen.where(sa.tuple_(*key) > sa.tuple_(*after)) if after else chosen
        return chosen.order_by(*key).limit(ROWS_AT_ONCE) if key else chosen

    return Statement(build, len(key) * continued)


@Statement
def _sizes(after: Param) -> sa.ClauseElement:
    chosen = sa.select(artifacts.c.ref, sa.func.length(artifacts.c.body)).where(artifacts.c.ref > after)
    return chosen.order_by(artifacts.c.ref).limit(ROWS_AT_ONCE)
