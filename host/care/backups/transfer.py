"""Put one ledger's rows into another database, of either kind."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from ....engine.errors import RemitError
from ....engine.ledger import schema
from ....engine.ledger.database import Database
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import insert
from ...tokens import tokens
from ..connections import require_no_workers
from ..tables import TABLES, body_pages, names, pages

OF_WORKERS = (schema.workers, schema.maintenance)
"""These are about one ledger's processes, and mean nothing in another."""
_BOOKKEEPING = (*OF_WORKERS, schema.formats, schema.definitions, schema.schedules, schema.rates, tokens)
"""What a ledger gains from a worker that has had no work."""


def make_ready(target: Database) -> None:
    """In the target's transaction: make its tables, or refuse it unless they are empty."""
    if not target.holds_ledger():
        for sql in schema.creation(target.dialect):
            target.query(sql)
        return
    target.prepare(create=False)
    require_no_workers(target, "filled")
    if target.location.is_postgresql:
        target.query(f"LOCK TABLE {', '.join(table.name for table in TABLES)} IN EXCLUSIVE MODE")
    for table in TABLES:
        if table not in _BOOKKEEPING and target.query(f"SELECT 1 FROM {table.name} LIMIT 1"):
            message = f"The ledger {target.location} has data, in {table.name}. It is unchanged."
            raise RemitError("E_NOT_EMPTY", message, "Name a new ledger, or move that one out of the way.")


def transfer(source: Snapshot, target: Database) -> None:
    for table in schema.formats, schema.workers, tokens:
        target.query(f"DELETE FROM {table.name}")
    for table in (each for each in TABLES if each not in OF_WORKERS):
        merges = table in _BOOKKEEPING and len(table.primary_key)
        statement = insert(table, names(table), "replace" if merges else "")
        for rows in filter(None, _rows(source, table)):
            target.write(statement, rows)
        if (serial := table.autoincrement_column) is not None:
            _set_last(target, serial, max(last_number(source.database, serial), last_number(target, serial)))


def last_number(database: Database, column: sa.Column[Any]) -> int:
    """The highest that has been given out, though its row may have been pruned."""
    table = column.table.name
    if database.location.is_postgresql:
        counter = f"SELECT pg_sequence_last_value(pg_get_serial_sequence('{table}', '{column.name}'))"
    else:
        counter = f"SELECT max(seq) FROM sqlite_sequence WHERE name = '{table}'"
    return max(database.query(sql)[0][0] or 0 for sql in (counter, f"SELECT max({column.name}) FROM {table}"))


def _set_last(database: Database, column: sa.Column[Any], number: int) -> None:
    table = column.table.name
    if number and database.location.is_postgresql:
        database.query(f"SELECT setval(pg_get_serial_sequence('{table}', '{column.name}'), {number})")
    elif number and column.table.kwargs.get("sqlite_autoincrement"):
        database.query(f"DELETE FROM sqlite_sequence WHERE name = '{table}'")
        database.query(f"INSERT INTO sqlite_sequence VALUES ('{table}', {number})")


def _rows(source: Snapshot, table: sa.Table) -> Iterator[Sequence[Sequence[object]]]:
    if table is schema.artifacts:
        others = [name for name in names(table) if name != "body"]
        marks = {row[0]: row for page in pages(source, table, others) for row in page if any(row[1:])}
        blank = [None] * (len(others) - 1)
        for bodies in body_pages(source):
            yield [(*(marks.get(ref) or (ref, *blank)), body) for ref, body in bodies.items()]
        return
    # SQLite gives a truth as a number, which PostgreSQL does not take for one.
    truths = [at for at, column in enumerate(table.columns) if isinstance(column.type, sa.Boolean)]
    for page in pages(source, table, names(table)):
        rows = [list(row) for row in page]
        for row in rows:
            for at in truths:
                row[at] = None if row[at] is None else bool(row[at])
        yield rows
