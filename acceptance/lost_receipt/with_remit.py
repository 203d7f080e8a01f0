"""Pay in an effect node."""

import asyncio

import payer

from remit.delivery import NotApplied, allow, from_functions
from remit.engine import Workflow
from remit.host import Host


def execute(request: str, key: str) -> str:
    return payer.pay(key)


def reconcile(request: str, key: str) -> str | NotApplied:
    return payer.find(key) or NotApplied()


bank = from_functions("pay", execute, reconcile if payer.WAY == "lookup" else None, idempotent=payer.WAY == "keyed")
refund = Workflow("refund", input=str)


@refund.effect(bank)
def payment(requirement: str) -> str:
    return requirement


async def main() -> None:
    async with Host("ledger.db", create=True, workflows=[refund], authorize=allow("pay")) as host:
        state = await (await host.start(refund, "A17", key="A17")).settled()
        print({"succeeded": "finishes", "waiting": "waits for a person"}.get(state.status, state.status))


asyncio.run(main())
