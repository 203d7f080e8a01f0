"""OpenTelemetry spans and metrics, for an application that has set up a provider of either."""

import sys
from typing import TYPE_CHECKING

from ...engine.ledger.ledger import Ledger

if TYPE_CHECKING:
    from .spans import Telemetry


def telemetry_for(ledger: Ledger) -> "Telemetry | None":
    """Nothing of OpenTelemetry is imported unless the application has imported its SDK."""
    if "opentelemetry.sdk.trace" not in sys.modules and "opentelemetry.sdk.metrics" not in sys.modules:
        return None
    from .spans import Telemetry

    telemetry = Telemetry(ledger)
    return telemetry if telemetry.tracer or telemetry.meters else None
