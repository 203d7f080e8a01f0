"""All that waits for a person, from one snapshot. Each part reads a bounded number of rows."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from ..delivery import Effect, Fence, fences, store
from ..delivery.effects import receipt_schema
from ..delivery.schema import effects
from ..engine import RunState
from ..engine.artifacts import parse
from ..engine.ledger.records import RunRow
from ..engine.ledger.schema import artifacts, events, runs
from ..engine.ledger.snapshot import Snapshot, runs_by_number
from ..engine.ledger.sql import Param, Statement, among
from ..engine.outcomes import Problem, Reason
from ..engine.runs.definitions import Definitions
from ..engine.runs.state import View
from ..engine.runs.viewer import BRIEF_BYTES_MAX, Viewer, moment
from ..owner import TaskState
from ..owner.rows import cut, fact_columns, fact_fields, gist
from ..owner.tables import LATE, facts, tasks
from ..owner.tasks.dossier import owned, owned_rows
from ..owner.tasks.viewer import TaskViewer
from ..owner.views import LateBlocker

REASONS: tuple[Reason, ...] = "approval", "outcome", "input", "budget", "recovery", "version", "machine", "drain"
SHOWN_MAX = 20
COUNTED_MAX = 1000
FAILED_MS = 24 * 3600 * 1000

_DECIDED = "E_DENIED", "E_RESOLVED_FAILED"
_NUMBER = attrgetter("number")


class Held(View):
    """A run, with what a person needs in order to move it."""

    run: RunState
    effect: Effect | None
    too_large: bool
    """The effect is here without its request, and must be read by itself."""
    receipt_schema: dict[str, Any] | None
    """For an unknown outcome."""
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
    """Each list has the oldest 20 of a kind, so that what is new comes last and moves nothing."""

    runs: list[Held]
    tasks: list[TaskState]
    verdicts: list[Submitted]
    late_blockers: list[Late]
    fences: list[Fence]
    counts: dict[str, int]
    """Of runs by their reason, and of the other lists by their name. Counting stops at 1,000."""
    failed: list[RunState]
    """The newest that have failed in the last day, other than children, stages and denials. They are not counted."""


def read_inbox(snapshot: Snapshot, held: Definitions) -> Inbox:
    found = {reason: sorted(snapshot.column(_waiting(reason))) for reason in REASONS}
    others = {"tasks": _stopped_tasks, "verdicts": _submitted_ids, "late_blockers": _late_ids}
    numbers = {name: sorted(snapshot.column(statement)) for name, statement in others.items()}
    stopped, submitted, late = (each[:SHOWN_MAX] for each in numbers.values())
    standing = fences.standing(snapshot)
    failed = [run for run in snapshot.runs(_failed) if (run.ended_ms or 0) > snapshot.now_ms - FAILED_MS]
    failed = [run for run in failed if Problem.parse(run.failure or "").code not in _DECIDED]
    shown = snapshot.runs(runs_by_number, [number for each in found.values() for number in each[:SHOWN_MAX]])
    return Inbox(
        runs=with_needs(snapshot, held, sorted(shown, key=_NUMBER)),
        tasks=[TaskViewer(snapshot, held, row).state() for row in sorted(owned_rows(snapshot, stopped), key=_NUMBER)],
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
        failed=Viewer(snapshot, held, brief=True).states(failed),
    )


def with_needs(snapshot: Snapshot, held: Definitions, rows: Sequence[RunRow]) -> list[Held]:
    ids = [run.errand for run in rows if run.errand and run.reason in ("approval", "outcome")]
    large = set(snapshot.column(_large, ids))
    made = store.by_ids(snapshot, ids)
    shown = {each.id: each for each in store.views(snapshot, [row for row in made if row.id not in large])}
    shown |= {row.id: store.as_effect(row, request=None) for row in made if row.id in large}
    return [
        Held(
            run=state,
            effect=shown.get(run.errand or ""),
            too_large=run.errand in large,
            receipt_schema=receipt_schema(snapshot, held, run, run.node) if run.reason == "outcome" else None,
            answerers=parse(snapshot.column(_asked, run.number)[0]).get("answerers") if run.reason == "input" else None,
        )
        for run, state in zip(rows, Viewer(snapshot, held, brief=True).states(rows), strict=True)
    ]


@cache
def _waiting(reason: Reason) -> Statement:
    needs_someone = {
        "outcome": runs.c.for_person
        | sa.exists().where(effects.c.id == runs.c.errand, effects.c.state + "" == "unknown"),
        "recovery": runs.c.task.is_(None),  # A stage's is for its task's owner.
        "drain": runs.c.worker.is_(None),
    }.get(reason, sa.true())
    chosen = sa.select(runs.c.number).where(runs.c.status == "waiting", runs.c.reason == reason, needs_someone)
    return Statement(lambda: chosen.limit(COUNTED_MAX))


@Statement
def _failed() -> sa.ClauseElement:
    newest = (
        sa.select(runs).where(runs.c.status == "failed").order_by(runs.c.number.desc()).limit(COUNTED_MAX).subquery()
    )
    alone = sa.select(newest).where(newest.c.parent.is_(None), newest.c.task.is_(None))
    return alone.order_by(newest.c.number.desc()).limit(SHOWN_MAX)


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
    return sa.select(owned.c.number).where(*stopped).limit(COUNTED_MAX)


@Statement
def _submitted_ids() -> sa.ClauseElement:
    return sa.select(tasks.c.id).where(tasks.c.status == "submitted", tasks.c.owned_by.is_(None)).limit(COUNTED_MAX)


@Statement
def _submitted(ids: Param) -> sa.ClauseElement:
    chosen = sa.select(tasks.c.id, tasks.c.scope, gist(tasks.c.title), tasks.c.claimant, tasks.c.submitted_ms)
    return chosen.where(among(tasks.c.id, ids)).order_by(tasks.c.id)


@Statement
def _late_ids() -> sa.ClauseElement:
    return sa.select(facts.c.id).where(sa.text(LATE)).limit(COUNTED_MAX)


@Statement
def _late(ids: Param) -> sa.ClauseElement:
    columns = gist(tasks.c.title), *tasks.c["status", "claimant", "scope", "owned_by"], *fact_columns(whole=False)
    joined = facts.join(tasks, (tasks.c.id == facts.c.task) & (tasks.c.scope == facts.c.scope))
    return sa.select(*columns).select_from(joined).where(among(facts.c.id, ids)).order_by(facts.c.id)
