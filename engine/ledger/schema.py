"""The engine's tables."""

import os
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Integer, LargeBinary, Table, Text
from sqlalchemy.schema import CreateIndex, CreateTable

FORMAT = 1

metadata = sa.MetaData()

# Only INTEGER makes a SQLite key the row's own id.
Serial = BigInteger().with_variant(Integer, "sqlite")


def required(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def index(name: str, *columns: Any, where: str | None = None, unique: bool = False) -> sa.Index:
    # `postgresql_where=` would import that dialect for every user, so `creation` applies the condition.
    return sa.Index(name, *columns, unique=unique, info={"where": where})


# One row. `identity` is random, and a backup or a copy keeps it.
formats = Table("remit_format", metadata, required("version", Integer), required("identity"))

artifacts = Table(
    "remit_artifacts",
    metadata,
    Column("ref", Text, primary_key=True),
    Column("loose", BigInteger),  # Set by a prune that has removed a reference to it. Storing it again clears this.
    required("body", LargeBinary),
    index("remit_artifacts_loose", "ref", "loose", where="loose IS NOT NULL"),
)

definitions = Table(
    "remit_definitions",
    metadata,
    Column("digest", Text, primary_key=True),
    required("workflow"),
    required("plan"),
    Column("target", Text),
    required("seen_ms", BigInteger),
    index("remit_definitions_workflow", "workflow", "seen_ms"),
)

# A worker's row is the lease on every run that names it.
workers = Table(
    "remit_workers",
    metadata,
    Column("id", Text, primary_key=True),
    required("process"),
    required("digests"),
    Column("only_runs", Text),
    required("lease_until_ms", BigInteger),
    required("machine"),
    required("mode"),
)

# At most one row. `sealed` lists the workers that may never start anything again.
maintenance = Table(
    "remit_maintenance",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    required("state"),
    required("actor"),
    required("since_ms", BigInteger),
    required("sealed"),
)

runs = Table(
    "remit_runs",
    metadata,
    Column("number", Serial, primary_key=True),
    required("id"),
    required("workflow"),
    required("digest"),
    Column("key", Text),
    required("priority", Integer),
    required("first_input"),
    required("created_ms", BigInteger),
    required("input"),
    Column("given", Text),
    Column("task", BigInteger),
    required("superseded", Boolean),
    Column("parent", BigInteger),
    Column("parent_node", Text),
    Column("root", BigInteger),
    Column("family", BigInteger),
    required("expendable", Boolean),
    required("cleaning", Boolean),
    Column("lane", Text),
    required("barred", Boolean),
    Column("machine", Text),
    Column("trace", Text),
    required("generation", Integer),
    required("revision", BigInteger),
    required("status"),
    Column("reason", Text),
    Column("due_ms", BigInteger),
    Column("problem", Text),
    required("for_person", Boolean),
    Column("worker", Text),
    Column("node", Text),
    required("attempts", Integer),
    required("retries", Integer),
    required("interruptions", Integer),
    Column("node_started_ms", BigInteger),
    Column("attempt_started_ms", BigInteger),
    required("worked_ms", BigInteger),
    Column("progress", Text),
    Column("processes", Text),
    Column("effect", Text),
    required("unsettled", Boolean),
    Column("fanout", Text),
    Column("limit_name", Text),
    Column("cancel", Text),
    required("paused", Boolean),
    Column("next_input", Text),
    required("next_unchecked", Boolean),
    Column("next_digest", Text),
    required("next_keeps", Boolean),
    Column("ending", Text),
    required("cleaned", Boolean),
    Column("result", Text),
    Column("failure", Text),
    Column("ended_ms", BigInteger),
    CheckConstraint(
        "status IN ('queued', 'running', 'waiting', 'paused', 'succeeded', 'failed', 'cancelled')", name="status_known"
    ),
    CheckConstraint(
        "(status IN ('succeeded', 'failed', 'cancelled')) = (ended_ms IS NOT NULL)", name="ended_iff_final"
    ),
    CheckConstraint("status = 'paused' OR (status = 'waiting') = (reason IS NOT NULL)", name="reason_iff_waiting"),
    CheckConstraint(
        "coalesce(reason, '') = 'drain' OR (status = 'running') = (worker IS NOT NULL)", name="leased_iff_running"
    ),
    CheckConstraint("worker IS NULL OR (node IS NOT NULL AND attempt_started_ms IS NOT NULL)", name="leased_at_a_node"),
    CheckConstraint("NOT unsettled OR (effect IS NOT NULL AND ended_ms IS NULL)", name="settled_before_it_ends"),
    CheckConstraint("status <> 'failed' OR failure IS NOT NULL", name="failure_has_a_cause"),
    index("remit_runs_id", "id", unique=True),
    index("remit_runs_key", "workflow", "key", unique=True, where="key IS NOT NULL"),
    index("remit_runs_open", "digest", "status", sa.text("priority DESC"), "number", where="ended_ms IS NULL"),
    index("remit_runs_waiting", "reason", "digest", where="status = 'waiting'"),
    index("remit_runs_due", "digest", "due_ms", where="status = 'waiting' AND due_ms IS NOT NULL"),
    index("remit_runs_worker", "worker", where="worker IS NOT NULL"),
    index("remit_runs_children", "parent", "number", where="parent IS NOT NULL"),
    index("remit_runs_open_children", "parent", "number", where="parent IS NOT NULL AND ended_ms IS NULL"),
    index("remit_runs_tree", "root", "status", where="root IS NOT NULL AND ended_ms IS NULL"),
    index("remit_runs_lane", "lane", "barred", "number", where="lane IS NOT NULL AND ended_ms IS NULL"),
    index("remit_runs_lane_history", "lane", "number", where="lane IS NOT NULL"),
    index("remit_runs_pinned", "digest", "status", "machine", where="machine IS NOT NULL AND ended_ms IS NULL"),
    index("remit_runs_limited", "limit_name", "worker", where="limit_name IS NOT NULL AND worker IS NOT NULL"),
    index(
        "remit_runs_parked",
        "digest",
        "limit_name",  # Not `node`: PostgreSQL would then add to every index as a run goes from one node to the next.
        sa.text("priority DESC"),
        "number",
        where="limit_name IS NOT NULL AND worker IS NULL",
    ),
    index("remit_runs_status", "status", "number"),
    index("remit_runs_workflow", "workflow", "number"),
    index("remit_runs_task", "task", where="task IS NOT NULL AND parent IS NULL"),
    index("remit_runs_forks", "family", where="family IS NOT NULL AND parent IS NULL"),
    sqlite_autoincrement=True,
)

# What became of each node. The node that a run is at is in the run's own row.
steps = Table(
    "remit_steps",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("generation", Integer, primary_key=True),
    Column("node", Text, primary_key=True),
    required("status"),
    required("attempts", Integer),
    Column("output", Text),
    Column("problem", Text),
    Column("evidence", Text),
    Column("progress", Text),
    Column("started_ms", BigInteger),
    Column("ended_ms", BigInteger),
    required("worked_ms", BigInteger),
    Column("basis", Text),
    Column("since_ms", BigInteger),
    Column("until_ms", BigInteger),
    CheckConstraint("(status = 'succeeded') = (output IS NOT NULL)", name="output_iff_succeeded"),
    sqlite_with_rowid=False,
)

events = Table(
    "remit_events",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("run", BigInteger),
    required("at_ms", BigInteger),
    required("kind"),
    required("generation", Integer),
    Column("node", Text),
    Column("attempt", Integer),
    Column("data", Text),
    Column("task", BigInteger),
    index("remit_events_run", "run", "seq"),
    index("remit_events_task", "task", "seq", where="task IS NOT NULL"),
)

# The items of the one child, map or loop node that a run has under way.
items = Table(
    "remit_items",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("position", Integer, primary_key=True),
    required("input"),
    Column("child", BigInteger),
    sqlite_with_rowid=False,
)

signals = Table(
    "remit_signals",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("key", Text),
    required("payload"),
    required("taken", Boolean),
    sqlite_with_rowid=False,
)

# When each limit's rate allows its next start. The row is also the limit's lock.
rates = Table("remit_rates", metadata, Column("name", Text, primary_key=True), required("next_us", BigInteger))

schedules = Table(
    "remit_schedules",
    metadata,
    Column("id", Text, primary_key=True),
    required("workflow"),
    required("cron"),
    required("tz"),
    required("through_ms", BigInteger),
    Column("next_ms", BigInteger),
    Column("last_ms", BigInteger),
    Column("last_run", BigInteger),
    required("skipped", BigInteger),
    Column("problem", Text),
)


def _spending() -> Iterator[Column[Any]]:
    for name in "steps", "calls", "corrections", "input_tokens", "output_tokens", "working_ms":
        yield Column(name, BigInteger, nullable=False, server_default=sa.text("0"))


# What an agent node has spent, in all its run's generations; or, with no node, a run and all its descendants.
accounts = Table(
    "remit_accounts",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("node", Text, primary_key=True),
    *_spending(),
    Column("budget", Text),
    Column("ceiling", Text),
    Column("grounded", Boolean),
    sqlite_with_rowid=False,
)

# In these three, `run` is the one that heads the team. A member's row is the lock on its sittings and its letters.
members = Table(
    "remit_members",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("name", Text, primary_key=True),
    required("root", BigInteger),
    required("scope"),
    Column("role", Text),
    Column("model", Text),
    required("by_name", Boolean),
    required("writes_to"),
    Column("lead", Text),
    required("stopped", Boolean),
    required("depth", Integer),
    required("sittings", Integer),
    required("since", Integer),
    *_spending(),
    CheckConstraint("depth >= 0", name="read_at_most_once"),
    CheckConstraint("(sittings = 0) = (model IS NULL)", name="model_iff_seated"),
    index("remit_members_root", "root"),
    sqlite_with_rowid=False,
)

# The agent nodes that have spoken as a member. Their events, in this order, are its conversation.
sittings = Table(
    "remit_sittings",
    metadata,
    Column("run", BigInteger, primary_key=True),
    Column("member", Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    required("speaker", BigInteger),
    required("generation", Integer),
    required("node"),
    Column("output", Text),
    sqlite_with_rowid=False,
)

letters = Table(
    "remit_letters",
    metadata,
    Column("id", Serial, primary_key=True),
    required("run", BigInteger),
    required("member"),
    required("origin"),
    required("sender"),
    Column("subject", Text),
    required("ref"),
    required("at_ms", BigInteger),
    Column("sitting", Integer),  # The one that has read it.
    CheckConstraint("origin IN ('member', 'node', 'person')", name="origin_known"),
    index("remit_letters_team", "run", "id"),
    index("remit_letters_unread", "run", "member", "id", where="sitting IS NULL"),
    sqlite_autoincrement=True,
)

commands = Table(
    "remit_commands", metadata, Column("id", Text, primary_key=True), required("content"), required("answer")
)

# The start keys of runs that have been pruned and, with an empty `workflow`, those of tasks.
spent_keys = Table(
    "remit_spent_keys",
    metadata,
    Column("workflow", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    required("number", BigInteger),
    required("id"),
    required("status"),
    required("ended_ms", BigInteger),
    Column("first_input", Text),
    Column("input", Text),
    sqlite_with_rowid=False,
)

# Families that are too large to prune in one commit, and take no command meanwhile.
condemned = Table("remit_condemned", metadata, Column("family", BigInteger, primary_key=True, autoincrement=False))


def creation(dialect: sa.Dialect) -> Iterator[str]:
    """The statements that make an empty ledger."""
    for table in metadata.tables.values():
        yield str(CreateTable(table).compile(dialect=dialect))
        for each in sorted(table.indexes, key=lambda each: str(each.name)):
            if where := each.info["where"]:
                each.dialect_options[dialect.name]["where"] = sa.text(where)
            yield str(CreateIndex(each).compile(dialect=dialect))
    yield f"INSERT INTO {formats.name} VALUES ({FORMAT}, '{os.urandom(16).hex()}')"
