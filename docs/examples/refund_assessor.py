"""The refund desk, with an agent that works out what is owed. It follows a script unless REMIT_MODEL names a model."""

import os

from pydantic import BaseModel, Field
from refund_desk import Claim, Refund, Refunds, authorize

from remit.engine import Agent, Context, Correctable, Failure, Quote, Workflow, tool
from remit.host import Host
from remit.host.scripted import Call, ScriptedModel, Submit


class Order(BaseModel):
    cents: int
    history: list[str]


class Complaint(BaseModel):
    order: str
    text: str


class Assessment(BaseModel):
    cents: int = Field(ge=0)
    because: list[Quote] = Field(min_length=1)


Orders = dict[str, Order]
ORDERS = {"A17": Order(cents=1250, history=["Sold a teapot.", "The courier reports that the parcel was crushed."])}


@tool
def order_history(ctx: Context[Orders]) -> Order:
    """What was paid for the order, and what has happened to it."""
    if ctx.brief.order not in ctx.deps:
        raise Failure("NO_SUCH_ORDER", f"there is no order {ctx.brief.order}")
    return ctx.deps[ctx.brief.order]


def within_total(output: Assessment, brief: Complaint, ctx: Context[Orders]) -> None:
    if output.cents > (paid := ctx.deps[brief.order].cents):
        raise Correctable(f"The refund exceeds the {paid} cents that were paid.")


assessor = Agent(
    "Decide what the customer is owed. Refund only what the order's history bears out, and quote it.",
    output=Assessment,
    tools=[order_history],
    check=within_total,
    ground=[order_history],
)
refund = Workflow("assessed-refund", input=Complaint, output=str)


@refund.agent(assessor, title="Work out what is owed")
def assess(requirement: Complaint) -> Complaint:
    return requirement


@refund.effect(Refunds(), title="Pay it", when=lambda assess: assess.cents > 0)
def pay(requirement: Complaint, assess: Assessment) -> Claim:
    return Claim(order=requirement.order, cents=assess.cents)


@refund.node(title="Write to the customer")
def letter(assess: Assessment, pay: Refund | None) -> str:
    outcome = f"We have refunded {assess.cents / 100:.2f}" if pay else "We owe you nothing"
    return f"{outcome}: {assess.because[0].text}."


def offer(cents: int) -> Submit:
    return Submit(lambda ids: Assessment(cents=cents, because=[Quote(evidence=ids[0], text="the parcel was crushed")]))


script = ScriptedModel([Call(order_history), offer(5000), offer(1250)])
host = Host(workflows=[refund], deps=ORDERS, authorize=authorize, model=os.environ.get("REMIT_MODEL") or script)
