"""Small stages for owned tasks. Each takes a number and gives one."""

from remit.engine import Workflow
from remit.owner import OwnerContract, Repair, TaskView, Unmet


def contract(**members):
    """One that accepts everything, unless its members say otherwise."""
    members = {"validate_completion": lambda stage: True, **members}
    return type("Terms", (OwnerContract,), {k: staticmethod(v) if callable(v) else v for k, v in members.items()})()


def stage(id, work=lambda requirement: requirement + 1, version="1", **members):
    wf = Workflow(id, input=int, version=version, contract=contract(**members))
    wf.node(work, id="work")
    return wf


def at_least(least, **members):
    """The members of a contract that wants a result so large, and repairs by feeding the result back."""
    return {
        "validate_completion": lambda stage: stage.result >= least or Unmet(f"{stage.result} is under {least}"),
        "inspect_repair": lambda stage: Repair("go on from there"),
        "prepare_repair": lambda stage, repair: stage.result,
        **members,
    }


def paying_stage(adapter, id="pay", **members):
    wf = Workflow(id, input=int, contract=contract(**members))
    wf.effect(adapter, id="pay")(lambda requirement: {"cents": requirement})
    wf.node(lambda requirement: requirement, id="after")
    return wf


def owner(decide, version="1"):
    wf = Workflow("owner", input=TaskView, version=version)

    @wf.node
    def review(requirement: TaskView):
        return decide(requirement)

    return wf


async def events(task, kind):
    return [event.data async for event in task.events(follow=False) if event.kind == kind]


def standing(state):
    return {stage.name: stage.status for stage in state.stages}
