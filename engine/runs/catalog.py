"""Start runs, and find them again."""

import base64
import os
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args

import sqlalchemy as sa

from ..artifacts import Artifact
from ..definition.workflow import Workflow
from ..errors import RemitError, bad_input
from ..ledger.records import RunRow, Status
from ..ledger.schema import artifacts, definitions, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement
from ..ledger.transaction import Transaction
from ..limits import PAGE_MAX, checked_int, checked_label
from ..outcomes import Reason
from .definitions import Definitions
from .given import as_given, checked
from .state import Page, RunState
from .transitions import proceed
from .viewer import Viewer

PRIORITY_MAX = 1_000_000
_NUMBER_MAX = 2**63 - 1


@dataclass(frozen=True)
class Start:
    """A checked request to start a run."""

    workflow: Workflow
    input: Artifact
    given: str | None
    key: str | None
    priority: int
    adopt: bool = False
    """With no key, take an unfinished run of this workflow and input instead of starting another."""

    @classmethod
    def of(cls, workflow: Workflow, input: object, key: str | None, priority: int, adopt: bool = False) -> "Start":
        key = None if key is None else checked_label("a key", key)
        priority = checked_int("A priority", priority, -PRIORITY_MAX, PRIORITY_MAX)
        stored = checked(f"The input of `{workflow.id}`", workflow.input, input)
        return cls(workflow, stored, as_given(workflow.input, input, stored), key, priority, adopt)

    def apply(self, held: Definitions, tx: Transaction) -> tuple[RunRow, bool]:
        """The run, and whether it is new."""
        workflow, ref, given = self.workflow, self.input.ref, self.given or self.input.ref
        held.hold(workflow, tx)
        if self.key is not None:
            for run in tx.runs(_by_key, workflow.id, self.key):
                if {ref, given}.isdisjoint((run.first_input, run.input, run.given, run.next_input)):
                    message = f"The key {self.key!r} of `{workflow.id}` is that of run {run.id}, with another input."
                    hint = f"Use another key, or replace that run's input: remit change-input {run.id} --input …"
                    raise RemitError("E_KEY_CONFLICT", message, hint)
                held.register(tx)
                return run, False
        held.register(tx)
        if self.key is None and self.adopt:
            for run in tx.runs(_unfinished, workflow.id, ref, given):
                return run, False
        place = tx.new_run_number(), new_id(), workflow.id, workflow.digest, self.key, self.priority
        run = RunRow(*place, first_input=given, created_ms=tx.now_ms, input=ref, given=self.given)
        tx.store(self.input)
        return _begin(tx, held, run), True


def start_for_task(tx: Transaction, held: Definitions, task: int, digest: str, input: str) -> RunRow:
    """Start a run of a definition that the ledger knows, on an input that it has stored."""
    workflow = held.plan(tx, digest).workflow
    return _begin(
        tx, held, RunRow(tx.new_run_number(), new_id(), workflow, digest, None, 0, input, tx.now_ms, input, task=task)
    )


def _begin(tx: Transaction, held: Definitions, run: RunRow) -> RunRow:
    draft = held.draft(tx, run, {})
    draft.emit("run.started", input=run.input)
    proceed(draft)
    held.save(tx, draft)
    return draft.run


def new_id() -> str:
    """Random, so that a short prefix tells it from others."""
    return base64.b32encode(os.urandom(10)).decode().lower()


def cursor_number(cursor: str | None) -> int:
    if cursor is not None and not (str(cursor).isascii() and str(cursor).isdigit() and len(str(cursor)) < 19):
        raise bad_input(f"{cursor!r:.80} is not a cursor.", "Pass the `cursor` of the page before.")
    return _NUMBER_MAX if cursor is None else int(cursor)


def find_run(snapshot: Snapshot, id: str | None, workflow: str | None, key: str | None) -> RunRow:
    """The run with this id or unique prefix of one, or with this workflow and key."""
    if id is not None:
        what, found = repr(id), snapshot.runs(_by_prefix, *prefix_bounds(checked_label("a run's id", id)))
    elif workflow is not None and key is not None:
        what = f"of `{checked_label('a workflow', workflow)}` with the key {checked_label('a key', key)!r}"
        found = snapshot.runs(_by_key, workflow, key)
    else:
        raise bad_input("No run is named.", "Give its id, or its workflow and key.")
    return only_match(found, f"run {what}", [run.id for run in found], "`remit runs` lists them.")


def find_artifact(snapshot: Snapshot, ref: str) -> Artifact:
    prefix = checked_label("an artifact's reference", ref)
    refs = snapshot.column(_artifacts_by_prefix, *prefix_bounds(prefix))
    return snapshot.artifact(only_match(refs, f"artifact {ref!r}", refs, "`remit show RUN` gives references."))


def list_runs(
    snapshot: Snapshot, held: Definitions, filters: dict[str, str | None], limit: int, cursor: str | None
) -> Page[RunState]:
    """Newest first."""
    limit = checked_int("A page's limit", limit, 1, PAGE_MAX)
    given = {name: checked_label(f"a {name}", value) for name, value in filters.items() if value is not None}
    for name, known in ("status", get_args(Status)), ("reason", get_args(Reason)):
        if given.get(name, known[0]) not in known:
            raise bad_input(f"No run has the {name} {given[name]!r}.", f"Give one of {', '.join(known)}.")
    if "reason" in given:
        given.setdefault("status", "waiting")
    before = cursor_number(cursor)
    found = snapshot.runs(
        _listing(tuple(given), given.get("status", "succeeded") != "succeeded"), before, limit + 1, *given.values()
    )
    states = Viewer(snapshot, held, brief=True).states(found[:limit])
    return Page(states, str(found[limit - 1].number) if len(found) > limit else None)


def only_match(found: list[Any], what: str, names: list[str], hint: str) -> Any:
    if not found:
        raise RemitError("E_NOT_FOUND", f"There is no {what}.", hint)
    if len(found) > 1:
        raise RemitError("E_AMBIGUOUS", f"There is more than one {what}: {', '.join(names)}.", "Give more of its id.")
    return found[0]


def prefix_bounds(prefix: str) -> tuple[str, str]:
    # Ids are lower-case letters and digits, which every collation orders alike. Anything else matches nothing.
    return (prefix, prefix + "z" * 64) if prefix.isascii() and prefix.isalnum() else ("z", "a")


def prefixed(column: sa.ColumnElement[str], least: Param, most: Param) -> sa.ColumnElement[bool]:
    return column.between(least, most) & (sa.func.substr(column, 1, sa.func.length(least)) == least)


@cache
def _listing(columns: tuple[str, ...], rare_status: bool) -> Statement:
    def build(before: Param, limit: Param, *values: Param) -> sa.ClauseElement:
        # Concatenating hides the workflow's index, which holds its whole history, from the planner.
        sides = [runs.c[name] + "" if rare_status and name == "workflow" else runs.c[name] for name in columns]
        matching = [side == value for side, value in zip(sides, values, strict=True)]
        return sa.select(runs).where(runs.c.number < before, *matching).order_by(runs.c.number.desc()).limit(limit)

    return Statement(build, len(columns) + 2)


@Statement
def _by_key(workflow: Param, key: Param) -> sa.ClauseElement:
    return sa.select(runs).where(runs.c.workflow == workflow, runs.c.key == key)


@Statement
def _by_prefix(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(runs).where(prefixed(runs.c.id, least, most)).limit(3)


@Statement
def _artifacts_by_prefix(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(artifacts.c.ref).where(prefixed(artifacts.c.ref, least, most)).limit(3)


@Statement
def _unfinished(workflow: Param, input: Param, given: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(definitions.c.workflow == workflow)
    stored, written = (sa.func.coalesce(runs.c.next_input, column) for column in (runs.c.input, runs.c.given))
    same = (stored == input) | (written == given)
    going_on = (
        runs.c.ended_ms.is_(None) & runs.c.cancel.is_(None) & (sa.func.coalesce(runs.c.ending, "") != "cancelled")
    )
    return sa.select(runs).where(runs.c.digest.in_(versions), going_on, same, runs.c.task.is_(None)).limit(1)
