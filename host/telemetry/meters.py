"""Metrics. The gauges read the ledger when they are collected, so every host of one ledger reports the same."""

import contextlib
from collections.abc import Iterable
from functools import cache, partial
from typing import Self, get_args

import sqlalchemy as sa
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider

from ...delivery.schema import effects
from ...engine import RemitError
from ...engine.ledger.ledger import Ledger
from ...engine.ledger.schema import definitions, runs
from ...engine.ledger.sql import Statement
from ...engine.outcomes import Reason
from ...engine.worker.upkeep import QUEUED

_BUCKETS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5]

_open: list["Meters"] = []


class Meters:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.labels = {"remit.ledger": str(ledger.location)}
        self._commits = _instruments()
        _open.append(self)

    @classmethod
    def of(cls, ledger: Ledger) -> Self | None:
        return cls(ledger) if isinstance(metrics.get_meter_provider(), MeterProvider) else None

    def committed(self, seconds: float) -> None:
        self._commits.record(seconds, self.labels)

    def close(self) -> None:
        with contextlib.suppress(ValueError):
            _open.remove(self)


@cache
def _instruments() -> metrics.Histogram:
    """Once for the process, since a gauge's callback can never be taken back."""
    meter = metrics.get_meter("remit")
    reasons = dict.fromkeys(get_args(Reason), 0)
    for name, about, statement, label, zeros in (
        ("remit.runs.queued", "Runs that are ready for a worker", _queued, "remit.workflow", {}),
        ("remit.runs.waiting", "Runs that wait, by reason", _waiting, "remit.reason", reasons),
        ("remit.effects.unknown", "Actions whose outcome is unknown", _unknown, "remit.state", {"unknown": 0}),
    ):
        meter.create_observable_gauge(name, [partial(_observe, statement, label, zeros)], description=about)
    about = "A worker's transactions, from their start until they are on disk"
    return meter.create_histogram("remit.commit.duration", "s", about, explicit_bucket_boundaries_advisory=_BUCKETS)


def _observe(
    statement: Statement, label: str, zeros: dict[str, int], _: metrics.CallbackOptions
) -> Iterable[metrics.Observation]:
    for meters in {each.labels["remit.ledger"]: each for each in list(_open)}.values():
        with contextlib.suppress(RemitError):  # A ledger that cannot be read has no figures, rather than zeros.
            counts: dict[str, int] = zeros | dict(meters.ledger.read_now(lambda snapshot: snapshot.rows(statement)))
            yield from (metrics.Observation(int(count), meters.labels | {label: key}) for key, count in counts.items())


@Statement
def _queued() -> sa.ClauseElement:
    count = sa.select(sa.func.count()).where(runs.c.digest == definitions.c.digest, QUEUED).scalar_subquery()
    return sa.select(definitions.c.workflow, sa.func.sum(count)).group_by(definitions.c.workflow)


@Statement
def _waiting() -> sa.ClauseElement:
    return sa.select(runs.c.reason, sa.func.count()).where(runs.c.status == "waiting").group_by(runs.c.reason)


@Statement
def _unknown() -> sa.ClauseElement:
    return sa.select(effects.c.state, sa.func.count()).where(effects.c.state == "unknown").group_by(effects.c.state)
