"""Call a contract, outside any transaction. Each call gives the change that records what came of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from ....delivery.keeper import Keeper
from ....engine import RemitError, Workflow
from ....engine.artifacts import Artifact, canonical, parse
from ....engine.ledger.database import StorageFault
from ....engine.ledger.records import RunRow, Step
from ....engine.ledger.snapshot import runs_by_number
from ....engine.ledger.transaction import Transaction
from ....engine.limits import checked_int
from ....engine.outcomes import Problem
from ....engine.redaction import storable, summary
from ....engine.runs.caller_input import JsonText, checked
from ....engine.worker.execution import Execution
from ..draft import TaskDraft
from ..owners.admission import question_of
from ..owners.decisions import AskRequester
from ..plans import no_contract
from ..record import StageRecord
from ..table import OwnedRow
from . import results
from .contract import OwnerContract, Repair, Unmet
from .stage_view import StageView, TaskReader

Change = Callable[[TaskDraft], None]


class ContractFault(Exception):
    """The contract raised, or gave what it may not."""


@dataclass(eq=False)
class ContractCall:
    """To bind, judge or repair the current stage of a task."""

    reader: TaskReader
    stage: StageRecord
    workflow: Workflow
    run: RunRow | None
    steps: Mapping[str, Step]
    execution: Execution
    method: str = "contract"
    """The one that is being called."""
    started_at: float = 0.0

    @property
    def timeout(self) -> float:
        return float(getattr(self.workflow.contract, "timeout", 10))

    async def do(self) -> Change | None:
        """None if it is to be done again."""
        try:
            if not isinstance(self.workflow.contract, OwnerContract):
                raise no_contract(self.workflow.id)
            kinds = {"bind": self._bind, "judge": self._judge, "repair": self._repair}
            return await kinds[self.reader.row.contract_call or ""]()
        except StorageFault:
            return None
        except ContractFault as fault:
            return self.fault(str(fault))
        except RemitError as error:
            code = error.code if error.code.startswith("WORKFLOW_") else "E_CONTRACT"
            return partial(
                TaskDraft.block, code=code, message=f"Stage `{self.stage.name}` cannot go on. {error.message}"
            )
        except BaseException as error:
            return self.fault(f"raised {summary(error)}")

    def fault(self, what: str) -> Change:
        way_out = "Mend the contract and upgrade the task, or resume it to ask the same contract again."
        message = f"`{self.method}` of stage `{self.stage.name}` {what.rstrip('.')}. {way_out}"
        return partial(TaskDraft.block, code="E_CONTRACT", message=message)

    async def _call(self, method: str, *arguments: object) -> Any:
        self.method = method
        try:
            return await self.execution.call(getattr(self.workflow.contract, method), {}, *arguments)
        except StorageFault:
            raise
        except RemitError as error:
            raise ContractFault(f"raised {error}") from None

    def _has(self, method: str) -> bool:
        return getattr(self.workflow.contract, method) is not None

    def _view(self, failure: Problem | None) -> StageView:
        assert self.run
        return StageView(self.reader, self.workflow, self.run, self.steps, failure)

    async def _bind(self) -> Change:
        value = (
            await self._call("bind_input", self.reader.task_view()) if self._has("bind_input") else self._handed_on()
        )
        if isinstance(value, AskRequester):
            return partial(TaskDraft.ask, question=question_of(value))
        if isinstance(value, JsonText) and (missing := self._missing(value)):
            names = ", ".join(f"`{name}`" for name in missing)
            text = f"Stage `{self.stage.name}` needs {names}. Answer with a JSON object."
            return partial(TaskDraft.ask, question=question_of(AskRequester(text, tuple(missing))))
        try:
            input = checked("Its input", self.workflow.input, value)
        except RemitError as error:
            if self._has("bind_input"):
                raise
            way_out = "Revise the plan; or give its contract a `bind_input`, and resume the task."
            message = f"Stage `{self.stage.name}` cannot take what is handed on to it. {error.message} {way_out}"
            command = f"task decide {self.reader.row.number} revise --plan @FILE"
            return partial(TaskDraft.block, code="E_CONTRACT", message=message, command=command)
        return partial(results.bound, digest=self.workflow.digest, input=input)

    def _handed_on(self) -> JsonText:
        """With the objects that were given as answers for this stage laid over it."""
        record = self.reader.record
        body = self.reader.body(record.handed_on)
        for answer in (answer for answer in record.answers if answer.stage == self.stage.id):
            value, extra = parse(body), parse(self.reader.body(answer.value))
            if isinstance(value, dict) and isinstance(extra, dict):
                body = canonical(value | extra)  # pyright: ignore[reportUnknownArgumentType]
        return JsonText(body)

    def _missing(self, value: JsonText) -> list[str]:
        try:
            self.workflow.input.validate_json(value)
        except ValidationError as error:
            answered = any(answer.stage == self.stage.id for answer in self.reader.record.answers)
            # After an answer, a field that is wrong is asked for again, so that a slip is no dead end.
            wanted = [each for each in error.errors() if each["loc"] and (answered or each["type"] == "missing")]
            return list(dict.fromkeys(str(each["loc"][0]) for each in wanted))
        return []

    async def _judge(self) -> Change:
        failure, filed = self.stage.failure, None
        if failure is None:
            verdict = await self._call("validate_completion", view := self._view(None))
            if verdict is not True and verdict is not False and not isinstance(verdict, Unmet):
                raise ContractFault(f"returned {verdict!r:.80}, and not True, False or Unmet(reason).")
            filed = await self._evidence(view)
            if verdict is True and filed:
                return partial(results.accepted, evidence=filed)
            reason = verdict.reason if isinstance(verdict, Unmet) else "its contract is not met"
            failure = Problem("E_UNMET", storable(str(reason)) if filed else "it has no evidence")
        return partial(results.rejected, failure=failure, evidence=filed, offer=await self._offer(failure))

    async def _evidence(self, view: StageView) -> list[tuple[str, str]]:
        """Each as its node and reference."""
        outputs = {id: step.output for id in self.workflow.nodes if (step := self.steps.get(id)) and step.output}
        if not self._has("read_artifacts"):
            return list(outputs.items())
        chosen: list[tuple[str, str]] = []
        for each in await self._call("read_artifacts", view) or ():
            name = next((id for id, node in self.workflow.nodes.items() if node is each), each)
            if isinstance(name, str) and name in self.workflow.nodes:
                chosen += [(name, outputs[name])] if name in outputs else []
            elif isinstance(name, str) and name in view.artifacts:
                chosen.append((view.artifacts[name], name))
            else:
                raise ContractFault(f"gave {name!r:.80}, which this stage's run has not recorded.")
        return list(dict.fromkeys(chosen))

    async def _offer(self, failure: Problem) -> results.Offer:
        contract: Any = self.workflow.contract
        most = checked_int("`max_repairs`", contract.max_repairs, 0, 1000)
        # A run that a person has cancelled, or whose clean-up is stuck, is not the contract's to repair.
        theirs = self.run and self.run.status != "cancelled" and not (self.run.ending and self.run.ended_ms is None)
        found = (
            await self._call("inspect_repair", self._view(failure)) if theirs and self._has("inspect_repair") else None
        )
        if not isinstance(found, Repair | AskRequester | None):
            raise ContractFault(f"returned {found!r:.80}, and not Repair(reason), AskRequester(question) or None.")
        return results.Offer(
            repair=storable(str(found.reason)) or "repair" if isinstance(found, Repair) else None,
            retry=not self._has("prepare_repair"),
            question=question_of(found) if isinstance(found, AskRequester) else None,
            most=most,
        )

    async def _repair(self) -> Change:
        repair = Repair(self.stage.offer or "", self.reader.record.note)
        value = await self._call("prepare_repair", self._view(self.stage.failure), repair)
        input: Artifact = checked("The input that `prepare_repair` gave", self.workflow.input, value)
        return partial(results.repaired, input=input)


def prepare(tx: Transaction, keeper: Keeper, due: Sequence[tuple[OwnedRow, Workflow]]) -> list[ContractCall]:
    """The calls that these tasks need, with the values that most contracts read at hand."""
    site, records = keeper.site, [row.read_record() for row, _ in due]
    stages = [record.stages[record.position] for record in records]
    unsaved = [stage.run for stage in stages if stage.run and stage.run not in tx.saved]
    found = {run.number: run for run in tx.runs(runs_by_number, unsaved)} if unsaved else {}
    runs = [(tx.saved.get(stage.run) or found[stage.run]) if stage.run else None for stage in stages]
    steps = tx.steps(filter(None, runs))
    wanted = [
        (run.input, run.result) if run else (record.handed_on,) for record, run in zip(records, runs, strict=True)
    ]
    bodies = tx.bodies({ref for refs in wanted for ref in refs if ref})
    return [
        ContractCall(
            TaskReader(keeper, row, record, bodies),
            stage,
            workflow,
            run,
            steps[run.number] if run else {},
            Execution(site.loop, site.threads, site.variables, lambda: None),
        )
        for (row, workflow), record, stage, run in zip(due, records, stages, runs, strict=True)
    ]
