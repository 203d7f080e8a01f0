"""A bank with three desks, and the rule for who may pay. Its books are the world's `send` notes."""

import os

from pydantic import BaseModel
from world import Note, world

from remit.delivery import Adapter, Allow, Ask, Deny, Effect, NotApplied, Pending
from remit.engine import Failure, Transient

SETTLE = 1.0
LARGE, URGENT, FORBIDDEN = 100, 150, 666
"""From `LARGE` up a payment needs approval, and that of an `URGENT` one expires."""


class Payment(BaseModel):
    deed: str
    """What it is for. To pay twice for one deed needs a person's word."""
    cents: int
    account: str = ""


class Receipt(BaseModel):
    number: int


def authorize(effect: Effect) -> Allow | Ask | Deny:
    world.note("asked", key=effect.key, run=effect.run_id, task=effect.task_id, node=effect.node)
    cents = effect.request.cents
    if cents == FORBIDDEN:
        return Deny()
    return Ask(expires=3 if cents == URGENT else None) if cents >= LARGE else Allow()


def booked(key: str) -> Note | None:
    """The first send of that key which the bank has taken, though it may not show yet."""
    return next(iter(world.all("send", key=key, taken=True)), None)


def has_landed(send: Note) -> bool:
    return world.weather.clock() >= send.lands


class Desk(Adapter[Payment, Receipt]):
    """It pays whatever comes, and cannot be asked about it."""

    name = "bank.blind"
    settle = SETTLE
    timeout = 2.0

    def execute(self, request: Payment, key: str) -> Receipt | Pending:
        asked = max((each.at for each in world.all("asked", key=key, pid=os.getpid())), default=None)
        world.weather.moment("before a send", 3)
        known = self.idempotent and booked(key)
        fate = world.trouble(lost=0.1, unanswered=0.1, late=0.12, busy=0.06, refused=0 if known else 0.04, slow=0.08)
        fate = None if fate == "slow" and not self.reconcile else fate
        now, lag = world.weather.clock(), {"late": 0.8 * SETTLE, "slow": 2 * SETTLE}.get(fate or "", 0)
        taken = fate not in ("lost", "busy", "refused")
        facts = {"fate": fate, "taken": taken, "came": now, "lands": now + lag, "keyed": self.idempotent}
        send = world.note("send", desk=self.name, key=key, payment=request, asked=asked, **facts)
        world.weather.moment("after a send", 3)
        match fate:
            case "lost" | "unanswered" | "late":
                raise ConnectionResetError
            case "busy":
                raise Transient("the bank is busy")
            case "refused":
                raise Failure("DECLINED", "the bank has declined it")
            case "slow":
                return Pending()
        return Receipt(number=(booked(key) if self.idempotent else send).at)


class KeyedDesk(Desk):
    """It pays once for each key."""

    name = "bank.keyed"
    idempotent = True

    async def resources(self, request: Payment) -> list[str]:
        """Being `async`, it has this desk's effects run on the event loop."""
        return []


class LookupDesk(Desk):
    """It pays whatever comes, and tells what it has paid."""

    name = "bank.lookup"

    def resources(self, request: Payment) -> list[str]:
        return [request.account] if request.account else []

    def reconcile(self, request: Payment, key: str) -> Receipt | Pending | NotApplied:
        send = booked(key)
        landed = send and has_landed(send)
        world.weather.moment("after a lookup", 2)
        if world.trouble(unanswered=0.15):
            raise ConnectionResetError
        return Receipt(number=send.at) if landed else Pending() if send and send.fate == "slow" else NotApplied()
