"""The kept ledger's workflows. Their digests are in it, so their code must stay as it is."""

from datetime import UTC, datetime
from decimal import Decimal

from pydantic import BaseModel

from remit.delivery import Adapter, Allow, Ask, NotApplied
from remit.engine import Agent, Limit, Quote, Transient, Workflow, tool
from remit.owner import AskRequester, OwnerContract, Repair, Unmet

PLEASANTRY = "thank you \0 🙂"


class Order(BaseModel):
    id: str
    price: Decimal


class Slip(BaseModel):
    order: str


class Finding(BaseModel):
    because: list[Quote]


class Wire(Adapter[Order, Slip]):
    name = "wire"
    target = "main account"
    settle = 0

    async def execute(self, request, key, ctx):
        await ctx.deps.send(request.id, key)
        return Slip(order=request.id)


class Vault(Wire):
    name = "vault"

    def resources(self, request):
        return ["vault"]


class Card(Wire):
    name = "card"

    def reconcile(self, request, key, ctx):
        return Slip(order=request.id) if ctx.deps.has(key) else NotApplied()


class Post(Card):
    name = "post"


def authorize(effect):
    return Ask("it is a large sum") if effect.request.price > 100 else Allow()


async def weigh(requirement: str, ctx) -> Order:
    await ctx.deps.work(f"weigh {requirement}")
    return Order(id=requirement, price=Decimal("250.00" if requirement == "approval" else "12.50"))


def pay(weigh: Order) -> Order:
    return weigh


def thank(pay: Slip) -> str:
    return f"{pay.order}: {PLEASANTRY}"


def sale(id, adapter=None, middle=None, version="1", **members):
    """It weighs, does what `middle` adds, pays and thanks."""
    wf = Workflow(id, version=version, input=str, output=str, **members)
    wf.node(weigh)
    if middle:
        middle(wf)
    wf.effect(adapter or Card())(pay)
    wf.node(thank)
    return wf


async def pack(requirement: str, ctx) -> int:
    await ctx.deps.work(f"pack {requirement}", ctx)
    return 2**70


async def fetch(requirement: str, ctx) -> None:
    if ctx.attempt == 1:
        raise Transient("the supplier is busy", retry_after=3600)
    await ctx.deps.work(f"fetch {requirement}")


def rest() -> datetime:
    return datetime(2020, 2, 1, tzinfo=UTC)


def parts(requirement: str) -> list[str]:
    return [f"{requirement} {number}" for number in (1, 2, 3)]


def heard(released: datetime) -> int:
    return released.year


@tool
async def history(order: str, ctx) -> str:
    """What is known of an order."""
    await ctx.deps.work(f"history {order}")
    return f"The parcel of {order} arrived broken."


def assess(requirement: str) -> str:
    return requirement


assessor = Agent("Say what went wrong.", Finding, [history], may_ask=True, max_steps=3)

plain = sale("plain")
packed = sale("packed", middle=lambda wf: wf.node(pack))
hasty = sale("hasty", middle=lambda wf: wf.node(pack, timeout=0.2))
limited = sale("limited", middle=lambda wf: wf.node(pack, limit=Limit("bench", concurrency=1)))
fetched = sale("fetched", middle=lambda wf: wf.node(fetch))
rested = sale("rested", middle=lambda wf: wf.sleep(rest))
held = sale("held", middle=lambda wf: (wf.signal("released", datetime), wf.node(heard)))
bundle = sale("bundle", middle=lambda wf: wf.map(rested, concurrency=2)(parts))
assessed = sale("assessed", middle=lambda wf: wf.agent(assessor)(assess))
vaulted = sale("vaulted", Vault())
posted = sale("posted", Post())
old = sale("revised", middle=lambda wf: wf.signal("released"))
new = sale("revised", version="2")


class Sold(OwnerContract):
    def validate_completion(self, stage):
        return True


class Addressed(Sold):
    def bind_input(self, task):
        return task.requirement if task.answers else AskRequester("Where does it go?")


class Wrapped(OwnerContract):
    def validate_completion(self, stage):
        return stage.requirement.endswith("wrapped") or Unmet("it is not wrapped")

    def inspect_repair(self, stage):
        return Repair("wrap it")

    def prepare_repair(self, stage, repair):
        return f"{stage.requirement} wrapped"


def stage(id, contract):
    wf = Workflow(id, input=str, output=str, contract=contract)

    @wf.node
    async def note(requirement: str, ctx) -> str:
        await ctx.deps.work(f"{id} {requirement}")
        return requirement

    return wf


quoted, addressed, wrapped = stage("quoted", Sold()), stage("addressed", Addressed()), stage("wrapped", Wrapped())
sold = sale("sold", contract=Sold())

WORKFLOWS = [plain, packed, hasty, limited, fetched, rested, held, bundle, assessed, vaulted, posted, new]
WORKFLOWS += [quoted, addressed, wrapped, sold]
