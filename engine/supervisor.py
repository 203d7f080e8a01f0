"""Run a process so that neither it nor its children outlive whoever wanted it, even if that one is killed."""

import os
import secrets
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Protocol

from .errors import bad_input
from .limits import PROCESS_OUTPUT_BYTES_MAX, checked_seconds
from .processes import ProcessId, ProcessTree
from .redaction import redact, storable

_GLANCE_SECONDS = 0.02
_LAST_WORDS_CHARS = 2000


@dataclass(frozen=True)
class ProcessResult:
    """Of an output past the limit, the start and the end are kept."""

    returncode: int
    truncated: bool
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)

    @property
    def stdout(self) -> str:
        """As text, with the secrets in URLs hidden."""
        return redact(self.stdout_bytes.decode(errors="replace"), as_data=True)

    @property
    def stderr(self) -> str:
        return redact(self.stderr_bytes.decode(errors="replace"), as_data=True)

    @property
    def last_words(self) -> str:
        """The end of `stderr`, short enough for a message."""
        return redact(self.stderr)[-_LAST_WORDS_CHARS:]


class ProcessTimeout(TimeoutError):
    """The process ran out of time and has been ended. `result` holds what it had written."""

    def __init__(self, message: str, result: ProcessResult) -> None:
        super().__init__(message)
        self.result = result


class Keeper(Protocol):
    """Whoever answers for a process. Its methods are called on the supervising thread, and may block."""

    def add_process(self, tree: ProcessTree) -> None:
        """Put the tree on record. Called before it starts, and again once its leader is known."""

    def remove_process(self, tree: ProcessTree, result: ProcessResult | None) -> None:
        """Every member is dead."""

    def is_unwanted(self) -> bool: ...


class Supervised:
    def __init__(
        self,
        argv: Sequence[str | os.PathLike[str]],
        cwd: str | os.PathLike[str] | None = None,
        timeout: float | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        if isinstance(argv, str | bytes) or not argv:
            raise bad_input("A process needs a list of arguments.", 'Write ["git", "status"]: no shell splits it.')
        self._argv = [os.fspath(argument) for argument in argv]
        self._cwd = cwd
        self._timeout = None if timeout is None else checked_seconds("A process's timeout", timeout, 0.001)
        program = storable(Path(self._argv[0]).name, 200)
        self.tree = ProcessTree(f"REMIT_PROCESS_{secrets.token_hex(8).upper()}", program, ProcessId.of(os.getpid()))
        self._env = {**(os.environ if env is None else env), self.tree.mark: "1"}
        self.given_up = False
        """Set when the caller has stopped waiting."""

    def run(self, keeper: Keeper) -> ProcessResult | None:
        """Block until the whole tree is dead. None if it was ended because it was no longer wanted."""
        if self.given_up or keeper.is_unwanted():
            return None
        keeper.add_process(self.tree)
        result = None
        try:
            result, cut_short = self._see_through(keeper)
        finally:
            keeper.remove_process(self.tree, result)
        if result and cut_short == "timeout":
            raise ProcessTimeout(f"`{self.tree.program}` took more than {self._timeout:g} seconds", result)
        return None if cut_short else result

    def _see_through(self, keeper: Keeper) -> tuple[ProcessResult, str | None]:
        process = subprocess.Popen(
            self._argv,
            cwd=self._cwd,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        deadline = _Deadline(self._timeout)
        unwanted = False
        try:
            self.tree = replace(self.tree, leader=ProcessId.of(process.pid))
            deadline.enforce(self.tree)
            outputs = [_Capture(pipe) for pipe in (process.stdout, process.stderr) if pipe]
            keeper.add_process(self.tree)
            while not (unwanted or deadline.missed or _exited(process)):
                unwanted = self.given_up or keeper.is_unwanted()
        finally:
            deadline.lift()
            while self.tree.end(just_reaped=True) != "dead":
                time.sleep(1)  # One that cannot be killed keeps its node undrained.
            process.wait()
        cut_short = "unwanted" if unwanted else "timeout" if deadline.missed else None
        out, err = (output.finish() for output in outputs)
        return ProcessResult(process.returncode, any(output.cut for output in outputs), out, err), cut_short


class _Deadline:
    """Kept on a thread of its own, because the supervising one may be blocked in its keeper when the time is up."""

    def __init__(self, seconds: float | None) -> None:
        self.missed = False
        self._due = None if seconds is None else time.monotonic() + seconds
        self._timer: threading.Timer | None = None

    def enforce(self, tree: ProcessTree) -> None:
        if self._due is not None:
            timer = threading.Timer(min(self._due - time.monotonic(), threading.TIMEOUT_MAX), self._expire, [tree])
            timer.name, timer.daemon = "remit-deadline", True
            timer.start()
            self._timer = timer

    def lift(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def _expire(self, tree: ProcessTree) -> None:
        if tree.leader and not _has_ended(tree.leader):
            self.missed = True
            tree.end()


class _Capture:
    """Keeps a pipe empty, so that the process never blocks on it."""

    def __init__(self, pipe: IO[bytes]) -> None:
        self.cut = False
        self._kept = bytearray()
        self._thread = threading.Thread(target=self._read, args=[pipe], name="remit-pipe", daemon=True)
        self._thread.start()

    def finish(self) -> bytes:
        self._thread.join(2)
        self.cut |= self._thread.is_alive()  # Something outside the tree holds the pipe open.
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


def _has_ended(leader: ProcessId) -> bool:
    """Without reaping it, so that its pid is not reused while its keeper blocks."""
    if sys.platform != "linux":
        return leader.state() == "dead"
    # Linux shows a process as a zombie once its first thread has ended, though the others run on.
    try:
        return os.waitid(os.P_PID, leader.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True
