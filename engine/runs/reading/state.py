"""What a reader sees of a run. The fields are the same in Python and as JSON."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from ...errors import RemitError
from ...ledger.records import Status
from ...outcomes import Reason

T = TypeVar("T")


class View(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class RunError(View):
    code: str
    message: str
    node: str | None = None
    traceback: str | None = None
    evidence: list[Any] = []


class Progress(View):
    done: int | float
    total: int | float | None = None


class Usage(View):
    """What agents have spent, in every generation."""

    steps: int
    """Model requests."""
    calls: int
    corrections: int
    input_tokens: int
    output_tokens: int
    working_ms: int


class Message(View):
    """One part of an agent's conversation."""

    node: str
    step: int | None = None
    role: Literal["brief", "letter", "model", "call", "result", "correction"]
    tool: str | None = None
    content: Any


class NodeState(View):
    id: str
    title: str
    kind: str
    status: Literal["pending", "running", "waiting", "succeeded", "failed", "skipped", "cancelled"]
    attempts: int = 0
    output: Any = None
    output_ref: str | None = None
    error: RunError | None = None
    evidence: list[Any] = []
    progress: Progress | None = None
    usage: Usage | None = None
    grounded: bool | None = None
    """For an agent with `ground`: whether it looked at the source before it submitted."""
    started_at: datetime | None = None
    ended_at: datetime | None = None
    total_ms: int | None = None
    """From its first attempt to its end, or to now."""
    working_ms: int | None = None
    """The part of that which its attempts took, without waits and attempts lost in a crash."""
    attempt_ms: int | None = None
    """The age of the attempt in flight."""


class RunState(View):
    id: str
    workflow: str
    version: str
    digest: str
    key: str | None
    task_id: int | None
    parent_id: str | None
    priority: int
    lane: str | None
    machine: str | None
    """The one that it must stay on."""
    status: Status
    reason: Reason | None
    next: str | None
    """The command that moves it."""
    behind: str | None
    """The run that it waits for: the blocked descendant whose reason it shows, or the run that has its lane."""
    effect_id: str | None
    """The effect that its current node has under way."""
    question: str | None
    """What its agent waits to be told."""
    worker_gone: bool
    """True from the death of its worker, or the lapse of its lease, until another worker takes it."""
    due_at: datetime | None
    requested: list[Literal["cancel", "pause", "input", "upgrade"]]
    """What has been asked of it and waits for the node in flight, or for a resume."""
    generation: int
    revision: int
    input: Any
    input_ref: str
    result: Any
    result_ref: str | None
    error: RunError | None
    nodes: list[NodeState]
    usage: Usage | None
    created_at: datetime
    ended_at: datetime | None
    total_ms: int
    working_ms: int


class Event(View):
    seq: int
    run_id: str
    at: datetime
    kind: str
    generation: int
    node: str | None
    attempt: int | None
    data: dict[str, Any]


class Upgrade(View):
    """What an upgrade does with a run's finished nodes."""

    run_id: str
    was: str
    digest: str
    changes: str
    kept: list[str]
    again: list[str]
    """Finished nodes that run again."""
    perhaps: list[str]
    """Finished nodes that run again only if what they read comes out differently."""
    deferred: bool
    """True if it waits for the node in flight, which may add to these lists."""


class Page(list[T], Generic[T]):
    """A list, with the `cursor` that gives the next one; None at the end."""

    def __init__(self, items: Iterable[T], cursor: str | None) -> None:
        super().__init__(items)
        self.cursor = cursor


class RunStopped(RemitError):
    """A run gave no result. `code` is that of its error."""

    def __init__(self, state: RunState) -> None:
        error = state.error or RunError(code="E_CANCELLED", message="")
        what = (
            f"waits for {state.reason}" if state.reason else "failed" if state.status == "failed" else "was cancelled"
        )
        where = f" at node `{error.node}`" if error.node else ""
        message = f"Run {state.id} of `{state.workflow}` {what}{where}"
        message += f": {error.message.removesuffix('.')}." if error.message else "."
        super().__init__(error.code, message, f"Next: {state.next}" if state.next else f"See `remit show {state.id}`.")
        self.state = state
        self.args = (state,)
        if error.traceback:
            self.add_note(f"\nIn the node:\n{error.traceback}")


class RunFailed(RunStopped):
    """The run ended as `failed`."""


class RunCancelled(RunStopped):
    """The run ended as `cancelled`."""


class RunBlocked(RunStopped):
    """The run waits for a person."""
