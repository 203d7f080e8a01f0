"""Start runs."""

import base64
import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from ..artifacts import Artifact, canonical
from ..budget import Budget
from ..definition.workflow import Workflow
from ..errors import RemitError, bad_input
from ..ledger.records import RunRow, Step
from ..ledger.schema import definitions, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among
from ..ledger.transaction import Transaction
from ..limits import checked_int, checked_label
from . import pruned_keys
from .agents.spending import set_budget
from .caller_input import as_given, checked
from .transitions import proceed

if TYPE_CHECKING:
    from .store import RunStore

PRIORITY_MAX = 1_000_000


@dataclass(frozen=True, slots=True)
class Start:
    """A checked request to start a run."""

    workflow: Workflow
    input: Artifact
    given: str | None
    key: str | None
    priority: int
    lane: str | None
    budget: Budget | None
    adopt: bool
    """With no key, take an unfinished run of this workflow and input instead of starting another."""

    @classmethod
    def of(
        cls,
        workflow: Workflow,
        input: object,
        key: str | None,
        priority: int = 0,
        lane: str | None = None,
        budget: Budget | None = None,
        *,
        adopt: bool = False,
        what: str | None = None,
    ) -> "Start":
        """`what` names the input in a refusal."""
        key = None if key is None else checked_label("a key", key)
        lane = None if lane is None else checked_label("a lane", lane)
        priority = checked_int("A priority", priority, -PRIORITY_MAX, PRIORITY_MAX)
        if not isinstance(budget, Budget | None):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_input(f"`budget` cannot be {budget!r:.80}.", "Give one like `Budget(steps=100)`.")
        stored = checked(what or f"The input of `{workflow.id}`", workflow.input, input)
        return cls(workflow, stored, as_given(workflow.input, input, stored), key, priority, lane, budget, adopt)

    def apply(self, store: "RunStore", tx: Transaction, trace: str | None = None) -> tuple[RunRow, bool]:
        """The run, and whether it is new."""
        return start_all(store, [self], tx, trace)[0]

    def check_key(self, run: RunRow) -> None:
        if {self.input.ref, self.given}.isdisjoint({run.first_input, run.input, run.given, run.next_input} - {None}):
            if isinstance(run, pruned_keys.Pruned):
                raise RemitError("E_KEY_CONFLICT", f"{run.account} It had another input.", "Use another key.")
            message = f"The key {self.key!r} of `{run.workflow}` is that of run {run.id}, with another input."
            hint = f"Use another key, or replace that run's input: remit change-input {run.id} --input …"
            raise RemitError("E_KEY_CONFLICT", message, hint)


def start_all(
    store: "RunStore", starts: Sequence[Start], tx: Transaction, trace: str | None = None
) -> list[tuple[RunRow, bool]]:
    """All or none, of one workflow. Gives each run, and whether it is new."""
    store.definitions.hold(workflow := starts[0].workflow, ledger=tx)
    keyed = by_keys(tx, workflow.id, (each.key for each in starts if (workflow.id, each.key) not in tx.unused_keys))
    for start in (start for start in starts if start.key in keyed):
        start.check_key(keyed[start.key])
    store.register(tx)
    started: list[tuple[RunRow, bool]] = []
    for start in starts:
        ref, given = start.input.ref, start.given or start.input.ref
        if run := keyed.get(start.key):
            start.check_key(run)
        elif start.key is None and start.adopt:
            run = next(iter(tx.runs(_unfinished, workflow.id, ref, given)), None)
        if is_new := run is None:
            options = {"key": start.key, "priority": start.priority, "lane": start.lane, "given": start.given}
            run = new_run(tx, workflow.id, workflow.digest, tx.store(start.input), trace=trace, **options)
            run = begin_run(tx, store, run, budget=start.budget)
            keyed.update({start.key: run} if start.key else {})
        started.append((run, is_new))
    return started


def look_up_keys(tx: Transaction, starts: list[Start]) -> None:
    """For all the starts that share a commit, which then need no read each."""
    for workflow in {start.workflow.id for start in starts}:
        wanted = {start.key for start in starts if start.workflow.id == workflow}
        tx.unused_keys.update((workflow, key) for key in wanted - by_keys(tx, workflow, wanted).keys())


def start_for_task(
    tx: Transaction, store: "RunStore", task: int, digest: str, input: str, machine: str | None = None, id: str = ""
) -> RunRow:
    """Start a run of a definition that the ledger knows, on an input that it has stored."""
    run = new_run(tx, store.plan(tx, digest).workflow, digest, input, task=task, machine=machine)
    run.id = id or run.id
    return begin_run(tx, store, run)


def new_run(
    tx: Transaction, workflow: str, digest: str, input: str, key: Any = None, priority: Any = 0, **fields: Any
) -> RunRow:
    first = fields.get("given") or input
    tx.unused_keys.discard((workflow, key))
    # Started again after a restore, it has the same id, and so its children's effects have the same keys.
    id = new_id() if key is None else new_id(pruned_keys.ledger_identity(tx), workflow, key)
    return RunRow(tx.new_run_number(), id, workflow, digest, key, priority, first, tx.now_ms, input, **fields)


def begin_run(
    tx: Transaction,
    store: "RunStore",
    run: RunRow,
    steps: Iterable[Step] = (),
    budget: Budget | None = None,
    **facts: object,
) -> RunRow:
    draft = store.draft(tx, run, {})
    draft.emit("run.started", input=run.input, **facts)
    for step in steps:
        draft.record(step._replace(run=run.number, generation=1))
    if budget := budget or draft.plan.budget:
        set_budget(tx, run.number, budget)
    proceed(draft)
    store.save(tx, draft)
    return draft.run


def by_keys(snapshot: Snapshot, workflow: str, given: Iterable[str | None]) -> dict[str | None, RunRow]:
    """A run that has been pruned is there as a `Pruned`."""
    wanted = [key for key in given if key is not None]
    found = {run.key: run for run in snapshot.runs(_by_keys, workflow, wanted)} if wanted else {}
    # In this order, so that a prune which commits between the two reads cannot hide a key from both.
    return found | {
        run.key: run for run in pruned_keys.spent(snapshot, workflow, [key for key in wanted if key not in found])
    }


def new_id(*origin: object) -> str:
    """Random, or a digest of `origin`, so that a short prefix tells it from others."""
    return (
        base64.b32encode(hashlib.sha256(canonical(origin)).digest()[:10] if origin else os.urandom(10)).decode().lower()
    )


@Statement
def _by_keys(workflow: Param, wanted: Param) -> sa.ClauseElement:
    # With its index's `key IS NOT NULL` spelt out, SQLite would walk through all the workflow's keys.
    return sa.select(runs).where(runs.c.workflow == workflow, among(runs.c.key, wanted))


@Statement
def _unfinished(workflow: Param, input: Param, given: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(definitions.c.workflow == workflow)
    stored, written = (sa.func.coalesce(runs.c.next_input, column) for column in (runs.c.input, runs.c.given))
    same = (stored == input) | (written == given)
    going_on = (
        runs.c.ended_ms.is_(None) & runs.c.cancel.is_(None) & (sa.func.coalesce(runs.c.ending, "") != "cancelled")
    )
    alone = runs.c.task.is_(None) & runs.c.parent.is_(None)
    return sa.select(runs).where(runs.c.digest.in_(versions), going_on, same, alone).limit(1)
