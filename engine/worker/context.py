"""What a function gets by naming a parameter `ctx`."""

import asyncio
import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, cast

from typing_extensions import TypeVar

from ..artifacts import parse
from ..errors import Transient, bad_input
from ..ledger.database import StorageFault
from ..ledger.snapshot import Snapshot
from ..limits import EVIDENCE_MAX
from ..log import logger
from ..outcomes import Problem
from ..readback import Unfit
from ..runs.reading.lookup import find_artifact
from ..supervisor import ProcessResult, Supervised
from .activity import Activity
from .evidence import evidence_of
from .site import Site

if TYPE_CHECKING:
    from structlog.typing import FilteringBoundLogger

    from ...owner import LedgerView
    from ..runs.reading.team_view import Team

Deps = TypeVar("Deps", default=Any)
P = ParamSpec("P")
T = TypeVar("T")


class Context(Generic[Deps]):
    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self.deps = cast("Deps", activity.site.deps)
        self.run_id = activity.run.id
        self.task_id = activity.run.task
        self.generation = activity.run.generation
        self.attempt = activity.run.attempts
        """Counts this node's attempts from 1, those lost in a crash included."""

    @cached_property
    def log(self) -> "FilteringBoundLogger":
        run = self._activity.run
        return logger(run=run.id, workflow=run.workflow, node=run.node, attempt=run.attempts)

    @property
    def stopping(self) -> bool:
        """True when the function should return soon. Once it has seen that, what it returns is dropped."""
        activity = self._activity
        stopping = activity.asked_to_stop or activity.halted is not None
        activity.saw_stopping |= stopping
        return stopping

    @property
    def failure(self) -> Problem | None:
        """For a clean-up node, the `code`, `message` and `node` of the failure or cancel that it follows."""
        run = self._activity.run
        if run.failure:
            return Problem.parse(run.failure)
        return Problem("E_CANCELLED", "The run was cancelled.") if run.ending == "cancelled" else None

    @property
    def brief(self) -> Any:
        """For an agent's tools and checks, a copy of what its node's function returned."""
        return (brief := self._activity.brief) and brief[0].decode(brief[1])

    async def artifact(self, ref: str) -> Any:
        """The stored JSON value with this reference or unique prefix, such as the evidence that a `Quote` cites."""
        return parse((await self._read(lambda snapshot: find_artifact(snapshot, ref))).body)

    @property
    def ledger(self) -> "LedgerView":
        """Reads runs, tasks and effects as they now stand. To change one, use the `Commands` adapter."""
        return self._activity.site.store.task_hooks.view(self._read)

    @property
    def model(self) -> str | None:
        """The name of the model that an agent would get here if it named none. Put it in an output to fix it."""
        return self._activity.site.models.fallback_name

    @property
    def team(self) -> "Team":
        """Reads the members, letters and conversations of the run's team."""
        from ..runs.reading.team_view import Team

        return Team(self._read, self._activity.site.store, self._activity.run.number)

    def post(
        self, member: str | Collection[str], text: str, *, subject: str | None = None, sender: str | None = None
    ) -> None:
        """Mail one member or several, in the commit of this node's output, or of its brief.

        `sender` is the member whose words these are. By default, the letter is from the node.
        """
        from ..runs.agents.mail import Post
        from ..runs.agents.team import checked_member

        if (outbox := self._activity.outbox) is None:
            hint = "Post from a `@wf.node`. To let an agent write, give its `Brief` a `writes_to`."
            raise bad_input("Only the function of a code node or an agent node can post.", hint)
        if sender is None:
            outbox.append(Post.of(member, text, "node", self._activity.run.node or "", subject))
        else:
            outbox.append(Post.of(member, text, "member", checked_member(sender), subject))

    def progress(self, done: float, total: float | None = None) -> None:
        """Say how far the node is. It is cheap, and reaches the ledger within a second."""
        self._activity.progress = _number(done), None if total is None else _number(total)

    def evidence(self, value: object) -> str:
        """Keep a JSON value or a model with the attempt's outcome, and give its artifact's reference."""
        kept = self._activity.evidence
        if len(kept) >= EVIDENCE_MAX:
            raise bad_input(f"A node keeps at most {EVIDENCE_MAX} evidence items.", "Put several in one list.")
        try:
            kept.append(artifact := evidence_of(value))
        except Unfit as unfit:
            raise bad_input(f"The evidence is refused: {unfit}.", "Give JSON data or a model.") from None
        return artifact.ref

    async def to_thread(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Like `asyncio.to_thread`, but the node is not drained, or tried again, until the function has returned."""
        return await self._activity.execution.in_thread(lambda: fn(*args, **kwargs))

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
        activity, process = self._activity, Supervised(argv, cwd, timeout, env)
        name = f"process `{process.tree.program}`"
        try:
            result = await activity.execution.in_thread(lambda: process.run(activity), name)
        finally:
            process.given_up = True
        if result is None:
            raise asyncio.CancelledError
        return result

    async def _read(self, look: Callable[[Snapshot], T]) -> T:
        try:
            return await self._activity.site.ledger.read(look)
        except StorageFault as fault:
            raise Transient(fault.message) from None


def site_of(ctx: Context[Any]) -> Site:
    """For remit's own adapters."""
    return ctx._activity.site  # pyright: ignore[reportPrivateUsage]


def _number(value: float) -> float:
    if not math.isfinite(value):
        raise bad_input(f"Progress cannot be {value}.", "Give finite numbers.")
    return int(value) if value == int(value) else float(value)
