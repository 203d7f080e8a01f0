"""The task board, the one record of facts and verdicts, and the owned tasks that stand on it."""

from typing import TYPE_CHECKING

from ..engine.lazy import on_first_use
from .board import tables as tables  # Every ledger has them.

if TYPE_CHECKING:
    from .board.arguments import Verification
    from .board.board import Board
    from .board.caller import Caller
    from .board.team_tools import board_tools, lead_tools, team_tasks, unclosed_team_tasks
    from .board.views import (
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
    from .ledger_access.adapter import Commands
    from .ledger_access.commands import (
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
    from .ledger_access.view import LedgerView
    from .tasks.contracts.contract import OwnerContract, Repair, Unmet
    from .tasks.contracts.stage_view import StageView
    from .tasks.owners.agent import agent_owner
    from .tasks.owners.decisions import (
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
    from .tasks.record import Notify
    from .tasks.state import StageState, TaskBlocked, TaskCancelled, TaskEvent, TaskState, TaskView
    from .tasks.task import Task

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
    "unclosed_team_tasks",
]

__getattr__ = on_first_use(
    __name__,
    {
        "board.board": "Board",
        "board.caller": "Caller",
        "ledger_access.adapter": "Commands",
        "ledger_access.commands": "AmendTask AnswerRun AnswerTask CancelRun CancelTask Command "
        "ConfirmStage DecideEffect Given OpenTask StartRun",
        "ledger_access.view": "LedgerView",
        "tasks.record": "Notify",
        "board.arguments": "Verification",
        "tasks.owners.agent": "agent_owner",
        "tasks.contracts.contract": "OwnerContract Repair Unmet",
        "tasks.owners.decisions": "Advance AskRequester Block Complete Decision "
        "RepairStage RetryStage Revise Stage Wait",
        "tasks.contracts.stage_view": "StageView",
        "tasks.state": "StageState TaskBlocked TaskCancelled TaskEvent TaskState TaskView",
        "tasks.task": "Task",
        "board.team_tools": "board_tools lead_tools team_tasks unclosed_team_tasks",
        "board.views": "Accepted BoardPage Fact Handoff Move Receipt Rejected ScopeTotals "
        "Stats TaskDetail TaskLine Verified",
    },
)
