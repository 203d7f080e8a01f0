"""A small agent and its workflow, which the tests of agents share."""

from pydantic import BaseModel

from remit.engine import Agent, Quote, Workflow, tool

ORDERS = {"A17": "Order A17: a teapot, 1250 cents, arrived broken.", "B2": "Order B2: a spoon, 300 cents."}


class Verdict(BaseModel):
    cents: int
    because: list[Quote] = []


def lookup_tool(calls=None, **options):
    """`calls` gets the argument of each call that is really made."""

    @tool(**options)
    def lookup(order: str) -> str:
        """Look an order up."""
        (calls if calls is not None else []).append(order)
        return ORDERS[order]

    return lookup


def desk(*tools, node=None, output=Verdict, instructions="Decide what is owed.", **options):
    """A workflow of an agent, `assess`, and a node after it, `after`."""
    wf = Workflow("desk")
    agent = Agent(instructions, output, tools, **options)
    wf.agent(agent, id="assess", **node or {})(lambda requirement: requirement)
    wf.node(lambda assess: assess, id="after")
    return wf


def quoting(text, cents=1250, which=-1):
    """For `Submit`: a verdict that quotes the latest evidence."""
    return lambda evidence: Verdict(cents=cents, because=[Quote(evidence=evidence[which], text=text)])


async def said(run, role):
    return [message.content for message in await run.conversation("assess") if message.role == role]
