"""A scope's totals, from its tally."""

from collections import defaultdict
from functools import cache
from typing import Any

import sqlalchemy as sa

from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ..caller import Caller
from ..tables import ATTACHED, CLOSED, CONFIDENCES, KINDS, STATUSES, TALLY, facts_count, scopes, tasks, tasks_count
from ..task_rows import Tally, read_tally
from ..views import ScopeTotals, Stats
from .listings import newest_claim, unclosed_tasks
from .page_tokens import Walk


def totals_fields(tally: Tally) -> dict[str, Any]:
    by_status = {status: tally[tasks_count(status)] for status in STATUSES}
    by_kind, by_confidence = ({each: tally[facts_count(each)] for each in traits} for traits in (KINDS, CONFIDENCES))
    return {
        "tasks": by_status,
        "open_tasks": sum(count for status, count in by_status.items() if status not in CLOSED),
        "submitted_tasks": by_status["submitted"],
        "facts": {"total": sum(by_kind.values()), "by_kind": by_kind, "by_confidence": by_confidence},
        **{name: tally[name] for name in ("blockers_open", "blockers_late", "late_blocked_tasks")},
    }


def stats(snapshot: Snapshot, caller: Caller) -> Stats:
    scope = caller.scope
    tally = read_tally(snapshot, scope)
    current = newest_claim(snapshot, scope, caller.id) or unclosed_tasks(
        snapshot, Walk.begin(tasks, scope, None, tally), 1
    )
    return Stats(**totals_fields(tally), scope=scope, current=current[0] if current else None)


def scope_names(snapshot: Snapshot, limit: int) -> list[str]:
    return snapshot.column(_names, limit)


def every_scope(snapshot: Snapshot) -> list[ScopeTotals]:
    """It reads every row of the board, to count those that are filed under the wrong scope."""
    strays: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for name, table in ATTACHED.items():
        for scope, count in snapshot.rows(_misfiled(table)):
            strays[scope][name] = count
    return [
        ScopeTotals(**totals_fields(dict(zip(TALLY, counts, strict=True))), scope=scope, scope_integrity=strays[scope])
        for scope, *counts in sorted(snapshot.rows(_tallies))
    ]


@Statement
def _names(limit: Param) -> sa.ClauseElement:
    return sa.select(scopes.c.scope).limit(limit)


@Statement
def _tallies() -> sa.ClauseElement:
    return sa.select(scopes)


@cache
def _misfiled(table: sa.Table) -> Statement:
    strays = table.join(tasks, (tasks.c.id == table.c.task) & (tasks.c.scope != table.c.scope))
    return Statement(lambda: sa.select(tasks.c.scope, sa.func.count()).select_from(strays).group_by(tasks.c.scope))
