"""Find and list runs."""

from functools import cache
from typing import Any, get_args

import sqlalchemy as sa

from ...artifacts import Artifact
from ...errors import RemitError, bad_input
from ...ledger.records import RunRow, Status
from ...ledger.schema import artifacts, definitions, runs
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, among
from ...limits import PAGE_MAX, checked_int, checked_label
from ...outcomes import Reason
from ..pruned_keys import unpruned
from ..starting import by_keys
from ..store import RunStore
from .state import Page, RunState
from .viewer import Viewer

_NUMBER_MAX = 2**63 - 1
FOUND_MAX = 200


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
        found = [unpruned(run) for run in by_keys(snapshot, workflow, [key]).values()]
    else:
        raise bad_input("No run is named.", "Give its id, or its workflow and key.")
    return only_match(found, f"run {what}", [run.id for run in found], "`remit runs` lists them.")


def find_artifact(snapshot: Snapshot, ref: str) -> Artifact:
    prefix = checked_label("an artifact's reference", ref)
    refs = snapshot.column(_artifacts_by_prefix, *prefix_bounds(prefix))
    return snapshot.artifact(only_match(refs, f"artifact {ref!r}", refs, "`remit show RUN` gives references."))


def list_runs(
    snapshot: Snapshot, store: RunStore, filters: dict[str, str | None], limit: int, cursor: str | None
) -> Page[RunState]:
    page = list_rows(snapshot, filters, limit, cursor)
    return Page(Viewer(snapshot, store, brief=True).states(page), page.cursor)


def list_rows(snapshot: Snapshot, filters: dict[str, str | None], limit: int, cursor: str | None) -> Page[RunRow]:
    """Newest first."""
    limit = checked_int("A page's limit", limit, 1, PAGE_MAX)
    given: dict[str, object] = {
        name: checked_label(f"a {name}", value) for name, value in filters.items() if value is not None
    }
    for name, known in ("status", get_args(Status)), ("reason", get_args(Reason)):
        if given.get(name, known[0]) not in known:
            raise bad_input(f"No run has the {name} {given[name]!r}.", f"Give one of {', '.join(known)}.")
    if "parent" in given:
        given["parent"] = find_run(snapshot, str(given["parent"]), None, None).number
    if "search" in given:
        given["number"] = _searched(snapshot, str(given.pop("search")))
    if "reason" in given:
        given.setdefault("status", "waiting")
    before = cursor_number(cursor)
    found = snapshot.runs(
        _listing(tuple(given), given.get("status", "succeeded") != "succeeded"), before, limit + 1, *given.values()
    )
    return Page(found[:limit], str(found[limit - 1].number) if len(found) > limit else None)


def _searched(snapshot: Snapshot, text: str) -> list[int]:
    """The first few runs whose id begins so, and of each workflow those whose key does."""
    numbers = snapshot.column(_ids_from, *prefix_bounds(text.lower()))
    for workflow in snapshot.column(workflow_ids):
        numbers += [number for number, key in snapshot.rows(_keys_from, workflow, text) if key.startswith(text)]
    return numbers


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


def _shows(reason: Param) -> sa.ColumnElement[bool]:
    """As `shown_reason` has it."""
    behind = (runs.c.reason == "children") & runs.c.for_person & runs.c.fanout.contains('"behind"')
    shows = sa.case((behind, runs.c.fanout.contains(sa.literal('"behind":"') + reason)), else_=runs.c.reason == reason)
    return runs.c.reason.in_([reason, sa.literal("children")]) & shows


@cache
def _listing(columns: tuple[str, ...], rare_status: bool) -> Statement:
    def build(before: Param, limit: Param, *values: Param) -> sa.ClauseElement:
        # Concatenating hides an index that holds a whole history from the planner.
        narrow = next((name for name in ("number", "parent", "lane") if name in columns), None)
        hidden = set(columns) - {narrow} if narrow else {"workflow"} if rare_status else set[str]()
        sides = [runs.c[name] + (0 if name == "parent" else "") if name in hidden else runs.c[name] for name in columns]
        matching = [
            _shows(value) if name == "reason" else among(side, value) if name == "number" else side == value
            for name, side, value in zip(columns, sides, values, strict=True)
        ]
        return sa.select(runs).where(runs.c.number < before, *matching).order_by(runs.c.number.desc()).limit(limit)

    return Statement(build, len(columns) + 2)


@Statement
def _by_prefix(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(runs).where(prefixed(runs.c.id, least, most)).limit(3)


@Statement
def _ids_from(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number).where(prefixed(runs.c.id, least, most)).order_by(runs.c.id).limit(FOUND_MAX)


@Statement
def _keys_from(workflow: Param, least: Param) -> sa.ClauseElement:
    chosen = sa.select(runs.c.number, runs.c.key).where(runs.c.workflow == workflow, runs.c.key >= least)
    return chosen.order_by(runs.c.key).limit(FOUND_MAX)


@Statement
def workflow_ids() -> sa.ClauseElement:
    return sa.select(definitions.c.workflow).distinct()


@Statement
def _artifacts_by_prefix(least: Param, most: Param) -> sa.ClauseElement:
    return sa.select(artifacts.c.ref).where(prefixed(artifacts.c.ref, least, most)).limit(3)
