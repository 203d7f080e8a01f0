"""A ledger with work in every state that the console shows. `text` goes wherever a user, model or adapter can write."""

from datetime import timedelta
from typing import Literal

from pydantic import BaseModel, Field

from remit.delivery import Adapter, Allow, Ask
from remit.engine import Agent, Brief, Context, Failure, Quote, Workflow, tool
from remit.host import Host
from remit.host.scripted import Call, ScriptedModel, Submit
from remit.owner import AskRequester, Caller, Stage, Unmet
from stages import contract
from support import waiting_for


class Address(BaseModel):
    city: str
    floor: int = 0


class Claim(BaseModel):
    order: str = Field(description="The order's number.")
    cents: int
    channel: Literal["web", "shop"] = "web"
    urgent: bool = False
    tags: list[str] = []
    note: str | None = None
    address: Address | None = None


class Slip(BaseModel):
    number: int


class Verdict(BaseModel):
    cents: int
    because: list[Quote]


class Showcase:
    def __init__(self, text=None):
        self.say = say = lambda usual: usual if text is None else text
        self.paid, self.broken, self.runs, self.tasks = [], True, {}, {}
        case = self

        class Refunds(Adapter[Claim, Slip]):
            name, target = "bank.refund", say("acct_main (live)")

            def execute(self, request, key):
                case.paid.append(request.cents)
                if request.cents == 13:
                    raise RuntimeError(say("the connection closed before the bank answered"))
                return Slip(number=len(case.paid))

        @tool
        def order_history() -> str:
            """What has happened to the order."""
            return say("Sold a teapot. The courier reports that the parcel was crushed.")

        refund = self.refund = Workflow("refund", input=Claim, description=say("Pays a claim back, once."))

        @refund.node(title=say("Work out what is owed"))
        def owed(requirement: Claim, ctx: Context) -> dict:
            ctx.evidence({say("source"): say("the order book")})
            if requirement.cents <= 0:
                raise Failure(say("NOTHING_OWED"), say("the claim has no refundable amount"), [say("paid: 0")])
            if requirement.cents == 7 and case.broken:
                raise KeyError(say("tax_rate"))
            return {"cents": requirement.cents, say("rule"): say("damaged in transit")}

        @refund.effect(Refunds(), title="Pay it")
        def pay(requirement: Claim) -> Claim:
            return requirement

        @refund.node(title="Write to the customer")
        def letter(requirement: Claim, pay: Slip) -> str:
            return say(f"We have refunded {requirement.cents / 100:.2f} (refund {pay.number}).")

        def assessing(id, **options):
            wf = Workflow(id, input=str)
            agent = Agent("Decide what is owed.", Verdict, [order_history], **options)
            wf.agent(agent, id="assess", title="Assess the complaint")(lambda requirement: requirement)
            return wf

        self.assess, self.private = assessing("assess", may_ask=True), assessing("private", may_ask=["finance"])
        self.thrifty = assessing("thrifty", may_ask=True, max_steps=1)
        self.batch = Workflow("batch", input=list[Claim])
        self.batch.map(refund, id="refunds", title="Refund each claim")(lambda requirement: requirement)
        self.ship = Workflow("ship")
        self.ship.signal("packed", Address)

        self.talk = Workflow("talk")
        brief = {"member": "critic", "role": say("Find what is wrong with the plan."), "writes_to": ["author"]}
        self.talk.agent(Agent("Talk.", str), id="review")(lambda: Brief(say("Move to weekly releases."), **brief))
        self.talk.signal("more")

        self.build = Workflow("build", contract=contract())
        self.build.node(id="checks", title="Run the checks")(
            lambda: [
                {"command": say("pytest -q"), "result": "passed", "seconds": 41.2, "candidate": "9f3c1ab"},
                {"command": "ruff check", "result": "passed", "candidate": "9f3c1ab"},
            ]
        )
        self.release = Workflow("release", contract=contract(bind_input=lambda task: {"tag": say("v1.4.0")}))
        self.release.node(lambda requirement: requirement, id="tag")
        unmet = {"validate_completion": lambda stage: Unmet(say("the report names no source"))}
        self.report = Workflow("report", contract=contract(**unmet))
        question = AskRequester(say("Which quarter is the report for?"), [say("the quarter")])
        self.vague = Workflow("vague", contract=contract(**unmet, inspect_repair=lambda stage: question))
        for wf in self.report, self.vague:
            wf.node(lambda: 1, id="write")

    def host(self, ledger, **options):
        say = self.say
        quote = say("the parcel was crushed")
        script = [
            [say("I will read the order's history."), Call("order_history")],
            Call("ask", question=say("Was the teapot insured by the customer?")),
            Submit(lambda ids: Verdict(cents=1250, because=[Quote(evidence=ids[0], text=quote)])),
        ]
        critic = [Call("post_letter", to="author", text=say("Who tests on Fridays?")), Submit(say("Too soon."))]
        asks = Ask(say("100.00 or more"), expires=timedelta(days=2))
        return Host(
            ledger,
            workflows=[each for each in vars(self).values() if isinstance(each, Workflow)],
            authorize=lambda effect: Allow() if effect.request.cents < 10_000 else asks,
            model=ScriptedModel({"": script, "critic": critic}),
            **options,
        )

    async def fill(self, host):
        say = self.say

        async def start(name, wf, input, key=None):
            run = self.runs[name] = await host.start(wf, input, key and say(key) + ("" if say("") == "" else name))
            await run.settled()
            return run

        def claim(order, cents):
            return Claim(order=say(order), cents=cents, note=say("arrived broken"))

        for name, cents in {"done": 1250, "approval": 48000, "outcome": 13, "recovery": 7, "failed": 0}.items():
            await start(name, self.refund, claim(f"A{cents}", cents), f"order-A{cents}")
        await start("question", self.assess, say("The teapot arrived in pieces."), "complaint-88")
        await start("private", self.private, say("A second complaint."))
        await start("budget", self.thrifty, say("A third complaint."))
        await start("team", self.talk, None)
        await start("signal", self.ship, None)
        await start("map", self.batch, [claim(f"B{n}", 100 + n) for n in range(12)], "nightly")
        again = await start("generations", self.refund, claim("C1", 20000), "order-C1")
        await again.change_input(claim("C1", 900), by=say("ops"))
        await again.result()
        answered = await start("answered", self.assess, say("The lid is cracked."))
        await answered.answer(say("No, it was not."), by=say("support"))
        await answered.result()

        old = Workflow("ship", version="0")
        old.node(lambda: 1, id="pack")
        async with Host(host.settings.ledger, worker=False) as other:
            self.runs["version"] = await host.run((await other.start(old)).id)
        await waiting_for(self.runs["version"], "version")

        items = [say("the checks pass"), "it is released"]
        plan = [Stage(self.build, proves=items[:1]), Stage(self.release, proves=items[1:], confirm=True)]
        for name, title, acceptance, stages in (
            ("accepted", "Release 1.3.9", items[:1], plan[:1]),
            ("confirmation", "Release 1.4.0", items, plan),
            ("blocked", "Write the incident report", [], [self.report]),
            ("question", "Write the sales report", [], [self.vague]),
        ):
            task = self.tasks[name] = await host.open_task(
                say(title), {say("for"): say("the shop")}, acceptance, stages
            )
            await task.settled()

        lead, worker = (host.board(Caller(say("website"), say(id), id == "lead")) for id in ("lead", "agent-1"))
        self.board = {}
        for name, title in (
            ("late", "Speed up the search page"),
            ("verdict", "Fix the login redirect"),
            ("open", "Add dark mode"),
        ):
            id = self.board[name] = (await lead.open(say(title), say("Show that it works with a test."))).id
            await worker.claim(id)
            await worker.fact(id, "fact", say("The new test passes."), say("tests/test_site.py"), 12, "CONFIRMED")
            await (
                worker.fact(id, "blocker", say("The design has no dark colours."))
                if name == "open"
                else worker.submit(id)
            )
        await worker.handoff(self.board["open"], say("agent-2"), say("Start from the header."))
        await lead.accept(self.board["late"])
        await worker.fact(self.board["late"], "blocker", say("It drops the last result of each page."))
        await host.effects.fence(say("mail.*"), reason=say("the mail provider has an outage"), by=say("ops"))
        return self

    async def effect(self, name):
        return (await self.runs[name].state()).effect_id

    async def pages(self):
        """Every page, and every part that loads on demand."""
        runs, done = self.runs, await self.runs["done"].state()
        paths = ["/", "/runs", f"/runs?parent={runs['map'].id}", "/tasks", "/board", "/board?scope=owned", "/workflows"]
        paths += ["/health", "/health?span=day", "/workflows/refund", "/workflows/ship", "/workflows/batch"]
        paths += [f"/runs/{runs['generations'].id}?generation=1", f"/artifacts/{done.input_ref}"]
        paths += [f"/effects/{await self.effect(name)}" for name in ("approval", "outcome")]
        paths += [f"/tasks/{task.id}" for task in self.tasks.values()]
        paths += [f"/board/{id}" for id in (*self.board.values(), self.tasks["accepted"].id)]
        for run in runs.values():
            paths += [f"/runs/{run.id}", f"/runs/{run.id}/history"]
            paths += [f"/runs/{run.id}/nodes/{node.id}" for node in (await run.state()).nodes]
        paths += [f"/runs/{runs['team'].id}/{part}" for part in ("letters", "members/critic")]
        return [*paths, f"/runs/{runs['answered'].id}/nodes/assess/conversation"]
