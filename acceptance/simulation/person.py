"""Someone who starts work, and then gives whatever commands come to mind."""

import asyncio
from typing import Any

from client import Client
from workloads import NEW, OLD, OWNER, PROVERS, Order
from world import world

import bank
from remit.delivery import Effect, NotApplied
from remit.engine import Failure, RunState
from remit.host import Host
from remit.owner import Advance, Caller, Complete, RepairStage, RetryStage, Stage, TaskState

_PIECES = ["plain", "batch-lookup", "batch-keyed", "nested", "patient", "impatient", "keyed", "blind"]
_PIECES += ["lookup"] * 3 + ["task"] * 3
_CENTS = [10, 10, 10, 20, 20, 20, bank.LARGE, bank.URGENT]


class Person:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._give = client.give
        self._pick = world.draw.choice

    async def start(self, name: str) -> None:
        id = self._pick(_PIECES)
        order = self._order(name, [] if id == "task" else [bank.FORBIDDEN])
        if id != "task":
            workflow, lane = self._version(id), self._pick([None, None, None, "lane"])

            async def start(host: Host, _: object) -> str:
                return (await host.start(workflow, order, key=name, lane=lane)).id

            await self._give("start", name, start, order=order)
            return
        plan = [Stage(NEW["draft"], ["drafted"]), Stage(NEW["release"], ["paid"], confirm=world.draw.random() < 0.3)]
        plan = self._pick([plan, plan, plan[:1], plan[1:]])
        owner, unplanned = self._pick([("rules", []), ("rules", []), (OWNER, []), (OWNER, ["audited"])])
        items = [item for stage in plan for item in stage.proves] + unplanned
        options = {"key": name, "owner": owner, "workflows": [NEW[id] for id in PROVERS.values()]}

        async def open_task(host: Host, _: object) -> int:
            return (await host.open_task(name, order, items, plan, **options)).id

        await self._give("task open", name, open_task, order=order, items=items, confirm=plan[-1].confirm)

    async def meddle(self) -> None:
        """Wait a little, look, and give one command."""
        for _ in range(self._pick([0, 2, 8, 24])):
            await asyncio.sleep(0)
        await asyncio.sleep(self._pick([0, 0, 0.05]))
        runs, tasks = await look(self._client.host)
        open_runs = [run for run in runs if not run.ended_at]
        held_up = [run.effect_id for run in open_runs if run.effect_id]
        roll = world.draw.random()
        if held_up and roll < 0.6:
            await self._on_effect(await self._client.host.effects.get(self._pick(held_up)))
        elif roll > 0.9:
            await self._on_fence()
        elif tasks and (not runs or world.draw.random() < 0.6):
            await self._on_task(self._pick(tasks))
        elif runs:
            await self._on_run(self._pick([*runs, *open_runs * 3]))

    async def help(self) -> bool:
        """Wait, look, and give what the work waits for. False if it has all ended."""
        await world.weather.rest(0)
        runs, tasks = await look(self._client.host)
        for task in (task for task in tasks if task.reason in ("confirmation", "paused")):
            await self._on_task(task, "resume" if task.reason == "paused" else "confirm")
        for run in (run for run in runs if not run.ended_at and not run.behind):
            if run.reason in ("approval", "outcome") and run.effect_id:
                effect = await self._client.host.effects.get(run.effect_id)
                if run.reason == "approval" or " resolve " in (run.next or ""):
                    await self._on_effect(effect, "approve" if run.reason == "approval" else "resolve")
            elif run.reason == "fence":
                await self._on_fence()
            elif verb := {"signal": "signal", "recovery": "retry", "paused": "resume"}.get(run.reason or run.status):
                await self._on_run(run, verb)
        return not all(run.ended_at for run in runs) or any(task.status == "claimed" for task in tasks)

    def _order(self, name: str, more: list[int]) -> Order:
        return Order(name=name, cents=self._pick([*_CENTS, *_CENTS, *more]), account=self._pick(["", "shared"]))

    def _version(self, id: str) -> Any:
        held = self._pick([OLD, NEW])
        return held.get(id) or held[id.replace("item", "batch")].children[0]

    async def _on_run(self, state: RunState, verb: str = "") -> None:
        verbs = ["pause", "cancel", "retry", "resume", "upgrade", "upgrade"]
        verbs += [] if state.parent_id else ["change_input", "change_input", "fork", "fork"]
        verbs += ["signal"] * 6 * ("patient" in state.workflow) + ["resume"] * 8 * (state.status == "paused")
        verbs += ["retry"] * 8 * (state.status == "failed" or state.reason == "recovery")
        verb, given = verb or self._pick(verbs), {}
        match verb:
            case "cancel":
                given = {"cleanup": world.draw.random() < 0.8}
            case "signal":
                given = {"name": "go", "value": len(world.notes)}
            case "change_input" if state.workflow != OWNER.id:
                given = {"value": self._order(state.input["name"], [bank.FORBIDDEN])}
            case "change_input":
                return
            case "upgrade":
                given = {"workflow": self._version(state.workflow), "keep": world.draw.random() < 0.3}
            case "fork":
                given = {"at": self._pick(state.nodes).id}

        async def call(host: Host, audit: dict[str, str]) -> Any:
            run = await host.run(state.id)
            if verb == "fork":
                return (await run.fork(**given, key=audit["command_id"], by=audit["by"])).id
            return await getattr(run, verb)(**given, **audit)

        await self._give(verb, state.id, call, value=given.get("value"))

    async def _on_effect(self, effect: Effect, verb: str = "") -> None:
        fitting = {"asking": ["approve"] * 5 + ["deny"], "prepared": ["revoke"]}.get(effect.state, ["resolve"] * 3)
        verb = verb or self._pick([*fitting, *fitting, "reconcile", "revoke", "approve"])
        given: dict[str, Any] = {"revision": effect.revision} if verb in ("approve", "resolve") else {}
        if verb == "resolve":
            if (found := find_out(effect)) is None:
                return
            given["receipt"] = Failure("GIVEN_UP", "no") if found == NotApplied() and world.trouble(no=0.3) else found

        async def call(host: Host, audit: dict[str, str]) -> Any:
            return await getattr(host.effects, verb)(effect.id, **given, **({} if verb == "reconcile" else audit))

        await self._give(verb, effect.key, call, shown=effect)

    async def _on_fence(self) -> None:
        if standing := await self._client.host.effects.fences():
            name = self._pick(standing).adapters
            await self._give("lift", name, lambda host, audit: host.effects.lift(name, **audit))
        else:
            name = self._pick(["*", "bank.lookup"])
            await self._give("fence", name, lambda host, audit: host.effects.fence(name, **audit))

    async def _on_task(self, state: TaskState, verb: str = "") -> None:
        verbs = ["pause", "resume", "cancel", "reopen", "amend", "amend", "decide", "decide", "upgrade", "object"]
        verbs += {"confirmation": ["confirm"] * 10, "paused": ["resume"] * 10}.get(state.reason or "", ["confirm"])
        verb, given = verb or self._pick(verbs), {}
        match verb:
            case "amend" if world.draw.random() < 0.7:
                given = {"requirement": self._order(state.title, [])}
            case "amend":
                given = {"acceptance": world.draw.sample(list(PROVERS), 2)}
            case "reopen":
                given = {"reason": "once more"}
            case "decide":
                given = {"decision": self._pick([Complete(), Complete(), Advance(), RetryStage(), RepairStage()])}
            case "upgrade":
                given = {"workflow": self._version((state.current or state.stages[-1]).workflow)}
        target = self._pick([state, *state.stages]).id

        async def call(host: Host, audit: dict[str, str]) -> Any:
            if verb == "object":
                board = host.board(Caller(state.scope, "critic"))
                return (await board.fact(target, "blocker", "stop")).task_id
            return await getattr(await host.task(state.id), verb)(**given, **audit)

        await self._give(f"task {verb}", state.id, call, order=given.get("requirement"), items=given.get("acceptance"))


async def look(host: Host) -> tuple[list[RunState], list[TaskState]]:
    """What remit shows has been acknowledged too."""
    runs = list(await host.runs(limit=1000))
    tasks = list(await host.tasks()) if world.all("command", verb="task open") else []
    world.note("saw", runs=runs, tasks=tasks)
    return runs, tasks


def find_out(effect: Effect) -> bank.Receipt | NotApplied | None:
    """The truth, from the bank's books. None while it is too early to tell."""
    if send := bank.booked(effect.key):
        return bank.Receipt(number=send.at) if bank.has_landed(send) else None
    all_came = len(world.all("send", key=effect.key)) == effect.sends
    return NotApplied() if all_came or world.weather.is_steady() else None
