"""Give one command to every run that some filters match."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from functools import partial
from typing import Any, Literal, TypeVar

from ..engine import RemitError, Run, RunState
from ..engine.ledger.records import RunRow
from ..engine.ledger.snapshot import Snapshot, runs_by_number
from ..engine.limits import PAGE_MAX
from ..engine.runs.audit import Audit, actor
from ..engine.runs.children.fanout import fanout_of, shown_reason
from ..engine.runs.children.relatives import require_free
from ..engine.runs.commands import require_no_task
from ..engine.runs.reading.lookup import find_run, list_rows
from ..engine.runs.reading.state import View
from ..engine.runs.reading.viewer import Viewer
from ..engine.runs.store import RunStore
from .host import Host

T = TypeVar("T")
Answer = TypeVar("Answer")

Verb = Literal["pause", "resume", "cancel", "retry"]
Command = Callable[[Run, Audit], Coroutine[Any, Any, RunState]]

_OPEN = "queued", "running", "waiting", "paused"


class Refused(View):
    run_id: str
    ok: Literal[False] = False
    code: str
    error: str
    hint: str

    @classmethod
    def of(cls, run_id: str, error: RemitError) -> "Refused":
        return cls(run_id=run_id, code=error.code, error=error.message, hint=error.hint)


async def command_matching(
    host: Host, verb: Verb, command: Command | None, id: str | None, filters: dict[str, str | None], audit: Audit
) -> list[RunState | Refused]:
    """For the run `id`, or for those that `filters` match. With no `command`, it only foresees."""
    ledger, store, by, command_id = await host.ledger(), host.store, actor(audit), audit.get("command_id")
    choose = partial(_choose, verb, id, filters)
    if command is None:
        return await ledger.read(lambda snapshot: [*_foreseen(snapshot, store, verb, choose(snapshot))])
    chosen = await ledger.read(choose)

    async def give(row: RunRow) -> RunState | Refused:
        try:
            audit: Audit = {"by": by, "command_id": command_id and f"{command_id}:{row.id}"}
            return await command(Run(ledger, store, row), audit)
        except RemitError as error:
            return Refused.of(row.id, error)

    return await together(give, chosen)


async def together(give: Callable[[T], Coroutine[Any, Any, Answer]], subjects: list[T]) -> list[Answer]:
    """A page at a time, since commands that wait together share a commit."""
    answers: list[Answer] = []
    for first in range(0, len(subjects), PAGE_MAX):
        answers += await asyncio.gather(*map(give, subjects[first : first + PAGE_MAX]))
    return answers


def _foreseen(snapshot: Snapshot, store: RunStore, verb: Verb, rows: list[RunRow]) -> Iterator[RunState | Refused]:
    """Each run as it stands, or the refusal that its task or an ancestor would give."""
    done = "resumed" if verb == "resume" else "retried"
    for first in range(0, len(rows), PAGE_MAX):
        page = rows[first : first + PAGE_MAX]
        for row, state in zip(page, Viewer(snapshot, store, brief=True).states(page), strict=True):
            try:
                if verb == "resume" or row.ended_ms:
                    if row.task and not (verb == "resume" and row.superseded):
                        require_no_task(store.draft(snapshot, row), done)
                    require_free(snapshot, row, done)
            except RemitError as error:
                yield Refused.of(row.id, error)
            else:
                yield state


def _choose(verb: Verb, id: str | None, filters: dict[str, str | None], snapshot: Snapshot) -> list[RunRow]:
    """Oldest first, and all from one snapshot, so that the set is fixed before the first command."""
    found = _matching(snapshot, verb, filters) if id is None else [find_run(snapshot, id, None, None)]
    chosen = {row.number: row for row in found if _applies(verb, row, bool(id or filters.get("reason")))}
    above: dict[int | None, int | None] = {number: row.parent for number, row in chosen.items()}
    while unread := [number for number in set(above.values()) if number and number not in above]:
        above |= {row.number: row.parent for row in snapshot.runs(runs_by_number, unread)}

    def is_reached(parent: int | None) -> bool:
        return parent is not None and (parent in chosen or is_reached(above[parent]))

    return [chosen[number] for number in sorted(chosen) if not is_reached(above[number])]


def _matching(snapshot: Snapshot, verb: Verb, filters: dict[str, str | None]) -> Iterator[RunRow]:
    """Status by status, so that no history of ended runs is read."""
    possible = ("waiting", "failed") if verb == "retry" else _OPEN
    list_rows(snapshot, filters, 1, None)  # It refuses a wrong filter.
    for status in (each for each in possible if filters.get("status") in (None, each)):
        cursor = None
        while True:
            yield from (page := list_rows(snapshot, filters | {"status": status}, PAGE_MAX, cursor))
            if not (cursor := page.cursor):
                break


def _applies(verb: Verb, run: RunRow, is_named: bool) -> bool:
    if verb != "retry":
        return run.ended_ms is None and (verb == "cancel" or bool(run.paused) == (verb == "resume"))
    if run.status != "waiting":
        return run.status == "failed" and not run.superseded
    if run.reason == "children":
        return shown_reason(run) == "recovery" or (shown_reason(run) == "children" and fanout_of(run).blocked > 0)
    # Skipping a backoff, or vouching that a process has ended, must be asked for.
    return run.reason == "recovery" or (is_named and run.reason in ("retry", "drain"))
