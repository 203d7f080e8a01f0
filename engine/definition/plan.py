"""A frozen workflow as data: all that the ledger knows of it, and all that a transition needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import msgspec

from ..artifacts import as_text

On = Literal["success", "failure", "always"]

REQUIREMENT = "requirement"
PREVIOUS = "previous"
# The engine's own last node, which checks the result where annotations do not vouch for it. No user's id is like it.
RESULT = "(result)"


@dataclass(frozen=True)
class NodePlan:
    id: str
    title: str
    kind: str
    digest: str
    on: On
    optional: bool
    reads: tuple[str, ...]
    needs: tuple[str, ...]
    """Those of `reads` without which a clean-up node is skipped."""
    output_schema: dict[str, Any] | None = field(compare=False)
    """Kept where a person may have to supply the output."""


@dataclass(frozen=True)
class Plan:
    workflow: str
    version: str
    digest: str
    rules: str
    has_contract: bool
    nodes: tuple[NodePlan, ...]
    input_schema: dict[str, Any] = field(compare=False)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {node.id: position for position, node in enumerate(self.nodes)}

    @cached_property
    def has_agents(self) -> bool:
        return any(node.kind == "agent" for node in self.nodes)

    def node(self, id: str) -> NodePlan:
        return self.nodes[self.positions[id]]

    def agrees_through(self, new: "Plan", id: str) -> bool:
        """Whether both have the same nodes up to this one, and this one too."""
        count = self.positions[id] + 1
        return [node.digest for node in self.nodes[:count]] == [node.digest for node in new.nodes[:count]]

    def differences(self, new: "Plan") -> str:
        """What `new` changes, in words."""
        was, now = ({node.id: node.digest for node in plan.nodes if node.id != RESULT} for plan in (self, new))
        changes = [f"version {self.version} became {new.version}"] if self.version != new.version else []
        if self.rules != new.rules:
            changes.append("the rules changed")
        else:
            changes += [f"node `{id}` changed" for id in now if id in was and was[id] != now[id]]
        changes += [f"node `{id}` is new" for id in now if id not in was]
        changes += [f"node `{id}` is gone" for id in was if id not in now]
        if [id for id in was if id in now] != [id for id in now if id in was]:
            changes.append("the nodes are in another order")
        return ", ".join(changes) or "its input type, output type or contract changed"

    def text(self) -> str:
        return as_text(self)

    @staticmethod
    def parse(text: str) -> "Plan":
        return msgspec.json.decode(text, type=Plan)
