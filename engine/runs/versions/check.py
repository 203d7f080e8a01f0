"""Tell, before a deploy, which unfinished runs its code could not serve."""

from collections.abc import Iterable

import sqlalchemy as sa

from ...ledger.records import RunRow
from ...ledger.schema import definitions, runs
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, among
from ..reading.state import View
from ..store import RunStore, newest_definition

RUNS_NAMED_MAX = 20


class Needed(View):
    """A definition that unfinished runs need."""

    workflow: str
    version: str
    digest: str
    held: bool
    changes: str | None
    """How the newest held version differs, if this one is not held."""
    runs: int
    run_ids: list[str]
    """The first few."""


class Undrained(View):
    """A node that is in flight, or whose processes are not proved dead."""

    run_id: str
    workflow: str
    node: str


class Unsettled(View):
    """An effect that has been dispatched, and whose outcome is not known yet."""

    run_id: str
    workflow: str
    node: str
    effect_id: str


class BoundTask(View):
    """A task whose current stage is bound to a definition that is not held."""

    task_id: int
    workflow: str
    digest: str
    changes: str


class Missing(View):
    """A workflow that open work needs, and that this host's module had and no longer holds, as after a rename."""

    workflow: str
    run_ids: list[str]
    task_ids: list[int]
    """The first few of each."""


class Check(View):
    ok: bool
    code: str | None
    definitions: list[Needed]
    undrained: list[Undrained]
    unsettled: list[Unsettled]
    tasks: list[BoundTask]
    missing: list[Missing]
    """They do not bear on `ok`, since another program may hold them."""


def check(
    snapshot: Snapshot,
    store: RunStore,
    bound: Iterable[tuple[int, str]] = (),
    planned: Iterable[tuple[int, str]] = (),
) -> Check:
    """`bound` gives tasks, each with the digest that it needs; `planned`, each with a workflow that it will need."""
    newest = store.definitions.newest_held()
    needed: list[Needed] = []
    for digest, count in snapshot.rows(_open_counts, list(newest)):
        plan, known = store.plan(snapshot, digest), digest in store.definitions.workflows
        needed.append(
            Needed(
                workflow=plan.workflow,
                version=plan.version,
                digest=digest,
                held=known,
                changes=None if known else plan.differences(newest[plan.workflow].plan),
                runs=count,
                run_ids=snapshot.column(_open_ids, [digest], RUNS_NAMED_MAX),
            )
        )
    busy = snapshot.runs(_busy, [each.digest for each in needed])
    plans = [
        (task, store.plan(snapshot, digest)) for task, digest in bound if digest not in store.definitions.workflows
    ]
    tasks = [
        BoundTask(
            task_id=task, workflow=old.workflow, digest=old.digest, changes=old.differences(newest[old.workflow].plan)
        )
        for task, old in plans
    ]
    ok = all(each.held for each in needed) and not tasks
    return Check(
        ok=ok,
        code=None if ok else "WORKFLOW_CUTOVER_ACTIVE_REFERENCES",
        definitions=sorted(needed, key=lambda each: (each.workflow, each.held, each.digest)),
        undrained=[Undrained(**_place(run)) for run in busy if run.worker or run.processes],
        unsettled=[Unsettled(**_place(run), effect_id=run.effect or "") for run in busy if run.unsettled],
        tasks=tasks,
        missing=_missing(snapshot, store, planned),
    )


def stranded_ids(snapshot: Snapshot, store: RunStore) -> list[str]:
    """Every unfinished run of a held workflow whose version is not held, but for those that a parent will move."""
    digests = [each.digest for each in check(snapshot, store).definitions if not each.held]
    return snapshot.column(_heads, digests)


def _missing(snapshot: Snapshot, store: RunStore, planned: Iterable[tuple[int, str]]) -> list[Missing]:
    once = set(snapshot.column(_taken_by, store.definitions.target)) - store.definitions.newest_held().keys()
    # One that another module has taken since has moved there.
    gone = sorted(id for id in once if snapshot.rows(newest_definition, id)[0][1] == store.definitions.target)
    wanted, found = sorted(planned) if gone else [], list[Missing]()
    for id in gone:
        digests = snapshot.column(_open_counts, [id])
        task_ids = [task for task, workflow in wanted if workflow == id][:RUNS_NAMED_MAX]
        if (run_ids := snapshot.column(_open_ids, digests, RUNS_NAMED_MAX)) or task_ids:
            found.append(Missing(workflow=id, run_ids=run_ids, task_ids=task_ids))
    return found


def _place(run: RunRow) -> dict[str, str]:
    return {"run_id": run.id, "workflow": run.workflow, "node": run.node or ""}


_OPEN = runs.c.ended_ms.is_(None)


@Statement
def _open_counts(workflows: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(runs.c.digest, sa.func.count()).where(_OPEN, runs.c.digest.in_(versions)).group_by(runs.c.digest)


@Statement
def _taken_by(target: Param) -> sa.ClauseElement:
    return sa.select(definitions.c.workflow).where(definitions.c.target == target).distinct()


@Statement
def _open_ids(digests: Param, limit: Param) -> sa.ClauseElement:
    return sa.select(runs.c.id).where(_OPEN, among(runs.c.digest, digests)).limit(limit)


@Statement
def _heads(digests: Param) -> sa.ClauseElement:
    parent = runs.alias("parent")
    awaited = sa.exists().where(parent.c.number == runs.c.parent, parent.c.ended_ms.is_(None))
    return sa.select(runs.c.id).where(_OPEN, among(runs.c.digest, digests), runs.c.superseded | ~awaited)


@Statement
def _busy(digests: Param) -> sa.ClauseElement:
    busy = runs.c.worker.is_not(None) | runs.c.processes.is_not(None) | runs.c.unsettled
    return sa.select(runs).where(_OPEN, among(runs.c.digest, digests), busy)
