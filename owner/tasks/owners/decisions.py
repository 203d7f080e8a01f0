"""What an owner may propose. The dispatcher admits a decision, or refuses it with a reason."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ConfigDict, Discriminator

from ....engine import Workflow

if TYPE_CHECKING:
    Named = Workflow[Any, Any] | str
    Texts = Sequence[str]
    Stages = Sequence["Stage"]
else:
    # As they are stored.
    Named = str
    Texts = tuple[str, ...]
    Stages = list["Stage"]


class _Exact:
    # A misspelt `confirm` must not let a stage start unconfirmed.
    __pydantic_config__ = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Stage(_Exact):
    """One step of a plan: a workflow with a contract, or its id.

    `proves` names the acceptance items that it proves once it is accepted. With `confirm`, a person lets it start.
    """

    workflow: Named
    proves: Texts = ()
    confirm: bool = False
    name: str | None = None

    def __post_init__(self) -> None:
        proves = [self.proves] if isinstance(self.proves, str) else self.proves
        object.__setattr__(self, "proves", tuple(proves))
        if isinstance(self.workflow, Workflow):
            # Beside the fields, since a plan is data. Opening a task hands the definition to the host.
            object.__setattr__(self, "definition", self.workflow)
            object.__setattr__(self, "workflow", self.workflow.id)


@dataclass(frozen=True)
class Advance(_Exact):
    """Bind the next stage to its code and input, and start it."""

    kind: Literal["advance"] = field(default="advance", kw_only=True)


@dataclass(frozen=True)
class Wait(_Exact):
    """Do nothing until a person resumes the task."""

    reason: str = "the owner is waiting"
    kind: Literal["wait"] = field(default="wait", kw_only=True)


@dataclass(frozen=True)
class AskRequester(_Exact):
    """Wait for the answer to a question. `missing` names the material that it asks for."""

    question: str
    missing: Texts = ()
    kind: Literal["ask"] = field(default="ask", kw_only=True)


@dataclass(frozen=True)
class Revise(_Exact):
    """Replace every stage that is not accepted with these."""

    stages: Stages
    reason: str = ""
    kind: Literal["revise"] = field(default="revise", kw_only=True)

    def __post_init__(self) -> None:
        given: list[Any] = list(self.stages)
        object.__setattr__(self, "stages", [Stage(s) if isinstance(s, Workflow | str) else s for s in given])  # pyright: ignore


@dataclass(frozen=True)
class RetryStage(_Exact):
    """Try the stage that stopped again, with the same input."""

    reason: str = ""
    kind: Literal["retry"] = field(default="retry", kw_only=True)


@dataclass(frozen=True)
class RepairStage(_Exact):
    """Take the repair that the stage's contract offers. `run_id` and `generation`, if given, must be current."""

    note: str = ""
    run_id: str | None = None
    generation: int | None = None
    kind: Literal["repair"] = field(default="repair", kw_only=True)


@dataclass(frozen=True)
class Block(_Exact):
    """Stop, and say why."""

    reason: str
    kind: Literal["block"] = field(default="block", kw_only=True)


@dataclass(frozen=True)
class Complete(_Exact):
    """Accept the task. `evidence` may cite fact ids for each item; each must be evidence of that item."""

    evidence: dict[str, list[int]] | None = None
    note: str = ""
    kind: Literal["complete"] = field(default="complete", kw_only=True)


Proposal = Advance | Wait | AskRequester | Revise | RetryStage | RepairStage | Block | Complete

Decision = Annotated[Proposal, Discriminator("kind")]
