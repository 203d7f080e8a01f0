"""The task board: the one record of facts and verdicts."""

from .board import Board
from .caller import Caller
from .given import Verification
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
    "Board",
    "BoardPage",
    "Caller",
    "Fact",
    "Handoff",
    "Move",
    "Receipt",
    "Rejected",
    "ScopeTotals",
    "Stats",
    "TaskDetail",
    "TaskLine",
    "Verification",
    "Verified",
]
