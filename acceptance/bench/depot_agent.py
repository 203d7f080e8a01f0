"""The depot's agent. It stands apart, so that only the commands that need a model's library import it."""

from depot import Parcel, parcel

from remit.engine import Agent, Workflow
from remit.host.scripted import Call, ScriptedModel, Submit


def find(number: int) -> Parcel:
    """Look a parcel up."""
    return parcel(number)


model = ScriptedModel(lambda numbers: [*(Call(find, number=number) for number in numbers), Submit("all found")])
trace = Workflow("trace", input=list[int], output=str)
trace.agent(Agent("Find each parcel.", str, [find], model=model, max_steps=1_000), id="search")(
    lambda requirement: requirement
)
