"""What a contract sees: one stage's run, and its task. Each part is read from the ledger when it is asked for."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar, overload

from ....delivery import Effect, records
from ....delivery.history import pool
from ....delivery.keeper import Keeper
from ....engine import Node, RemitError, RunError, Workflow
from ....engine.artifacts import Artifact, canonical, parse
from ....engine.definition.plan import RESULT
from ....engine.ledger.records import RunRow, Step
from ....engine.ledger.snapshot import Snapshot
from ....engine.outcomes import Problem
from ....engine.readback import Unfit
from ..record import TaskRecord
from ..state import StageState, TaskView
from ..table import OwnedRow
from ..viewer import TaskViewer

T = TypeVar("T")


@dataclass(frozen=True)
class TaskReader:
    """A task as it stood when its contract was called."""

    keeper: Keeper
    row: OwnedRow
    record: TaskRecord
    at_hand: Mapping[str, bytes]

    def read(self, look: Callable[[Snapshot], T]) -> T:
        return self.keeper.site.ledger.read_now(look)

    def body(self, ref: str | None) -> bytes:
        if ref is None:
            return b"null"
        if ref in self.at_hand:
            return Artifact.read(ref, self.at_hand[ref]).body
        return self.read(lambda snapshot: snapshot.artifact(ref).body)

    def task_view(self) -> TaskView:
        """With the requirement and the results in their workflows' types, where this host holds those."""
        store = self.keeper.site.store
        view = self.read(lambda snapshot: TaskViewer(snapshot, store, self.row, self.record, brief=False).view())
        if first := store.definitions.newest_held().get(self.record.stages[0].workflow):
            with contextlib.suppress(Unfit):
                typed = first.input.decode(canonical(view.requirement))
                stored = parse(first.input.encode(typed).body)
                if not isinstance(view.requirement, dict) or set[Any](view.requirement) <= set[Any](stored):  # pyright: ignore
                    view = view.model_copy(update={"requirement": typed})

        def read_result(stage: StageState) -> Any:
            workflow = store.definitions.workflows.get(stage.digest or "") or store.definitions.newest_held().get(
                stage.workflow
            )
            return workflow.read_result(canonical(stage.result)) if workflow else stage.result

        view._read_result = read_result  # pyright: ignore[reportPrivateUsage]
        return view


class StageView:
    """It reaches only what the stage's run has recorded in its current generation."""

    def __init__(
        self, reader: TaskReader, workflow: Workflow, run: RunRow, steps: Mapping[str, Step], failure: Problem | None
    ) -> None:
        self._reader = reader
        self._workflow = workflow
        self._run = run
        self._steps = {id: step for id, step in steps.items() if step.finished and id != RESULT}
        self._failure = failure

    @property
    def run_id(self) -> str:
        return self._run.id

    @property
    def generation(self) -> int:
        return self._run.generation

    @property
    def requirement(self) -> Any:
        """The run's input."""
        return self._workflow.input.decode(self._reader.body(self._run.input))

    @property
    def result(self) -> Any:
        """None unless the run has succeeded."""
        succeeded = self._run.status == "succeeded"
        return self._workflow.read_result(self._reader.body(self._run.result)) if succeeded else None

    @overload
    def output(self, node: Node[T]) -> T: ...
    @overload
    def output(self, node: str) -> Any: ...
    def output(self, node: Node[Any] | str) -> Any:
        """None if the node gave no output."""
        id = node if isinstance(node, str) else node.id
        if id not in self._workflow.nodes:
            message = f"`{self._workflow.id}` has no node {id!r}."
            raise RemitError("E_NOT_FOUND", message, f"It has {', '.join(self._workflow.nodes)}.")
        step = self._steps.get(id)
        return self._workflow.nodes[id].output.decode(self._reader.body(step.output)) if step and step.output else None

    @property
    def artifacts(self) -> dict[str, str]:
        """For the reference of each output and evidence item of the nodes that succeeded, its node."""
        steps = self._steps.values()
        return {ref: step.node for step in steps if step.output for ref in (*parse(step.evidence or "[]"), step.output)}

    @property
    def failure(self) -> RunError | None:
        """Why the run stopped, or why the contract or a person rejected it."""
        if (problem := self._failure) is None:
            return None
        evidence = [parse(self._reader.body(ref)) for ref in problem.evidence]
        return RunError(
            code=problem.code,
            message=problem.message,
            node=problem.node,
            traceback=problem.traceback,
            evidence=evidence,
        )

    @property
    def effects(self) -> list[Effect]:
        """Those that this generation and its children have made, or whose receipts they hold. Oldest first."""
        run, port_of = self._run, self._reader.keeper.adapters.port_of
        return self._reader.read(lambda at: records.views(at, pool.in_force(at, run, self._steps), port_of))

    @cached_property
    def task(self) -> TaskView:
        return self._reader.task_view()
