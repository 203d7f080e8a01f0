"""Run a process for a node, so that neither it nor its children outlive the attempt, even if the worker is killed."""

import asyncio
import os
import secrets
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ..artifacts import as_text
from ..errors import bad_input
from ..ledger.transaction import Transaction
from ..limits import PROCESS_OUTPUT_BYTES_MAX, checked_seconds
from ..processes import Family, ProcessId
from ..redaction import redact, storable
from ..runs.draft import Draft
from ..runs.leases import families

if TYPE_CHECKING:
    from .attempt import Attempt

_GLANCE_SECONDS = 0.02
_EVENT_CHARS_MAX = 2000


@dataclass(frozen=True)
class ProcessResult:
    """Of an output past the limit, the start and the end are kept."""

    returncode: int
    truncated: bool
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)

    @property
    def stdout(self) -> str:
        """As text, with the credentials and query values of URLs hidden."""
        return redact(self.stdout_bytes.decode(errors="replace"))

    @property
    def stderr(self) -> str:
        return redact(self.stderr_bytes.decode(errors="replace"))


class ProcessTimeout(TimeoutError):
    """The process ran out of time and has been ended. `result` holds what it had written."""

    def __init__(self, message: str, result: ProcessResult) -> None:
        super().__init__(message)
        self.result = result


class Supervised:
    def __init__(
        self,
        attempt: "Attempt",
        argv: Sequence[str | os.PathLike[str]],
        cwd: str | os.PathLike[str] | None,
        timeout: float | None,
        env: Mapping[str, str] | None,
    ) -> None:
        if isinstance(argv, str | bytes) or not argv:
            raise bad_input("A process needs a list of arguments.", 'Write ["git", "status"]: no shell splits it.')
        self._attempt = attempt
        self._argv = [os.fspath(argument) for argument in argv]
        self._cwd = cwd
        self._timeout = None if timeout is None else checked_seconds("A process's timeout", timeout, 0.001)
        program = storable(Path(self._argv[0]).name, 200)
        self._family = Family(f"REMIT_PROCESS_{secrets.token_hex(8).upper()}", program, ProcessId.of(os.getpid()))
        self._env = {**(os.environ if env is None else env), self._family.mark: "1"}
        self._given_up = False

    async def run(self) -> ProcessResult:
        try:
            result = await self._attempt.execution.in_thread(self._supervise, f"process `{self._family.program}`")
        finally:
            self._given_up = True
        if result is None:
            raise asyncio.CancelledError
        return result

    def _unwanted(self) -> bool:
        return self._given_up or self._attempt.over or self._attempt.halted is not None

    def _supervise(self) -> ProcessResult | None:
        if self._unwanted():
            return None
        self._attempt.commit(self._enrol).result()
        result = None
        try:
            result, timed_out = self._see_through()
        finally:
            self._attempt.commit(lambda draft, _: self._strike_off(draft, result)).result()
        if timed_out and result:
            raise ProcessTimeout(f"`{self._family.program}` took more than {self._timeout:g} seconds", result)
        return None if self._unwanted() else result

    def _see_through(self) -> tuple[ProcessResult, bool]:
        process = subprocess.Popen(
            self._argv,
            cwd=self._cwd,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        began = time.monotonic()
        timed_out = False
        try:
            assert process.stdout
            assert process.stderr
            outputs = _Capture(process.stdout), _Capture(process.stderr)
            self._family = replace(self._family, leader=ProcessId.of(process.pid))
            self._attempt.commit(self._enrol)
            while not (self._unwanted() or timed_out or _exited(process)):
                timed_out = self._timeout is not None and time.monotonic() - began > self._timeout
        finally:
            while self._family.end(just_reaped=True) != "dead":
                time.sleep(1)  # One that cannot be killed keeps the node undrained.
            process.wait()
        out, err = (output.finish() for output in outputs)
        return ProcessResult(process.returncode, any(output.cut for output in outputs), out, err), timed_out

    def _enrol(self, draft: Draft, _: Transaction) -> None:
        draft.run.processes = as_text([*self._others(draft), self._family])

    def _strike_off(self, draft: Draft, result: ProcessResult | None) -> None:
        draft.run.processes = as_text(others) if (others := self._others(draft)) else None
        if result:
            # Only a failed process's last words: the arguments and the output may hold secrets that are not in URLs.
            words = result.stderr_bytes[-4 * _EVENT_CHARS_MAX :].decode(errors="replace") if result.returncode else ""
            said = storable(words, 8 * _EVENT_CHARS_MAX)[-_EVENT_CHARS_MAX:] or None
            draft.emit_node("process.ended", program=self._family.program, returncode=result.returncode, stderr=said)

    def _others(self, draft: Draft) -> list[Family]:
        return [family for family in families(draft.run) if family.mark != self._family.mark]


class _Capture:
    """Keeps a pipe empty, so that the process never blocks on it."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.cut = False
        self._kept = bytearray()
        self._thread = threading.Thread(target=self._read, args=[pipe], name="remit-pipe", daemon=True)
        self._thread.start()

    def finish(self) -> bytes:
        self._thread.join(2)
        self.cut |= self._thread.is_alive()  # Something outside the family holds the pipe open.
        return bytes(self._kept)

    def _read(self, pipe: IO[bytes]) -> None:
        half = PROCESS_OUTPUT_BYTES_MAX // 2
        with pipe:
            while chunk := os.read(pipe.fileno(), half):
                self._kept += chunk
                if len(self._kept) > PROCESS_OUTPUT_BYTES_MAX:
                    del self._kept[half:-half]
                    self.cut = True


def _exited(process: "subprocess.Popen[bytes]") -> bool:
    try:
        process.wait(_GLANCE_SECONDS)
    except subprocess.TimeoutExpired:
        return False
    return True
