"""The workflows of the simulation, in two versions. Each output is the place of a note in the world's record."""

import asyncio
from datetime import timedelta

from pydantic import BaseModel
from world import world

from bank import Desk, KeyedDesk, LookupDesk, Payment, Receipt
from remit.engine import Context, Failure, Limit, Retry, Transient, Workflow
from remit.owner import Complete, OwnerContract, Repair, StageView, TaskView, Unmet

BUG = "a simulated bug"
QUICK = Retry(attempts=2, delay=0.1)
DESKS = {"lookup": LookupDesk(), "keyed": KeyedDesk(), "blind": Desk()}
PROVERS = {"drafted": "draft", "paid": "release", "audited": "audit"}
"""For each acceptance item, the workflow that proves it."""


class Order(BaseModel):
    name: str
    cents: int
    account: str = ""
    effort: int = 0


class Work(BaseModel):
    note: int
    good: bool


def work(ctx: Context, node: str, order: Order, read: int | None = None, good: bool = True) -> int:
    facts = {"run": ctx.run_id, "generation": ctx.generation, "attempt": ctx.attempt}
    note = world.note("work", node=node, order=order, read=read, good=good, **facts)
    world.weather.moment("in a node", 2)
    match world.trouble(transient=0.07, bug=0.03, failure=0.15 if node == "ship" else 0.02):
        case "transient":
            raise Transient("try again")
        case "bug":
            raise LookupError(BUG)
        case "failure":
            raise Failure("GIVEN_UP", "it cannot be done")
    return note.at


def payment(requirement: Order) -> Payment:
    return Payment(deed=requirement.name, cents=requirement.cents, account=requirement.account)


def quoting(id: str, version: str, **options: object) -> Workflow:
    """A workflow whose first node differs between the versions."""
    wf = Workflow(id, version=version, input=Order, **options)

    @wf.node(retry=QUICK)
    def quote(ctx: Context, requirement: Order) -> int:
        return work(ctx, "quote", requirement, good=bool(version))

    return wf


def plain(version: str) -> Workflow:
    wf = quoting("plain", version)

    @wf.node(retry=QUICK, timeout=1.2)
    async def weigh(ctx: Context, requirement: Order, quote: int) -> int:
        await asyncio.sleep(world.draw.choice([0, 0, 0.05]))
        return work(ctx, "weigh", requirement, quote)

    @wf.node(retry=QUICK, limit=Limit("scales", concurrency=1))
    def pack(ctx: Context, requirement: Order, quote: int) -> int:
        return work(ctx, "pack", requirement, quote)

    return wf


def purchase(desk: str, version: str) -> Workflow:
    wf = quoting(desk, version)
    wf.effect(DESKS[desk], id="pay", retry=QUICK)(payment)

    @wf.node(retry=QUICK)
    def ship(ctx: Context, requirement: Order, quote: int) -> int:
        return work(ctx, "ship", requirement, quote)

    @wf.effect(DESKS["lookup"], on="failure", retry=QUICK)
    def refund(pay: Receipt) -> Payment:
        return Payment(deed=f"refund of {pay.number}", cents=-1)

    return wf


def batch(desk: str, version: str) -> Workflow:
    item = Workflow(f"item-{desk}", version=version, input=Order)
    item.effect(DESKS[desk], id="pay", retry=QUICK)(payment)
    wf = Workflow(f"batch-{desk}", version=version, input=Order)

    @wf.map(item, concurrency=2, collect=desk == "keyed")
    def items(requirement: Order) -> list[Order]:
        return [requirement.model_copy(update={"name": f"{requirement.name}.{n}"}) for n in range(2)]

    return wf


def nested(child: Workflow, version: str) -> Workflow:
    wf = Workflow("nested", version=version, input=Order)

    @wf.child(child)
    def inner(requirement: Order) -> Order:
        return requirement

    return wf


def waiting(id: str, patience: float | None, version: str) -> Workflow:
    wf = quoting(id, version)
    wf.sleep(lambda: timedelta(seconds=0.4), id="nap")
    wf.signal("go", int, timeout=patience)
    return wf


class Terms(OwnerContract):
    def bind_input(self, task: TaskView) -> Order:
        return task.requirement

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        world.weather.moment("in a contract")
        return isinstance(stage.result, Receipt) or stage.result.good or Unmet("it is not good enough")

    def inspect_repair(self, stage: StageView) -> Repair:
        return Repair("try harder")

    def prepare_repair(self, stage: StageView, repair: Repair) -> Order:
        return stage.requirement.model_copy(update={"effort": stage.requirement.effort + 1})


def paperwork(id: str, version: str) -> Workflow:
    wf = Workflow(id, version=version, input=Order, output=Work, contract=Terms())

    @wf.node(retry=QUICK)
    def write(ctx: Context, requirement: Order) -> Work:
        good = not world.trouble(poor=0.4)
        return Work(note=work(ctx, id, requirement, good=good), good=good)

    return wf


def release(version: str) -> Workflow:
    wf = Workflow("release", version=version, input=Order, output=Receipt, contract=Terms())
    wf.effect(DESKS["lookup"], id="pay", retry=QUICK)(payment)
    return wf


def hasty() -> Workflow:
    """An owner that says the task is complete whenever the rules would not go on."""
    wf = Workflow("hasty", input=TaskView)

    @wf.node
    def review(requirement: TaskView):
        return (
            Complete() if requirement.suggestion.kind == "block" and not requirement.refusal else requirement.suggestion
        )

    return wf


def catalog(version: str) -> dict[str, Workflow]:
    purchases = [purchase(desk, version) for desk in DESKS]
    families = [batch("lookup", version), batch("keyed", version), nested(purchases[0], version)]
    waits = [waiting("patient", None, version), waiting("impatient", 1.0, version)]
    stages = [paperwork("draft", version), paperwork("audit", version), release(version)]
    return {wf.id: wf for wf in (plain(version), *purchases, *families, *waits, *stages, OWNER)}


OWNER = hasty()
OLD, NEW = catalog("1"), catalog("2")
