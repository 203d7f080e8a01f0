"""Tell, before a deploy, which unfinished runs its code could not serve."""

import sqlalchemy as sa

from ..ledger.schema import definitions, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among
from .definitions import Definitions
from .state import View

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


class Check(View):
    ok: bool
    code: str | None
    definitions: list[Needed]
    undrained: list[Undrained]


def check(snapshot: Snapshot, held: Definitions) -> Check:
    newest = held.newest_held()
    needed: list[Needed] = []
    for digest, count in snapshot.rows(_open_counts, list(newest)):
        plan, known = held.plan(snapshot, digest), digest in held.held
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
    busy = snapshot.rows(_undrained, [each.digest for each in needed])
    ok = all(each.held for each in needed)
    return Check(
        ok=ok,
        code=None if ok else "WORKFLOW_CUTOVER_ACTIVE_REFERENCES",
        definitions=sorted(needed, key=lambda each: (each.workflow, each.held, each.digest)),
        undrained=[Undrained(run_id=id, workflow=workflow, node=node) for id, workflow, node in busy],
    )


def stranded_ids(snapshot: Snapshot, held: Definitions) -> list[str]:
    """Every unfinished run of a held workflow whose version is not held."""
    digests = [each.digest for each in check(snapshot, held).definitions if not each.held]
    return snapshot.column(_open_ids, digests, 2**62)


_OPEN = runs.c.ended_ms.is_(None)


@Statement
def _open_counts(workflows: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(runs.c.digest, sa.func.count()).where(_OPEN, runs.c.digest.in_(versions)).group_by(runs.c.digest)


@Statement
def _open_ids(digests: Param, limit: Param) -> sa.ClauseElement:
    return sa.select(runs.c.id).where(_OPEN, among(runs.c.digest, digests)).limit(limit)


@Statement
def _undrained(digests: Param) -> sa.ClauseElement:
    busy = runs.c.worker.is_not(None) | runs.c.processes.is_not(None)
    return sa.select(runs.c.id, runs.c.workflow, runs.c.node).where(_OPEN, among(runs.c.digest, digests), busy)
