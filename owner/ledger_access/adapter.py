"""The adapter through which a workflow gives commands to its own ledger."""

from functools import partial
from typing import Any, cast

from ...delivery import Adapter, Effects, records
from ...delivery.keeper import Keeper
from ...engine import Context, RemitError, Run
from ...engine.ledger.database import StorageFault
from ...engine.ledger.transaction import Transaction
from ...engine.runs import commands as run_commands
from ...engine.runs.audit import Audit, actor, once
from ...engine.runs.caller_input import JsonText
from ...engine.runs.reading.lookup import find_run
from ...engine.runs.starting import Start
from ...engine.worker.context import site_of
from ..tasks.dispatcher import Dispatcher
from ..tasks.lookup import find_owned
from ..tasks.opening import Opening
from ..tasks.owners.decisions import Stage
from ..tasks.record import MANUAL, RULES
from ..tasks.task import Task
from .commands import (
    AmendTask,
    AnswerRun,
    AnswerTask,
    CancelRun,
    CancelTask,
    Command,
    ConfirmStage,
    DecideEffect,
    Given,
    OpenTask,
    StartRun,
)


class Commands(Adapter[list[Command], list[Given]]):
    """Gives each command in turn. One that is refused does not stop the others, and its receipt says why.

    Each has a key or a command id that derives from the effect's, so after a crash they are simply given again.
    """

    name = "remit.commands"
    target = "this ledger"
    idempotent = True
    settle = 0

    async def execute(self, request: list[Command], key: str, ctx: Context) -> list[Given]:
        giver, receipts = _Giver(ctx), list[Given]()
        for number, command in enumerate(request):
            try:
                receipts.append(await giver.give(command, f"{key}:{number}"))
            except RemitError as error:
                if isinstance(error, StorageFault) or giver.ledger.writer.refusal:
                    raise
                receipts.append(Given(code=error.code, error=error.message))
        return receipts


class _Giver:
    def __init__(self, ctx: Context) -> None:
        site = site_of(ctx)
        self.ledger, self._store = site.ledger, site.store
        self._dispatcher = cast("Dispatcher", self._store.task_hooks)

    async def give(self, command: Command, key: str) -> Given:
        if isinstance(command, StartRun):
            workflow, input = self._store.definitions.require_held(command.workflow), JsonText.of(command.input)
            start = Start.of(workflow, input, command.key or key, lane=command.lane)
            return Given(run=(await self.ledger.write(partial(start.apply, self._store)))[0].id)
        audit: Audit = {"by": command.by, "command_id": key}
        match command:
            case OpenTask():
                return await self._open(command, key)
            case DecideEffect():
                return await self._decide(command, audit)
            case CancelRun() | AnswerRun():
                return await self._on_run(command, audit)
            case _:
                return await self._on_task(command, audit)

    async def _open(self, command: OpenTask, key: str) -> Given:
        plan = [
            Stage(self._store.definitions.require_held(str(each.workflow)), each.proves, each.confirm, each.name)
            for each in command.plan
        ]
        owner = (
            command.owner if command.owner in (RULES, MANUAL) else self._store.definitions.require_held(command.owner)
        )
        given = command.title, JsonText.of(command.requirement), command.acceptance, plan, key, owner, (), command.scope
        opening = Opening.of(self._store.definitions, *given, actor({"by": command.by}), notify=command.notify)
        return Given(task=(await self.ledger.write(partial(opening.apply, self._dispatcher)))[0].number)

    async def _decide(self, command: DecideEffect, audit: Audit) -> Given:
        async def keeper() -> Keeper:
            return cast("Keeper", self._store.effect_hooks)

        effects = Effects(keeper)
        decide = effects.approve if command.kind == "approve" else partial(effects.deny, reason=command.reason)
        effect = await decide(command.effect, revision=command.revision, **audit)
        return Given(run=effect.run_id, task=effect.task_id)

    async def _on_run(self, command: CancelRun | AnswerRun, audit: Audit) -> Given:
        row = await self.ledger.read(lambda snapshot: find_run(snapshot, command.run, None, None))
        run, given = Run[Any](self.ledger, self._store, row), Given(run=row.id, task=row.task)

        def cancel_unless_acted(tx: Transaction) -> Given:
            draft = self._store.current(tx, row.number)
            if records.of_run(tx, row.number):
                hint = f"See what it has done: remit effects --run {row.id}"
                raise RemitError("E_STATUS", f"Run {row.id} has already acted.", hint)
            run_commands.cancel(draft, actor(audit), True, ())
            self._store.save(tx, draft)
            return given

        if isinstance(command, AnswerRun):
            await run.answer(JsonText.of(command.value), revision=command.revision, **audit)
        elif command.unless_acted:
            await self.ledger.write(
                once(audit, ["cancel unless acted", row.id], Given, cancel_unless_acted), [row.number]
            )
        else:
            await run.cancel(**audit)
        return given

    async def _on_task(self, command: AmendTask | AnswerTask | ConfirmStage | CancelTask, audit: Audit) -> Given:
        row = await self.ledger.read(lambda snapshot: find_owned(snapshot, command.task, None))
        task = Task(self._dispatcher, row.number, row.scope)
        match command:
            case AmendTask():
                await task.amend(JsonText.of(command.requirement), revision=command.revision, **audit)
            case AnswerTask():
                await task.answer(JsonText.of(command.value), revision=command.revision, **audit)
            case ConfirmStage():
                await task.confirm(revision=command.revision, **audit)
            case CancelTask():
                await task.cancel(**audit)
        return Given(task=task.id)
