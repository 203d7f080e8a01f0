"""Where each run's and task's span stands in a trace. Every process works that out alike, from the ledger."""

import hashlib
from collections import OrderedDict
from typing import NamedTuple

import sqlalchemy as sa
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace.sampling import Sampler
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ...engine.artifacts import canonical
from ...engine.ledger.records import RunRow
from ...engine.ledger.schema import events
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.ledger.sql import Param, Statement

PLACES_MAX = 20_000

W3C = TraceContextTextMapPropagator()


class Place(NamedTuple):
    span: trace.SpanContext
    above: Context

    @property
    def within(self) -> Context:
        return trace.set_span_in_context(trace.NonRecordingSpan(self.span), Context())


class Places:
    """Only the writer's turn adds to it."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._runs: OrderedDict[str, Place] = OrderedDict()

    def within(self, run: RunRow) -> Context:
        """For a run that has just been saved."""
        return place.within if (place := self._runs.get(run.id)) else Context()

    def of_attempt(self, run: RunRow) -> Place:
        """If the attempt's span dies with its worker, another writes it under this id, above what it had sent."""
        return self._beneath(self.within(run), [run.id, run.generation, run.node, run.attempts, run.attempt_started_ms])

    def of_run(self, snapshot: Snapshot, run: RunRow) -> Place:
        if (place := self._runs.get(run.id)) is None:
            if run.parent:
                above = self.of_run(snapshot, snapshot.runs(runs_by_number, [run.parent])[0]).within
            elif run.task:
                above = self.of_task(snapshot, run.task)[0].within
            else:
                above = W3C.extract({"traceparent": run.trace or ""}, Context())
            place = self._runs[run.id] = self._beneath(above, run.id)
        self._runs.move_to_end(run.id)
        if len(self._runs) > PLACES_MAX:
            self._runs.popitem(last=False)
        return place

    def of_task(self, snapshot: Snapshot, task: int) -> tuple[Place, int]:
        """With the time that it was opened."""
        opened_ms, data = snapshot.rows(_opening, task)[0]
        return self._beneath(Context(), [task, opened_ms, data]), opened_ms

    def _beneath(self, above: Context, identity: object) -> Place:
        digest = hashlib.sha256(canonical(identity)).digest()
        parent = trace.get_current_span(above).get_span_context()
        trace_id = parent.trace_id if parent.is_valid else int.from_bytes(digest[:16])
        sampled = self._sampler.should_sample(above, trace_id, "run").decision.is_sampled()
        flags = trace.TraceFlags(trace.TraceFlags.SAMPLED if sampled else trace.TraceFlags.DEFAULT)
        return Place(trace.SpanContext(trace_id, int.from_bytes(digest[16:24]), True, flags), above)


@Statement
def _opening(task: Param) -> sa.ClauseElement:
    return sa.select(events.c.at_ms, events.c.data).where(events.c.task == task).order_by(events.c.seq).limit(1)
