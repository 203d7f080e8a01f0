"""Run a task's command under supervision, and leave a receipt of what the host saw."""

import asyncio
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from ..engine.errors import RemitError
from ..engine.ledger.ledger import Ledger
from ..engine.ledger.transaction import Transaction
from ..engine.limits import PROCESS_OUTPUT_BYTES_MAX
from ..engine.processes import KILL_SECONDS, TERMINATE_SECONDS, Family
from ..engine.redaction import summary
from ..engine.supervisor import ProcessResult, ProcessTimeout, Supervised
from . import receipts
from .caller import Caller
from .given import ID_MAX
from .receipts import Ending
from .records import TaskRow
from .tables import Outcome
from .views import Check, FileMark, Verified
from .workspace import survey

T = TypeVar("T")

TAIL_CHARS = 2000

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
    "aborted": "It was stopped before it ended. Verify again.",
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
        finally:
            self._process.given_up = True
            thread.shutdown(wait=False)

    def abort(self) -> None:
        """End the command. It blocks."""
        self._process.given_up = True
        self._over.wait(TERMINATE_SECONDS + KILL_SECONDS)

    def enrol(self, family: Family) -> None:
        def note(tx: Transaction) -> bool:
            receipts.note_process(tx, self._receipt, family)
            return receipts.is_latest(tx, self._task, self._receipt)

        # The mark went in with the receipt. A later verification may have looked for it before the leader started.
        if family.leader and not self._write(note):
            self._process.given_up = True

    def strike_off(self, family: Family, result: ProcessResult | None) -> None:
        self._result = result

    def is_unwanted(self) -> bool:
        return self._ledger.writer.refusal is not None

    def _see_through(self) -> Verified:
        try:
            caller, task, check, family = self._caller, self._task, self._check, self._process.family
            # Before the files are read, which a leftover could still be writing.
            self._end_leftovers()
            marks = survey(check).sound()
            self._receipt = self._write(lambda tx: receipts.begin(tx, caller, task.id, check.command, marks, family))
            self._end_leftovers(before=self._receipt)  # One that began in between.
            ending = self._execute(marks)
            receipt = self._write(lambda tx: receipts.finish(tx, task, self._receipt, ending))
        finally:
            self._over.set()
        return Verified(
            **dict(receipt),
            passed=ending.outcome == "passed",
            stdout_tail=ending.stdout[-TAIL_CHARS:],
            stderr_tail=ending.stderr[-TAIL_CHARS:],
            next=_NEXT[ending.outcome],
        )

    def _end_leftovers(self, before: int = ID_MAX) -> None:
        """End the commands of hosts that have died, and this task's earlier one, whose receipt is about to lapse."""
        for receipt, task, family in self._write(receipts.running):
            if receipt < before and (task == self._task.id or family.parent.is_proved_dead()):
                if (state := family.end()) == "dead":
                    self._write(lambda tx, receipt=receipt: receipts.note_process(tx, receipt, None))
                elif state == "alive":
                    message = f"An earlier verification's {family} cannot be ended."
                    raise RemitError("E_UNDRAINED", message, "A person must end it. Then verify again.")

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
        result = _within_limit(result)
        return Ending(cut_short or self._judge(result, marks), result.returncode, result.stdout, result.stderr)

    def _judge(self, result: ProcessResult, marks: list[FileMark]) -> Outcome:
        if result.returncode:
            return "killed" if result.returncode < 0 else "failed"
        if result.truncated:
            return "incomplete"
        return "changed" if survey(self._check).difference(marks) else "passed"

    def _write(self, apply: Callable[[Transaction], T]) -> T:
        return self._ledger.writer.submit(apply).result()


def _environment() -> dict[str, str]:
    return {
        name: text for name, text in os.environ.items() if name in _INHERITED or name.startswith(_INHERITED_PREFIXES)
    }


def _within_limit(result: ProcessResult) -> ProcessResult:
    """The supervisor's limit is on each output, and a receipt's is on both together."""
    outputs, end = (result.stdout_bytes, result.stderr_bytes), PROCESS_OUTPUT_BYTES_MAX // 4
    if sum(map(len, outputs)) <= PROCESS_OUTPUT_BYTES_MAX:
        return result
    return ProcessResult(result.returncode, True, *(data[:end] + data[end:][-end:] for data in outputs))
