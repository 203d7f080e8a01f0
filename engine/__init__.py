"""Define workflows, and read and command their runs."""

from typing import TYPE_CHECKING

from .budget import Budget
from .definition.limit import Limit
from .definition.node import Node
from .definition.retry import Retry
from .definition.workflow import Workflow
from .errors import Correctable, Done, Failure, RemitError, Transient
from .lazy import on_first_use
from .runs.reading.state import (
    Event,
    Message,
    NodeState,
    Page,
    RunBlocked,
    RunCancelled,
    RunError,
    RunFailed,
    RunState,
    Upgrade,
    Usage,
)
from .runs.run import Run
from .runs.versions.check import Check
from .supervisor import ProcessResult, ProcessTimeout
from .worker.context import Context

if TYPE_CHECKING:
    from .agent.agent import Agent
    from .agent.brief import Brief
    from .agent.citations import Citation, Quote
    from .agent.tool import Tool, tool
    from .agent.tool_choice import ToolChoice
    from .definition.schedule import Schedule
    from .flow.failed import Failed
    from .runs.maintenance import Maintenance, WorkerState
    from .runs.reading.team_view import Letter, Member, Team
    from .runs.schedules import ScheduleState

__getattr__ = on_first_use(
    __name__,
    {
        "agent.agent": "Agent",
        "agent.brief": "Brief",
        "agent.tool_choice": "ToolChoice",
        "agent.citations": "Citation Quote",
        "agent.tool": "Tool tool",
        "definition.schedule": "Schedule",
        "flow.failed": "Failed",
        "runs.maintenance": "Maintenance WorkerState",
        "runs.schedules": "ScheduleState",
        "runs.reading.team_view": "Letter Member Team",
    },
)

__all__ = [
    "Agent",
    "Brief",
    "Budget",
    "Check",
    "Citation",
    "Context",
    "Correctable",
    "Done",
    "Event",
    "Failed",
    "Failure",
    "Letter",
    "Limit",
    "Maintenance",
    "Member",
    "Message",
    "Node",
    "NodeState",
    "Page",
    "ProcessResult",
    "ProcessTimeout",
    "Quote",
    "RemitError",
    "Retry",
    "Run",
    "RunBlocked",
    "RunCancelled",
    "RunError",
    "RunFailed",
    "RunState",
    "Schedule",
    "ScheduleState",
    "Team",
    "Tool",
    "ToolChoice",
    "Transient",
    "Upgrade",
    "Usage",
    "WorkerState",
    "Workflow",
    "tool",
]
