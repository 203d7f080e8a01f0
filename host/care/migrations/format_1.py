"""The tables of format 1, as `tests/operations/freeze.py` wrote them down."""

# ruff: noqa: E501

import sqlalchemy as sa
from alembic.operations import Operations


def upgrade(op: Operations) -> None:
    op.create_table(
        "remit_accounts",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("steps", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("corrections", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("working_ms", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("budget", sa.Text(), nullable=True),
        sa.Column("ceiling", sa.Text(), nullable=True),
        sa.Column("grounded", sa.Boolean(), nullable=True),
        sa.PrimaryKeyConstraint("run", "node"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_artifacts",
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("loose", sa.BigInteger(), nullable=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("ref"),
    )
    op.create_index(
        "remit_artifacts_loose",
        "remit_artifacts",
        ["ref", "loose"],
        unique=False,
        postgresql_where=sa.text("loose IS NOT NULL"),
        sqlite_where=sa.text("loose IS NOT NULL"),
    )
    op.create_table(
        "remit_claims",
        sa.Column("root", sa.BigInteger(), nullable=False),
        sa.Column("effect", sa.Text(), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("root", "effect"),
    )
    op.create_index("remit_claims_run", "remit_claims", ["run"], unique=False)
    op.create_table(
        "remit_commands",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "remit_condemned",
        sa.Column("family", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("family"),
    )
    op.create_table(
        "remit_definitions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=True),
        sa.Column("seen_ms", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_index("remit_definitions_workflow", "remit_definitions", ["workflow", "seen_ms"], unique=False)
    op.create_table(
        "remit_effects",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=True),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("adapter", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("repeatable", sa.Boolean(), nullable=False),
        sa.Column("cleanup", sa.Boolean(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("pool", sa.BigInteger(), nullable=True),
        sa.Column("pool_owner", sa.BigInteger(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("resources", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("earlier", sa.Text(), nullable=True),
        sa.Column("asks", sa.Integer(), nullable=False),
        sa.Column("expires_ms", sa.BigInteger(), nullable=True),
        sa.Column("approved_by", sa.Text(), nullable=True),
        sa.Column("approved_ms", sa.BigInteger(), nullable=True),
        sa.Column("sends", sa.Integer(), nullable=False),
        sa.Column("retries_max", sa.Integer(), nullable=False),
        sa.Column("dispatched_ms", sa.BigInteger(), nullable=True),
        sa.Column("sender", sa.Text(), nullable=True),
        sa.Column("gone_ms", sa.BigInteger(), nullable=True),
        sa.Column("resent", sa.Boolean(), nullable=False),
        sa.Column("stray", sa.Boolean(), nullable=False),
        sa.Column("looks", sa.Integer(), nullable=False),
        sa.Column("failed_looks", sa.Integer(), nullable=False),
        sa.Column("restore", sa.BigInteger(), nullable=True),
        sa.Column("receipt", sa.Text(), nullable=True),
        sa.Column("held_run", sa.BigInteger(), nullable=True),
        sa.Column("held_generation", sa.Integer(), nullable=True),
        sa.Column("held_node", sa.Text(), nullable=True),
        sa.Column("settled_ms", sa.BigInteger(), nullable=True),
        sa.CheckConstraint("(state = 'applied') = (receipt IS NOT NULL)", name="receipt_iff_applied"),
        sa.CheckConstraint(
            "(state = 'dispatched' OR state = 'unknown') = (sender IS NOT NULL)", name="sender_iff_unsettled"
        ),
        sa.CheckConstraint(
            "state IN ('asking', 'prepared', 'dispatched', 'unknown', 'applied', 'failed', 'denied', 'abandoned')",
            name="state_known",
        ),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "remit_effects_alike",
        "remit_effects",
        ["pool", "request"],
        unique=False,
        postgresql_where=sa.text("pool IS NOT NULL"),
        sqlite_where=sa.text("pool IS NOT NULL"),
    )
    op.create_index(
        "remit_effects_holder",
        "remit_effects",
        ["held_run"],
        unique=False,
        postgresql_where=sa.text("pool IS NOT NULL"),
        sqlite_where=sa.text("pool IS NOT NULL"),
    )
    op.create_index("remit_effects_id", "remit_effects", ["id"], unique=True)
    op.create_index("remit_effects_node", "remit_effects", ["run", "generation", "node"], unique=True)
    op.create_index(
        "remit_effects_pool",
        "remit_effects",
        ["pool", "cleanup", "pool_owner", "number"],
        unique=False,
        postgresql_where=sa.text("pool IS NOT NULL"),
        sqlite_where=sa.text("pool IS NOT NULL"),
    )
    op.create_index("remit_effects_state", "remit_effects", ["state", "number"], unique=False)
    op.create_table(
        "remit_events",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=True),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("attempt", sa.Integer(), nullable=True),
        sa.Column("data", sa.Text(), nullable=True),
        sa.Column("task", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index("remit_events_run", "remit_events", ["run", "seq"], unique=False)
    op.create_index(
        "remit_events_task",
        "remit_events",
        ["task", "seq"],
        unique=False,
        postgresql_where=sa.text("task IS NOT NULL"),
        sqlite_where=sa.text("task IS NOT NULL"),
    )
    op.create_table(
        "remit_facts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("confidence", sa.Text(), nullable=False),
        sa.Column("resolves", sa.BigInteger(), nullable=True),
        sa.Column("resolved_by", sa.BigInteger(), nullable=True),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("moved", sa.BigInteger(), nullable=True),
        sa.Column("evidence_line", sa.Integer(), nullable=True),
        sa.Column("evidence_path", sa.Text(), nullable=True),
        sa.Column("statement", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("NOT late OR (kind = 'blocker' AND resolved_by IS NULL)", name="late_only_if_unresolved"),
        sa.CheckConstraint("confidence <> 'CONFIRMED' OR evidence_path IS NOT NULL", name="confirmed_by_evidence"),
        sa.CheckConstraint("confidence IN ('CONFIRMED', 'PLAUSIBLE', 'REFUTED')", name="confidence_known"),
        sa.CheckConstraint("kind IN ('fact', 'artifact', 'decision', 'blocker')", name="kind_known"),
        sa.CheckConstraint("resolved_by IS NULL OR kind = 'blocker'", name="blockers_are_resolved"),
        sa.CheckConstraint(
            "resolves IS NULL OR (kind = 'decision' AND confidence <> 'REFUTED')", name="decisions_resolve"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "remit_facts_late",
        "remit_facts",
        ["scope", sa.literal_column("(id + 0)")],
        unique=False,
        postgresql_where=sa.text("late"),
        sqlite_where=sa.text("late"),
    )
    op.create_index(
        "remit_facts_moved",
        "remit_facts",
        ["scope", "moved"],
        unique=False,
        postgresql_where=sa.text("moved IS NOT NULL"),
        sqlite_where=sa.text("moved IS NOT NULL"),
    )
    op.create_index("remit_facts_task", "remit_facts", ["task", sa.literal_column("(id + 0)")], unique=False)
    op.create_index(
        "remit_facts_unresolved",
        "remit_facts",
        ["task", sa.literal_column("(id + 0)")],
        unique=False,
        postgresql_where=sa.text("kind = 'blocker' AND resolved_by IS NULL"),
        sqlite_where=sa.text("kind = 'blocker' AND resolved_by IS NULL"),
    )
    op.create_table(
        "remit_fences",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("adapters", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("raised_by", sa.Text(), nullable=False),
        sa.Column("raised_ms", sa.BigInteger(), nullable=False),
        sa.Column("lifted_by", sa.Text(), nullable=True),
        sa.Column("lifted_ms", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "remit_fences_standing",
        "remit_fences",
        ["adapters"],
        unique=True,
        postgresql_where=sa.text("lifted_ms IS NULL"),
        sqlite_where=sa.text("lifted_ms IS NULL"),
    )
    op.create_table(
        "remit_format",
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
    )
    op.create_table(
        "remit_handoffs",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("claimant", sa.Text(), nullable=True),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("note", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("remit_handoffs_task", "remit_handoffs", ["task", sa.literal_column("(id + 0)")], unique=False)
    op.create_table(
        "remit_items",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("input", sa.Text(), nullable=False),
        sa.Column("child", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("run", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_letters",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("sender", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=True),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("sitting", sa.Integer(), nullable=True),
        sa.CheckConstraint("origin IN ('member', 'node', 'person')", name="origin_known"),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("remit_letters_team", "remit_letters", ["run", "id"], unique=False)
    op.create_index(
        "remit_letters_unread",
        "remit_letters",
        ["run", "member", "id"],
        unique=False,
        postgresql_where=sa.text("sitting IS NULL"),
        sqlite_where=sa.text("sitting IS NULL"),
    )
    op.create_table(
        "remit_maintenance",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("since_ms", sa.BigInteger(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "remit_members",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("root", sa.BigInteger(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("by_name", sa.Boolean(), nullable=False),
        sa.Column("writes_to", sa.Text(), nullable=False),
        sa.Column("lead", sa.Text(), nullable=True),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("sittings", sa.Integer(), nullable=False),
        sa.Column("since", sa.Integer(), nullable=False),
        sa.Column("steps", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("calls", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("corrections", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("output_tokens", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.Column("working_ms", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.CheckConstraint("(sittings = 0) = (model IS NULL)", name="model_iff_seated"),
        sa.CheckConstraint("depth >= 0", name="read_at_most_once"),
        sa.PrimaryKeyConstraint("run", "name"),
        sqlite_with_rowid=False,
    )
    op.create_index("remit_members_root", "remit_members", ["root"], unique=False)
    op.create_table(
        "remit_owned",
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("at_rest", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("behind", sa.BigInteger(), nullable=True),
        sa.Column("contract_call", sa.Text(), nullable=True),
        sa.Column("workflow", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=True),
        sa.Column("record", sa.Text(), nullable=False),
        sa.CheckConstraint("contract_call IS NULL OR workflow IS NOT NULL", name="call_needs_a_workflow"),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index(
        "remit_owned_bound",
        "remit_owned",
        ["digest"],
        unique=False,
        postgresql_where=sa.text("digest IS NOT NULL"),
        sqlite_where=sa.text("digest IS NOT NULL"),
    )
    op.create_index(
        "remit_owned_calls",
        "remit_owned",
        ["workflow", "at_rest", "number"],
        unique=False,
        postgresql_where=sa.text("contract_call IS NOT NULL"),
        sqlite_where=sa.text("contract_call IS NOT NULL"),
    )
    op.create_index("remit_owned_closed", "remit_owned", ["closed", "number"], unique=False)
    op.create_index(
        "remit_owned_key",
        "remit_owned",
        ["key"],
        unique=True,
        postgresql_where=sa.text("key IS NOT NULL"),
        sqlite_where=sa.text("key IS NOT NULL"),
    )
    op.create_index("remit_owned_scope", "remit_owned", ["scope", "closed", "number"], unique=False)
    op.create_table(
        "remit_rates",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("next_us", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "remit_receipts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("started_ms", sa.BigInteger(), nullable=False),
        sa.Column("ended_ms", sa.BigInteger(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("exit_code", sa.Integer(), nullable=True),
        sa.Column("stdout", sa.Text(), nullable=True),
        sa.Column("stderr", sa.Text(), nullable=True),
        sa.Column("process", sa.Text(), nullable=True),
        sa.Column("verification", sa.Text(), nullable=False),
        sa.Column("files", sa.Text(), nullable=False),
        sa.CheckConstraint("(outcome = 'pending') = (ended_ms IS NULL)", name="ended_unless_pending"),
        sa.CheckConstraint(
            "outcome <> 'passed' OR (coalesce(exit_code, 1) = 0 AND stdout IS NOT NULL AND stderr IS NOT NULL)",
            name="passed_is_whole",
        ),
        sa.CheckConstraint(
            "outcome IN ('pending', 'passed', 'failed', 'killed', 'timeout', 'aborted', 'incomplete', 'changed', 'unstarted')",
            name="outcome_known",
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "remit_receipts_running",
        "remit_receipts",
        ["id"],
        unique=False,
        postgresql_where=sa.text("process IS NOT NULL"),
        sqlite_where=sa.text("process IS NOT NULL"),
    )
    op.create_index("remit_receipts_task", "remit_receipts", ["task", sa.literal_column("(id + 0)")], unique=False)
    op.create_table(
        "remit_resources",
        sa.Column("effect", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("effect", "name"),
    )
    op.create_index(
        "remit_resources_holder",
        "remit_resources",
        ["name"],
        unique=True,
        postgresql_where=sa.text("held"),
        sqlite_where=sa.text("held"),
    )
    op.create_index("remit_resources_waiters", "remit_resources", ["name", "run"], unique=False)
    op.create_table(
        "remit_restores",
        sa.Column("fence", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("last_run", sa.BigInteger(), nullable=False),
        sa.Column("last_task", sa.BigInteger(), nullable=False),
        sa.Column("caution_ms", sa.BigInteger(), nullable=False),
        sa.Column("ended_by", sa.Text(), nullable=True),
        sa.Column("ended_ms", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("fence"),
    )
    op.create_table(
        "remit_runs",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("first_input", sa.Text(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("input", sa.Text(), nullable=False),
        sa.Column("given", sa.Text(), nullable=True),
        sa.Column("task", sa.BigInteger(), nullable=True),
        sa.Column("superseded", sa.Boolean(), nullable=False),
        sa.Column("parent", sa.BigInteger(), nullable=True),
        sa.Column("parent_node", sa.Text(), nullable=True),
        sa.Column("root", sa.BigInteger(), nullable=True),
        sa.Column("family", sa.BigInteger(), nullable=True),
        sa.Column("expendable", sa.Boolean(), nullable=False),
        sa.Column("cleaning", sa.Boolean(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=True),
        sa.Column("barred", sa.Boolean(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=True),
        sa.Column("trace", sa.Text(), nullable=True),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("due_ms", sa.BigInteger(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("for_person", sa.Boolean(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("retries", sa.Integer(), nullable=False),
        sa.Column("interruptions", sa.Integer(), nullable=False),
        sa.Column("node_started_ms", sa.BigInteger(), nullable=True),
        sa.Column("attempt_started_ms", sa.BigInteger(), nullable=True),
        sa.Column("worked_ms", sa.BigInteger(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=True),
        sa.Column("processes", sa.Text(), nullable=True),
        sa.Column("effect", sa.Text(), nullable=True),
        sa.Column("unsettled", sa.Boolean(), nullable=False),
        sa.Column("fanout", sa.Text(), nullable=True),
        sa.Column("limit_name", sa.Text(), nullable=True),
        sa.Column("cancel", sa.Text(), nullable=True),
        sa.Column("paused", sa.Boolean(), nullable=False),
        sa.Column("next_input", sa.Text(), nullable=True),
        sa.Column("next_unchecked", sa.Boolean(), nullable=False),
        sa.Column("next_digest", sa.Text(), nullable=True),
        sa.Column("next_keeps", sa.Boolean(), nullable=False),
        sa.Column("ending", sa.Text(), nullable=True),
        sa.Column("cleaned", sa.Boolean(), nullable=False),
        sa.Column("result", sa.Text(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("ended_ms", sa.BigInteger(), nullable=True),
        sa.CheckConstraint(
            "(status IN ('succeeded', 'failed', 'cancelled')) = (ended_ms IS NOT NULL)", name="ended_iff_final"
        ),
        sa.CheckConstraint(
            "coalesce(reason, '') = 'drain' OR (status = 'running') = (worker IS NOT NULL)", name="leased_iff_running"
        ),
        sa.CheckConstraint("status <> 'failed' OR failure IS NOT NULL", name="failure_has_a_cause"),
        sa.CheckConstraint(
            "status = 'paused' OR (status = 'waiting') = (reason IS NOT NULL)", name="reason_iff_waiting"
        ),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'waiting', 'paused', 'succeeded', 'failed', 'cancelled')",
            name="status_known",
        ),
        sa.CheckConstraint("NOT unsettled OR (effect IS NOT NULL AND ended_ms IS NULL)", name="settled_before_it_ends"),
        sa.CheckConstraint(
            "worker IS NULL OR (node IS NOT NULL AND attempt_started_ms IS NOT NULL)", name="leased_at_a_node"
        ),
        sa.PrimaryKeyConstraint("number"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "remit_runs_children",
        "remit_runs",
        ["parent", "number"],
        unique=False,
        postgresql_where=sa.text("parent IS NOT NULL"),
        sqlite_where=sa.text("parent IS NOT NULL"),
    )
    op.create_index(
        "remit_runs_due",
        "remit_runs",
        ["digest", "due_ms"],
        unique=False,
        postgresql_where=sa.text("status = 'waiting' AND due_ms IS NOT NULL"),
        sqlite_where=sa.text("status = 'waiting' AND due_ms IS NOT NULL"),
    )
    op.create_index(
        "remit_runs_forks",
        "remit_runs",
        ["family"],
        unique=False,
        postgresql_where=sa.text("family IS NOT NULL AND parent IS NULL"),
        sqlite_where=sa.text("family IS NOT NULL AND parent IS NULL"),
    )
    op.create_index("remit_runs_id", "remit_runs", ["id"], unique=True)
    op.create_index(
        "remit_runs_key",
        "remit_runs",
        ["workflow", "key"],
        unique=True,
        postgresql_where=sa.text("key IS NOT NULL"),
        sqlite_where=sa.text("key IS NOT NULL"),
    )
    op.create_index(
        "remit_runs_lane",
        "remit_runs",
        ["lane", "barred", "number"],
        unique=False,
        postgresql_where=sa.text("lane IS NOT NULL AND ended_ms IS NULL"),
        sqlite_where=sa.text("lane IS NOT NULL AND ended_ms IS NULL"),
    )
    op.create_index(
        "remit_runs_lane_history",
        "remit_runs",
        ["lane", "number"],
        unique=False,
        postgresql_where=sa.text("lane IS NOT NULL"),
        sqlite_where=sa.text("lane IS NOT NULL"),
    )
    op.create_index(
        "remit_runs_limited",
        "remit_runs",
        ["limit_name", "worker"],
        unique=False,
        postgresql_where=sa.text("limit_name IS NOT NULL AND worker IS NOT NULL"),
        sqlite_where=sa.text("limit_name IS NOT NULL AND worker IS NOT NULL"),
    )
    op.create_index(
        "remit_runs_open",
        "remit_runs",
        ["digest", "status", sa.literal_column("priority DESC"), "number"],
        unique=False,
        postgresql_where=sa.text("ended_ms IS NULL"),
        sqlite_where=sa.text("ended_ms IS NULL"),
    )
    op.create_index(
        "remit_runs_open_children",
        "remit_runs",
        ["parent", "number"],
        unique=False,
        postgresql_where=sa.text("parent IS NOT NULL AND ended_ms IS NULL"),
        sqlite_where=sa.text("parent IS NOT NULL AND ended_ms IS NULL"),
    )
    op.create_index(
        "remit_runs_parked",
        "remit_runs",
        ["digest", "limit_name", sa.literal_column("priority DESC"), "number"],
        unique=False,
        postgresql_where=sa.text("limit_name IS NOT NULL AND worker IS NULL"),
        sqlite_where=sa.text("limit_name IS NOT NULL AND worker IS NULL"),
    )
    op.create_index(
        "remit_runs_pinned",
        "remit_runs",
        ["digest", "status", "machine"],
        unique=False,
        postgresql_where=sa.text("machine IS NOT NULL AND ended_ms IS NULL"),
        sqlite_where=sa.text("machine IS NOT NULL AND ended_ms IS NULL"),
    )
    op.create_index("remit_runs_status", "remit_runs", ["status", "number"], unique=False)
    op.create_index(
        "remit_runs_task",
        "remit_runs",
        ["task"],
        unique=False,
        postgresql_where=sa.text("task IS NOT NULL AND parent IS NULL"),
        sqlite_where=sa.text("task IS NOT NULL AND parent IS NULL"),
    )
    op.create_index(
        "remit_runs_tree",
        "remit_runs",
        ["root", "status"],
        unique=False,
        postgresql_where=sa.text("root IS NOT NULL AND ended_ms IS NULL"),
        sqlite_where=sa.text("root IS NOT NULL AND ended_ms IS NULL"),
    )
    op.create_index(
        "remit_runs_waiting",
        "remit_runs",
        ["reason", "digest"],
        unique=False,
        postgresql_where=sa.text("status = 'waiting'"),
        sqlite_where=sa.text("status = 'waiting'"),
    )
    op.create_index(
        "remit_runs_worker",
        "remit_runs",
        ["worker"],
        unique=False,
        postgresql_where=sa.text("worker IS NOT NULL"),
        sqlite_where=sa.text("worker IS NOT NULL"),
    )
    op.create_index("remit_runs_workflow", "remit_runs", ["workflow", "number"], unique=False)
    op.create_table(
        "remit_schedules",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("tz", sa.Text(), nullable=False),
        sa.Column("through_ms", sa.BigInteger(), nullable=False),
        sa.Column("next_ms", sa.BigInteger(), nullable=True),
        sa.Column("last_ms", sa.BigInteger(), nullable=True),
        sa.Column("last_run", sa.BigInteger(), nullable=True),
        sa.Column("skipped", sa.BigInteger(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "remit_scopes",
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("last_task", sa.BigInteger(), nullable=False),
        sa.Column("last_fact", sa.BigInteger(), nullable=False),
        sa.Column("tasks_open", sa.BigInteger(), nullable=False),
        sa.Column("tasks_claimed", sa.BigInteger(), nullable=False),
        sa.Column("tasks_submitted", sa.BigInteger(), nullable=False),
        sa.Column("tasks_rejected", sa.BigInteger(), nullable=False),
        sa.Column("tasks_accepted", sa.BigInteger(), nullable=False),
        sa.Column("tasks_cancelled", sa.BigInteger(), nullable=False),
        sa.Column("facts_fact", sa.BigInteger(), nullable=False),
        sa.Column("facts_artifact", sa.BigInteger(), nullable=False),
        sa.Column("facts_decision", sa.BigInteger(), nullable=False),
        sa.Column("facts_blocker", sa.BigInteger(), nullable=False),
        sa.Column("facts_confirmed", sa.BigInteger(), nullable=False),
        sa.Column("facts_plausible", sa.BigInteger(), nullable=False),
        sa.Column("facts_refuted", sa.BigInteger(), nullable=False),
        sa.Column("blockers_open", sa.BigInteger(), nullable=False),
        sa.Column("blockers_late", sa.BigInteger(), nullable=False),
        sa.Column("late_blocked_tasks", sa.BigInteger(), nullable=False),
        sa.CheckConstraint(
            "revision >= 0 AND last_task >= 0 AND last_fact >= 0 AND tasks_open >= 0 AND tasks_claimed >= 0 AND tasks_submitted >= 0 AND tasks_rejected >= 0 AND tasks_accepted >= 0 AND tasks_cancelled >= 0 AND facts_fact >= 0 AND facts_artifact >= 0 AND facts_decision >= 0 AND facts_blocker >= 0 AND facts_confirmed >= 0 AND facts_plausible >= 0 AND facts_refuted >= 0 AND blockers_open >= 0 AND blockers_late >= 0 AND late_blocked_tasks >= 0",
            name="totals_not_negative",
        ),
        sa.PrimaryKeyConstraint("scope"),
    )
    op.create_table(
        "remit_signals",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.Column("taken", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("run", "name", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_sittings",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("speaker", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("output", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("run", "member", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_spent_keys",
        sa.Column("workflow", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("ended_ms", sa.BigInteger(), nullable=False),
        sa.Column("first_input", sa.Text(), nullable=True),
        sa.Column("input", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("workflow", "key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_steps",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("output", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("evidence", sa.Text(), nullable=True),
        sa.Column("progress", sa.Text(), nullable=True),
        sa.Column("started_ms", sa.BigInteger(), nullable=True),
        sa.Column("ended_ms", sa.BigInteger(), nullable=True),
        sa.Column("worked_ms", sa.BigInteger(), nullable=False),
        sa.Column("basis", sa.Text(), nullable=True),
        sa.Column("since_ms", sa.BigInteger(), nullable=True),
        sa.Column("until_ms", sa.BigInteger(), nullable=True),
        sa.CheckConstraint("(status = 'succeeded') = (output IS NOT NULL)", name="output_iff_succeeded"),
        sa.PrimaryKeyConstraint("run", "generation", "node"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "remit_tasks",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("claimant", sa.Text(), nullable=True),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("updated_ms", sa.BigInteger(), nullable=False),
        sa.Column("submitted_ms", sa.BigInteger(), nullable=True),
        sa.Column("closed_ms", sa.BigInteger(), nullable=True),
        sa.Column("moved", sa.BigInteger(), nullable=True),
        sa.Column("fact_count", sa.BigInteger(), nullable=False),
        sa.Column("blockers", sa.BigInteger(), nullable=False),
        sa.Column("resolved_blockers", sa.BigInteger(), nullable=False),
        sa.Column("latest_fact", sa.BigInteger(), nullable=True),
        sa.Column("accepted_receipt", sa.BigInteger(), nullable=True),
        sa.Column("verification", sa.Text(), nullable=True),
        sa.Column("owned_by", sa.BigInteger(), nullable=True),
        sa.Column("title", sa.LargeBinary(), nullable=False),
        sa.Column("note", sa.LargeBinary(), nullable=True),
        sa.CheckConstraint("(status IN ('accepted', 'cancelled')) = (closed_ms IS NOT NULL)", name="closed_iff_final"),
        sa.CheckConstraint("accepted_receipt IS NULL OR status = 'accepted'", name="receipt_only_if_accepted"),
        sa.CheckConstraint("status <> 'claimed' OR claimant IS NOT NULL", name="claimed_by_someone"),
        sa.CheckConstraint(
            "status IN ('open', 'claimed', 'submitted', 'rejected', 'accepted', 'cancelled')", name="status_known"
        ),
        sa.CheckConstraint(
            "status NOT IN ('submitted', 'accepted') OR submitted_ms IS NOT NULL", name="submitted_first"
        ),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "remit_tasks_claimant",
        "remit_tasks",
        ["scope", "claimant", sa.literal_column("(id + 0)")],
        unique=False,
        postgresql_where=sa.text("status = 'claimed'"),
        sqlite_where=sa.text("status = 'claimed'"),
    )
    op.create_index(
        "remit_tasks_moved",
        "remit_tasks",
        ["scope", "moved"],
        unique=False,
        postgresql_where=sa.text("moved IS NOT NULL"),
        sqlite_where=sa.text("moved IS NOT NULL"),
    )
    op.create_index(
        "remit_tasks_owner",
        "remit_tasks",
        ["owned_by"],
        unique=False,
        postgresql_where=sa.text("owned_by IS NOT NULL"),
        sqlite_where=sa.text("owned_by IS NOT NULL"),
    )
    op.create_index(
        "remit_tasks_submitted",
        "remit_tasks",
        ["scope", "submitted_ms", "id"],
        unique=False,
        postgresql_where=sa.text("status = 'submitted'"),
        sqlite_where=sa.text("status = 'submitted'"),
    )
    op.create_index(
        "remit_tasks_unclosed",
        "remit_tasks",
        ["scope", sa.literal_column("(id + 0)")],
        unique=False,
        postgresql_where=sa.text("closed_ms IS NULL"),
        sqlite_where=sa.text("closed_ms IS NULL"),
    )
    op.create_table(
        "remit_tokens",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=True),
        sa.Column("created_ms", sa.BigInteger(), nullable=False),
        sa.Column("expires_ms", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("hash"),
    )
    op.create_index(
        "remit_tokens_name",
        "remit_tokens",
        ["name"],
        unique=True,
        postgresql_where=sa.text("kind = 'token'"),
        sqlite_where=sa.text("kind = 'token'"),
    )
    op.create_table(
        "remit_waivers",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("task", sa.BigInteger(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("at_ms", sa.BigInteger(), nullable=False),
        sa.Column("generation", sa.Integer(), nullable=False),
        sa.Column("reason", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("remit_waivers_task", "remit_waivers", ["task", sa.literal_column("(id + 0)")], unique=False)
    op.create_table(
        "remit_workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("digests", sa.Text(), nullable=False),
        sa.Column("only_runs", sa.Text(), nullable=True),
        sa.Column("lease_until_ms", sa.BigInteger(), nullable=False),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("mode", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
