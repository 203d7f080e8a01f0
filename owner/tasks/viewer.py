"""Build the state of an owned task, and its owner's view of it, from the ledger alone."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from ...engine import RunError
from ...engine.artifacts import parse
from ...engine.ledger.schema import events
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.ledger.sql import Param, Statement
from ...engine.limits import PAGE_MAX
from ...engine.outcomes import Problem
from ...engine.runs.children.relatives import holding_up
from ...engine.runs.reading.events import Stretch
from ...engine.runs.reading.viewer import Viewer, moment
from ...engine.runs.store import RunStore
from . import on_board
from .owners.rules import suggest
from .record import Proof, StageRecord, TaskRecord
from .state import Answered, Asked, Evidence, Item, StageState, TaskEvent, TaskState, TaskView
from .table import OwnedRow

VIEW_EVENTS = 50


class TaskViewer:
    """`brief` leaves out values over 16 KiB, so that any task's view fits in one value."""

    def __init__(
        self, snapshot: Snapshot, store: RunStore, row: OwnedRow, record: TaskRecord | None = None, brief: bool = True
    ) -> None:
        self._snapshot = snapshot
        self._row = row
        self._record = record = record or row.read_record()
        self._reader = reader = Viewer(snapshot, store, brief=brief)
        self._board = on_board.board_state(snapshot, row.scope, row.number, record)
        numbers = [number for number in (row.behind, *(stage.run for stage in record.stages)) if number]
        self._runs = {run.number: run for run in snapshot.runs(runs_by_number, numbers)}
        refs = [record.requirement, *(answer.value for answer in record.answers)]
        for stage in record.stages:
            refs += [stage.input, self._result_ref(stage), *(stage.failure.evidence if stage.failure else ())]
        reader.load([ref for ref in refs if ref])

    def state(self) -> TaskState:
        row, record = self._row, self._record
        problem, command = self._hold_up()
        accepted = self._board.statuses[row.number] == "accepted"
        return TaskState(
            **self._common(),
            key=row.key,
            owner=record.owner,
            reason=row.reason or ("blocker" if accepted and self._board.blockers else None),
            rest=f"{record.seed}:{record.rests}" if record.rests_for else None,
            behind=holding_up(self._snapshot, self._runs[row.behind]).id if row.behind and row.reason else None,
            notify=record.notify,
            next=command,
            error=self._reader.error(problem),
            result=self._reader.value(record.stages[-1].result) if accepted else None,
        )

    def view(self) -> TaskView:
        latest = [_event(row) for row in reversed(self._snapshot.rows(_latest_events, self._row.number))]
        record = self._record
        return TaskView(**self._common(), events=latest, workflows=list(record.terms), suggestion=suggest(record))

    def _common(self) -> dict[str, Any]:
        row, record, value = self._row, self._record, self._reader.value
        question = record.question
        return {
            "id": row.number,
            "title": record.title,
            "scope": row.scope,
            "status": self._board.statuses[row.number],
            "revision": row.revision,
            "requirement": value(record.requirement),
            "requirement_ref": record.requirement,
            "stages": [self._stage(stage) for stage in record.stages],
            "acceptance": [self._item(item) for item in record.items],
            "question": question and Asked(text=question.text, missing=question.missing, revision=question.revision),
            "answers": [Answered(question=a.question, value=value(a.value), by=a.by) for a in record.answers],
            "blockers": self._board.blockers,
            "refusal": record.refusal and RunError(code=record.refusal.code, message=record.refusal.message),
        }

    def _result_ref(self, stage: StageRecord) -> str | None:
        run = self._runs.get(stage.run or 0)
        return run.result if run and run.status == "succeeded" else None

    def _stage(self, stage: StageRecord) -> StageState:
        run = self._runs.get(stage.run or 0)
        return StageState(
            id=stage.id,
            name=stage.name,
            workflow=stage.workflow,
            status=self._board.statuses[stage.id],
            bound_at=stage.bound_at,
            proves=[item for item in stage.proves if item in self._record.items],
            confirm=stage.confirm,
            confirmed_by=stage.confirmed_by,
            digest=stage.digest,
            run_id=stage.run_id,
            generation=run and run.generation,
            input=self._reader.value(stage.input),
            input_ref=stage.input,
            result=self._reader.value(self._result_ref(stage)),
            result_ref=self._result_ref(stage),
            evidence=[_evidence(stage, proof) for proof in stage.proofs],
            failure=self._reader.error(stage.failure),
            repair=stage.offer,
            repairs=stage.repairs,
            retries=stage.retries,
        )

    def _item(self, item: str) -> Item:
        evidence = [_evidence(stage, proof) for stage, proof in self._record.proofs_of(item)]
        provers = [f"`{stage.name}`" for stage in self._record.stages if item in stage.proves]
        lacks = f"stage {' or '.join(provers)} is not accepted" if provers else "no stage of the plan proves it"
        return Item(text=item, proved=bool(evidence), evidence=evidence, lacks=None if evidence else lacks)

    def _hold_up(self) -> tuple[Problem | None, str | None]:
        """Why the task waits, and the command that moves it."""
        row, record, reader, id = self._row, self._record, self._reader, self._row.number
        if row.behind:
            run = self._runs[row.behind]
            return (Problem.parse(run.problem) if row.reason and run.problem else None), reader.next(run)
        if record.paused and not row.closed:
            return None, reader.command(f"task resume {id}")
        if self._board.statuses[id] == "cancelled":
            return None, None
        for blocker in self._board.blockers:
            words = f"task reopen {id}" if blocker.late else f"board resolve {blocker.task_id} {blocker.id}"
            message = f"{blocker.by} has filed {'late ' * blocker.late}blocker {blocker.id}: {blocker.statement}"
            return Problem("E_BLOCKERS_OPEN", message), reader.command(f"{words} --reason TEXT")
        if row.closed:
            return None, None
        problem, words = self._own_wait()
        return problem, words and reader.command(words, row.workflow)

    def _own_wait(self) -> tuple[Problem | None, str | None]:
        row, record, reader, id = self._row, self._record, self._reader, self._row.number
        stage, upgrade = record.current, f"upgrade {{target}} --task {id}"
        # Only a stage that has stopped can be what a deploy was meant to mend.
        outdated = stage and stage.stop and stage.digest != reader.newest(stage.workflow)[0]
        if record.halt:
            problem = record.halt.problem
            mended = outdated and record.halt.reason == "blocked" and not problem.code.startswith("E_OWNER")
            return replace(problem, next=None), upgrade if mended else problem.next
        if row.reason == "confirmation" and stage:
            return None, f"task confirm {id} {stage.name} --revision {stage.bound_at}"
        if row.reason == "version" and stage:
            message = f"No worker holds the definition that stage `{stage.name}` is bound to, and its contract with it."
            return Problem(
                "WORKFLOW_VERSION_UNAVAILABLE", message
            ), upgrade if outdated else "worker {target} --until-idle"
        if row.reason == "decision":
            return None, f"task decide {id}"
        return None, None if reader.is_held(row.workflow or "", row.digest) else "worker {target} --until-idle"


def _evidence(stage: StageRecord, proof: Proof) -> Evidence:
    return Evidence(fact=proof.fact, stage=stage.name, node=proof.node, ref=proof.ref)


def task_events(snapshot: Snapshot, task: int, after: int, limit: int = PAGE_MAX) -> Stretch[TaskEvent]:
    found = [_event(row) for row in snapshot.rows(_events_after, task, after, limit)]
    return Stretch(found, found[-1].seq if found else after, len(found) == limit)


def _event(row: Any) -> TaskEvent:
    seq, task, at_ms, kind, data = row
    return TaskEvent(seq=seq, task_id=task, at=moment(at_ms), kind=kind, data=parse(data))


_EVENT = events.c["seq", "task", "at_ms", "kind", "data"]


@Statement
def _latest_events(task: Param) -> sa.ClauseElement:
    return sa.select(*_EVENT).where(events.c.task == task).order_by(events.c.seq.desc()).limit(VIEW_EVENTS)


@Statement
def _events_after(task: Param, after: Param, limit: Param) -> sa.ClauseElement:
    return sa.select(*_EVENT).where(events.c.task == task, events.c.seq > after).order_by(events.c.seq).limit(limit)
