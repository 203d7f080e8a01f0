"""What a function gets by naming a parameter `ctx`."""

import math
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, cast

from typing_extensions import TypeVar

from ..codec import codec_of
from ..errors import bad_input
from ..limits import EVIDENCE_MAX
from ..log import logger
from ..outcomes import Problem
from ..readback import Unfit
from .supervisor import ProcessResult, Supervised

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

    from .attempt import Attempt

Deps = TypeVar("Deps", default=Any)


class Context(Generic[Deps]):
    def __init__(self, attempt: "Attempt") -> None:
        self._attempt = attempt
        self.deps = cast("Deps", attempt.site.deps)
        self.run_id = attempt.run.id
        self.task_id: str | None = None
        self.generation = attempt.run.generation
        self.attempt = attempt.run.attempts
        """Counts this node's attempts from 1, those lost in a crash included."""

    @cached_property
    def log(self) -> "FilteringBoundLogger":
        run = self._attempt.run
        return logger(run=run.id, workflow=run.workflow, node=run.node, attempt=run.attempts)

    @property
    def stopping(self) -> bool:
        """True when the function should return soon. Once it has seen that, what it returns is dropped."""
        attempt = self._attempt
        stopping = attempt.asked_to_stop or attempt.halted is not None
        attempt.saw_stopping |= stopping
        return stopping

    @property
    def failure(self) -> Problem | None:
        """For a clean-up node, the `code`, `message` and `node` of the failure or cancel that it follows."""
        run = self._attempt.run
        if run.failure:
            return Problem.parse(run.failure)
        return Problem("E_CANCELLED", "The run was cancelled.") if run.ending == "cancelled" else None

    def progress(self, done: float, total: float | None = None) -> None:
        """Say how far the node is. It is cheap, and reaches the ledger within a second."""
        self._attempt.progress = _number(done), None if total is None else _number(total)

    def evidence(self, value: object) -> str:
        """Keep a JSON value or a model with the attempt's outcome, and give its artifact's reference."""
        kept = self._attempt.evidence
        if len(kept) >= EVIDENCE_MAX:
            raise bad_input(f"A node keeps at most {EVIDENCE_MAX} evidence items.", "Put several in one list.")
        try:
            kept.append(artifact := codec_of(Any).encode(value))
        except Unfit as unfit:
            raise bad_input(f"The evidence is refused: {unfit}.", "Give JSON data or a model.") from None
        return artifact.ref

    async def run_process(
        self,
        argv: Sequence[str | os.PathLike[str]],
        *,
        cwd: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> ProcessResult:
        """Run a program, with no shell, and end all that it started. `env` replaces the worker's environment.

        Raises `ProcessTimeout`. In a `def` function, call it through `asyncio.run`.
        """
        return await Supervised(self._attempt, argv, cwd, timeout, env).run()


def _number(value: float) -> float:
    if not math.isfinite(value):
        raise bad_input(f"Progress cannot be {value}.", "Give finite numbers.")
    return int(value) if value == int(value) else float(value)
