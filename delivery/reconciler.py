"""Ask the platform what became of an effect, and record the answer. It needs no definition of the effect's run."""

import asyncio
import contextlib
from dataclasses import dataclass
from functools import partial

from ..engine import RemitError
from ..engine.artifacts import Artifact, CorruptArtifact
from ..engine.ledger.records import RunRow
from ..engine.ledger.transaction import Transaction
from ..engine.processes import machine_name
from ..engine.runs.leases import Workers
from ..engine.runs.pinning import is_elsewhere
from ..engine.worker.activity import Activity
from ..engine.worker.site import Site
from . import records, senders
from .adapter_calls import Applied, Finding, Port, doubt
from .held_adapters import HeldAdapters
from .schema import EffectRow
from .transitions import Course

LOOKS_AT_ONCE = 20


@dataclass(frozen=True)
class Look:
    run: RunRow
    effect: EffectRow
    request: bytes | None
    began_ms: int
    is_elsewhere: bool


class Reconciler:
    def __init__(self, site: Site, adapters: HeldAdapters) -> None:
        self.looking: set[str] = set()
        self._site = site
        self._store = site.store
        self._adapters = adapters
        self._tasks: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(LOOKS_AT_ONCE)

    def begin_look(self, course: Course) -> Look:
        effect, tx = course.effect, course.tx
        if effect.gone_ms is None and not course.draft.run.processes and senders.is_gone(effect):
            effect.gone_ms = tx.now_ms
            records.put(tx, effect)
        request = tx.bodies([effect.request]).get(effect.request)
        return Look(course.draft.run, effect, request, tx.now_ms, is_elsewhere(course.draft, machine_name()))

    async def look(self, look: Look) -> None:
        port = self._adapters.port_of(look.effect)
        async with self._turns:
            finding = await self._ask_platform(look, port)
        await self._site.ledger.write(partial(self._record, look, port, finding), [look.run.number])

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):
            for task in list(self._tasks):
                self._site.loop.call_soon_threadsafe(task.cancel)

    def launch(self, look: Look) -> None:
        async def in_background() -> None:
            try:
                with contextlib.suppress(RemitError):  # The run is still due, so the look is made again.
                    await self.look(look)
            finally:
                self.looking.discard(look.effect.id)

        def create() -> None:
            self._tasks.add(task := asyncio.create_task(in_background()))
            task.add_done_callback(self._tasks.discard)

        if not self._site.stopping.is_set():
            self.looking.add(look.effect.id)
            with contextlib.suppress(RuntimeError):
                self._site.loop.call_soon_threadsafe(create, context=self._site.variables.copy())

    async def _ask_platform(self, look: Look, port: Port | None) -> Finding | None:
        effect = look.effect
        if port is None:
            return doubt(f"no adapter `{effect.adapter}` version {effect.version} for {effect.target!r} is at hand")
        if look.is_elsewhere:
            return doubt(f"only a worker on the machine {look.run.machine!r} can look it up")
        if not port.can_look:
            return None
        activity = Activity(self._site, look.run)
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
        draft = self._store.draft(tx, tx.run(look.run.number))
        course = Course.load(tx, self._store, draft, look.effect.id)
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
        course.move(outcome)
        self._store.save(tx, draft)
