"""Delete runs and tasks in the caller's transaction, keeping their keys and marking their artifacts as loose."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cache
from itertools import chain

import sqlalchemy as sa

from ....engine.artifacts import as_text
from ....engine.ledger.schema import artifacts, events, members, runs, spent_keys
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, among, insert
from ....engine.runs.agents.team import scope_of
from ....engine.runs.pruned_keys import TASKS
from ....owner.board.tables import ATTACHED, TALLY, facts, facts_count, scopes, tasks, tasks_count
from ....owner.board.task_rows import in_scope, read_tally
from ....owner.tasks.table import owned
from ..tables import TABLES, names
from .mentions import mentioned, texts_of

OF_A_RUN = [table for table in TABLES if "run" in table.c]
OF_A_TASK = list(ATTACHED.values())

_SPEND = insert(spent_keys, names(spent_keys))
_PUT_SCOPE = insert(scopes, ("scope", *TALLY), on_conflict="replace")
_ADD_EVENT = insert(events, ("at_ms", "kind", "generation", "data"))


def remove(tx: Snapshot, numbers: Sequence[int], task_ids: Sequence[int] = ()) -> None:
    # First, so that SQLite never gives the number of an event that is about to go to another.
    tx.rows(_ADD_EVENT, tx.now_ms, "ledger.pruned", 1, as_text({"runs": len(numbers), "tasks": len(task_ids)}))
    keys = tx.rows(_keys_of_runs, list(numbers))
    refs = _remove_boards_of_teams(tx, numbers) | delete(tx, runs.c.number, numbers)
    refs = refs.union(*(delete(tx, table.c.run, numbers) for table in OF_A_RUN))
    if task_ids:
        keys += [(TASKS, key, id, str(id), *rest, None, None) for key, id, *rest in tx.rows(_task_keys, list(task_ids))]
        refs |= _remove_tasks(tx, task_ids)
    if keys:
        tx.database.write(_SPEND, keys)
    loosen(tx, refs)


def delete(tx: Snapshot, column: sa.Column[object], values: Sequence[object]) -> set[str]:
    """Gives what the rows mentioned."""
    return mentioned(tx.rows(_deleting(column), list(values)))


def loosen(tx: Snapshot, refs: Collection[str]) -> None:
    """Each marking has a number of its own, so a sweep can tell one that was made after it had looked."""
    if refs:
        tx.rows(_loosen, 1 + secrets.randbits(62), sorted(refs))


def _remove_boards_of_teams(tx: Snapshot, numbers: Sequence[int]) -> set[str]:
    """A team's scope is its run's alone, unless someone has opened an owned task in it."""
    heads = tx.rows(_team_heads, list(numbers))
    named = [scope_of(id, generation) for id, latest in heads for generation in range(1, latest + 1)]
    if not (found := tx.column(_scopes, named) if named else []):
        return set()
    tx.database.exclude_others()
    boards = {scope: tx.column(in_scope, scope) for scope in found}
    boards = {scope: ids for scope, ids in boards.items() if not tx.rows(_any_owned, ids)}
    ids, columns = list(chain(*boards.values())), (tasks.c.id, *(table.c.task for table in OF_A_TASK))
    return delete(tx, scopes.c.scope, list(boards)).union(*(delete(tx, column, ids) for column in columns))


def _remove_tasks(tx: Snapshot, ids: Sequence[int]) -> set[str]:
    board = tx.rows(_on_the_board, list(ids))
    all_ids = [id for id, _, _ in board]
    gone = defaultdict[str, Counter[str]](Counter)
    for _, scope, status in board:
        gone[scope][tasks_count(status)] += 1
    for scope, kind, confidence in tx.rows(_facts, all_ids):
        gone[scope].update([facts_count(kind), facts_count(confidence)])
    for scope, counts in gone.items():
        counts["revision"] = -1
        tx.rows(_PUT_SCOPE, scope, *(max(0, total - counts[name]) for name, total in read_tally(tx, scope).items()))
    columns = owned.c.number, tasks.c.id, events.c.task, *(table.c.task for table in OF_A_TASK)
    return {ref for column in columns for ref in delete(tx, column, all_ids)}


@cache
def _deleting(column: sa.Column[object]) -> Statement:
    table = column.table

    def build(values: Param) -> sa.ClauseElement:
        deleting = table.delete().where(column.is_not(None), among(column, values))
        return deleting.returning(*table.c[texts_of(table)]) if texts_of(table) else deleting

    return Statement(build)


@Statement
def _keys_of_runs(numbers: Param) -> sa.ClauseElement:
    return sa.select(*runs.c[names(spent_keys)]).where(among(runs.c.number, numbers), runs.c.key + "" != "")


@Statement
def _team_heads(numbers: Param) -> sa.ClauseElement:
    has_team = sa.exists().where(members.c.run == runs.c.number) | (runs.c.generation > 1)
    return sa.select(runs.c.id, runs.c.generation).where(among(runs.c.number, numbers), has_team)


@Statement
def _scopes(named: Param) -> sa.ClauseElement:
    return sa.select(scopes.c.scope).where(among(scopes.c.scope, named))


@Statement
def _any_owned(ids: Param) -> sa.ClauseElement:
    return sa.select(owned.c.number).where(among(owned.c.number, ids)).limit(1)


@Statement
def _task_keys(ids: Param) -> sa.ClauseElement:
    chosen = sa.select(owned.c.key, owned.c.number, tasks.c.status, tasks.c.closed_ms)
    return chosen.where(among(owned.c.number, ids), tasks.c.id == owned.c.number, owned.c.key + "" != "")


@Statement
def _on_the_board(ids: Param) -> sa.ClauseElement:
    chosen = sa.select(*tasks.c["id", "scope", "status"])
    return chosen.where(tasks.c.owned_by.is_not(None), among(tasks.c.owned_by, ids))


@Statement
def _facts(ids: Param) -> sa.ClauseElement:
    return sa.select(*facts.c["scope", "kind", "confidence"]).where(among(facts.c.task, ids))


@Statement
def _loosen(mark: Param, refs: Param) -> sa.ClauseElement:
    return artifacts.update().where(among(artifacts.c.ref, refs)).values(loose=mark)
