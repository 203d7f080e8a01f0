"""What the board's calls give back. The fields are the same in Python and as JSON."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from ...engine.runs.reading.state import View
from .tables import Confidence, Kind, Outcome, Status

PageView = Literal["tasks", "summary", "facts", "handoffs", "late_blockers"]


class Notice(View):
    code: str
    message: str


class Fact(View):
    id: int
    task_id: int
    kind: Kind
    confidence: Confidence
    statement: str
    by: str
    at: datetime
    evidence_path: str | None = None
    evidence_line: int | None = None
    resolves_fact_id: int | None = None
    resolved_by: int | None = None
    """For a blocker, the first decision that resolved it."""
    late: bool
    """It is an unresolved blocker of a closed task."""
    truncated_fields: list[str] = Field(default=[])

    @computed_field
    @property
    def fact_id(self) -> int:
        return self.id


class LateBlocker(Fact):
    """With its task's title, status and claimant."""

    title: str
    status: Status
    claimant: str | None


class Handoff(View):
    id: int
    task_id: int
    claimant: str | None
    """Who held the task until then."""
    to: str
    note: str
    by: str
    at: datetime


class Waiver(View):
    reason: str
    generation: int
    by: str
    at: datetime


class Check(View):
    """A task's verification, with the folder that the host fixed for it."""

    command: str
    files: list[str]
    cwd: str
    machine: str | None = None
    """The one that has the folder, where a ledger serves several."""


class FileMark(View):
    name: str
    real_path: str
    sha256: str
    size: int
    inode: int
    device: int
    mtime_ns: int
    ctime_ns: int


class Log(View):
    """`ref` is the artifact that holds the text. `sha256` and `bytes` are of that text as UTF-8."""

    ref: str
    sha256: str
    bytes: int


class Receipt(View):
    id: int
    task_id: int
    by: str
    generation: int
    command: str
    cwd: str
    files: list[FileMark]
    """As they were when the command started."""
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome
    exit_code: int | None
    """Negative for a signal."""
    stdout: Log | None
    stderr: Log | None


class Verified(Receipt):
    passed: bool
    stdout_tail: str
    stderr_tail: str
    next: str


class Standing(View):
    id: int
    status: Status
    claimant: str | None
    fact_count: int
    blockers: int
    """How many are unresolved."""
    submitted_at: datetime | None

    @computed_field
    @property
    def task_id(self) -> int:
        return self.id


class Move(Standing):
    already: bool
    """It was so before the call, and nothing was written."""
    warnings: list[Notice]
    next: str


class EvidenceBasis(View):
    count: int
    fact_ids: list[int]
    with_pointer: int
    receipt_id: int | None


class Accepted(Move):
    evidence_basis: EvidenceBasis
    resolved_blockers: int
    execution_verified: bool
    waiver: Waiver | None


class Rejected(Move):
    reopened: bool
    previous_status: Status | None
    """The verdict that it had, if it was reopened."""
    late_blockers: list[Fact]


class TaskLine(Standing):
    title: str
    updated_at: datetime
    latest_fact: Fact | None
    truncated_fields: list[str] = Field(default=[])


class Pagination(View):
    limit: int
    has_more: bool
    next_cursor: int | None
    page_token: str | None = None


class FactCounts(View):
    total: int
    by_kind: dict[Kind, int]
    by_confidence: dict[Confidence, int]


class Totals(View):
    tasks: dict[Status, int]
    open_tasks: int
    """All that are not closed."""
    submitted_tasks: int
    facts: FactCounts
    blockers_open: int
    blockers_late: int
    late_blocked_tasks: int


class Stats(Totals):
    scope: str
    current: TaskLine | None
    """The newest task that the caller has claimed and not submitted, else the newest that is not closed."""


class ScopeTotals(Totals):
    scope: str
    scope_integrity: dict[str, int]
    """How many rows of its tasks carry another scope, by table."""


class BoardPage(View):
    """`pagination` belongs to the list that the view is named for."""

    view: PageView
    scope: str
    totals: Totals | None = None
    total: int | None = None
    tasks: list[TaskLine] = Field(default=[])
    facts: list[Fact] = Field(default=[])
    handoffs: list[Handoff] = Field(default=[])
    late_blockers: list[LateBlocker] = Field(default=[])
    pagination: Pagination | None = None
    late_pagination: Pagination | None = None
    budget_reduced: bool = False


class TaskDetail(Standing):
    scope: str
    title: str
    note: str | None
    by: str
    generation: int
    created_at: datetime
    updated_at: datetime
    closed_at: datetime | None
    verification: Check | None
    execution_verified: bool
    counts: FactCounts
    facts: list[Fact]
    facts_pagination: Pagination
    handoffs: list[Handoff]
    handoffs_pagination: Pagination
    late_blockers: list[LateBlocker]
    late_pagination: Pagination
    receipts: list[Receipt]
    waivers: list[Waiver]
    scope_integrity: dict[str, int]
    warnings: list[Notice]
    next: str
