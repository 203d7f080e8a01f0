"""One simulated schedule: workers, a person, and the faults that its seed gives."""

import asyncio
import random
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import partial

import app
import seams
import story
from scheduler import TICK, Process
from world import Weather, world

from remit.engine.ledger.database import StorageFault
from remit.engine.ledger.transaction import Transaction
from remit.engine.ledger.writer import Crash
from remit.host import Host

LEASE = 4 * TICK
STEPS_MAX = 50_000

_CHANCES = {"kill": 0.02, "freeze": 0.025, "stall": 0.06, "jump": 0.01, "stop": 0.005, "deploy": 0.003}
"""At each moment in the storm."""
_DISK_CHANCES = {"rollback": 0.02, "doubt": 0.01}
"""At each commit: it fails, or it lands and is reported as failed."""


@dataclass(frozen=True)
class Name:
    """`SEED`, or `SEED:before:N` and `SEED:after:N`, which are the same until they crash at commit N."""

    seed: int
    side: str = ""
    commit: int = 0

    @classmethod
    def parse(cls, text: str) -> "Name":
        seed, side, commit = text.split(":") if ":" in text else (text, "", 0)
        return cls(int(seed), side, int(commit))

    def __str__(self) -> str:
        return f"{self.seed}:{self.side}:{self.commit}" if self.side else str(self.seed)


class Schedule(Weather):
    def __init__(self, name: Name) -> None:
        super().__init__(draw := random.Random(name.seed))
        self.name = name
        self.commits = 0
        """Those that change a run or a task, or that a client waits for."""
        self.counts = Counter[str]()
        # Each schedule has only some kinds of fault, since one kind can keep another from mattering.
        self._chances = {kind: chance * draw.choice([0, 1, 2]) for kind, chance in (_CHANCES | _DISK_CHANCES).items()}
        self._machines = draw.choice(["aa", "aa", "aa", "ab", "ab", "ab", "aab"])
        self._scheduler = seams.begin(name.seed, draw, lambda: self.moment("before a transaction", 0.1))
        self._workers: dict[Process, Callable[[], object]] = {}
        """For each, what asks it to stop as SIGTERM would."""
        self._deployed = False
        self._leapt = self._behind_until = 0.0

    def run(self) -> list[str]:
        """Gives the violations."""
        world.begin(self)
        found: list[list[str]] = []
        pieces, commands = self.draw.choice([1, 1, 1, 2, 2, 3]), self.draw.randrange(8)
        for machine in self._machines:
            self._hire(machine, 0)
        self._scheduler.spawn("a", lambda: found.append(asyncio.run(story.play(self._client, pieces, commands))))
        try:
            with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):  # It may end inside a typed command.
                self._scheduler.run(lambda: found, STEPS_MAX)
        except TimeoutError as error:
            return [f"no end: {error}"]
        except Exception:
            return [f"error: {traceback.format_exc()}"]
        return found[0]

    def clock(self) -> float:
        """A clock that is set forward looks like time passing, and nothing in a ledger can tell the two apart."""
        return self._scheduler.now + self._leapt

    def is_steady(self) -> bool:
        return not world.is_stormy and self._scheduler.now > self._behind_until + TICK

    async def rest(self, due: float) -> None:
        if (seconds := due - self._scheduler.wall()) > LEASE and self.is_steady():
            self._scheduler.now += seconds
        await asyncio.sleep(TICK / 2)

    def moment(self, place: str, weight: float = 1) -> None:
        scheduler, process = self._scheduler, self._scheduler.current.process
        chances = {kind: self._chances[kind] * weight for kind in _CHANCES}
        fault = world.trouble(**chances) if process in self._workers else None
        if fault:
            self._count(fault, place)
        match fault:
            case "kill":
                self._kill(process)
            case "freeze":
                process.frozen_until = scheduler.now + self._lag(self.draw.uniform(1, 2.5) * LEASE)
            case "stall":
                scheduler.sleep(self._lag(self.draw.choice([0.1, 0.1, 0.1, 5]) * TICK))
            case "jump":
                scheduler.skew += (seconds := self.draw.choice([-10, -1, 1, 10, 3600]))
                self._leapt += max(0, seconds)
            case "stop":
                self._workers[process]()
            case "deploy":
                self._deployed = True
                for stop in self._workers.values():
                    stop()
        scheduler.sleep(0)

    def _lag(self, seconds: float) -> float:
        self._behind_until = max(self._behind_until, self._scheduler.now + seconds)
        return seconds

    def _count(self, fault: str, place: str) -> None:
        self.counts[f"faults: {fault}"] += 1
        world.note("fault", fault=fault, place=place, time=round(self._scheduler.now, 3))

    def _hire(self, machine: str, delay: float) -> None:
        async def work() -> None:
            await asyncio.sleep(delay)
            host = app.make_host(deployed=self._deployed, lease=LEASE, concurrency=self.draw.choice([1, 2, 100]))
            host.settings.probe = self._probe
            try:
                async with host:
                    self._workers[process] = partial(asyncio.get_running_loop().call_soon_threadsafe, stop.set)
                    await stop.wait()
            except* StorageFault:
                pass
            self._kill(process)

        process, stop = self._scheduler.spawn(machine, lambda: asyncio.run(work())), asyncio.Event()
        self._workers[process] = stop.set

    def _kill(self, process: Process) -> None:
        del self._workers[process]
        self._hire(process.machine, self.draw.choice([0, 0, TICK, LEASE]))
        self._scheduler.kill(process)

    def _client(self) -> Host:
        host = app.make_host(deployed=False, worker=False)
        host.settings.probe = self._probe
        return host

    def _probe(self, side: str, tx: Transaction) -> None:
        process = self._scheduler.current.process
        is_worker = process in self._workers
        if not (tx.saved or tx.has_events or (tx.writes and not is_worker)):
            return
        kinds = sorted({event.kind for event in tx.events}) or ["other"]
        number = self.commits + 1
        if side == "after":
            self.commits = number
            world.note("commit", number=number, events=[f"{e.run} {e.node or ''} {e.kind}" for e in tx.events])
            self.counts.update(f"commit of {kind}" for kind in kinds)
        disk = "rollback" if side == "before" else "doubt"
        fault = world.trouble(crash=self._chances["kill"] / 2, **{disk: self._chances[disk]})
        is_swept = (side, number) == (self.name.side, self.name.commit) and not self.counts["swept crashes"]
        if fault == "crash" or is_swept:
            self.counts["swept crashes"] += is_swept
            self._count("crash" if is_worker else "client crash", f"{side} commit {number}")
            self.counts.update(f"crash {side} {kind}" for kind in kinds)
            if not is_worker:
                raise Crash
            if side == "before":
                tx.database.end()
            self._kill(process)
        elif fault:
            self._count(fault, f"commit {number}")
            code, patience = ("E_STORAGE", 2) if fault == "rollback" else ("E_COMMIT_UNKNOWN", 0)
            raise StorageFault(tx.database.location, "a simulated fault", "Try again.", patience, code)
        elif side == "after":
            self.moment(f"after commit {number}", 0.5)
        elif tx.database.location.is_postgresql and world.trouble(cut=0.03):
            self._count("cut", f"commit {number}")
            seams.cut_after_the_next_exchange()
