"""Keep a verification's receipt in the ledger, from before its command starts until a verdict relies on it."""

import hashlib
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from ....engine.artifacts import Artifact, CorruptArtifact, as_text, canonical, parse
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement
from ....engine.ledger.transaction import Transaction
from ....engine.processes import ProcessTree
from ..caller import Caller
from ..draft import Draft
from ..reading.records import receipts_of
from ..refusals import refusal
from ..state_machine import decide
from ..tables import Outcome, receipts
from ..task_rows import TaskRow
from ..views import Check, FileMark, Log, Receipt
from .files import Survey, glance

_PENDING, _ABORTED = sa.text("outcome = 'pending'"), sa.text("'aborted'")


class Ending(NamedTuple):
    outcome: Outcome
    exit_code: int | None
    stdout: str
    stderr: str


class Running(NamedTuple):
    """A command that is not known to have ended."""

    receipt: int
    task: int
    tree: ProcessTree


def admit(task: TaskRow, caller: Caller, command: object) -> Check:
    """What the caller may run for this task, or a refusal."""
    decide(task, "verify", caller)
    if (check := task.check) is None:
        hint = "File your evidence as facts, and submit it."
        raise refusal("E_VERIFICATION_POLICY", f"Task {task.id} was opened without a verification.", hint)
    if command != check.command:
        raise refusal("E_VERIFICATION_COMMAND", f"The command of task {task.id} is {check.command!r}.")
    return check


def begin(tx: Transaction, caller: Caller, id: int, command: str, files: list[FileMark], tree: ProcessTree) -> int:
    """Supersede the task's pending receipt, so that its command cannot pass by the way it answers a signal."""
    draft = Draft.of(tx, caller, id)
    admit(task := draft.task, caller, command)
    for earlier in receipts_of(tx, task, 1):
        tx.execute(_supersede, tx.now_ms, earlier.id)
    receipt = draft.attach(
        receipts,
        generation=task.generation,
        started_ms=tx.now_ms,
        outcome="pending",
        process=as_text(tree),
        verification=task.verification,
        files=as_text([mark.model_dump() for mark in files]),
    )
    draft.save()
    return receipt


def note_process(tx: Transaction, receipt: int, tree: ProcessTree | None) -> None:
    tx.queue(_set_process, (tree and as_text(tree), receipt))


def is_latest(snapshot: Snapshot, task: TaskRow, receipt: int) -> bool:
    return [each.id for each in receipts_of(snapshot, task, 1)] == [receipt]


def running(snapshot: Snapshot) -> list[Running]:
    """In every scope, since scopes can share a workspace."""
    return [
        Running(id, task, msgspec.json.decode(text, type=ProcessTree)) for id, task, text in snapshot.rows(_running)
    ]


def finish(tx: Transaction, caller: Caller, id: int, receipt: int, ending: Ending) -> tuple[Receipt, TaskRow]:
    """The receipt as it is stored, and its task as it now stands."""
    task = Draft.of(tx, caller, id).task
    logs = (_store(tx, text).model_dump_json() for text in (ending.stdout, ending.stderr))
    tx.queue(_set_ending, (tx.now_ms, ending.outcome, ending.exit_code, *logs, receipt))
    return receipts_of(tx, task, 1, before=receipt + 1)[0], task


def proving_receipt(snapshot: Snapshot, task: TaskRow, files: Survey | None) -> Receipt:
    """The task's latest receipt, if it proves the files as they are now."""
    for receipt in receipts_of(snapshot, task, 1):
        if flaw := _flaw(receipt, task, files) or _damage(snapshot, receipt):
            message = f"Receipt {receipt.id}, the latest of task {task.id}, proves nothing: {flaw}."
            raise refusal("E_VERIFICATION_RECEIPT", message)
        return receipt
    raise refusal("E_VERIFICATION_RECEIPT", f"Task {task.id} has not been verified.")


def _flaw(receipt: Receipt, task: TaskRow, files: Survey | None) -> str | None:
    if receipt.generation != task.generation:
        return "the task has been rejected since"
    if receipt.by != task.claimant:
        return "it is not the claimant's"
    check, names = task.check, [mark.name for mark in receipt.files]
    if not check or (receipt.command, names, receipt.cwd) != (check.command, check.files, check.cwd):
        return "it is of another command, folder or list of files"
    if receipt.outcome != "passed":
        return f"its outcome is `{receipt.outcome}`"
    if not files:
        return "its files have not been read again"
    # They were read before the wait for the write lock, which can be long.
    return files.difference(receipt.files) or glance(receipt.cwd, receipt.files).difference(receipt.files)


def _damage(snapshot: Snapshot, receipt: Receipt) -> str | None:
    for name, log in ("stdout", receipt.stdout), ("stderr", receipt.stderr):
        try:
            text = log and parse(snapshot.artifact(log.ref).body)
        except CorruptArtifact:
            text = None
        if not (log and isinstance(text, str) and _log(log.ref, text) == log):
            return f"its {name} log is missing or has changed"
    return None


def _store(tx: Transaction, text: str) -> Log:
    return _log(tx.store(Artifact.of(canonical(text))), text)


def _log(ref: str, text: str) -> Log:
    data = text.encode()
    return Log(ref=ref, sha256=hashlib.sha256(data).hexdigest(), bytes=len(data))


@Statement
def _running() -> sa.ClauseElement:
    return sa.select(receipts.c.id, receipts.c.task, receipts.c.process).where(receipts.c.process.is_not(None))


@Statement
def _set_process(process: Param, id: Param) -> sa.ClauseElement:
    return receipts.update().where(receipts.c.id == id).values(process=process)


@Statement
def _supersede(at_ms: Param, id: Param) -> sa.ClauseElement:
    return receipts.update().where(receipts.c.id == id, _PENDING).values(ended_ms=at_ms, outcome=_ABORTED)


@Statement
def _set_ending(at_ms: Param, outcome: Param, code: Param, stdout: Param, stderr: Param, id: Param) -> sa.ClauseElement:
    kept = sa.case((_PENDING, outcome), else_=receipts.c.outcome)
    ending = {"ended_ms": at_ms, "outcome": kept, "exit_code": code, "stdout": stdout, "stderr": stderr}
    return receipts.update().where(receipts.c.id == id).values(**ending, process=sa.null())
