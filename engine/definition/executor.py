"""The one protocol through which the controller knows a kind of node."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ..outcomes import Outcome, Output

if TYPE_CHECKING:
    from ..runs.deferred import Deferred
    from ..worker.attempt import Attempt

T_co = TypeVar("T_co", covariant=True)


class Executor(Protocol):
    """Says what becomes of the value that a node's function returns."""

    @property
    def kind(self) -> str: ...

    @property
    def identity(self) -> object:
        """What it adds to the node's digest."""

    @property
    def bindings(self) -> Sequence[object]:
        """What it stands on that is outside the digest, such as where it acts."""
        ...

    @property
    def synchronous(self) -> bool:
        """True if it calls no `async` code, so that an attempt at a `def` node need never leave its thread."""
        ...

    @property
    def counts_limit_itself(self) -> bool:
        """True if its node's limit counts something that it does, and not its attempts."""
        ...

    def output_type(self, node: str, returns: Any) -> Any:
        """The type of the node's output, given its function's return annotation, which it may refuse."""

    async def execute(self, attempt: "Attempt") -> "Outcome | Deferred":
        """Make one attempt. It awaits only the attempt's own methods, and may raise what a node may."""
        ...


class Acting(Protocol[T_co]):
    """An adapter or an agent, as a workflow sees it. `T_co` is the output of its node."""

    def executor(self) -> Executor: ...
    def types(self) -> tuple[Any, type[T_co]]: ...


class Code:
    """The value is the node's output."""

    kind = "code"
    identity: object = None
    bindings: Sequence[object] = ()
    synchronous = True
    counts_limit_itself = False

    def output_type(self, node: str, returns: Any) -> Any:
        return returns

    async def execute(self, attempt: "Attempt") -> "Outcome | Deferred":
        return Output(attempt.encode(attempt.node.output, await attempt.call_node(), "output"))
