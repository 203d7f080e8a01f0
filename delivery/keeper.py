"""What a host does for effects between attempts: it drops unwanted ones, expires approvals and reconciles."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..engine import RemitError, Workflow
from ..engine.artifacts import Artifact, CorruptArtifact
from ..engine.ledger.records import RunRow
from ..engine.ledger.transaction import Transaction
from ..engine.log import logger
from ..engine.outcomes import Outcome
from ..engine.processes import machine_name
from ..engine.runs.caller_input import JsonText
from ..engine.runs.draft import Draft
from ..engine.runs.leases import Workers
from ..engine.runs.pinning import is_elsewhere
from ..engine.runs.starting import Start
from ..engine.runs.transitions import conclude
from ..engine.worker.activity import Activity
from ..engine.worker.site import Site
from . import resources, senders, store
from .adapter import Adapter
from .adapter_calls import Applied, Finding, Port, doubt, ports_of
from .authorization import Authorizer
from .history import pool
from .schema import EffectRow
from .transitions import Course

LOOKS_AT_ONCE = 20
_LOOK_AGAIN_MS = 2000
"""If the host that began a look dies, another begins one after this long."""


@dataclass(frozen=True)
class Look:
    run: RunRow
    effect: EffectRow
    request: bytes | None
    began_ms: int
    is_elsewhere: bool


class Keeper:
    """Reconciling needs an adapter with the effect's name, version and target, and not its run's definition."""

    def __init__(
        self, site: Site, authorize: Authorizer, on_ask: Workflow | None, fakes: Mapping[str, Adapter[Any, Any]]
    ) -> None:
        self.site = site
        self.authorize = authorize
        self.looking: set[str] = set()
        self.on_start: Callable[[int], None] = lambda _: None
        """Told the number of each run of `on_ask`."""
        self._held = site.definitions
        self.on_ask = on_ask
        self._fakes = fakes
        self._faked: dict[Port, Port] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(LOOKS_AT_ONCE)

    def in_place_of(self, port: Port) -> Port:
        if port.name in self._fakes and port not in self._faked:
            self._faked[port] = Port(port.adapter, self._fakes[port.name])
        return self._faked.get(port, port)

    def port_of(self, effect: EffectRow) -> Port | None:
        """Preferably the one at the effect's own node, whose settings may differ from another's of the same name."""
        found = {
            (workflow.id, node): port
            for workflow in self._held.workflows.values()
            for node, port in ports_of(workflow).items()
            if (port.name, port.version, port.target) == (effect.adapter, effect.version, effect.target)
        }
        port = found.get((effect.workflow, effect.node)) or next(reversed(found.values()), None)
        return port and self.in_place_of(port)

    def drop(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        course = self.course(tx, draft, effect_id)
        if course.effect.state in ("asking", "prepared"):
            course.become("abandoned")
            store.put(tx, course.effect)

    def lose(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        course = self.course(tx, draft, effect_id)
        wait = course.unknown(doubt(f"its attempt was cut short ({draft.cut_short_by})"))
        draft.wait(wait.reason, wait.problem, wait.delay_ms)
        store.put(tx, course.effect)

    def tend(self, tx: Transaction, draft: Draft) -> bool:
        run = draft.run
        course = self.course(tx, draft, run.effect or "")
        if run.reason == "approval":
            self.move(course, course.expire())
        elif run.reason == "outcome":
            run.due_ms = tx.now_ms + _LOOK_AGAIN_MS
            if course.effect.id not in self.looking:
                tx.after.append(partial(self._launch, self.begin_look(course)))
        elif run.reason == "resource" and (wait := resources.obstacle(tx, course.effect, Workers(tx))):
            conclude(draft, wait)
        else:
            return False
        return True

    def spare(self, tx: Transaction, family: int, runs: Sequence[int]) -> None:
        pool.put_in(tx, family, dict.fromkeys(runs, pool.SPARE))

    def earmark(self, tx: Transaction, family: int, heirs: Mapping[int, int]) -> None:
        pool.put_in(tx, family, {run: -heir for run, heir in heirs.items()})

    release = staticmethod(pool.release)
    share = staticmethod(pool.share)

    def course(self, tx: Transaction, draft: Draft, id: str) -> Course:
        return Course(tx, self._held, draft, store.load(tx, id))

    def move(self, course: Course, outcome: Outcome | None) -> None:
        """Store the effect, and give its node the outcome."""
        store.put(course.tx, course.effect)
        if outcome is not None:
            conclude(course.draft, outcome)

    def begin_look(self, course: Course) -> Look:
        effect, tx = course.effect, course.tx
        if effect.gone_ms is None and not course.draft.run.processes and senders.is_gone(effect):
            effect.gone_ms = tx.now_ms
            store.put(tx, effect)
        request = tx.bodies([effect.request]).get(effect.request)
        return Look(course.draft.run, effect, request, tx.now_ms, is_elsewhere(course.draft, machine_name()))

    async def look(self, look: Look) -> None:
        port = self.port_of(look.effect)
        async with self._turns:
            finding = await self._ask_platform(look, port)
        await self.site.ledger.write(partial(self._record, look, port, finding), [look.run.number])

    def tell_someone(self, tx: Transaction, effect: EffectRow) -> None:
        """Start `on_ask` in the commit that asks. Its own effects start no more of it."""
        if self.on_ask is None or self.on_ask.id == effect.workflow:
            return
        try:
            (view,) = store.views(tx, [effect], lambda _: None)
            start = Start.of(self.on_ask, JsonText(view.model_dump_json().encode()), f"{effect.id}:{effect.asks}")
        except RemitError as error:
            log = logger(run=effect.run_id, effect=effect.id, error=error.message)
            tx.after.append(lambda: log.error("nobody was told of a request for approval"))
        else:
            run, _ = start.apply(self._held, tx)
            tx.after.append(lambda: self.on_start(run.number))

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):
            for task in list(self._tasks):
                self.site.loop.call_soon_threadsafe(task.cancel)

    def _launch(self, look: Look) -> None:
        async def in_background() -> None:
            try:
                with contextlib.suppress(RemitError):  # The run is still due, so the look is made again.
                    await self.look(look)
            finally:
                self.looking.discard(look.effect.id)

        def create() -> None:
            self._tasks.add(task := asyncio.create_task(in_background()))
            task.add_done_callback(self._tasks.discard)

        if not self.site.stopping.is_set():
            self.looking.add(look.effect.id)
            with contextlib.suppress(RuntimeError):
                self.site.loop.call_soon_threadsafe(create, context=self.site.variables.copy())

    async def _ask_platform(self, look: Look, port: Port | None) -> Finding | None:
        effect = look.effect
        if port is None:
            return doubt(f"no adapter `{effect.adapter}` version {effect.version} for {effect.target!r} is at hand")
        if look.is_elsewhere:
            return doubt(f"only a worker on the machine {look.run.machine!r} can look it up")
        if not port.can_look:
            return None
        activity = Activity(self.site, look.run)
        try:
            async with asyncio.timeout(port.adapter.timeout):
                with activity.doing(f"reconcile {port.name}", {"remit.effect": effect.id}) as facts:
                    finding = await port.reconcile(activity, Artifact.read(effect.request, look.request), effect.key)
                    facts["remit.finding"] = type(finding).__name__.lower()
                return finding
        except TimeoutError:
            return doubt(f"`reconcile` did not return in {port.adapter.timeout:g} seconds")
        except CorruptArtifact:
            return doubt("its stored request is damaged", lasting=True)
        finally:
            activity.over = True

    def _record(self, look: Look, port: Port | None, finding: Finding | None, tx: Transaction) -> None:
        draft = self._held.draft(tx, tx.run(look.run.number))
        course = self.course(tx, draft, look.effect.id)
        effect = course.effect
        if isinstance(finding, Applied):
            outcome = course.apply(finding.receipt, by="reconcile")
        elif effect.unsettled and effect.sends == look.effect.sends and draft.run.reason == "outcome":
            sender = senders.process_of(effect)
            vanished = effect.gone_ms is None and all(each.process != sender for each in Workers(tx).alive.values())
            # A sender that has gone since the look began may have acted after the lookup, in the same millisecond.
            began_ms = -1 if look.effect.gone_ms is None else look.began_ms
            outcome = course.after_look(finding, began_ms, port, vanished)
        else:
            return
        self.move(course, outcome)
        self._held.save(tx, draft)
