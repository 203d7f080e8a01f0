"""What a run's row keeps of its children: enough for transitions, which read nothing else."""

from typing import Literal, NamedTuple

import msgspec

from ...ledger.records import RunRow
from ...outcomes import Reason


class Fanout(msgspec.Struct, frozen=True, omit_defaults=True):
    """The first three count every child of the run. The rest is of one node's items, which are in their own table."""

    open: int = 0
    blocked: int = 0
    """Of the open ones, those that wait for a person."""
    behind: Reason | None = None
    """What the first of those waits for, when all are blocked."""
    node: str | None = None
    live: bool = False
    """False once the node has failed. A retry takes its items up again."""
    total: int = 0
    started: int = 0
    round: int = 1
    fault: int | None = None
    """The child whose failure fails the node, or `OVERDUE`."""
    deadline_ms: int | None = None
    keeps: bool = False
    """Children that have succeeded under other code stand."""

    @property
    def is_busy(self) -> bool:
        return self.open > 0 or self.has_more

    @property
    def has_more(self) -> bool:
        return self.live and self.fault is None and self.started < self.total


OVERDUE = 0
_NONE = Fanout()
_decode = msgspec.json.Decoder(Fanout).decode


class Order(NamedTuple):
    """A command that a run passes on to its open children.

    A `cancel` leaves a child that is ending to its clean-up, stuck or not. A second cancel is to `insist`.
    """

    verb: Literal["pause", "resume", "cancel", "insist", "abort", "retry", "upgrade"]
    digest: str = ""
    keep: bool = False


def fanout_of(run: RunRow) -> Fanout:
    return _decode(run.fanout) if run.fanout else _NONE


def set_fanout(run: RunRow, fanout: Fanout, **changes: object) -> Fanout:
    fanout = msgspec.structs.replace(fanout, **changes)
    run.fanout = None if fanout == _NONE else msgspec.json.encode(fanout).decode()
    return fanout


def drop_items(run: RunRow) -> None:
    if run.fanout:
        set_fanout(run, Fanout((old := fanout_of(run)).open, old.blocked))


def shown_reason(run: RunRow) -> Reason | None:
    """A run whose children are all blocked waits for what they do."""
    return (fanout_of(run).behind or run.reason) if run.reason == "children" and run.for_person else run.reason


def family_of(run: RunRow) -> int:
    """Names the task, or the first root run, whose effect history the run shares."""
    return -run.task if run.task else run.family or run.root or run.number
