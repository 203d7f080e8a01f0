"""The task board, the one record of facts and verdicts, and the owned tasks that stand on it."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import tables as tables  # Every ledger has them.

if TYPE_CHECKING:
    from .board import Board
    from .caller import Caller
    from .given import Verification
    from .tasks.contract import OwnerContract, Repair, Unmet
    from .tasks.decisions import (
        Advance,
        AskRequester,
        Block,
        Complete,
        Decision,
        RepairStage,
        RetryStage,
        Revise,
        Stage,
        Wait,
    )
    from .tasks.stage_view import StageView
    from .tasks.state import StageState, TaskBlocked, TaskCancelled, TaskEvent, TaskState, TaskView
    from .tasks.task import Task
    from .views import (
        Accepted,
        BoardPage,
        Fact,
        Handoff,
        Move,
        Receipt,
        Rejected,
        ScopeTotals,
        Stats,
        TaskDetail,
        TaskLine,
        Verified,
    )

__all__ = [
    "Accepted",
    "Advance",
    "AskRequester",
    "Block",
    "Board",
    "BoardPage",
    "Caller",
    "Complete",
    "Decision",
    "Fact",
    "Handoff",
    "Move",
    "OwnerContract",
    "Receipt",
    "Rejected",
    "Repair",
    "RepairStage",
    "RetryStage",
    "Revise",
    "ScopeTotals",
    "Stage",
    "StageState",
    "StageView",
    "Stats",
    "Task",
    "TaskBlocked",
    "TaskCancelled",
    "TaskDetail",
    "TaskEvent",
    "TaskLine",
    "TaskState",
    "TaskView",
    "Unmet",
    "Verification",
    "Verified",
    "Wait",
]

_HOMES = "caller given views board tasks.contract tasks.decisions tasks.state tasks.stage_view tasks.task"


def __getattr__(name: str) -> object:
    # On first use, so that a program with only plain runs starts sooner.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    homes = (vars(import_module(f".{home}", __name__)) for home in _HOMES.split())
    return next(home[name] for home in homes if name in home)
