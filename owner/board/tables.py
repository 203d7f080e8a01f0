"""The board's tables."""

from typing import Any, Literal, get_args

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Integer, LargeBinary, Table, Text

from ...engine.ledger.schema import Serial, index, metadata, required

Status = Literal["open", "claimed", "submitted", "rejected", "accepted", "cancelled"]
Kind = Literal["fact", "artifact", "decision", "blocker"]
Confidence = Literal["CONFIRMED", "PLAUSIBLE", "REFUTED"]
Outcome = Literal["pending", "passed", "failed", "killed", "timeout", "aborted", "incomplete", "changed", "unstarted"]

STATUSES: tuple[Status, ...] = get_args(Status)
CLOSED: tuple[Status, ...] = ("accepted", "cancelled")
KINDS: tuple[Kind, ...] = get_args(Kind)
CONFIDENCES: tuple[Confidence, ...] = get_args(Confidence)

# The conditions of partial indexes. SQLite uses one only for a query that repeats its words.
UNCLOSED = "closed_ms IS NULL"
UNRESOLVED = "kind = 'blocker' AND resolved_by IS NULL"
LATE = "late"

_RANK = sa.text("(id + 0)")


def rank(table: Table) -> sa.ColumnElement[int]:
    """A row's id, in a form that only the listings' own indexes can serve.

    Given the bare id, PostgreSQL may walk the primary key backwards, through every closed task and every other scope.
    """
    return table.c.id + 0


def tasks_count(status: Status) -> str:
    return f"tasks_{status}"


def facts_count(trait: Kind | Confidence) -> str:
    return f"facts_{trait.lower()}"


TALLY = (
    "revision",
    "last_task",
    "last_fact",
    *map(tasks_count, STATUSES),
    *map(facts_count, (*KINDS, *CONFIDENCES)),
    "blockers_open",
    "blockers_late",
    "late_blocked_tasks",
)


def _known(column: str, values: tuple[str, ...]) -> CheckConstraint:
    return CheckConstraint(f"{column} IN {values}", name=f"{column}_known")


def _of_a_task() -> tuple[Column[Any], ...]:
    return Column("id", Serial, primary_key=True), required("task", BigInteger), required("scope"), required("author")


# Writes to the board go one at a time, and keep their scope's totals. So no read counts rows, and ids rise in the
# order of their commits.
scopes = Table(
    "remit_scopes",
    metadata,
    Column("scope", Text, primary_key=True),
    *(required(name, BigInteger) for name in TALLY),
    CheckConstraint(" AND ".join(f"{name} >= 0" for name in TALLY), name="totals_not_negative"),
)

# Free text is UTF-8 in a binary column, because PostgreSQL's text cannot hold NUL. It comes last, because SQLite reads
# through a long value to reach the columns after it.
tasks = Table(
    "remit_tasks",
    metadata,
    Column("id", Serial, primary_key=True),
    required("scope"),
    required("author"),
    required("created_ms", BigInteger),
    required("status"),
    Column("claimant", Text),
    required("generation", Integer),
    required("updated_ms", BigInteger),
    Column("submitted_ms", BigInteger),
    Column("closed_ms", BigInteger),
    Column("moved", BigInteger),  # The scope's revision when it was last closed or reopened.
    required("fact_count", BigInteger),
    required("blockers", BigInteger),
    required("resolved_blockers", BigInteger),
    Column("latest_fact", BigInteger),
    Column("accepted_receipt", BigInteger),
    Column("verification", Text),
    Column("owned_by", BigInteger),  # The owned task that it is, or is a stage of.
    required("title", LargeBinary),
    Column("note", LargeBinary),
    _known("status", STATUSES),
    CheckConstraint(f"(status IN {CLOSED}) = (closed_ms IS NOT NULL)", name="closed_iff_final"),
    CheckConstraint("status <> 'claimed' OR claimant IS NOT NULL", name="claimed_by_someone"),
    CheckConstraint("status NOT IN ('submitted', 'accepted') OR submitted_ms IS NOT NULL", name="submitted_first"),
    CheckConstraint("accepted_receipt IS NULL OR status = 'accepted'", name="receipt_only_if_accepted"),
    index("remit_tasks_unclosed", "scope", _RANK, where=UNCLOSED),
    index("remit_tasks_claimant", "scope", "claimant", _RANK, where="status = 'claimed'"),
    index("remit_tasks_submitted", "scope", "submitted_ms", "id", where="status = 'submitted'"),
    index("remit_tasks_moved", "scope", "moved", where="moved IS NOT NULL"),
    index("remit_tasks_owner", "owned_by", where="owned_by IS NOT NULL"),
    sqlite_autoincrement=True,
)

facts = Table(
    "remit_facts",
    metadata,
    *_of_a_task(),
    required("at_ms", BigInteger),
    required("kind"),
    required("confidence"),
    Column("resolves", BigInteger),
    Column("resolved_by", BigInteger),
    required("late", Boolean),
    Column("moved", BigInteger),  # The scope's revision when `late` last changed.
    Column("evidence_line", Integer),
    Column("evidence_path", Text),
    required("statement", LargeBinary),
    _known("kind", KINDS),
    _known("confidence", CONFIDENCES),
    CheckConstraint("confidence <> 'CONFIRMED' OR evidence_path IS NOT NULL", name="confirmed_by_evidence"),
    CheckConstraint("resolves IS NULL OR (kind = 'decision' AND confidence <> 'REFUTED')", name="decisions_resolve"),
    CheckConstraint("resolved_by IS NULL OR kind = 'blocker'", name="blockers_are_resolved"),
    CheckConstraint(f"NOT late OR ({UNRESOLVED})", name="late_only_if_unresolved"),
    index("remit_facts_task", "task", _RANK),
    index("remit_facts_unresolved", "task", _RANK, where=UNRESOLVED),
    index("remit_facts_late", "scope", _RANK, where=LATE),
    index("remit_facts_moved", "scope", "moved", where="moved IS NOT NULL"),
    sqlite_autoincrement=True,
)

handoffs = Table(
    "remit_handoffs",
    metadata,
    *_of_a_task(),
    required("at_ms", BigInteger),
    Column("claimant", Text),
    required("recipient"),
    required("note", LargeBinary),
    index("remit_handoffs_task", "task", _RANK),
)

receipts = Table(
    "remit_receipts",
    metadata,
    *_of_a_task(),
    required("generation", Integer),
    required("started_ms", BigInteger),
    Column("ended_ms", BigInteger),
    required("outcome"),
    Column("exit_code", Integer),
    Column("stdout", Text),
    Column("stderr", Text),
    Column("process", Text),  # Until every member of the command's tree is known to be dead.
    required("verification"),
    required("files"),
    _known("outcome", get_args(Outcome)),
    CheckConstraint("(outcome = 'pending') = (ended_ms IS NULL)", name="ended_unless_pending"),
    CheckConstraint(
        "outcome <> 'passed' OR (coalesce(exit_code, 1) = 0 AND stdout IS NOT NULL AND stderr IS NOT NULL)",
        name="passed_is_whole",
    ),
    index("remit_receipts_task", "task", _RANK),
    index("remit_receipts_running", "id", where="process IS NOT NULL"),
)

waivers = Table(
    "remit_waivers",
    metadata,
    *_of_a_task(),
    required("at_ms", BigInteger),
    required("generation", Integer),
    required("reason", LargeBinary),
    index("remit_waivers_task", "task", _RANK),
)

ATTACHED = {"facts": facts, "handoffs": handoffs, "receipts": receipts, "waivers": waivers}
