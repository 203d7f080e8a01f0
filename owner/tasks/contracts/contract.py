"""A contract says when a stage's work is done, and how it is repaired. It is frozen into its workflow's digest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .stage_view import StageView


@dataclass(frozen=True)
class Unmet:
    """From `validate_completion`: the stage is not done, and why."""

    reason: str


@dataclass(frozen=True)
class Repair:
    """From `inspect_repair`: the stage can be repaired. `note` is the owner's, where it gave one."""

    reason: str
    note: str = ""


class OwnerContract:
    """Only `validate_completion` is required. Each method may be `async`, only reads, and may be called again.

    `inspect_repair(stage)` gives a `Repair`, an `AskRequester` or None, for a stage that was rejected or has stopped.
    `prepare_repair(stage, repair)` gives the input of the new generation; without it, a repair is a retry.
    `bind_input(task)` gives the stage's input, or an `AskRequester`.
    `read_artifacts(stage)` gives the nodes, or the recorded references, that are the stage's evidence.
    """

    max_repairs: int = 3
    timeout: float = 10.0

    # Untyped here, because a subclass chooses the shape of each.
    inspect_repair: Any = None
    prepare_repair: Any = None
    bind_input: Any = None
    read_artifacts: Any = None

    def validate_completion(self, stage: "StageView") -> Any:
        """Only `True` completes the stage. `False` or `Unmet(reason)` rejects it."""
        raise NotImplementedError(f"{type(self).__name__} does not define validate_completion")
