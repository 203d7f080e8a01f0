"""Sleep and signal nodes. A timer is kept in the node's step, so it outlasts crashes, pauses and upgrades."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from pydantic import AwareDatetime

from ..artifacts import Artifact
from ..codec import Codec, codec_of
from ..definition.annotations import describe, plainly_differ
from ..definition.executor import Code
from ..definition.wiring import storable_codec
from ..errors import RemitError, bad_definition
from ..ledger.transaction import Transaction
from ..limits import SECONDS_MAX, checked_seconds
from ..outcomes import Outcome, Output, Stopped, Wait
from ..redaction import storable
from ..runs import signals
from ..runs.caller_input import JsonText, checked
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..runs.reading.viewer import moment
from ..worker.attempt import Attempt
from ..worker.execution import wait

_WHEN = timedelta | AwareDatetime
_NULL = Artifact.of(b"null")


class Sleep(Code):
    kind = "sleep"

    def output_type(self, node: str, returns: Any) -> Any:
        if plainly_differ(returns, timedelta | datetime) or returns is str:
            raise bad_definition(f"{node} returns {describe(returns)}.", "Return a timedelta or an aware datetime.")
        return datetime

    async def execute(self, attempt: Attempt) -> Outcome | Deferred:
        step, codec = attempt.steps.get(attempt.node.id), codec_of(_WHEN)
        when: Any = None
        if not (step and step.until_ms is not None):
            when = codec.decode(attempt.encode(codec, await attempt.call_node(), "time to wake").body)

        def until_ms(since_ms: int) -> float:
            return since_ms + when.total_seconds() * 1000 if isinstance(when, timedelta) else when.timestamp() * 1000

        def decide(_: Transaction, draft: Draft) -> Outcome:
            if (left_ms := _set_timer(draft, until_ms)) > 0:
                return Wait("timer", None, left_ms)
            return Output(attempt.node.output.encode(moment(draft.now_ms)))

        return attempt.deciding(decide)


class Signal(Code):
    kind = "signal"

    def __init__(self, payload: Any, timeout: timedelta | float | None) -> None:
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        self._seconds = None if seconds is None else checked_seconds("A signal's `timeout`", seconds, 0, "E_DEFINITION")
        self.payload: Codec[Any] = storable_codec(payload, "A signal's payload")
        self.identity = payload

    def output_type(self, node: str, returns: Any) -> Any:
        payload = self.payload.annotation
        return payload if self._seconds is None or payload is Any else payload | None

    async def execute(self, attempt: Attempt) -> Outcome | Deferred:
        number, name = attempt.run.number, attempt.node.id

        def peek(_: Draft, tx: Transaction) -> tuple[signals.Signal | None, bytes]:
            found = signals.first_waiting(tx, number, name)
            return found, tx.artifact(found.payload).body if found else b""

        signal, body = await wait(attempt.commit(peek))
        payload = refusal = None
        try:  # One that was sent without the code at hand has met only its schema.
            payload = signal and checked(f"The signal `{name}`", self.payload, JsonText(body))
        except RemitError as error:
            refusal = storable(error.message)

        def decide(tx: Transaction, draft: Draft) -> Outcome:
            if signal:
                signals.take(tx, number, name, signal)
            if payload:
                return Output(payload)
            if refusal:
                draft.emit_node("signal.refused", key=signal and signal.key, message=refusal)
            if signals.first_waiting(tx, number, name):
                return Stopped("a signal has come")
            if (seconds := self._seconds) is None:
                return Wait("signal", None, for_person=True)
            if (left_ms := _set_timer(draft, lambda since_ms: since_ms + seconds * 1000)) > 0:
                return Wait("signal", None, left_ms, for_person=True)
            draft.emit_node("signal.timed_out")
            return Output(_NULL)

        return attempt.deciding(decide)


def _set_timer(draft: Draft, until_ms: Callable[[int], float]) -> int:
    """The time that is left. A timer that has been set stands, and one that an upgrade has put in doubt its start."""
    step = draft.steps.get(node := draft.run.node or "") or draft.blank_step(node)
    if step.until_ms is None:
        since_ms = step.since_ms or draft.now_ms
        due_ms = math.ceil(min(until_ms(since_ms), since_ms + SECONDS_MAX * 1000))
        draft.record(step := step._replace(since_ms=since_ms, until_ms=due_ms))
    return (step.until_ms or 0) - draft.now_ms
