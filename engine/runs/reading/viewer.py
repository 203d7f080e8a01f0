"""Build the `RunState` of runs from the ledger alone."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from shlex import quote
from typing import Any, Literal

import sqlalchemy as sa

from ...artifacts import Artifact, CorruptArtifact, parse
from ...definition.plan import RESULT, NodePlan
from ...ledger.location import nearby
from ...ledger.records import RunRow, Step
from ...ledger.schema import artifacts
from ...ledger.snapshot import BODY, Snapshot, runs_by_number
from ...ledger.sql import Param, Statement, among
from ...limits import VALUE_BYTES_MAX
from ...outcomes import Problem
from .. import lanes
from ..agents.spending import WHOLE, Account, Spent, accounts_of
from ..children import relatives
from ..children.fanout import shown_reason
from ..leases import Workers, mode_of
from ..store import RunStore, newest_definition
from .state import NodeState, Progress, RunError, RunState, Usage

BRIEF_BYTES_MAX = 16 * 1024
"""A brief state leaves out larger values, and gives their references."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(ms: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


class Viewer:
    def __init__(self, snapshot: Snapshot, store: RunStore, *, brief: bool) -> None:
        self._snapshot = snapshot
        self._store = store
        self._bytes_max = BRIEF_BYTES_MAX if brief else VALUE_BYTES_MAX
        self._values: dict[str | None, Any] = {}
        self._damaged: dict[str | None, RunError] = {}
        self._accounts: dict[tuple[int, str], Account] = {}
        self._ids: dict[int | None, str] = {}
        self._newest: dict[str, tuple[str, str | None]] = {}

    def states(self, runs: Sequence[RunRow]) -> list[RunState]:
        steps = self._snapshot.steps(runs)
        refs = {ref for run in runs for ref in (run.input, run.result, *_evidence(run.problem))}
        for step in (step for each in steps.values() for step in each.values()):
            refs.update((step.output, *parse(step.evidence or "[]"), *_evidence(step.problem)))
        self.load([ref for ref in refs if ref])
        spenders = [run.number for run in runs if self._store.plan(self._snapshot, run.digest).may_spend]
        parents = list({run.parent for run in runs if run.parent})
        self._ids = {each.number: each.id for each in self._snapshot.runs(runs_by_number, parents)} if parents else {}
        self._accounts = accounts_of(self._snapshot, spenders)
        return [self._state(run, steps[run.number]) for run in runs]

    def value(self, ref: str | None) -> Any:
        """One that has been loaded; None if it is too large or damaged."""
        return self._values.get(ref)

    def next(self, run: RunRow) -> str | None:
        """The command that moves the run, if it needs one or one would hasten it."""
        waiter = relatives.holding_up(self._snapshot, run)
        head = relatives.head_of(self._snapshot, waiter) if run.ended_ms is None else run
        words = self._next_words(waiter, head)
        if words == f"retry {waiter.id}" and waiter.reason == "recovery":
            words = f"retry {run.id}"  # A parent's retry reaches every child that has stopped so.
        return words and self.command(words, head.workflow)

    def command(self, words: str, workflow: str | None = None) -> str:
        """`{target}` in the words stands for the workflow's code."""
        if workflow and "{target}" in words:
            target = self.newest(workflow)[1]
            words = words.replace("{target}", quote(nearby(target)) if target else "TARGET")
        return f"remit {words}{self._ledger_option}"

    def newest(self, workflow: str) -> tuple[str, str | None]:
        if workflow not in self._newest:
            self._newest[workflow] = self._snapshot.rows(newest_definition, workflow)[0]
        return self._newest[workflow]

    def is_held(self, workflow: str, digest: str | None) -> bool:
        """Whether a live worker holds that version or, without one, the newest."""
        wanted = digest or self.newest(workflow)[0]
        return any(wanted in lease.digests for lease in self._workers.alive.values())

    def _next_words(self, run: RunRow, head: RunRow) -> str | None:
        """`head` is the run itself, or the highest that waits for it. An upgrade is of that one."""
        if run.ended_ms is not None:
            return None
        if run.status == "paused":
            if run.task and not run.superseded:
                return f"task resume {run.task}"
            paused = [each for each in relatives.lineage(self._snapshot, run) if each.paused and not each.ended_ms]
            return f"resume {(paused or [run])[-1].id}"
        if run.status == "queued" and self._in_maintenance:
            return "maintenance resume"
        if run.reason == "signal":
            return f"signal {run.id} {run.node} --input JSON"
        if run.barred and (first := self._behind(run)):
            return f"show {first.id}"
        if run.reason in ("timer", "children", "limit") and self._workers.serve(run):
            return None
        if not self._worker_gone(run) if run.worker else run.status == "queued" and self._workers.serve(run):
            return f"show {run.id}" if run.reason else None
        digest, _ = self.newest(run.workflow)
        if run.problem and (words := Problem.parse(run.problem).next) and (run.for_person or self._tended(run, digest)):
            return words.replace("{revision}", str(run.revision))
        if run.unsettled and run.reason not in ("drain", "version"):
            return "worker {target} --until-idle"
        if run.reason == "recovery" and self._needs_input(run):
            return f"cancel {run.id}" if run.ending else f"change-input {run.id} --input @FILE"
        if run.reason == "drain" and not run.worker:
            return f"retry {run.id}"
        if digest != (run.next_digest or run.digest) and not self._workers.serve(run):
            return f"upgrade {{target}} {f'--task {run.task}' if run.task and not head.superseded else head.id}"
        if run.reason in ("timer", "machine"):
            return "worker {target}"
        return f"retry {run.id}" if run.reason in ("retry", "recovery") else "worker {target} --until-idle"

    def _behind(self, run: RunRow) -> RunRow | None:
        found = lanes.head(self._snapshot, run.lane) if run.barred else relatives.holding_up(self._snapshot, run)
        return None if found is None or found.number == run.number else found

    def _tended(self, run: RunRow, newest: str) -> bool:
        return self._workers.serve(run) or self._workers.serve(replace(run, digest=newest))

    def _worker_gone(self, run: RunRow) -> bool:
        return run.worker is not None and run.worker not in self._workers.alive

    def _needs_input(self, run: RunRow) -> bool:
        return run.input in self._damaged or Problem.parse(run.problem or "").code == "E_INVALID_REQUIREMENT"

    @cached_property
    def _in_maintenance(self) -> bool:
        return mode_of(self._snapshot, "") != "working"

    @cached_property
    def _workers(self) -> Workers:
        return Workers(self._snapshot)

    @cached_property
    def _ledger_option(self) -> str:
        return self._snapshot.database.location.option()

    def load(self, refs: list[str]) -> None:
        bodies = dict(self._snapshot.rows(_small_bodies, self._bytes_max, refs))
        for ref in refs:
            try:
                if bodies.get(ref, b"") is not None:
                    self._values[ref] = parse(Artifact.read(ref, bodies.get(ref)).body)
            except CorruptArtifact as error:
                self._damaged[ref] = RunError(code=error.code, message=error.message)

    def _state(self, run: RunRow, steps: Mapping[str, Step]) -> RunState:
        plan = self._store.plan(self._snapshot, run.digest)
        nodes = [self._node(run, node, steps.get(node.id)) for node in plan.nodes if node.id != RESULT]
        requests: dict[Literal["cancel", "pause", "input", "upgrade"], object] = {
            "cancel": run.cancel,
            "pause": run.paused and run.status != "paused",
            "input": run.next_input,
            "upgrade": run.next_digest,
        }
        error = self._error(run.problem or run.failure) or self._damaged.get(run.result)
        spent = [account.spent for node in plan.nodes if (account := self._accounts.get((run.number, node.id)))]
        spent = [whole.spent] if (whole := self._accounts.get((run.number, WHOLE))) else spent
        behind = self._behind(run)
        waiter = run if run.barred else behind or run
        return RunState(
            id=run.id,
            workflow=run.workflow,
            version=plan.version,
            digest=run.digest,
            key=run.key,
            task_id=run.task,
            parent_id=self._ids.get(run.parent),
            priority=run.priority,
            lane=run.lane,
            machine=run.machine,
            status=run.status,
            reason=shown_reason(run) if run.status == "waiting" else None,
            next=self.next(run),
            behind=behind and behind.id,
            effect_id=waiter.effect,
            question=Problem.parse(waiter.problem).message if waiter.problem and waiter.reason == "input" else None,
            worker_gone=self._worker_gone(run),
            due_at=None if run.due_ms is None else moment(run.due_ms),
            requested=[name for name, asked in requests.items() if asked],
            generation=run.generation,
            revision=run.revision,
            input=self._values.get(run.input),
            input_ref=run.input,
            result=self._values.get(run.result) if run.status == "succeeded" else None,
            result_ref=run.result if run.status == "succeeded" else None,
            error=error,
            nodes=nodes,
            usage=_usage(Spent(*map(sum, zip(*spent, strict=True)))) if spent else None,
            created_at=moment(run.created_ms),
            ended_at=None if run.ended_ms is None else moment(run.ended_ms),
            total_ms=max(0, (run.ended_ms or self._snapshot.now_ms) - run.created_ms),
            working_ms=sum(node.working_ms or 0 for node in nodes),
        )

    def _node(self, run: RunRow, node: NodePlan, step: Step | None) -> NodeState:
        fields: dict[str, Any] = {"status": "skipped" if run.status == "succeeded" else "pending"}
        if node.id == run.node:
            since_ms = None if self._worker_gone(run) else run.attempt_started_ms
            age_ms = since_ms and max(0, self._snapshot.now_ms - since_ms)
            fields = self._course(run.attempts, run.progress, run.node_started_ms, None, run.worked_ms + (age_ms or 0))
            status = "running" if run.worker else "waiting" if run.reason else "pending"
            fields.update(status=status, attempt_ms=age_ms, error=self._error(run.problem))
            fields.update(evidence=[self._values.get(ref) for ref in _evidence(run.problem)])
        elif step and not step.basis and (step.finished or run.status != "succeeded"):
            fields = self._course(step.attempts, step.progress, step.started_ms, step.ended_ms, step.worked_ms)
            fields.update(status=step.status, output=self._values.get(step.output), output_ref=step.output)
            fields.update(error=self._error(step.problem) or self._damaged.get(step.output))
            fields.update(evidence=[self._values.get(ref) for ref in parse(step.evidence or "[]")])
        if account := self._accounts.get((run.number, node.id)):
            fields.update(usage=_usage(account.spent), grounded=account.grounded if fields.get("output_ref") else None)
        return NodeState(id=node.id, title=node.title, kind=node.kind, **fields)

    def _course(
        self, attempts: int, progress: str | None, started_ms: int | None, ended_ms: int | None, worked_ms: int
    ) -> dict[str, Any]:
        if started_ms is None:
            return {}
        return {
            "attempts": attempts,
            "progress": progress and Progress(**parse(progress)),
            "started_at": moment(started_ms),
            "ended_at": ended_ms and moment(ended_ms),
            "total_ms": max(0, (ended_ms or self._snapshot.now_ms) - started_ms),
            "working_ms": worked_ms,
        }

    def _error(self, text: str | None) -> RunError | None:
        return self.error(Problem.parse(text) if text else None)

    def error(self, problem: Problem | None) -> RunError | None:
        if problem is None:
            return None
        return RunError(
            code=problem.code,
            message=problem.message,
            node=None if problem.node == RESULT else problem.node,
            traceback=problem.traceback,
            evidence=[self._values.get(ref) for ref in problem.evidence],
        )


def _usage(spent: Spent) -> Usage:
    return Usage(**spent._asdict())


def _evidence(problem: str | None) -> tuple[str, ...]:
    return Problem.parse(problem).evidence if problem else ()


@Statement
def _small_bodies(bytes_max: Param, refs: Param) -> sa.ClauseElement:
    small = sa.case((sa.func.length(artifacts.c.body) <= bytes_max, BODY))
    return sa.select(artifacts.c.ref, small).where(among(artifacts.c.ref, refs))
