"""What the engine tells a host's telemetry. With none, each place that would tell costs one test."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Protocol

from .ledger.transaction import Transaction
from .outcomes import Outcome

if TYPE_CHECKING:
    from .runs.draft import Draft
    from .worker.activity import Activity
    from .worker.attempt import Attempt

Facts = dict[str, str | int]


class Observer(Protocol):
    def caller(self) -> str | None:
        """The W3C `traceparent` of the code that is starting a run."""

    def saved(self, tx: Transaction, draft: "Draft") -> None: ...

    def task_closed(self, tx: Transaction, task: int) -> None: ...

    def committed(self, seconds: float) -> None: ...

    def attempting(self, attempt: "Attempt") -> AbstractContextManager[object]:
        """Around the attempt's code. It is told again once the outcome is on disk."""
        ...

    def concluded(self, attempt: "Attempt", outcome: Outcome | None) -> None: ...

    def doing(self, activity: "Activity", name: str, facts: Facts) -> AbstractContextManager[object]:
        """Around a call to the outside. `facts` may grow inside the block."""
        ...
