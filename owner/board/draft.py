"""A task under the board's lock. Changing it through a draft keeps the scope's totals true."""

from functools import cache
from operator import attrgetter
from typing import Any, Self

import sqlalchemy as sa

from ...engine.ledger.sql import Param, Statement, insert, update
from ...engine.ledger.transaction import Transaction
from .arguments import NewFact
from .caller import Caller
from .state_machine import next_move
from .tables import CLOSED, TALLY, UNRESOLVED, Status, facts, facts_count, scopes, tasks, tasks_count
from .task_rows import TASK_COLUMNS, Tally, TaskRow, find_task, read_tally
from .views import Notice

_CHANGING = TASK_COLUMNS[TASK_COLUMNS.index("updated_ms") :]
_changing_values = attrgetter(*_CHANGING)
_UPDATE_TASK = update(tasks, _CHANGING)
_PUT_SCOPE = insert(scopes, ("scope", *TALLY), on_conflict="replace")


class Draft:
    """Its methods write and refuse nothing, so every refusal comes before the first of them."""

    def __init__(self, tx: Transaction, caller: Caller, tally: Tally, task: TaskRow) -> None:
        self.tx = tx
        self.caller = caller
        self.task = task
        self._tally = tally
        self._tally["revision"] += 1

    @classmethod
    def of(cls, tx: Transaction, caller: Caller, task: int) -> Self:
        tx.exclude_others()
        return cls(tx, caller, read_tally(tx, caller.scope), find_task(tx, caller.scope, task))

    @classmethod
    def new(cls, tx: Transaction, caller: Caller, title: str, note: str | None, verification: str | None) -> Self:
        tx.exclude_others()
        tally = read_tally(tx, caller.scope)
        task = TaskRow(0, caller.scope, caller.id, tx.now_ms, verification, tx.now_ms)
        values = {name: getattr(task, name) for name in TASK_COLUMNS[1:]}
        task.id = tally["last_task"] = _add(tx, tasks, **values, title=title.encode(), note=note and note.encode())
        tally[tasks_count("open")] += 1
        return cls(tx, caller, tally, task)

    def attach(self, table: sa.Table, **values: object) -> int:
        """Add a row that belongs to the task, in the caller's name."""
        return _add(self.tx, table, task=self.task.id, scope=self.task.scope, author=self.caller.id, **values)

    def file(self, fact: NewFact) -> int:
        task = self.task
        values = fact._asdict() | {"statement": fact.statement.encode()}
        id = self.attach(facts, **values, at_ms=self.tx.now_ms, late=task.closed)
        task.latest_fact = self._tally["last_fact"] = id
        task.fact_count += 1
        for trait in fact.kind, fact.confidence:
            self._tally[facts_count(trait)] += 1
        resolved = len(self.tx.execute(_resolve, id, fact.resolves)) if fact.resolves else 0
        task.resolved_blockers += resolved
        self._count_blockers(-1)
        task.blockers += (fact.kind == "blocker") - resolved
        self._count_blockers(+1)
        return id

    def record(self, statement: str) -> None:
        """What the board itself writes is a PLAUSIBLE decision with no path, and so never evidence."""
        self.file(NewFact("decision", statement))

    def become(self, status: Status) -> None:
        task, closes = self.task, status in CLOSED
        self._tally[tasks_count(task.status)] -= 1
        self._tally[tasks_count(status)] += 1
        task.status = status
        if closes != task.closed:
            self._count_blockers(-1)
            task.closed_ms, task.moved = self.tx.now_ms if closes else None, self._tally["revision"]
            self._count_blockers(+1)
            if task.blockers:
                self.tx.execute(_mark_late, closes, task.moved, task.id)

    def save(self) -> None:
        self.task.updated_ms = self.tx.now_ms
        self.tx.queue(_UPDATE_TASK, (*_changing_values(self.task), self.task.id))
        self.tx.queue(_PUT_SCOPE, (self.task.scope, *self._tally.values()))

    def answer(self, *warnings: Notice, already: bool = False) -> dict[str, Any]:
        """The fields of a `Move`."""
        return self.task.standing() | {"already": already, "warnings": warnings, "next": next_move(self.task)}

    def _count_blockers(self, sign: int) -> None:
        task = self.task
        self._tally["blockers_late" if task.closed else "blockers_open"] += sign * task.blockers
        self._tally["late_blocked_tasks"] += sign * (task.closed and task.blockers > 0)


def _add(tx: Transaction, table: sa.Table, /, **values: object) -> int:
    return tx.execute(_adding(table, tuple(values)), *values.values())[0][0]


@cache
def _adding(table: sa.Table, columns: tuple[str, ...]) -> Statement:
    def build(*values: Param) -> sa.ClauseElement:
        return table.insert().values(dict(zip(columns, values, strict=True))).returning(table.c.id)

    return Statement(build, len(columns))


@Statement
def _resolve(decision: Param, blocker: Param) -> sa.ClauseElement:
    first = (facts.c.id == blocker) & facts.c.resolved_by.is_(None)
    return facts.update().where(first).values(resolved_by=decision).returning(facts.c.id)


@Statement
def _mark_late(late: Param, revision: Param, task: Param) -> sa.ClauseElement:
    return facts.update().where(facts.c.task == task, sa.text(UNRESOLVED)).values(late=late, moved=revision)
