"""A workflow as a listing shows it."""

from typing import Any

from ..engine import Workflow
from ..engine.definition.plan import RESULT, On
from ..engine.runs.reading.state import View


class NodeInfo(View):
    id: str
    title: str
    kind: str
    on: On
    digest: str


class WorkflowInfo(View):
    id: str
    version: str
    digest: str
    description: str
    has_contract: bool
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    nodes: list[NodeInfo]


def describe(workflow: Workflow) -> WorkflowInfo:
    return WorkflowInfo(
        id=workflow.id,
        version=workflow.version,
        digest=workflow.digest,
        description=workflow.description,
        has_contract=workflow.contract is not None,
        input_schema=workflow.input.json_schema,
        output_schema=workflow.output.json_schema,
        nodes=[
            NodeInfo.model_validate(node, from_attributes=True) for node in workflow.plan.nodes if node.id != RESULT
        ],
    )
