"""Hosts for tests, with one ledger, one clock, and crashes that leave the test's process alive."""

import asyncio
import contextlib
import math
import time
from collections.abc import Generator, Iterable, Mapping
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Literal, Self

from ..delivery import Adapter
from ..delivery.adapter_calls import ports_of
from ..engine import RemitError, Workflow
from ..engine.errors import bad_input
from ..engine.ledger.transaction import Transaction
from ..engine.ledger.writer import Clock, Crash
from ..engine.runs.leases import give_up
from ..engine.worker.controller import Controller
from .crashes import probe_at
from .host import Host

SETTLE_SECONDS = 1.0


class PlannedCrash:
    """Await it to wait until the crash has happened."""

    def __init__(self, point: str) -> None:
        self.point = point
        self.victim: KitHost | None = None
        self._probe = probe_at(point, self._strike)
        self._happened = Future[None]()

    @property
    def happened(self) -> bool:
        return self._happened.done()

    def __await__(self) -> Generator[Any, None, None]:
        return asyncio.shield(asyncio.wrap_future(self._happened)).__await__()

    def probe(self, host: "KitHost", moment: Literal["before", "after"], tx: Transaction) -> None:
        if not self.happened:
            self.victim = host
            self._probe(moment, tx)

    def _strike(self) -> None:
        self._happened.set_result(None)
        raise Crash


class KitHost(Host):
    """Await it to open it until the test ends, or use it in `async with`."""

    kit: "Kit"
    worker_id = ""

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if not self._entered:
            await self.kit.bury_crashed()
            await super().__aenter__()
        return self

    @property
    def controller(self) -> Controller | None:
        return self.opened and self.opened.controller

    def probe(self, moment: Literal["before", "after"], tx: Transaction) -> None:
        if self.controller:
            self.worker_id = self.controller.id
        for crash in self.kit.crashes:
            crash.probe(self, moment, tx)


class Kit:
    def __init__(self, ledger: str) -> None:
        self.ledger = ledger
        self.clock = Clock()
        self.crashes: list[PlannedCrash] = []
        self.hosts: list[KitHost] = []

    def make_host(
        self,
        workflows: Iterable[Workflow[Any, Any]] = (),
        deps: object = None,
        adapters: Mapping[str, Adapter[Any, Any]] | None = None,
        **options: Any,
    ) -> KitHost:
        options = {"create": True, "grace": 0, **options}
        host = KitHost(self.ledger, workflows=workflows, deps=deps, **options)
        host.kit, host.settings.clock, host.settings.probe = self, self.clock, host.probe
        host.settings.models.overrides = options.get("model") is not None
        host.settings.fakes = fakes = adapters or {}
        # A misspelt name would let the real adapter act.
        real = {port.name for workflow in host.definitions.workflows.values() for port in ports_of(workflow).values()}
        if host.definitions.workflows and (strays := fakes.keys() - real):
            raise bad_input(f"No node uses an adapter called {min(strays)!r}.", f"These are used: {sorted(real)}.")
        self.hosts.append(host)
        return host

    def crash_at(self, point: str) -> PlannedCrash:
        self.crashes.append(crash := PlannedCrash(point))
        return crash

    async def bury_crashed(self) -> None:
        """Their process lives on, so nothing else would tell the next host that they are dead."""
        for host in [host for host in self.hosts if host not in self.alive()]:
            self.hosts.remove(host)
            await host.__aexit__()
            async with Host(self.ledger, worker=False) as undertaker:
                await (await undertaker.ledger()).write(partial(give_up, worker=host.worker_id))

    def alive(self) -> list[KitHost]:
        victims = [crash.victim for crash in self.crashes if crash.happened]
        return [host for host in self.hosts if host not in victims]

    def close(self) -> None:
        for host in self.hosts:
            host.close()


class KitClock:
    """The time of every host from `make_host`. It runs as real time does, and can be put forward."""

    def __init__(self, kit: Kit) -> None:
        self._kit = kit

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(milliseconds=self._kit.clock.ahead_ms)

    async def advance(self, by: timedelta | float) -> None:
        """Put the clock forward, stopping at each moment when something is due to let it happen."""
        left_ms = math.ceil((by.total_seconds() if isinstance(by, timedelta) else by) * 1000)
        if left_ms < 0:
            raise bad_input("The clock cannot go back.", "Give a positive time.")
        clock = self._kit.clock
        while True:
            due_ms = await self._settle()
            if not left_ms:
                return
            step_ms = min(left_ms, max(1, due_ms - self.now().timestamp() * 1000))
            clock.ahead_ms += math.ceil(step_ms)
            left_ms -= math.ceil(step_ms)

    async def _settle(self) -> float:
        """Give nodes in flight a moment to finish, and say when the next run is due."""
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            controllers = [host.controller for host in self._kit.alive() if host.controller]
            for controller in controllers:
                with contextlib.suppress(RemitError):  # It has met a planned crash.
                    await controller.look()
            looking = any(
                host.opened and (host.opened.keeper.reconciler.looking or host.opened.dispatcher.calls)
                for host in self._kit.alive()
            )
            busy = looking or any(
                each.active or each.is_firing or each.due_ms <= self.now().timestamp() * 1000 for each in controllers
            )
            if not busy or time.monotonic() > deadline:
                return min((controller.due_ms for controller in controllers), default=math.inf)
            await asyncio.sleep(0.002)
