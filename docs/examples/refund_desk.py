"""A refund desk: small refunds go through, large ones wait for a person, and none is paid twice."""

import sqlite3
from contextlib import closing
from datetime import timedelta

from pydantic import BaseModel

from remit.delivery import Adapter, Allow, Ask, Deny, Effect, NotApplied
from remit.engine import Failure, Workflow
from remit.host import Host


class Claim(BaseModel):
    order: str
    cents: int


class Refund(BaseModel):
    number: int


def bank(statement: str, *values: object) -> list:
    """Stands in for a payment provider. It keeps its own books, and pays as often as it is asked to."""
    with closing(sqlite3.connect("bank.db")) as books, books:
        books.execute("CREATE TABLE IF NOT EXISTS refunds (number INTEGER PRIMARY KEY, order_id, cents, reference)")
        return books.execute(statement, values).fetchall()


class Refunds(Adapter[Claim, Refund]):
    name = "bank.refund"
    target = "bank.db"
    settle = 1  # This bank shows a payment at once. Most need the default, or more.

    def execute(self, request: Claim, key: str) -> Refund:
        paid = bank("INSERT INTO refunds VALUES (NULL, ?, ?, ?) RETURNING number", request.order, request.cents, key)
        return Refund(number=paid[0][0])

    def reconcile(self, request: Claim, key: str) -> Refund | NotApplied:
        found = bank("SELECT number FROM refunds WHERE reference = ?", key)
        return Refund(number=found[0][0]) if found else NotApplied()


refund = Workflow("refund", input=Claim, output=str)


@refund.node(title="Work out what is owed")
def owed(requirement: Claim) -> int:
    if requirement.cents <= 0:
        raise Failure("NOTHING_OWED", "the claim has no refundable amount")
    return requirement.cents


@refund.effect(Refunds(), title="Pay it")
def pay(requirement: Claim, owed: int) -> Claim:
    return Claim(order=requirement.order, cents=owed)


@refund.node(title="Write to the customer")
def letter(owed: int, pay: Refund) -> str:
    return f"We have refunded {owed / 100:.2f} (refund {pay.number})."


def authorize(effect: Effect) -> Allow | Ask | Deny:
    if effect.request.cents >= 1_000_000:
        return Deny("too large for this desk")
    return Allow() if effect.request.cents < 10_000 else Ask("100.00 or more", expires=timedelta(days=2))


host = Host(workflows=[refund], authorize=authorize)
