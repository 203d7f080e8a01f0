"""An owned task under the board's lock, in one transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import msgspec

from ...engine.artifacts import as_text
from ...engine.errors import RemitError
from ...engine.ledger.database import StorageFault
from ...engine.ledger.schema import events
from ...engine.ledger.sql import insert
from ...engine.ledger.transaction import Transaction
from ...engine.outcomes import Problem
from ...engine.redaction import storable
from ...engine.runs import commands, pruned_keys
from ...engine.runs.draft import Draft
from ...engine.runs.store import RunStore
from ..board.caller import DispatcherCaller
from .record import Halt, Question, StageRecord, TaskRecord
from .table import OWNED_COLUMNS, OwnedRow, owned, owned_row, owned_values

_PUT = insert(owned, OWNED_COLUMNS, on_conflict="replace")
_ADD_EVENT = insert(events, ("task", "run", "at_ms", "kind", "generation", "data"))
_encode = msgspec.json.Encoder().encode


def refused(message: str, hint: str) -> RemitError:
    return RemitError("E_DECISION_REFUSED", message, hint)


@dataclass
class TaskDraft:
    tx: Transaction
    store: RunStore
    row: OwnedRow
    record: TaskRecord

    @classmethod
    def of(cls, tx: Transaction, store: RunStore, id: int) -> Self:
        tx.exclude_others()
        if (row := owned_row(tx, id)).closed:
            pruned_keys.require_uncondemned(tx, -id)
        return cls(tx, store, row, row.read_record())

    @property
    def id(self) -> int:
        return self.row.number

    @property
    def caller(self) -> DispatcherCaller:
        return DispatcherCaller(self.row.scope, "dispatcher", lead=True)

    def emit(self, kind: str, stage: StageRecord | None = None, /, **data: object) -> None:
        """Each event is a revision, so a decision that rests on the current revision has seen the latest event."""
        self.row.revision += 1
        facts = {"revision": self.row.revision, "stage": stage and stage.name, **data}
        text = as_text({name: value for name, value in facts.items() if value not in (None, "")})
        run = self.tx.run(stage.run) if stage and stage.run and kind.startswith("workflow.") else None
        self.tx.queue(
            _ADD_EVENT, (self.id, run and run.number, self.tx.now_ms, kind, run.generation if run else 1, text)
        )

    def halt(self, halt: Halt) -> None:
        self.record.halt, self.record.admitted = halt, None
        self.emit("task.waiting", reason=halt.reason, code=halt.problem.code, message=halt.problem.message)

    def block(self, code: str, message: str, command: str | None = None) -> None:
        """By default, a resume asks the contract or the owner again."""
        self.halt(Halt("blocked", Problem(code, storable(message), next=command or f"task resume {self.id}")))

    def ask(self, question: Question) -> None:
        question.revision = self.row.revision + 1
        self.record.question = question
        command = f"task answer {self.id} ANSWER --revision {question.revision}"
        self.halt(Halt("input", Problem("E_QUESTION", question.text, next=command)))

    def stale(self, seen: int) -> RemitError:
        message = f"It rests on revision {seen} of the task, which is now at {self.row.revision}."
        return RemitError("E_STALE", message, "Read the task again.")

    def attempt(self, change: "Callable[[TaskDraft], object]") -> None:
        """For a change that nobody is waiting to hear refused: the task stops with the refusal."""
        try:
            change(self)
        except StorageFault:
            raise
        except RemitError as error:
            self.block(error.code, f"{error.message} {error.hint}")

    def command(self, run: int, change: Callable[[Draft], object]) -> None:
        draft = self.store.current(self.tx, run)
        change(draft)
        self.store.save(self.tx, draft)

    def revive(self, stage: StageRecord, by: str, change: Callable[[Draft], object]) -> None:
        """Set the stage's run going by `change`. It starts nothing while a pause or a confirmation holds the task."""

        def held(draft: Draft) -> None:
            if self.record.paused or stage.unconfirmed:
                commands.hold(draft, by)
            change(draft)

        self.command(stage.run or 0, held)

    def save(self) -> None:
        self.row.record = _encode(self.record).decode()
        self.tx.queue(_PUT, owned_values(self.row))
