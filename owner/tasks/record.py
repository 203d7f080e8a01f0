"""What an owned task's row keeps beside the board: its requirement, its plan's order and its bindings."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ...engine.outcomes import Problem

RULES, MANUAL = "rules", "manual"


@dataclass(frozen=True)
class Notify:
    """A workflow to start, with the `TaskState` as its input, whenever the task comes to wait for someone or closes.

    `to` is JSON data that says whom to tell, and `lane` is that of those runs.
    """

    workflow: str
    to: Any = None
    lane: str | None = None


@dataclass(slots=True)
class Proof:
    """A fact on the board, and the artifact that it points to."""

    fact: int
    node: str
    ref: str


@dataclass(slots=True)
class Question:
    text: str
    missing: list[str]
    revision: int = 0


@dataclass(slots=True)
class Answer:
    question: str
    value: str
    by: str
    stage: int | None


@dataclass(slots=True)
class StageRecord:
    id: int
    name: str
    workflow: str
    proves: list[str]
    confirm: bool

    # Bound when its turn comes.
    digest: str | None = None
    input: str | None = None
    confirmed_by: str | None = None
    bound_at: int = 0
    """The revision at which it got that code and input. A confirmation is of those."""
    run: int | None = None
    run_id: str | None = None

    # The stop that its run has come to, and what the contract made of it.
    stop: str | None = None
    judged: bool = False
    failure: Problem | None = None
    offer: str | None = None
    offers_retry: bool = False
    question: Question | None = None
    blockers: list[int] = field(default_factory=list[int])
    """Those that a retry or a repair resolves."""
    repairs: int = 0
    repairs_max: int = 0
    retries: int = 0

    # Set while the board has it accepted.
    proofs: list[Proof] = field(default_factory=list[Proof])
    result: str | None = None

    @property
    def unconfirmed(self) -> bool:
        return self.confirm and not self.confirmed_by


@dataclass(slots=True)
class Terms:
    """What a person's plan has said of a workflow. No owner changes it."""

    proves: list[str]
    confirm: bool


@dataclass(slots=True)
class Halt:
    """The task waits for a person, whom `problem.next` tells what to type."""

    reason: Literal["input", "blocked", "wait"]
    problem: Problem
    by_person: bool = False


@dataclass(slots=True)
class TaskRecord:
    title: str
    requirement: str
    opened_with: list[str]
    items: list[str]
    owner: str
    opened_for: list[str]
    """The items that it was opened with."""
    typed_by: str | None
    """The workflow whose input the requirement must be."""
    terms: dict[str, Terms] = field(default_factory=dict[str, Terms])
    """For each workflow that an owner may plan with."""
    stages: list[StageRecord] = field(default_factory=list[StageRecord])
    opened_ms: int = 0
    seed: str = ""
    starts: dict[str, int] = field(default_factory=dict[str, int])
    """How many runs each stage's name has had. With `seed` it gives the next one's id, the same after a restore."""

    notify: Notify | None = None
    rests_for: str = ""
    """What it last came to rest for, if it still does."""
    rests: int = 0
    amended_at: int = 0

    paused: bool = False
    halt: Halt | None = None
    question: Question | None = None
    answers: list[Answer] = field(default_factory=list[Answer])
    admitted: Literal["bind", "repair"] | None = None
    """A decision that waits for its contract's code."""
    note: str = ""
    retiring: list[int] = field(default_factory=list[int])
    """Runs that are no longer wanted, and must end before anything else starts."""

    review: int | None = None
    review_revision: int = 0
    refusal: Problem | None = None
    refusals: int = 0
    decisions: int = 0

    @property
    def current(self) -> StageRecord | None:
        """The first stage that is not accepted."""
        return next((stage for stage in self.stages if not stage.proofs), None)

    @property
    def position(self) -> int:
        """How many stages are accepted."""
        return sum(bool(stage.proofs) for stage in self.stages)

    @property
    def handed_on(self) -> str | None:
        """What the current stage is given, unless its contract binds it: the result before, or the requirement."""
        return self.stages[self.position - 1].result if self.position else self.requirement

    def proofs_of(self, item: str) -> list[tuple[StageRecord, Proof]]:
        return [(stage, proof) for stage in self.stages if item in stage.proves for proof in stage.proofs]

    def open_runs(self) -> list[int]:
        stage = self.current
        return [number for number in (*self.retiring, self.review, stage and stage.run) if number]
