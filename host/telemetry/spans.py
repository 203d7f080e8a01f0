"""Spans for tasks, runs, nodes and the calls that they make. None holds an input, an output or a prompt.

A run may outlive many processes, so its span is written whole by the one that ends it, under ids that all can derive.
"""

import contextlib
import copy
from collections.abc import Generator
from functools import partial

import sqlalchemy as sa
from opentelemetry import trace
from opentelemetry.sdk.trace import Tracer
from opentelemetry.sdk.trace.id_generator import IdGenerator

from ...engine.ledger.ledger import Ledger
from ...engine.ledger.records import RunRow
from ...engine.ledger.schema import events
from ...engine.ledger.sql import Param, Statement, among
from ...engine.ledger.transaction import Transaction
from ...engine.observer import Facts
from ...engine.outcomes import Failed, Outcome, Problem, Wait
from ...engine.runs.draft import Draft
from ...engine.worker.activity import Activity
from ...engine.worker.attempt import Attempt
from .meters import Meters
from .places import W3C, Place, Places

_MS = 1_000_000


class _Given(IdGenerator):
    def __init__(self, span: trace.SpanContext) -> None:
        self._span = span

    def generate_span_id(self) -> int:
        return self._span.span_id

    def generate_trace_id(self) -> int:
        return self._span.trace_id


class Telemetry:
    def __init__(self, ledger: Ledger) -> None:
        tracer = trace.get_tracer("remit")
        self.tracer = tracer if isinstance(tracer, Tracer) else None
        self.meters = Meters.of(ledger)
        self._places = self.tracer and Places(self.tracer.sampler)
        self._open: dict[Attempt, trace.Span] = {}

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].end()
        if self.meters:
            self.meters.close()

    def caller(self) -> str | None:
        W3C.inject(carrier := dict[str, str]())
        return carrier.get("traceparent")

    def committed(self, seconds: float) -> None:
        if self.meters:
            self.meters.committed(seconds)

    def saved(self, tx: Transaction, draft: Draft) -> None:
        run, before = draft.run, draft.before
        if not self._places:
            return
        place = self._places.of_run(tx, run)
        if any(event.kind == "node.interrupted" for event in draft.events):
            lost, times = self._places.of_attempt(before), [before.attempt_started_ms or tx.now_ms, tx.now_ms]
            self._write(tx, f"node {before.node}", lost, times, _facts(before), Problem("E_INTERRUPTED", ""))
        if run.ended_ms and before.ended_ms is None:
            facts = _facts(run) | {"remit.status": run.status}
            problem = Problem.parse(run.failure) if run.status == "failed" and run.failure else None
            endings = tx.column(_run_endings, run.number, ["run.succeeded", "run.failed", "run.cancelled"])
            self._write(tx, f"run {run.workflow}", place, [run.created_ms, *endings], facts, problem)

    def task_closed(self, tx: Transaction, task: int) -> None:
        if self._places:
            place, opened_ms = self._places.of_task(tx, task)
            endings = tx.rows(_task_endings, task)
            facts: Facts = {"remit.task": task, "remit.status": endings[-1][1].removeprefix("task.")}
            self._write(tx, "task", place, [opened_ms, *(ms for ms, _ in endings)], facts, None)

    def attempting(self, attempt: Attempt) -> contextlib.AbstractContextManager[object]:
        if not (self.tracer and self._places):
            return contextlib.nullcontext()
        place, facts = self._places.of_attempt(attempt.run), _facts(attempt.run) | {"remit.kind": attempt.plan.kind}
        span = _with_ids(self.tracer, place).start_span(f"node {attempt.node.id}", place.above, attributes=facts)
        self._open[attempt] = span
        return trace.use_span(span, record_exception=False, set_status_on_exception=False)

    def concluded(self, attempt: Attempt, outcome: Outcome | None) -> None:
        if span := self._open.pop(attempt, None):
            if isinstance(outcome, Wait):
                span.set_attribute("remit.waits_for", outcome.reason)
            if isinstance(outcome, Failed) or (
                isinstance(outcome, Wait) and outcome.reason in ("retry", "recovery", "outcome")
            ):
                _blame(span, outcome.problem)
            span.end()

    @contextlib.contextmanager
    def doing(self, activity: Activity, name: str, facts: Facts) -> Generator[None]:
        if not (self.tracer and self._places):
            yield
            return
        above = None if activity in self._open else self._places.within(activity.run)
        span = self.tracer.start_span(name, above, trace.SpanKind.CLIENT)
        try:
            # An error's own words have not been redacted, so only its type is kept.
            with trace.use_span(span, record_exception=False, set_status_on_exception=False):
                yield
        except Exception as error:
            _blame(span, Problem(type(error).__name__, ""))
            raise
        finally:
            span.set_attributes(facts)
            span.end()

    def _write(
        self, tx: Transaction, name: str, place: Place, times_ms: list[int], facts: Facts, problem: Problem | None
    ) -> None:
        """A whole span, after the commit. `times_ms` are its start and each end: a later one gets a span beneath it."""

        def write(tracer: Tracer) -> None:
            tracer, above = (_with_ids(tracer, place), place.above) if len(times_ms) == 2 else (tracer, place.within)
            span = tracer.start_span(name, above, attributes=facts, start_time=times_ms[-2] * _MS)
            _blame(span, problem)
            span.end(times_ms[-1] * _MS)

        if self.tracer:
            tx.after.append(partial(write, self.tracer))


def _with_ids(tracer: Tracer, place: Place) -> Tracer:
    tracer = copy.copy(tracer)
    tracer.id_generator = _Given(place.span)
    return tracer


def _facts(run: RunRow) -> Facts:
    facts: Facts = {"remit.run": run.id, "remit.workflow": run.workflow, "remit.digest": run.digest}
    facts["remit.generation"] = run.generation
    return facts | ({"remit.node": run.node, "remit.attempt": run.attempts} if run.node else {})


def _blame(span: trace.Span, problem: Problem | None) -> None:
    if problem:
        span.set_attribute("error.type", problem.code)
        span.set_status(trace.StatusCode.ERROR, problem.code)


@Statement
def _run_endings(run: Param, kinds: Param) -> sa.ClauseElement:
    return sa.select(events.c.at_ms).where(events.c.run == run, among(events.c.kind, kinds)).order_by(events.c.seq)


@Statement
def _task_endings(task: Param) -> sa.ClauseElement:
    its = events.c.task == task, events.c.kind.in_(["task.accepted", "task.cancelled"])
    return sa.select(events.c.at_ms, events.c.kind).where(*its).order_by(events.c.seq)
