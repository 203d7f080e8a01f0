"""Work out what a node reads."""

import hashlib
from collections.abc import Mapping

from ..artifacts import canonical
from ..definition.plan import PREVIOUS, REQUIREMENT, NodePlan, Plan
from ..ledger.records import RunRow, Step


def inputs(run: RunRow, plan: Plan, steps: Mapping[str, Step], node: NodePlan) -> dict[str, str | None]:
    """For each name that the node reads, an artifact's reference, or None where there is no value."""
    refs: dict[str, str | None] = {}
    for name, source in sources(run, plan, steps, node).items():
        step = steps.get(source) if source else None
        # A clean-up also sees an output that an upgrade has put in doubt: what made it did happen.
        stands = step and (step.finished or run.ending)
        refs[name] = run.input if source == REQUIREMENT else step.output if step and stands else None
    return refs


def sources(run: RunRow, plan: Plan, steps: Mapping[str, Step], node: NodePlan) -> dict[str, str | None]:
    """For each name that the node reads, the node that provides it, or `requirement`."""
    return {name: _previous(run, plan, steps, node) if name == PREVIOUS else name for name in node.reads}


def basis(refs: Mapping[str, str | None]) -> str:
    return hashlib.sha256(canonical(refs)).hexdigest()


def last_output(plan: Plan, steps: Mapping[str, Step]) -> Step | None:
    """The step of the last `on="success"` node that gave an output; an optional node's failure gives None."""
    for node in reversed(plan.nodes):
        step = steps.get(node.id)
        gave = step and step.finished and (step.status == "succeeded" or (step.status == "failed" and node.optional))
        if gave and node.on == "success":
            return step
    return None


def _previous(run: RunRow, plan: Plan, steps: Mapping[str, Step], node: NodePlan) -> str | None:
    position = plan.positions[node.id]
    if position == 0:
        return REQUIREMENT
    if run.ending:
        return (step := last_output(plan, steps)) and step.node
    for before in range(position - 1, -1, -1):
        earlier = plan.nodes[before]
        step = steps.get(earlier.id)
        if earlier.on == "success" and not (step and step.finished and step.status == "skipped"):
            return earlier.id
    return None
