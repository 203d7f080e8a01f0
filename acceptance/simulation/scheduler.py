"""Step the threads of several make-believe processes on one real thread, in an order that a seed decides."""

import asyncio
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from greenlet import greenlet

TICK = 0.5
"""A sleep may always last longer than it was asked to. Ending each on a tick spares most idle polls."""
STEP_SECONDS = 0.0002
EPOCH = 1_800_000_000


@dataclass(eq=False)
class Process:
    pid: int
    machine: str
    alive: bool = True
    frozen_until: float = 0
    databases: list[Any] = field(default_factory=list)
    memory: dict[int, Any] = field(default_factory=dict)
    """Its own contents of the module variables that processes must not share."""


@dataclass(eq=False)
class Strand:
    """What the product takes for a thread."""

    process: Process
    name: str
    stack: greenlet
    is_ready: Callable[[], object] = bool
    wake_at: float = 0
    loop: asyncio.AbstractEventLoop | None = None


class Scheduler:
    current: Strand

    def __init__(self, draw: random.Random, enter: Callable[[Process, Process], None]) -> None:
        """`enter` is called between the steps of two processes."""
        self.now = 0.0
        self.skew = 0.0
        """How far the wall clock has been set away from `now`."""
        self.processes: dict[int, Process] = {}
        self._draw = draw
        self._enter = enter
        self._strands: list[Strand] = []
        self._home = greenlet.getcurrent()
        self.current = Strand(Process(0, ""), "scheduler", self._home)

    def wall(self) -> float:
        return EPOCH + self.now + self.skew

    def spawn(self, machine: str, main: Callable[[], object]) -> Process:
        pid = len(self.processes) + 1
        process = self.processes[pid] = Process(pid, machine)
        self.start(process, "main", main)
        return process

    def start(self, process: Process, name: str, main: Callable[[], object]) -> Strand:
        self._strands.append(strand := Strand(process, name, greenlet(main, self._home)))
        _kept.append(strand)
        return strand

    def wait(self, is_ready: Callable[[], object] = bool, seconds: float | None = None) -> None:
        """Let others run until it is ready, or until that time has passed."""
        strand = self.current
        strand.is_ready = is_ready
        strand.wake_at = math.inf if seconds is None else seconds > 0 and math.ceil((self.now + seconds) / TICK) * TICK
        strand.loop = asyncio._get_running_loop()
        self._home.switch()

    def sleep(self, seconds: float) -> None:
        self.wait(seconds=seconds)

    def kill(self, process: Process) -> None:
        """None of its code runs again, not even a `finally`. If it is the caller's own, this never returns."""
        process.alive = False
        self._strands = [strand for strand in self._strands if strand.process is not process]
        for database in process.databases:
            database.close()
        if self.current.process is process and greenlet.getcurrent() is not self._home:
            self._home.switch()

    def run(self, until: Callable[[], object], steps_max: int) -> None:
        """An exception that ends a strand is raised here."""
        try:
            for _ in range(steps_max):
                if until():
                    return
                self._step()
            raise TimeoutError(f"it is not over after {steps_max:,} steps")
        finally:
            asyncio._set_running_loop(None)
            for process in self.processes.values():
                self.kill(process)

    def _step(self) -> None:
        now = self.now
        ready = [s for s in self._strands if s.process.frozen_until <= now and (s.wake_at <= now or s.is_ready())]
        if not ready:
            self.now = min(max(s.process.frozen_until, 0 if s.is_ready() else s.wake_at) for s in self._strands)
            return
        self.now += STEP_SECONDS
        strand = ready[int(self._draw.random() * len(ready))]
        if strand.process is not self.current.process:
            self._enter(self.current.process, strand.process)
        self.current = strand
        asyncio._set_running_loop(strand.loop)
        strand.stack.switch()
        if strand.stack.dead:
            self._strands.remove(strand)


# A greenlet that is dropped is unwound, which would let a killed process clean up.
_kept: list[Strand] = []
