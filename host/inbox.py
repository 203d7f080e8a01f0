"""All that waits for a person, from one snapshot."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from ..delivery import Effect, Fence, fences, records
from ..delivery.commands import receipt_schema
from ..delivery.schema import effects
from ..engine import RunError, RunState
from ..engine.artifacts import CorruptArtifact, parse
from ..engine.ledger.records import RunRow
from ..engine.ledger.schema import artifacts, events, runs
from ..engine.ledger.snapshot import Snapshot, runs_by_number
from ..engine.ledger.sql import Param, Statement, among
from ..engine.outcomes import Problem, Reason
from ..engine.runs.reading.state import View
from ..engine.runs.reading.viewer import BRIEF_BYTES_MAX, Viewer, moment
from ..engine.runs.store import RunStore
from ..owner import TaskState
from ..owner.board.reading.records import cut, fact_columns, fact_fields, gist
from ..owner.board.tables import LATE, facts, tasks
from ..owner.board.views import LateBlocker
from ..owner.tasks.table import owned, owned_rows
from ..owner.tasks.viewer import TaskViewer

REASONS: tuple[Reason, ...] = "approval", "outcome", "input", "budget", "recovery", "version", "machine", "drain"
SHOWN_MAX = 20
COUNTED_MAX = 1000
FAILED_MS = 24 * 3600 * 1000
FAILED_READ_MAX = 10_000
"""No index has the time of a failure, so only this many of the newest failed runs are looked at."""

_DECIDED = "E_DENIED", "E_RESOLVED_FAILED"
_NUMBER = attrgetter("number")


class Held(View):
    """A run, with what a person needs in order to move it."""

    run: RunState
    """In the inbox, its nodes' outputs and evidence are left out."""
    effect: Effect | None
    too_large: bool
    """The effect is here without its request, and must be read by itself."""
    damage: RunError | None
    """Why its effect cannot be read."""
    signal: str | None
    """The one that it waits for."""
    value_schema: dict[str, Any] | None
    """Of that signal's payload, or of the receipt for an unknown outcome."""
    answerers: list[str] | None
    """The only ones who may answer its question, if its agent names any."""


class Submitted(View):
    task_id: int
    scope: str
    title: str
    claimant: str | None
    at: datetime


class Late(LateBlocker):
    scope: str
    owned_by: int | None
    """The owned task to reopen, if it is on one or on a stage of one."""


class Inbox(View):
    """Each list has the oldest 20 of a kind."""

    runs: list[Held]
    tasks: list[TaskState]
    verdicts: list[Submitted]
    late_blockers: list[Late]
    fences: list[Fence]
    counts: dict[str, int]
    """Of runs by their reason, and of the other lists by their name. Counting stops at 1,000."""
    failed: list[RunState]
    """The latest to fail in the last day, other than children, stages and denials. They are not counted."""


class _Glance(Viewer):
    """Reads only the values that say why runs have stopped. Their nodes' outputs could be 4 MiB for each."""

    def __init__(self, snapshot: Snapshot, store: RunStore, rows: Sequence[RunRow]) -> None:
        super().__init__(snapshot, store, brief=True)
        problems = (Problem.parse(text) for run in rows if (text := run.problem or run.failure))
        self._wanted = {run.input for run in rows} | {ref for each in problems for ref in each.evidence}

    def load(self, refs: list[str]) -> None:
        super().load([ref for ref in refs if ref in self._wanted])


def read_inbox(snapshot: Snapshot, store: RunStore) -> Inbox:
    found = {reason: snapshot.column(_waiting(reason)) for reason in REASONS}
    others = {"tasks": _stopped_tasks, "verdicts": _submitted_ids, "late_blockers": _late_ids}
    numbers = {name: snapshot.column(statement) for name, statement in others.items()}
    stopped, submitted, late = (each[:SHOWN_MAX] for each in numbers.values())
    standing = fences.standing(snapshot)
    failed = snapshot.runs(runs_by_number, snapshot.column(_failed, snapshot.now_ms - FAILED_MS))
    failed.sort(key=attrgetter("ended_ms", "number"), reverse=True)
    shown = snapshot.runs(runs_by_number, [number for each in found.values() for number in each[:SHOWN_MAX]])
    return Inbox(
        runs=with_needs(snapshot, store, sorted(shown, key=_NUMBER), _Glance(snapshot, store, shown)),
        tasks=[TaskViewer(snapshot, store, row).state() for row in sorted(owned_rows(snapshot, stopped), key=_NUMBER)],
        verdicts=[
            Submitted(task_id=id, scope=scope, title=cut(title=title)["title"], claimant=claimant, at=moment(at_ms))
            for id, scope, title, claimant, at_ms in snapshot.rows(_submitted, submitted)
        ],
        late_blockers=[
            Late(**fact_fields(fact, whole=False, title=title), status=status, claimant=by, scope=scope, owned_by=owner)
            for title, status, by, scope, owner, *fact in snapshot.rows(_late, late)
        ],
        fences=standing,
        counts={name: len(each) for name, each in (found | numbers).items()} | {"fences": len(standing)},
        failed=_Glance(snapshot, store, failed).states(failed),
    )


def with_needs(snapshot: Snapshot, store: RunStore, rows: Sequence[RunRow], viewer: Viewer | None = None) -> list[Held]:
    ids = [run.effect for run in rows if run.effect and run.reason in ("approval", "outcome")]
    large = set(snapshot.column(_large, ids))
    shown, damage = dict[str | None, Effect](), dict[str | None, RunError]()
    for row in records.by_ids(snapshot, ids):
        try:
            shown[row.id] = (
                records.as_effect(row, request=None) if row.id in large else records.views(snapshot, [row])[0]
            )
        except CorruptArtifact as error:  # It must not hide all else that waits.
            damage[row.id] = RunError(code=error.code, message=error.message)
    return [
        Held(
            run=state,
            effect=shown.get(run.effect),
            too_large=run.effect in large,
            damage=damage.get(run.effect),
            signal=run.node if run.reason == "signal" else None,
            value_schema=receipt_schema(snapshot, store, run, run.node)
            if run.reason in ("outcome", "signal")
            else None,
            answerers=parse(snapshot.column(_asked, run.number)[0]).get("answerers") if run.reason == "input" else None,
        )
        for run, state in zip(rows, (viewer or Viewer(snapshot, store, brief=True)).states(rows), strict=True)
    ]


def _oldest(
    number: sa.ColumnElement[int], *wanted: sa.ColumnExpressionArgument[bool] | sa.TextClause
) -> sa.Select[Any]:
    # The sum keeps the planner from walking a whole history in the order of its key.
    return sa.select(number).where(*wanted).order_by(number + 0).limit(COUNTED_MAX)


@cache
def _waiting(reason: Reason) -> Statement:
    needs_someone = {
        "outcome": runs.c.for_person
        | sa.exists().where(effects.c.id == runs.c.effect, effects.c.state + "" == "unknown"),
        "recovery": runs.c.task.is_(None),  # A stage's is for its task's owner.
        "drain": runs.c.worker.is_(None),
    }.get(reason, sa.true())
    return Statement(lambda: _oldest(runs.c.number, runs.c.status == "waiting", runs.c.reason == reason, needs_someone))


@Statement
def _failed(since_ms: Param) -> sa.ClauseElement:
    failed = sa.select(*runs.c["number", "parent", "task", "ended_ms", "failure"]).where(runs.c.status == "failed")
    newest = failed.order_by(runs.c.number.desc()).limit(FAILED_READ_MAX).subquery().c
    # Within a message the quotes are escaped, so only the failure's own code matches.
    undecided = (~newest.failure.contains(f'"code":"{code}"') for code in _DECIDED)
    alone = newest.ended_ms > since_ms, newest.parent.is_(None), newest.task.is_(None), *undecided
    return (
        sa.select(newest.number).where(*alone).order_by(newest.ended_ms.desc(), newest.number.desc()).limit(SHOWN_MAX)
    )


@Statement
def _large(ids: Param) -> sa.ClauseElement:
    earlier = effects.alias("earlier")
    refs = effects.c.request, earlier.c.request, earlier.c.receipt
    sizes = [
        sa.select(sa.func.length(artifacts.c.body)).where(artifacts.c.ref == ref).scalar_subquery() for ref in refs
    ]
    chosen = sa.select(effects.c.id).select_from(effects.outerjoin(earlier, earlier.c.id == effects.c.earlier))
    return chosen.where(among(effects.c.id, ids), sa.or_(*(size > BRIEF_BYTES_MAX for size in sizes)))


@Statement
def _asked(run: Param) -> sa.ClauseElement:
    its = events.c.run == run, events.c.kind == "agent.asked"
    return sa.select(events.c.data).where(*its).order_by(events.c.seq.desc()).limit(1)


@Statement
def _stopped_tasks() -> sa.ClauseElement:
    """Not those that wait for a run, which is listed itself."""
    stopped = owned.c.closed == sa.false(), owned.c.behind.is_(None), owned.c.reason != "paused"
    return _oldest(owned.c.number, *stopped)


@Statement
def _submitted_ids() -> sa.ClauseElement:
    return _oldest(tasks.c.id, tasks.c.status == "submitted", tasks.c.owned_by.is_(None))


@Statement
def _submitted(ids: Param) -> sa.ClauseElement:
    chosen = sa.select(tasks.c.id, tasks.c.scope, gist(tasks.c.title), tasks.c.claimant, tasks.c.submitted_ms)
    return chosen.where(among(tasks.c.id, ids)).order_by(tasks.c.id)


@Statement
def _late_ids() -> sa.ClauseElement:
    return _oldest(facts.c.id, sa.text(LATE))


@Statement
def _late(ids: Param) -> sa.ClauseElement:
    columns = gist(tasks.c.title), *tasks.c["status", "claimant", "scope", "owned_by"], *fact_columns(whole=False)
    joined = facts.join(tasks, (tasks.c.id == facts.c.task) & (tasks.c.scope == facts.c.scope))
    return sa.select(*columns).select_from(joined).where(among(facts.c.id, ids)).order_by(facts.c.id)
