"""The task board, the one record of facts and verdicts, and the owned tasks that stand on it."""

from typing import TYPE_CHECKING

from ..engine.lazy import on_first_use
from . import tables as tables  # Every ledger has them.

if TYPE_CHECKING:
    from .board import Board
    from .caller import Caller
    from .commanding import Commands
    from .commands import (
        AmendTask,
        AnswerRun,
        AnswerTask,
        CancelRun,
        CancelTask,
        Command,
        ConfirmStage,
        DecideEffect,
        Given,
        OpenTask,
        StartRun,
    )
    from .given import Verification
    from .ledger_view import LedgerView
    from .tasks.agent_owner import agent_owner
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
    from .tasks.dossier import Notify
    from .tasks.stage_view import StageView
    from .tasks.state import StageState, TaskBlocked, TaskCancelled, TaskEvent, TaskState, TaskView
    from .tasks.task import Task
    from .team_tools import board_tools, lead_tools, team_tasks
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
    "AmendTask",
    "AnswerRun",
    "AnswerTask",
    "AskRequester",
    "Block",
    "Board",
    "BoardPage",
    "Caller",
    "CancelRun",
    "CancelTask",
    "Command",
    "Commands",
    "Complete",
    "ConfirmStage",
    "DecideEffect",
    "Decision",
    "Fact",
    "Given",
    "Handoff",
    "LedgerView",
    "Move",
    "Notify",
    "OpenTask",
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
    "StartRun",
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
    "agent_owner",
    "board_tools",
    "lead_tools",
    "team_tasks",
]

__getattr__ = on_first_use(
    __name__,
    {
        "board": "Board",
        "caller": "Caller",
        "commanding": "Commands",
        "commands": "AmendTask AnswerRun AnswerTask CancelRun CancelTask Command "
        "ConfirmStage DecideEffect Given OpenTask StartRun",
        "ledger_view": "LedgerView",
        "tasks.dossier": "Notify",
        "given": "Verification",
        "tasks.agent_owner": "agent_owner",
        "tasks.contract": "OwnerContract Repair Unmet",
        "tasks.decisions": "Advance AskRequester Block Complete Decision RepairStage RetryStage Revise Stage Wait",
        "tasks.stage_view": "StageView",
        "tasks.state": "StageState TaskBlocked TaskCancelled TaskEvent TaskState TaskView",
        "tasks.task": "Task",
        "team_tools": "board_tools lead_tools team_tasks",
        "views": "Accepted BoardPage Fact Handoff Move Receipt Rejected ScopeTotals Stats TaskDetail TaskLine Verified",
    },
)
