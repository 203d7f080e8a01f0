"""Know a process by more than its pid, so that it can be proved dead and a stranger is never killed."""

import contextlib
import hashlib
import os
import socket
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import psutil

TERMINATE_SECONDS = 1.0
KILL_SECONDS = 2.0


@dataclass(frozen=True)
class Machine:
    name: str
    serial: str
    boot: str
    namespace: str
    """Containers on one machine have pids of their own."""

    @staticmethod
    @cache
    def here() -> "Machine":
        serial = boot = namespace = ""
        with contextlib.suppress(OSError):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            namespace = str(Path("/proc/self/ns/pid").readlink())
            serial = hashlib.sha256(Path("/etc/machine-id").read_bytes()).hexdigest()[:16]
        return Machine(socket.gethostname(), serial, boot, namespace)

    def has_rebooted(self) -> bool:
        here = Machine.here()
        return bool(self.serial) and (self.name, self.serial) == (here.name, here.serial) and self.boot != here.boot


def machine_name() -> str:
    """Workers that give one name have the same files."""
    return os.environ.get("REMIT_MACHINE", "").strip() or Machine.here().name


@dataclass(frozen=True)
class ProcessId:
    machine: Machine
    pid: int
    started: float

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        return cls(Machine.here(), pid, _started(psutil.Process(pid)))

    def state(self) -> Literal["alive", "dead", "unknown"]:
        if self.machine != Machine.here():
            return "unknown"
        try:
            process = psutil.Process(self.pid)
            same = abs(_started(process) - self.started) < 0.005
            return "alive" if same and process.status() != psutil.STATUS_ZOMBIE else "dead"
        except psutil.NoSuchProcess:
            # With `hidepid`, /proc hides another user's processes.
            return "unknown" if _answers_signals(self.pid) else "dead"
        except psutil.AccessDenied:
            return "unknown"

    def is_proved_dead(self) -> bool:
        """For a process whose lease has lapsed. While it is renewed, another boot may be a twin of this machine."""
        return self.state() == "dead" or self.machine.has_rebooted()

    def __str__(self) -> str:
        return f"process {self.pid} on {self.machine.name}"


@dataclass(frozen=True)
class ProcessTree:
    """A supervised process and all that it starts.

    They inherit `mark` in their environment. It is on record before the first one starts, so that they can be found
    even if the worker dies before it learns `leader`.
    """

    mark: str
    program: str
    parent: ProcessId
    leader: ProcessId | None = None

    def __str__(self) -> str:
        return f"`{self.program}` ({self.leader or f'on {self.parent.machine.name}'})"

    def end(self, *, just_reaped: bool = False) -> Literal["alive", "dead", "unknown"]:
        """Terminate, then kill, every member. `just_reaped` vouches that the leader's pid has not been reused."""
        if self.parent.machine != Machine.here():
            return "dead" if self.parent.machine.has_rebooted() else "unknown"
        session = self.leader.pid if self.leader and (just_reaped or self.leader.state() == "alive") else None
        began = time.monotonic()
        known: set[psutil.Process] = set()
        while members := self._members(session, known):
            waited = time.monotonic() - began
            if waited > TERMINATE_SECONDS + KILL_SECONDS:
                return "alive"
            for member in members:
                # psutil checks the start time again before it signals.
                with contextlib.suppress(psutil.Error):
                    if waited > TERMINATE_SECONDS:
                        member.kill()
                    elif member not in known:
                        member.terminate()
            known |= members
            time.sleep(0.01)
        return "dead"

    def _members(self, session: int | None, known: set[psutil.Process]) -> set[psutil.Process]:
        members: set[psutil.Process] = set()
        parents: dict[psutil.Process, int] = {}
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.status() == psutil.STATUS_ZOMBIE or _started(process) < self.parent.started:
                    continue
                parents[process] = process.ppid()
                if process in known or session in (pid, _session(pid)) or self.mark in process.environ():
                    members.add(process)
        while children := {each for each in parents.keys() - members if parents[each] in {m.pid for m in members}}:
            members |= children
        return members


def _started(process: psutil.Process) -> float:
    # On Linux the start is kept as time since boot, and the boot's date moves whenever the clock is set.
    return round(process.create_time() - (psutil.boot_time() if sys.platform == "linux" else 0), 2)


def _session(pid: int) -> int:
    return pid if sys.platform == "win32" else os.getsid(pid)


def _answers_signals(pid: int) -> bool:
    if sys.platform == "win32":
        return False
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
