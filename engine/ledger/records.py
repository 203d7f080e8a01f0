"""Rows of the ledger, field for column."""

from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ..outcomes import Reason

Status = Literal["queued", "running", "waiting", "paused", "succeeded", "failed", "cancelled"]
Ending = Literal["succeeded", "failed", "cancelled"]


@dataclass(slots=True)
class RunRow:
    """Only a draft changes one, and only its own copy."""

    number: int
    id: str
    workflow: str
    digest: str
    key: str | None
    priority: int
    first_input: str
    created_ms: int
    input: str
    given: str | None = None
    """The input as its caller wrote it, where validation made it another value. The same value if still unchecked."""
    task: int | None = None
    superseded: bool = False
    """Its task or its parent has gone on without it."""
    parent: int | None = None
    parent_node: str | None = None
    root: int | None = None
    family: int | None = None
    """Set if other runs' effects may bear on its own: on forks, their origins, and descendants of a run with a past."""
    expendable: bool = False
    """Its parent can do without it, so an error that would wait for a person fails it instead."""
    cleaning: bool = False
    """It works for an ancestor's clean-up node."""
    lane: str | None = None
    barred: bool = False
    """Another run has its lane."""
    machine: str | None = None
    """The one whose files it has used."""
    trace: str | None = None
    """The `traceparent` of the code that started it."""
    generation: int = 1
    revision: int = 0
    status: Status = "queued"

    # What it waits for. A pause keeps this, so that a resume goes back to it.
    reason: Reason | None = None
    due_ms: int | None = None
    problem: str | None = None
    for_person: bool = False

    # The node that it is at.
    worker: str | None = None
    node: str | None = None
    attempts: int = 0
    retries: int = 0
    interruptions: int = 0
    node_started_ms: int | None = None
    attempt_started_ms: int | None = None
    worked_ms: int = 0
    progress: str | None = None
    processes: str | None = None
    effect: str | None = None
    unsettled: bool = False
    fanout: str | None = None
    limit_name: str | None = None
    """The limit in which its attempt has a place or, with no attempt, waits for one."""

    # What has been asked of it, to be obeyed once the node is drained.
    cancel: Literal["with cleanup", "without cleanup"] | None = None
    paused: bool = False
    next_input: str | None = None
    next_unchecked: bool = False
    next_digest: str | None = None
    next_keeps: bool = False

    # How it ends. `ending` is set while clean-up nodes run.
    ending: Ending | None = None
    cleaned: bool = False
    result: str | None = None
    failure: str | None = None
    ended_ms: int | None = None

    def copy(self) -> "RunRow":
        return RunRow(*run_values(self))


RUN_COLUMNS = tuple(field.name for field in fields(RunRow))
run_values: "attrgetter[tuple[Any, ...]]" = attrgetter(*RUN_COLUMNS)


class Step(NamedTuple):
    run: int
    generation: int
    node: str
    status: Literal["pending", "succeeded", "failed", "skipped", "cancelled"]
    attempts: int = 0
    output: str | None = None
    problem: str | None = None
    evidence: str | None = None
    progress: str | None = None
    started_ms: int | None = None
    ended_ms: int | None = None
    worked_ms: int = 0
    basis: str | None = None
    """Set on a step carried over an upgrade: what it had read. It stands only if the node would read the same."""
    since_ms: int | None = None
    until_ms: int | None = None
    """The timer of a node that has not finished."""

    @property
    def finished(self) -> bool:
        return self.status != "pending" and self.basis is None


class EventRow(NamedTuple):
    run: int
    at_ms: int
    kind: str
    generation: int
    node: str | None
    attempt: int | None
    data: str | None
