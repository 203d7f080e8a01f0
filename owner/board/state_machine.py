"""The board's state machine: who may do what to a task, and what status that gives it. It does no I/O."""

from typing import Literal, cast, get_args

from .caller import Caller, DispatcherCaller
from .refusals import refusal
from .tables import Status
from .task_rows import TaskRow

Action = Literal["claim", "fact", "blocker", "verify", "submit", "accept", "reject", "cancel"]

_SAME, _NO, _FROZEN = "same", "E_STATUS", "E_TERMINAL"

# fmt: off
_TABLE: dict[Status, tuple[str, ...]] = {
    #             claim      fact     blocker verify   submit       accept      reject      cancel
    "open":      ("claimed", _SAME,   _SAME,  _NO,     "submitted", _NO,        _NO,        "cancelled"),
    "claimed":   (_SAME,     _SAME,   _SAME,  _SAME,   "submitted", _NO,        _NO,        "cancelled"),
    "submitted": (_NO,       _SAME,   _SAME,  _SAME,   _SAME,       "accepted", "rejected", "cancelled"),
    "rejected":  ("claimed", _SAME,   _SAME,  _NO,     _NO,         _NO,        _NO,        "cancelled"),
    "accepted":  (_FROZEN,   _FROZEN, _SAME,  _FROZEN, _FROZEN,     _FROZEN,    "rejected", _FROZEN),
    "cancelled": (_FROZEN,   _FROZEN, _SAME,  _FROZEN, _FROZEN,     _FROZEN,    "rejected", _FROZEN),
}
# fmt: on

_COLUMN = {action: column for column, action in enumerate(get_args(Action))}

_NEXT: dict[Status, str] = {
    "open": "A worker claims it.",
    "claimed": "Its claimant files facts with evidence paths, then submits it.",
    "submitted": "It is not done until the lead reads its evidence and accepts it. The lead may also reject it.",
    "rejected": "Its claimant claims it again before submitting, or the lead gives it to someone else with `claim`.",
    "accepted": "Its verdict stands until the lead reopens it with `reject`.",
    "cancelled": "Its verdict stands until the lead reopens it with `reject`.",
}


def decide(task: TaskRow, action: Action, caller: Caller, to: str | None = None) -> Status:
    """The task's status after the action, or a refusal. `to` is whom a claim is for."""
    if task.owned_by and action not in ("fact", "blocker") and not isinstance(caller, DispatcherCaller):
        message = f"Task {task.id} is owned: only its dispatcher may {action} it, on its contract's word."
        raise refusal("E_OWNED", message, f"File a blocker if it is wrong. See `remit task show {task.owned_by}`.")
    if action in ("accept", "reject") and not caller.lead:
        raise refusal("E_NOT_LEAD", f"Only the lead may {action} a task, and {caller.id!r} is not one.")
    cell = _TABLE[task.status][_COLUMN[action]]
    if cell == _FROZEN:
        raise refusal(cell, f"Task {task.id} is {task.status}.")
    if action == "claim":
        _check_claim(task, caller, to or caller.id)
    if action == "verify" and (caller.lead or task.claimant != caller.id):
        raise refusal("E_VERIFICATION_ROLE", f"Only the claimant of task {task.id} may verify it, and never a lead.")
    if cell == _NO:
        raise refusal(cell, f"Task {task.id} is {task.status}, so `{action}` does not apply.", next_move(task))
    if action in ("submit", "cancel") and not caller.lead and task.claimant != caller.id:
        if task.claimant is not None:
            raise refusal("E_TASK_CONFLICT", f"Task {task.id} is held by {task.claimant!r}.")
        if action == "cancel":
            raise refusal("E_TASK_CONFLICT", f"You do not hold task {task.id}.", "Ask the lead to cancel it.")
    return task.status if cell == _SAME else cast("Status", cell)


def next_move(task: TaskRow) -> str:
    if task.owned_by:
        return f"Its dispatcher moves it. See `remit task show {task.owned_by}`."
    if task.closed and task.blockers:
        return "The lead reads its late blockers, and reopens it with `reject` so that they can be resolved."
    if task.status == "claimed" and task.verification:
        return "Its claimant does the work, runs its command with `verify`, then submits it."
    return _NEXT[task.status]


def _check_claim(task: TaskRow, caller: Caller, to: str) -> None:
    reassigns = caller.lead and task.status == "rejected"
    concerned = {to} if caller.lead else {to, caller.id}
    if task.claimant is not None and concerned != {task.claimant} and not reassigns:
        raise refusal("E_TASK_CONFLICT", f"Task {task.id} is {task.status}, and held by {task.claimant!r}.")
    if to != caller.id and not caller.lead:
        raise refusal("E_NOT_LEAD", "Only the lead gives a task to someone else.", "Claim it for yourself.")
