"""Find the adapter that may send or look up an effect: one with its name, version and target, in any workflow."""

from collections.abc import Mapping
from typing import Any

from ..engine.runs.definitions import Definitions
from .adapter import Adapter
from .adapter_calls import Port, ports_of
from .schema import EffectRow


class HeldAdapters:
    def __init__(self, held: Definitions, fakes: Mapping[str, Adapter[Any, Any]]) -> None:
        self._held = held
        self._fakes = fakes
        self._faked: dict[Port, Port] = {}

    def in_place_of(self, port: Port) -> Port:
        if port.name in self._fakes and port not in self._faked:
            self._faked[port] = Port(port.adapter, self._fakes[port.name])
        return self._faked.get(port, port)

    def port_of(self, effect: EffectRow) -> Port | None:
        """Preferably the one at the effect's own node, whose settings may differ from another's of the same name."""
        found = {
            (workflow.id, node): port
            for workflow in self._held.workflows.values()
            for node, port in ports_of(workflow).items()
            if (port.name, port.version, port.target) == (effect.adapter, effect.version, effect.target)
        }
        port = found.get((effect.workflow, effect.node)) or next(reversed(found.values()), None)
        return port and self.in_place_of(port)
