"""The table of owned tasks, and its rows."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Table, Text

from ...engine.errors import pruned
from ...engine.ledger.schema import index, metadata, required
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from .record import TaskRecord

CallKind = Literal["bind", "judge", "repair"]
"""What the dispatcher needs a contract's code for."""

owned = Table(
    "remit_owned",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("key", Text),
    required("scope"),
    required("revision", BigInteger),
    required("closed", Boolean),
    required("at_rest", Boolean),
    Column("reason", Text),
    Column("behind", BigInteger),
    Column("contract_call", Text),
    Column("workflow", Text),
    Column("digest", Text),
    required("record"),
    CheckConstraint("contract_call IS NULL OR workflow IS NOT NULL", name="call_needs_a_workflow"),
    index("remit_owned_key", "key", unique=True, where="key IS NOT NULL"),
    index("remit_owned_calls", "workflow", "at_rest", "number", where="contract_call IS NOT NULL"),
    index("remit_owned_bound", "digest", where="digest IS NOT NULL"),
    index("remit_owned_closed", "closed", "number"),
    index("remit_owned_scope", "scope", "closed", "number"),
)

_decode = msgspec.json.Decoder(TaskRecord).decode


@dataclass(slots=True)
class OwnedRow:
    number: int
    """The task's id on the board."""
    key: str | None
    scope: str
    revision: int = 0
    """Counts its events."""
    closed: bool = False
    at_rest: bool = False
    reason: str | None = None
    behind: int | None = None
    """The run that it waits for."""
    contract_call: CallKind | None = None
    workflow: str | None = None
    digest: str | None = None
    """The workflow of its current stage, and the definition that the stage is bound to."""
    record: str = ""

    def read_record(self) -> TaskRecord:
        return _decode(self.record)


OWNED_COLUMNS = tuple(each.name for each in fields(OwnedRow))

owned_values: "attrgetter[tuple[Any, ...]]" = attrgetter(*OWNED_COLUMNS)


def owned_rows(snapshot: Snapshot, numbers: list[int]) -> list[OwnedRow]:
    return [OwnedRow(*row) for row in snapshot.rows(_by_number, numbers)]


def owned_row(snapshot: Snapshot, number: int) -> OwnedRow:
    for row in owned_rows(snapshot, [number]):
        return row
    raise pruned()


@Statement
def _by_number(numbers: Param) -> sa.ClauseElement:
    return sa.select(owned).where(among(owned.c.number, numbers))
