"""A frozen workflow as data: all that the ledger knows of it, and all that a transition needs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import msgspec

from ..artifacts import as_text
from ..budget import Budget

On = Literal["success", "failure", "always"]

REQUIREMENT = "requirement"
PREVIOUS = "previous"
# The engine's own last node, which checks the result where annotations do not vouch for it. No user's id is like it.
RESULT = "(result)"


@dataclass(frozen=True)
class ChildPlan:
    workflow: str
    digest: str
    concurrency: int
    collect: bool
    acts: bool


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
    own_digest: str
    """The digest without its child's."""
    child: ChildPlan | None
    local: bool
    """It, or a descendant, uses the files of the machine that runs it."""

    @property
    def acts(self) -> bool:
        return self.kind == "effect" or bool(self.child and self.child.acts)


@dataclass(frozen=True)
class Plan:
    workflow: str
    version: str
    digest: str
    rules: str
    has_contract: bool
    nodes: tuple[NodePlan, ...]
    input_schema: dict[str, Any] = field(compare=False)
    budget: Budget | None
    team: bool = False
    """Each of its runs has members of its own, as a root run does."""

    @cached_property
    def positions(self) -> dict[str, int]:
        return {node.id: position for position, node in enumerate(self.nodes)}

    @cached_property
    def may_spend(self) -> bool:
        return any(node.kind == "agent" or node.child for node in self.nodes)

    @cached_property
    def has_children(self) -> bool:
        return any(node.child for node in self.nodes)

    @cached_property
    def acts(self) -> bool:
        """Whether it, or a descendant, has an effect node."""
        return any(node.acts for node in self.nodes)

    @cached_property
    def local(self) -> bool:
        return any(node.local for node in self.nodes)

    def node(self, id: str) -> NodePlan:
        return self.nodes[self.positions[id]]

    def agrees_through(self, new: "Plan", id: str) -> bool:
        """Whether both have the same nodes up to this one, and this one too."""
        count = self.positions[id] + 1
        return [node.digest for node in self.nodes[:count]] == [node.digest for node in new.nodes[:count]]

    def leads_alike(self, new: "Plan", id: str, keep: bool) -> bool:
        """Whether a run would come to this node in `new` as it has here, and give its children the same inputs."""

        def way(plan: Plan) -> list[object]:
            *earlier, last = plan.nodes[: plan.positions[id] + 1]
            ends = last.kind, last.child and last.child.workflow, keep or last.own_digest
            return [*(node.id if keep else node.digest for node in earlier), ends]

        return id in new.positions and way(self) == way(new)

    def differences(self, new: "Plan") -> str:
        """What `new` changes, in words."""
        was, now = ({node.id: node.digest for node in plan.nodes if node.id != RESULT} for plan in (self, new))
        changes = [f"version {self.version} became {new.version}"] if self.version != new.version else []
        if self.rules != new.rules:
            changes.append("the rules changed")
        else:
            changes += [self._change(new.node(id)) for id in now if id in was and was[id] != now[id]]
        changes += [f"node `{id}` is new" for id in now if id not in was]
        changes += [f"node `{id}` is gone" for id in was if id not in now]
        if [id for id in was if id in now] != [id for id in now if id in was]:
            changes.append("the nodes are in another order")
        return ", ".join(changes) or "its input type, output type or contract changed"

    def _change(self, node: NodePlan) -> str:
        if node.child and node.own_digest == self.node(node.id).own_digest:
            return f"`{node.child.workflow}` changed, the child of node `{node.id}`"
        return f"node `{node.id}` changed"

    def text(self) -> str:
        return as_text(self)

    @staticmethod
    def parse(text: str) -> "Plan":
        return msgspec.json.decode(text, type=Plan)
