"""The dispatcher: it moves a task in the commit that concerns it, and has a worker call the contracts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from ...delivery.keeper import Keeper
from ...engine import RemitError, Workflow
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from ...engine.ledger.transaction import Transaction
from ...engine.ledger.watchers import Watchers
from ...engine.runs.leases import Workers
from ...engine.worker.controller import Controller
from ...engine.worker.execution import Execution
from .dossier import OwnedRow, owned, owned_rows

# Every host has a dispatcher, and only one with tasks waits for the rest to be imported.
if TYPE_CHECKING:
    from .case import Case
    from .chores import Consultation, Record

CHORES_AT_ONCE = 100


@dataclass
class _Flight:
    chore: Consultation
    seconds: float
    deadline: float


class Dispatcher:
    """Two hosts may do one chore at once. It only reads, and the task's revision lets the first record it."""

    def __init__(self, keeper: Keeper, controller: Controller | None) -> None:
        self.site = site = keeper.site
        self.watchers = site.ledger.writer.watch(Watchers[OwnedRow](owned_rows))
        self.only_tasks: frozenset[int] | None = (
            None if controller is None or controller.only_runs is None else frozenset()
        )
        self.flights: dict[int, _Flight] = {}
        self._keeper = keeper
        self._controller = controller
        self._backlog = False
        site.ledger.writer.listeners |= {
            "task": partial(self.change, change=lambda _: None),
            "blockers": partial(self.change, change=lambda case: case.emit("task.blockers")),
        }

    def change(self, tx: Transaction, id: int, change: Callable[[Case], object]) -> Case:
        """Apply a change to a task, and take it as far as it then goes."""
        return self.conclude(self._case(tx, id), change)

    def conclude(self, case: Case, change: Callable[[Case], object]) -> Case:
        from .progress import settle

        tx, row, was_closed = case.tx, case.row, case.row.closed
        change(case)
        settle(case)
        tx.deferred.pop(("task", case.id), None)  # Its runs have asked for just this.
        tx.announce = True
        if row.closed and not was_closed and (observer := case.held.observer):
            observer.task_closed(tx, case.id)
        tx.after.append(lambda: self.watchers.tell([row], {}))
        if self._controller and self._is_mine(case.id):
            for number in case.dossier.open_runs():
                self._controller.admit_run(number)
            self._take(tx, row)
        return case

    async def take_on(self, id: int) -> None:
        """For a host that executes only some work: this task is part of it."""
        self.only_tasks = (self.only_tasks or frozenset[int]()) | {id}
        await self.site.ledger.write(lambda tx: self.change(tx, id, partial(self._mark, stranded=False)))

    def look(self, tx: Transaction) -> None:
        now = self.site.now()
        for id, flight in self.flights.items():
            if now >= flight.deadline:
                flight.chore.execution.cancel()
                self._record(tx, id, flight, flight.chore.fault(f"has not returned in {flight.seconds:g} seconds."))
        self._backlog = False
        served = cache(lambda: {digest for lease in Workers(tx).alive.values() for digest in lease.digests})
        for row in self._with_chores(tx):
            if self._workflow_for(row):
                self.change(tx, row.number, partial(self._mark, stranded=False)) if row.at_rest else self._take(tx, row)
            elif row.digest and not row.at_rest and row.digest not in served():
                self.change(tx, row.number, partial(self._mark, stranded=True))

    def is_going_on(self, snapshot: Snapshot) -> bool:
        return bool(self.flights) or any(self._workflow_for(row) for row in self._with_chores(snapshot))

    def view(self, read: Any) -> Any:
        from ..ledger_view import LedgerView

        return LedgerView(read, self.site.definitions)

    def keyed_ms(self, snapshot: Snapshot, task: int) -> int | None:
        return next((row.read_dossier().opened_ms for row in owned_rows(snapshot, [task]) if row.key), None)

    def _case(self, tx: Transaction, id: int) -> Case:
        from .case import Case

        return Case.of(tx, self.site.definitions, id)

    def _with_chores(self, snapshot: Snapshot) -> list[OwnedRow]:
        held = self.site.definitions
        if self.only_tasks is not None:
            return [row for row in owned_rows(snapshot, list(self.only_tasks)) if row.chore]
        if not (workflows := [id for id, workflow in held.newest_held().items() if workflow.contract is not None]):
            return []
        return [OwnedRow(*row) for row in snapshot.rows(_chores, workflows, list(held.held), list(self.flights))]

    def _mark(self, case: Case, *, stranded: bool) -> None:
        if case.row.chore:
            case.row.reason = "version" if stranded else None

    def _is_mine(self, task: int) -> bool:
        return self.only_tasks is None or task in self.only_tasks

    def _workflow_for(self, row: OwnedRow) -> Workflow | None:
        """A stage binds to the newest version at hand, and is judged by the one that it is bound to."""
        held = self.site.definitions
        return held.held.get(row.digest) if row.digest else held.newest_held().get(row.workflow or "")

    def _take(self, tx: Transaction, row: OwnedRow) -> None:
        from .chores import Consultation
        from .stage_view import Sight

        site, workflow = self.site, row.chore and self._workflow_for(row)
        if not workflow or site.stopping.is_set() or not self._has_room(row.number):
            return
        dossier = row.read_dossier()
        stage = dossier.current
        assert stage
        run = tx.saved.get(stage.run or 0) or (Snapshot.run(tx, stage.run) if stage.run else None)
        steps = tx.steps([run])[run.number] if run else {}
        sight = Sight(self._keeper, row, dossier, tx.artifacts)
        execution = Execution(site.loop, site.threads, site.variables, lambda: None)
        tx.after.append(partial(self._launch, Consultation(sight, stage, workflow, run, steps, execution)))

    def _has_room(self, task: int) -> bool:
        room = task in self.flights or len(self.flights) < CHORES_AT_ONCE
        self._backlog |= not room
        return room

    def _launch(self, chore: Consultation) -> None:
        row = chore.sight.row
        if (flying := self.flights.get(row.number)) and flying.chore.sight.row.revision >= row.revision:
            return
        if not self._has_room(row.number):
            return
        contract: Any = chore.workflow.contract
        seconds = float(getattr(contract, "timeout", 10))
        flight = self.flights[row.number] = _Flight(chore, seconds, self.site.now() + seconds)

        async def main() -> None:
            record = await chore.do()
            if self.site.stopping.is_set():
                record = None  # It may have been cut short, which is no fault of the contract's.
            with contextlib.suppress(RemitError):  # The host has closed, and the chore is left to another.
                apply = partial(self._record, id=row.number, flight=flight, record=record)
                self.site.ledger.writer.submit(apply, [chore.run.number] if chore.run else [], patient=True)

        chore.execution.start(main, synchronous=True)

    def _record(self, tx: Transaction, id: int, flight: _Flight, record: Record | None) -> None:
        if self.flights.get(id) is not flight:
            return
        tx.after.append(partial(self._land, id, flight))
        case = self._case(tx, id)
        seen = flight.chore.sight.row
        if record and (case.row.revision, case.row.chore) == (seen.revision, seen.chore):
            self.conclude(case, lambda case: case.attempt(record))

    def _land(self, id: int, flight: _Flight) -> None:
        if self.flights.get(id) is flight:
            del self.flights[id]
        if self._backlog and self._controller and len(self.flights) <= CHORES_AT_ONCE // 2:
            self._controller.notice()


@Statement
def _chores(workflows: Param, digests: Param, flying: Param) -> sa.ClauseElement:
    wanted = owned.c.chore.is_not(None) & among(owned.c.workflow, workflows) & ~among(owned.c.number, flying)
    return sa.select(owned).where(wanted, ~owned.c.at_rest | among(owned.c.digest, digests)).limit(CHORES_AT_ONCE + 1)
