"""The commands that a workflow can give, as data. Each names who gives it and, where it can, what it rests on."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator

from ..tasks.owners.decisions import Stage
from ..tasks.record import RULES, Notify


class _Command(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class _Audited(_Command):
    by: str


class StartRun(_Command):
    """Of a workflow that the host holds."""

    kind: Literal["start"] = "start"
    workflow: str
    input: Any = None
    lane: str | None = None
    key: str | None = None
    """To find it by. By default, one that derives from the effect's."""


class CancelRun(_Audited):
    kind: Literal["cancel_run"] = "cancel_run"
    run: str
    unless_acted: bool = False
    """Refuse if it has made any effect of its own."""


class AnswerRun(_Audited):
    kind: Literal["answer_run"] = "answer_run"
    run: str
    value: Any
    revision: int


class OpenTask(_Audited):
    kind: Literal["open"] = "open"
    title: str
    requirement: Any = None
    acceptance: list[str] = []
    plan: list[Stage]
    owner: str = RULES
    scope: str = "owned"
    notify: Notify | None = None


class AmendTask(_Audited):
    kind: Literal["amend"] = "amend"
    task: int
    requirement: Any
    revision: int


class AnswerTask(_Audited):
    kind: Literal["answer_task"] = "answer_task"
    task: int
    value: Any
    revision: int


class ConfirmStage(_Audited):
    kind: Literal["confirm"] = "confirm"
    task: int
    revision: int


class CancelTask(_Audited):
    kind: Literal["cancel_task"] = "cancel_task"
    task: int


class DecideEffect(_Audited):
    kind: Literal["approve", "deny"]
    effect: str
    revision: int
    reason: str = ""


Command = Annotated[
    StartRun | CancelRun | AnswerRun | OpenTask | AmendTask | AnswerTask | ConfirmStage | CancelTask | DecideEffect,
    Discriminator("kind"),
]


class Given(BaseModel):
    """What came of one command. A refusal has a `code`, and has changed nothing."""

    run: str | None = None
    task: int | None = None
    code: str | None = None
    error: str | None = None
