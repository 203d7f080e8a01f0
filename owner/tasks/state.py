"""What a reader, an owner or a contract sees of an owned task. All of it is read-only."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import PrivateAttr

from ...engine import RemitError, RunError, Workflow
from ...engine.artifacts import canonical
from ...engine.runs.reading.state import View
from ..board.tables import Status
from ..board.views import Fact
from .owners.decisions import Decision, Stage
from .record import Notify


class Evidence(View):
    fact: int
    """Its id on the board, which a `Complete` may cite."""
    stage: str
    node: str
    ref: str


class Item(View):
    text: str
    proved: bool
    evidence: list[Evidence]
    lacks: str | None


class StageState(View):
    id: int
    name: str
    workflow: str
    status: Status
    proves: list[str]
    confirm: bool
    confirmed_by: str | None
    digest: str | None
    bound_at: int
    """The task's revision when the stage got its code and input."""
    run_id: str | None
    generation: int | None
    input: Any
    input_ref: str | None
    result: Any
    result_ref: str | None
    evidence: list[Evidence]
    failure: RunError | None
    repair: str | None
    """The repair that its contract offers."""
    repairs: int
    retries: int


class Asked(View):
    text: str
    missing: list[str]
    revision: int


class Answered(View):
    question: str
    value: Any
    by: str


class TaskEvent(View):
    seq: int
    task_id: int
    at: datetime
    kind: str
    data: dict[str, Any]


class _Task(View):
    id: int
    title: str
    scope: str
    status: Status
    revision: int
    requirement: Any
    requirement_ref: str
    stages: list[StageState]
    acceptance: list[Item]
    question: Asked | None
    answers: list[Answered]
    blockers: list[Fact]
    """Those that others have filed on it or its stages. They hold it up."""
    refusal: RunError | None
    """Why the owner's last decision was refused."""

    @property
    def current(self) -> StageState | None:
        """The first stage that is not accepted."""
        return next((stage for stage in self.stages if stage.status != "accepted"), None)


class TaskState(_Task):
    key: str | None
    owner: str
    reason: str | None
    rest: str | None
    """Names this one wait, or its closing. It is the key of the run that `notify` starts for it."""
    behind: str | None
    """The run that a person must move first."""
    notify: Notify | None
    next: str | None
    error: RunError | None
    result: Any


class TaskView(_Task):
    """An owner's input."""

    events: list[TaskEvent]
    """The latest."""
    workflows: list[str]
    """Those that the task may use."""
    suggestion: Decision
    """What the rule-following owner would decide."""
    _read_result: Callable[[StageState], Any] | None = PrivateAttr(None)

    @property
    def plan(self) -> list[StageState]:
        return self.stages

    def result(self, stage: "Workflow[Any, Any] | Stage | StageState | str") -> Any:
        """An accepted stage's result, or None. Given a workflow, it is that of its last accepted stage, typed."""
        named = [each for each in self.stages if is_named(each.name, each.workflow, stage)]
        if not named:
            names = ", ".join(each.name for each in self.stages)
            raise RemitError("E_NOT_FOUND", f"Task {self.id} has no stage {stage!r:.140}.", f"It has {names}.")
        exact = [each for each in named if each.name == stage]
        found = next((each for each in reversed(exact or named) if each.status == "accepted"), None)
        if found and self._read_result:
            return self._read_result(found)
        if found and isinstance(stage, Workflow):
            return stage.read_result(canonical(found.result))
        return found and found.result


def is_named(name: str, workflow: str, wanted: object) -> bool:
    """A stage goes by its name or its workflow."""
    if isinstance(wanted, Stage | StageState):
        wanted = wanted.name or wanted.workflow
    return getattr(wanted, "id", wanted) in (name, workflow)


class TaskStopped(RemitError):
    """A task gave no result. `code` is that of its error."""

    def __init__(self, state: TaskState) -> None:
        error = state.error or RunError(code="E_CANCELLED", message="")
        what = "was cancelled" if state.status == "cancelled" else f"waits for a person ({state.reason})"
        hint = f"Next: {state.next}" if state.next else f"See `remit task show {state.id}`."
        super().__init__(error.code, f"Task {state.id} {what}. {error.message}".strip(), hint)
        self.state = state
        self.args = (state,)


class TaskBlocked(TaskStopped):
    """The task cannot go on until a person acts."""


class TaskCancelled(TaskStopped):
    """The task was cancelled."""
