"""Define workflows, and read and command their runs."""

from .definition.node import Node
from .definition.retry import Retry
from .definition.workflow import Workflow
from .errors import Done, Failure, RemitError, Transient
from .runs.cutover import Check
from .runs.run import Run
from .runs.state import Event, NodeState, Page, RunBlocked, RunCancelled, RunError, RunFailed, RunState, Upgrade
from .supervisor import ProcessResult, ProcessTimeout
from .worker.context import Context

__all__ = [
    "Check",
    "Context",
    "Done",
    "Event",
    "Failure",
    "Node",
    "NodeState",
    "Page",
    "ProcessResult",
    "ProcessTimeout",
    "RemitError",
    "Retry",
    "Run",
    "RunBlocked",
    "RunCancelled",
    "RunError",
    "RunFailed",
    "RunState",
    "Transient",
    "Upgrade",
    "Workflow",
]
