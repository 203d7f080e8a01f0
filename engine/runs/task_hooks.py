"""To the engine, a task is a label on its runs. A transaction tells of the task when one of those changes `phase`."""

from typing import Any, Protocol

from ..ledger.records import RunRow
from ..ledger.snapshot import Snapshot
from ..ledger.transaction import Transaction
from .children.fanout import shown_reason


class TaskHooks(Protocol):
    def look(self, tx: Transaction) -> None:
        """Called in each round of a worker's upkeep."""

    def is_going_on(self, snapshot: Snapshot) -> bool: ...

    def view(self, read: Any) -> Any:
        """What a node gets as `ctx.ledger`."""

    def keyed_ms(self, snapshot: Snapshot, task: int) -> int | None:
        """When the task was opened, if that was under a key."""


def phase(run: RunRow) -> object:
    # One child's wait can follow another's with no change of reason. The problem names the child.
    behind = run.problem if run.reason == "children" else None
    wait = run.for_person and (shown_reason(run), behind)
    return run.ended_ms, wait, run.status == "paused", run.digest, run.generation
