"""The ways in which one attempt at a node can end."""

from dataclasses import dataclass
from typing import Literal

import msgspec

from .artifacts import Artifact, as_text

Reason = Literal[
    "retry",
    "drain",
    "recovery",
    "version",
    "approval",
    "fence",
    "resource",
    "outcome",
    "input",
    "budget",
    "timer",
    "children",
    "signal",
    "limit",
    "machine",
]


@dataclass(frozen=True)
class Problem:
    """Why a node or a run stopped, as the ledger keeps it. `evidence` holds artifact references."""

    code: str
    message: str
    node: str | None = None
    traceback: str | None = None
    evidence: tuple[str, ...] = ()
    next: str | None = None
    """The command that moves the run, after `remit`, where its reason does not tell.

    `{target}` stands for the code, and `{revision}` for the run's.
    """
    afresh: bool = False
    """A retry needs a new generation."""

    def text(self) -> str:
        return as_text(self)

    @staticmethod
    def parse(text: str) -> "Problem":
        return msgspec.json.decode(text, type=Problem)


@dataclass(slots=True)
class Output:
    """The node's output; if `final`, the run's result too."""

    artifact: Artifact
    final: bool = False


@dataclass(slots=True)
class Skipped:
    """The node's `when` was false."""


@dataclass(slots=True)
class Failed:
    """The node failed for good."""

    problem: Problem
    evidence: tuple[Artifact, ...] = ()


@dataclass(slots=True)
class Wait:
    """The node is to be tried again: after `delay_ms` or, without one, when something else moves the run."""

    reason: Reason
    problem: Problem | None
    """None for a wait that is part of the run's normal course."""
    delay_ms: int | None = None
    for_person: bool = False
    """It may be a person who has to move the run. Waits for `recovery` and `version` always are."""


@dataclass(slots=True)
class Stopped:
    """The attempt was asked to stop and whatever it made is dropped. It uses up no retry."""

    cause: str


@dataclass(slots=True)
class Interrupted:
    """The attempt was lost with its worker."""

    cause: str


Outcome = Output | Skipped | Failed | Wait | Stopped | Interrupted
