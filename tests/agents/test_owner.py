"""An agent as a task's owner proposes, like any other."""

import json

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from remit.engine import Workflow
from remit.host.testing import Call, ScriptedModel
from remit.owner import OwnerContract, Stage, agent_owner


class Anything(OwnerContract):
    def validate_completion(self, stage):
        return True


def report():
    wf = Workflow("report", contract=Anything())
    wf.node(lambda: "long " * 5000 + "and sound", id="write")
    return wf


@pytest.mark.parametrize("empty_place", ["sqlite"], indirect=True)
async def test_agent_owner_reads_the_tasks_artifacts_and_cannot_lift_a_check(make_host):
    read, refusals = [], []

    def decide(messages, _):
        task = json.loads(messages[0].parts[0].content)
        (stage,) = task["stages"]
        if len(messages) > 1:
            read.extend(part.content for part in messages[-1].parts)
        elif stage["result_ref"]:
            refs = stage["result_ref"], task["events"][0]["data"]["requirement"]
            return ModelResponse([ToolCallPart("read_artifact", {"ref": ref}) for ref in refs])
        refusals.append(task["refusal"])
        decision = task["suggestion"] if task["refusal"] or read else {"kind": "complete"}
        return ModelResponse([ToolCallPart("submit", {"value": decision})])

    host = await make_host(model=FunctionModel(decide))
    plan = [Stage(report(), proves=["written"])]
    task = await host.open_task("Report", "topic", ["written"], plan, owner=agent_owner("Be careful."))
    assert (await task.settled()).status == "accepted"
    assert [each is not None for each in refusals] == [False, True, False]
    assert (read[0]["pages"], read[0]["text"][:5]) == (2, "long ")
    assert "not the `result_ref`" in read[1]


async def test_task_says_who_tops_its_owner_up(make_host):
    host = await make_host(model=ScriptedModel([Call("top_up", steps=100)]))
    task = await host.open_task("Report", "topic", [], [Stage(report())], owner=agent_owner(max_steps=1))
    state = await task.settled()
    assert (state.reason, state.next.split()[1]) == ("budget", "top-up")
