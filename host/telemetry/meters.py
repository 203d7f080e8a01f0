"""Metrics. The gauges read the ledger when they are collected, so every host of one ledger reports the same."""

import contextlib
from collections.abc import Iterable
from functools import cache, partial
from typing import Self

from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider

from ...engine import RemitError
from ...engine.ledger.ledger import Ledger
from ..gauges import GAUGES, Gauge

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
    for gauge in GAUGES:
        meter.create_observable_gauge(gauge.name, [partial(_observe, gauge)], description=gauge.about)
    about = "A worker's transactions, from their start until they are on disk"
    return meter.create_histogram("remit.commit.duration", "s", about, explicit_bucket_boundaries_advisory=_BUCKETS)


def _observe(gauge: Gauge, _: metrics.CallbackOptions) -> Iterable[metrics.Observation]:
    for meters in {each.labels["remit.ledger"]: each for each in list(_open)}.values():
        with contextlib.suppress(RemitError):  # A ledger that cannot be read has no figures, rather than zeros.
            for key, count in meters.ledger.read_now(gauge.read).items():
                yield metrics.Observation(count, meters.labels | {f"remit.{gauge.label}": key})
