"""Bring a ledger to this remit's format, in one transaction."""

import io
import os
from dataclasses import dataclass
from datetime import UTC, datetime

from ...engine.ledger import schema
from ...engine.ledger.database import Database
from ...engine.ledger.location import Location
from .backups.backup import write_backup
from .connections import Place, connected, creating, format_of, require_no_workers


@dataclass(frozen=True)
class Migration:
    ledger: str
    was: int
    """0 if there was no ledger."""
    format: int
    backup: str | None = None


def migrate(ledger: Place | None = None, *, create: bool = False) -> Migration:
    """With nothing to do it takes no lock, so that every deploy can call it beside live workers."""
    location = Location.find(ledger)
    with connected(location, create=create) as database:
        if _format(database, create) == schema.FORMAT:
            return Migration(str(location), schema.FORMAT, schema.FORMAT)
        with creating(database):
            saved = None
            if 0 < (was := _format(database, create)) < schema.FORMAT:
                if location.is_postgresql:  # A host that opens meanwhile waits, and then finds the new format.
                    database.query(f"LOCK TABLE {schema.formats.name}")
                require_no_workers(database, "migrated")
                saved = None if location.is_postgresql else _back_up(location, was)
            upgrade(database, was)
    return Migration(str(location), was, schema.FORMAT, saved)


def upgrade(database: Database, was: int) -> None:
    """In the caller's transaction. Alembic only writes the statements, so they run under the ledger's own locks."""
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext

    from . import migrations

    options = {"as_sql": True, "literal_binds": True, "output_buffer": _Runner(database)}
    context = MigrationContext.configure(
        dialect_name=database.dialect.name, dialect_opts={"paramstyle": "named"}, opts=options
    )
    for step in migrations.STEPS[was : schema.FORMAT]:
        step(Operations(context))
    if was:
        database.query(f"UPDATE {schema.formats.name} SET version = {schema.FORMAT}")
    else:
        database.query(f"INSERT INTO {schema.formats.name} VALUES ({schema.FORMAT}, '{os.urandom(16).hex()}')")


class _Runner(io.StringIO):
    """Alembic writes each statement whole."""

    def __init__(self, database: Database) -> None:
        super().__init__()
        self._database = database

    def write(self, text: str, /) -> int:
        self._database.query(text)
        return len(text)


def _format(database: Database, create: bool) -> int:
    if not database.holds_ledger():
        if not create:
            raise database.location.missing()
        return 0
    if (found := format_of(database)) > schema.FORMAT:
        raise database.location.wrong_format(found, schema.FORMAT)
    return found


def _back_up(location: Location, was: int) -> str:
    """Through a second connection, while the first keeps every writer out."""
    file = Location(f"{location.address}.format-{was}.{datetime.now(UTC):%Y%m%dT%H%M%S%f}.backup", named=True)
    with connected(location) as source:
        return write_backup(source, file, overwrite=False).file
