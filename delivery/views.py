"""What a reader, an approver or an authorizer sees of an effect."""

from datetime import datetime
from typing import Any, Literal

from ..engine.runs.reading.state import RunError, View

State = Literal["asking", "prepared", "dispatched", "unknown", "applied", "failed", "denied", "abandoned"]


class Effect(View):
    """`request` and `receipt` have the adapter's types where the host holds the adapter, and are JSON elsewhere."""

    id: str
    adapter: str
    version: str = "1"
    target: str = ""
    key: str = ""
    state: State = "prepared"
    request: Any
    receipt: Any = None
    run_id: str | None = None
    workflow: str | None = None
    task_id: int | None = None
    generation: int | None = None
    node: str | None = None
    reason: str | None = None
    """Why it asks, or asked, for approval."""
    earlier: "Effect | None" = None
    """The action of an earlier generation that this one may repeat."""
    approved_by: str | None = None
    sends: int = 0
    revision: int = 0
    """It rises each time that the effect asks or is sent. A decision that names an older one is refused."""
    error: RunError | None = None
    created_at: datetime
    expires_at: datetime | None = None
    approved_at: datetime | None = None
    dispatched_at: datetime | None = None
    settled_at: datetime | None = None


class Fence(View):
    """While it stands, no effect of an adapter whose name matches `adapters` is sent."""

    adapters: str
    reason: str
    by: str
    raised_at: datetime
    lifted_by: str | None = None
    lifted_at: datetime | None = None
