"""A help desk in a chat: it answers questions about orders, and opens a task for each refund.

Its model follows a script that knows two phrases, unless REMIT_MODEL names a real one.
"""

import os
import re

from refund_desk import Claim, Refund, Refunds, authorize

from remit.engine import Workflow, tool
from remit.host import Host
from remit.host.channels import ConsoleChat, Grant
from remit.host.scripted import Call, ScriptedModel, Submit
from remit.owner import OwnerContract, Stage, StageView

ORDERS = {"A17": "It was delivered on Monday, with its lid broken."}


@tool
def order_status(order: str) -> str:
    """What has become of an order."""
    return ORDERS.get(order, "There is no such order.")


class Paid(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool:
        return stage.output(pay) is not None


refund = Workflow("refund", input=Claim, output=str, contract=Paid(), description="Pays a customer back for an order.")


@refund.effect(Refunds())
def pay(requirement: Claim) -> Claim:
    return requirement


@refund.node
def letter(requirement: Claim, pay: Refund) -> str:
    return f"We have refunded {requirement.cents / 100:.2f} (refund {pay.number})."


def script(brief: dict) -> list:
    if order := brief.get("objective"):
        return [Call(order_status, order=order), Submit(order_status(order))]
    items = [{"intent": "question", "objective": order} for order in re.findall(r"Where is (\w+)", brief["message"])]
    for euros, order in re.findall(r"Refund (\d+) for (\w+)", brief["message"]):
        claim = {"order": order, "cents": 100 * int(euros)}
        items.append({"intent": "task", "title": f"Refund {order}", "stages": ["refund"], "requirement": claim})
    return [Submit({"items": items}), Submit({"items": [{"intent": "decline"}]})]  # If the first is sent back.


chat = ConsoleChat(
    access=[
        Grant("*", "console", tools=[order_status], workflows=[Stage(refund, proves=["the customer is paid"])]),
        Grant("dana", "console", approve="bank.refund"),
    ]
)
host = Host(channels=[chat], authorize=authorize, model=os.environ.get("REMIT_MODEL") or ScriptedModel(script))
