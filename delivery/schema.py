"""The effect ledger's tables, and its rows field for column."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any

from sqlalchemy import BigInteger, Boolean, CheckConstraint, Column, Integer, Table, Text

from ..engine.ledger.schema import Serial, index, metadata, required
from .views import State

effects = Table(
    "remit_effects",
    metadata,
    Column("number", Serial, primary_key=True),
    required("id"),
    required("key"),
    required("run", BigInteger),
    required("run_id"),
    Column("task", BigInteger),
    required("workflow"),
    required("generation", Integer),
    required("node"),
    required("adapter"),
    required("version"),
    required("target"),
    required("request"),
    required("repeatable", Boolean),
    required("cleanup", Boolean),
    required("created_ms", BigInteger),
    Column("pool", BigInteger),
    Column("pool_owner", BigInteger),
    required("state"),
    Column("problem", Text),
    Column("resources", Text),
    Column("reason", Text),
    Column("earlier", Text),
    required("asks", Integer),
    Column("expires_ms", BigInteger),
    Column("approved_by", Text),
    Column("approved_ms", BigInteger),
    required("sends", Integer),
    required("retries_max", Integer),
    Column("dispatched_ms", BigInteger),
    Column("sender", Text),
    Column("gone_ms", BigInteger),
    required("resent", Boolean),
    required("stray", Boolean),
    required("looks", Integer),
    required("failed_looks", Integer),
    Column("restore", BigInteger),
    Column("receipt", Text),
    Column("held_run", BigInteger),
    Column("held_generation", Integer),
    Column("held_node", Text),
    Column("settled_ms", BigInteger),
    CheckConstraint(
        "state IN ('asking', 'prepared', 'dispatched', 'unknown', 'applied', 'failed', 'denied', 'abandoned')",
        name="state_known",
    ),
    CheckConstraint("(state = 'applied') = (receipt IS NOT NULL)", name="receipt_iff_applied"),
    CheckConstraint("(state = 'dispatched' OR state = 'unknown') = (sender IS NOT NULL)", name="sender_iff_unsettled"),
    index("remit_effects_id", "id", unique=True),
    index("remit_effects_node", "run", "generation", "node", unique=True),
    index("remit_effects_state", "state", "number"),
    index("remit_effects_pool", "pool", "cleanup", "pool_owner", "number", where="pool IS NOT NULL"),
    index("remit_effects_alike", "pool", "request", where="pool IS NOT NULL"),
    index("remit_effects_holder", "held_run", where="pool IS NOT NULL"),
)

claims = Table(
    "remit_claims",
    metadata,
    Column("root", BigInteger, primary_key=True),
    Column("effect", Text, primary_key=True),
    required("run", BigInteger),
    required("node"),
    required("output"),
    index("remit_claims_run", "run"),
)

# What each effect holds, or waits to hold.
resources = Table(
    "remit_resources",
    metadata,
    Column("effect", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    required("run", BigInteger),
    required("held", Boolean),
    index("remit_resources_holder", "name", unique=True, where="held"),
    index("remit_resources_waiters", "name", "run"),
)

fences = Table(
    "remit_fences",
    metadata,
    Column("number", Serial, primary_key=True),
    required("adapters"),
    required("reason"),
    required("raised_by"),
    required("raised_ms", BigInteger),
    Column("lifted_by", Text),
    Column("lifted_ms", BigInteger),
    index("remit_fences_standing", "adapters", unique=True, where="lifted_ms IS NULL"),
)

# Each time that the ledger has gone back to a backup, under the number of the fence that was raised for it.
restores = Table(
    "remit_restores",
    metadata,
    Column("fence", BigInteger, primary_key=True, autoincrement=False),
    required("last_run", BigInteger),
    required("last_task", BigInteger),
    required("caution_ms", BigInteger),
    Column("ended_by", Text),
    Column("ended_ms", BigInteger),
)


@dataclass(slots=True)
class EffectRow:
    # Written once.
    id: str
    key: str
    run: int
    run_id: str
    task: int | None
    workflow: str
    generation: int
    node: str
    adapter: str
    version: str
    target: str
    request: str
    repeatable: bool
    cleanup: bool
    created_ms: int

    # Changed by statements of their own, for many effects at once.
    pool: int | None = None
    pool_owner: int | None = None

    state: State = "prepared"
    problem: str | None = None
    resources: str | None = None

    # Its approval.
    reason: str | None = None
    earlier: str | None = None
    asks: int = 0
    expires_ms: int | None = None
    approved_by: str | None = None
    approved_ms: int | None = None

    # Its last send.
    sends: int = 0
    retries_max: int = 0
    dispatched_ms: int | None = None
    sender: str | None = None
    gone_ms: int | None = None
    """When `execute` returned, or its process was found dead."""
    resent: bool = False
    """It was made while an earlier send was in doubt, so its own refusal proves nothing."""
    stray: bool = False
    """Something besides this sender may still apply it: an earlier one, or a platform that has accepted it."""
    looks: int = 0
    failed_looks: int = 0
    restore: int | None = None
    """The latest restore on whose account it has been looked up."""

    # Its receipt, and the node whose output that last became.
    receipt: str | None = None
    held_run: int | None = None
    held_generation: int | None = None
    held_node: str | None = None
    settled_ms: int | None = None

    def copy(self) -> "EffectRow":
        return EffectRow(*effect_values(self))

    def hold_at(self, run: int, generation: int, node: str | None) -> None:
        self.held_run, self.held_generation, self.held_node = run, generation, node

    def ripe_ms(self, settle: float) -> int | None:
        """From when a lookup that misses it proves that it will not land, if that is known."""
        return None if self.gone_ms is None or self.stray else self.gone_ms + round(settle * 1000)

    @property
    def held_at(self) -> tuple[int, int]:
        return self.held_run or 0, self.held_generation or 0

    @property
    def revision(self) -> int:
        return self.asks + self.sends

    @property
    def unsettled(self) -> bool:
        return self.state in ("dispatched", "unknown")


EFFECT_COLUMNS = tuple(field.name for field in fields(EffectRow))
effect_values: "attrgetter[tuple[Any, ...]]" = attrgetter(*EFFECT_COLUMNS)
