"""The dispatcher: it moves a task in the commit that concerns it, and has a worker call the contracts."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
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
from .table import OwnedRow, owned, owned_rows

# Every host has a dispatcher, and only one with tasks waits for the rest to be imported.
if TYPE_CHECKING:
    from .contracts.calls import Change, ContractCall
    from .draft import TaskDraft

CALLS_AT_ONCE = 100


class Dispatcher:
    """Two hosts may make one contract call at once. It only reads, and the task's revision lets the first record it."""

    def __init__(self, keeper: Keeper, controller: Controller | None) -> None:
        self.site = site = keeper.site
        self.watchers = site.ledger.writer.watch(Watchers[OwnedRow](owned_rows))
        self.only_tasks: frozenset[int] | None = (
            None if controller is None or controller.only_runs is None else frozenset()
        )
        self.calls: dict[int, ContractCall] = {}
        self._keeper = keeper
        self._controller = controller
        self._backlog = False
        site.ledger.writer.listeners |= {
            "task": partial(self.change, change=lambda _: None),
            "blockers": partial(self.change, change=lambda task: task.emit("task.blockers")),
        }

    def change(self, tx: Transaction, id: int, change: Callable[[TaskDraft], object]) -> TaskDraft:
        """Apply a change to a task, and take it as far as it then goes."""
        return self.conclude(self._draft(tx, id), change)

    def conclude(self, task: TaskDraft, change: Callable[[TaskDraft], object]) -> TaskDraft:
        from .progress import settle

        tx, row, was_closed = task.tx, task.row, task.row.closed
        change(task)
        settle(task)
        tx.deferred.pop(("task", task.id), None)  # Its runs have asked for just this.
        tx.announce = True
        if row.closed and not was_closed and (observer := task.store.observer):
            observer.task_closed(tx, task.id)
        tx.after.append(lambda: self.watchers.tell([row], {}))
        if self._controller and self._is_mine(task.id):
            for number in task.record.open_runs():
                self._controller.admit_run(number)
            tx.gather("contract calls", row, self._prepare_calls)
        return task

    async def take_on(self, id: int) -> None:
        """For a host that executes only some work: this task is part of it."""
        self.only_tasks = (self.only_tasks or frozenset[int]()) | {id}
        await self.site.ledger.write(lambda tx: self.change(tx, id, partial(self._mark, stranded=False)))

    def look(self, tx: Transaction) -> None:
        now = self.site.now()
        for id, call in self.calls.items():
            if now >= call.started_at + call.timeout:
                call.execution.cancel()
                self._record(tx, id, call, call.fault(f"has not returned in {call.timeout:g} seconds."))
        self._backlog = False
        served = cache(lambda: {digest for lease in Workers(tx).alive.values() for digest in lease.digests})
        for row in self._needing_calls(tx):
            if self._workflow_for(row) is None:
                if row.digest and not row.at_rest and row.digest not in served():
                    self.change(tx, row.number, partial(self._mark, stranded=True))
            elif row.at_rest:
                self.change(tx, row.number, partial(self._mark, stranded=False))
            else:
                tx.gather("contract calls", row, self._prepare_calls)

    def is_going_on(self, snapshot: Snapshot) -> bool:
        return bool(self.calls) or any(self._workflow_for(row) for row in self._needing_calls(snapshot))

    def view(self, read: Any) -> Any:
        from ..ledger_access.view import LedgerView

        return LedgerView(read, self.site.store)

    def keyed_ms(self, snapshot: Snapshot, task: int) -> int | None:
        return next((row.read_record().opened_ms for row in owned_rows(snapshot, [task]) if row.key), None)

    def _draft(self, tx: Transaction, id: int) -> TaskDraft:
        from .draft import TaskDraft

        return TaskDraft.of(tx, self.site.store, id)

    def _needing_calls(self, snapshot: Snapshot) -> list[OwnedRow]:
        store = self.site.store
        if self.only_tasks is not None:
            return [row for row in owned_rows(snapshot, list(self.only_tasks)) if row.contract_call]
        if not (
            workflows := [
                id for id, workflow in store.definitions.newest_held().items() if workflow.contract is not None
            ]
        ):
            return []
        return [
            OwnedRow(*row)
            for row in snapshot.rows(_needing_calls, workflows, list(store.definitions.workflows), list(self.calls))
        ]

    def _mark(self, task: TaskDraft, *, stranded: bool) -> None:
        if task.row.contract_call:
            task.row.reason = "version" if stranded else None

    def _is_mine(self, task: int) -> bool:
        return self.only_tasks is None or task in self.only_tasks

    def _workflow_for(self, row: OwnedRow) -> Workflow | None:
        """A stage binds to the newest version at hand, and is judged by the one that it is bound to."""
        store = self.site.store
        return (
            store.definitions.workflows.get(row.digest)
            if row.digest
            else store.definitions.newest_held().get(row.workflow or "")
        )

    def _prepare_calls(self, tx: Transaction, rows: list[OwnedRow]) -> None:
        """A commit's calls share their reads. Those that find no room are left in the ledger, for a later look."""
        from .contracts.calls import prepare

        latest = {row.number: row for row in rows}.values()
        due = [(row, workflow) for row in latest if row.contract_call and (workflow := self._workflow_for(row))]
        due.sort(key=lambda each: each[0].number not in self.calls)  # These have their places already.
        room = CALLS_AT_ONCE - len(self.calls) + sum(row.number in self.calls for row, _ in due)
        self._backlog |= len(due) > room
        if due and room and not self.site.stopping.is_set():
            tx.after += [partial(self._launch, call) for call in prepare(tx, self._keeper, due[:room])]

    def _launch(self, call: ContractCall) -> None:
        row = call.reader.row
        under_way = self.calls.get(row.number)
        if under_way and under_way.reader.row.revision >= row.revision:
            return
        if not under_way and len(self.calls) >= CALLS_AT_ONCE:
            self._backlog = True
            return
        self.calls[row.number], call.started_at = call, self.site.now()

        async def main() -> None:
            result = await call.do()
            if self.site.stopping.is_set():
                result = None  # It may have been cut short, which is no fault of the contract's.
            with contextlib.suppress(RemitError):  # The host has closed, and the call is left to another.
                apply = partial(self._record, id=row.number, call=call, result=result)
                self.site.ledger.writer.submit(apply, [call.run.number] if call.run else [], patient=True)

        call.execution.start(main, synchronous=True)

    def _record(self, tx: Transaction, id: int, call: ContractCall, result: Change | None) -> None:
        if self.calls.get(id) is not call:
            return
        tx.after.append(partial(self._forget, id, call))
        task = self._draft(tx, id)
        seen = call.reader.row
        if result and (task.row.revision, task.row.contract_call) == (seen.revision, seen.contract_call):
            self.conclude(task, lambda task: task.attempt(result))

    def _forget(self, id: int, call: ContractCall) -> None:
        if self.calls.get(id) is call:
            del self.calls[id]
        if self._backlog and self._controller and len(self.calls) <= CALLS_AT_ONCE // 2:
            self._controller.notice()


@Statement
def _needing_calls(workflows: Param, digests: Param, under_way: Param) -> sa.ClauseElement:
    wanted = owned.c.contract_call.is_not(None) & among(owned.c.workflow, workflows) & ~among(owned.c.number, under_way)
    return sa.select(owned).where(wanted, ~owned.c.at_rest | among(owned.c.digest, digests)).limit(CALLS_AT_ONCE + 1)
