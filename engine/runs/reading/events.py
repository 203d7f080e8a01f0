"""Read a run's events."""

from typing import Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from ...artifacts import parse
from ...definition.plan import RESULT
from ...ledger.records import RunRow
from ...ledger.schema import events, steps
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement
from ...limits import PAGE_MAX
from .state import Event
from .viewer import moment

E = TypeVar("E")

# An output's reference is stored once, in its step. A node that runs again does so in another generation.
_OUTPUT = sa.select(steps.c.output).where(*(steps.c[name] == events.c[name] for name in ("run", "generation", "node")))
EVENT = sa.select(
    *events.c["seq", "at_ms", "kind", "generation", "node", "attempt", "data"],
    sa.case((events.c.kind == "node.succeeded", _OUTPUT.scalar_subquery())),
)


class Stretch(NamedTuple, Generic[E]):
    events: list[E]
    last: int
    """The `seq` to go on after."""
    has_more: bool


def run_events(snapshot: Snapshot, run: RunRow, after: int, limit: int = PAGE_MAX) -> Stretch[Event]:
    found = selected(snapshot, run, _after, after, limit)
    shown = [each for each in found if each.node != RESULT or each.kind not in ("node.started", "node.succeeded")]
    return Stretch(shown, found[-1].seq if found else after, len(found) == limit)


def selected(snapshot: Snapshot, run: RunRow, statement: Statement, *arguments: object) -> list[Event]:
    """By a statement that is built on `EVENT`, and takes the run's number first."""
    return [
        Event(
            seq=seq,
            run_id=run.id,
            at=moment(at_ms),
            kind=kind,
            generation=generation,
            node=node,
            attempt=attempt,
            data=parse(data or "{}") | ({"output": output} if output else {}),
        )
        for seq, at_ms, kind, generation, node, attempt, data, output in snapshot.rows(
            statement, run.number, *arguments
        )
    ]


@Statement
def _after(run: Param, after: Param, limit: Param) -> sa.ClauseElement:
    # A run's events are written under its row's lock, so on PostgreSQL too they commit in the order of `seq`.
    return EVENT.where(events.c.run == run, events.c.seq > after).order_by(events.c.seq).limit(limit)
