"""Run a task's command under supervision, and leave a receipt of what the host saw."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from ....engine.errors import RemitError
from ....engine.ledger.ledger import Ledger
from ....engine.ledger.transaction import Transaction
from ....engine.limits import PROCESS_OUTPUT_BYTES_MAX
from ....engine.processes import KILL_SECONDS, TERMINATE_SECONDS, ProcessTree
from ....engine.redaction import summary
from ....engine.supervisor import ProcessResult, ProcessTimeout, Supervised
from ....engine.threads import in_thread
from ..caller import Caller
from ..state_machine import next_move
from ..tables import Outcome
from ..task_rows import TaskRow
from ..views import Check, FileMark, Receipt, Verified
from . import receipts
from .files import survey
from .receipts import Ending, Running

T = TypeVar("T")

TAIL_CHARS = 2000
ABORT_SECONDS = TERMINATE_SECONDS + KILL_SECONDS

# The host's environment holds keys and the ledger's URL, and the command may be a model's.
_INHERITED = {"HOME", "LANG", "LOGNAME", "PATH", "SYSTEMROOT", "TMPDIR", "TZ", "USER", "VIRTUAL_ENV"}
# The second lets whoever supervises this host find what it has started.
_INHERITED_PREFIXES = ("LC_", "REMIT_PROCESS_")
_FILE_CLOCK_TICK_SECONDS = 0.02

_NEXT: dict[Outcome, str] = {
    "passed": "Submit the task, and leave its files as they are: any change voids this receipt.",
    "failed": "Read the output, mend the work, and verify again.",
    "killed": "A signal ended the command. Verify again.",
    "timeout": "Make it quicker or allow it longer, up to 120 seconds, and verify again.",
    "aborted": "It was stopped, or a later verification took its place. Verify again unless there is a later receipt.",
    "incomplete": "It printed more than 2 MiB, or left its output open. Make it quieter, and verify again.",
    "changed": "One of the task's files changed while the command ran. Verify again once nothing writes to them.",
    "unstarted": "The command could not be started. File a blocker with the error.",
}


class Verifier:
    """One run of a command. It is its own process's `Keeper`."""

    def __init__(self, ledger: Ledger, caller: Caller, task: TaskRow, check: Check, timeout: float) -> None:
        self._ledger = ledger
        self._caller = caller
        self._task = task
        self._check = check
        self._process = Supervised(["sh", "-c", check.command], check.cwd, timeout, _environment())
        self._receipt = 0
        self._result: ProcessResult | None = None
        self._over = Event()

    async def run(self) -> Verified:
        # Not a daemon thread: a program that exits must first see the command ended.
        thread = ThreadPoolExecutor(1, "remit-verify")
        try:
            return await asyncio.wrap_future(thread.submit(self._see_through))
        except asyncio.CancelledError:
            await in_thread(self.abort)  # The host may close next, and the receipt would stay pending.
            raise
        finally:
            self._process.given_up = True
            thread.shutdown(wait=False)

    def abort(self) -> None:
        """End the command. It blocks."""
        self._process.given_up = True
        self._over.wait(ABORT_SECONDS)

    def add_process(self, tree: ProcessTree) -> None:
        def note(tx: Transaction) -> bool:
            receipts.note_process(tx, self._receipt, tree)
            return receipts.is_latest(tx, self._task, self._receipt)

        # The mark went in with the receipt. A later verification may have looked for it before the leader started.
        if tree.leader and not self._write(note):
            self._process.given_up = True

    def remove_process(self, tree: ProcessTree, result: ProcessResult | None) -> None:
        self._result = result

    def is_unwanted(self) -> bool:
        return self._ledger.writer.refusal is not None

    def _see_through(self) -> Verified:
        try:
            caller, task, check, tree = self._caller, self._task, self._check, self._process.tree
            # Before the files are read, which a leftover could still be writing.
            self._end_commands(lambda other: other.tree.parent.is_proved_dead())
            marks = survey(check).sound()
            self._receipt = self._write(lambda tx: receipts.begin(tx, caller, task.id, check.command, marks, tree))
            try:
                self._end_commands(lambda other: other.task == task.id and other.receipt < self._receipt)
            except RemitError as error:
                self._finish(Ending("unstarted", None, "", error.message))
                raise
            receipt, task = self._finish(ending := self._execute(marks))
        finally:
            self._over.set()
        return Verified(
            **dict(receipt),
            passed=receipt.outcome == "passed",
            stdout_tail=ending.stdout[-TAIL_CHARS:],
            stderr_tail=ending.stderr[-TAIL_CHARS:],
            next=_advice(receipt, task),
        )

    def _end_commands(self, chosen: Callable[[Running], bool]) -> None:
        for receipt, _, tree in filter(chosen, self._write(receipts.running)):
            if (state := tree.end()) == "dead":
                self._write(lambda tx, receipt=receipt: receipts.note_process(tx, receipt, None))
            elif state == "alive":
                message = f"An earlier verification's {tree} cannot be ended."
                raise RemitError("E_UNDRAINED", message, "A person must end it. Then verify again.")

    def _finish(self, ending: Ending) -> tuple[Receipt, TaskRow]:
        return self._write(lambda tx: receipts.finish(tx, self._caller, self._task.id, self._receipt, ending))

    def _execute(self, marks: list[FileMark]) -> Ending:
        # File times move in ticks, and a write within the tick of the last one would leave them as they were.
        age = time.time() - max(mark.ctime_ns for mark in marks) / 1e9
        time.sleep(max(0, _FILE_CLOCK_TICK_SECONDS - max(0, age)))
        try:
            cut_short: Outcome | None = None if self._process.run(self) else "aborted"
        except ProcessTimeout:
            cut_short = "timeout"
        except OSError as error:
            return Ending("unstarted", None, "", summary(error))
        if (result := self._result) is None:
            return Ending("aborted", None, "", "")
        logs, whole = _logs_of(result)
        return Ending(cut_short or self._judge(result.returncode, whole, marks), result.returncode, *logs)

    def _judge(self, returncode: int, whole: bool, marks: list[FileMark]) -> Outcome:
        if returncode:
            return "killed" if returncode < 0 else "failed"
        if not whole:
            return "incomplete"
        return "changed" if survey(self._check).difference(marks) else "passed"

    def _write(self, apply: Callable[[Transaction], T]) -> T:
        return self._ledger.writer.submit(apply).result()


def _environment() -> dict[str, str]:
    return {
        name: text for name, text in os.environ.items() if name in _INHERITED or name.startswith(_INHERITED_PREFIXES)
    }


def _logs_of(result: ProcessResult) -> tuple[list[str], bool]:
    """And whether they are whole. The limit is on both together. As text, a byte that is not UTF-8 takes three."""
    logs, end = [result.stdout.encode(), result.stderr.encode()], PROCESS_OUTPUT_BYTES_MAX // 4
    fits = max(sum(map(len, logs)), len(result.stdout_bytes) + len(result.stderr_bytes)) <= PROCESS_OUTPUT_BYTES_MAX
    kept = logs if fits else [data[:end] + data[end:][-end:] for data in logs]
    return [data.decode(errors="ignore") for data in kept], fits and not result.truncated


def _advice(receipt: Receipt, task: TaskRow) -> str:
    if task.closed or task.generation != receipt.generation:
        return f"The task had a verdict while the command ran, and is now {task.status}. {next_move(task)}"
    if task.status == "submitted" and receipt.outcome == "passed":
        return f"Leave the task's files as they are. {next_move(task)}"
    return _NEXT[receipt.outcome]
