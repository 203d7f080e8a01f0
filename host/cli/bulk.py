"""Give one command to every run that some filters match."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from cyclopts import Parameter

from ...engine import RemitError, Run, RunState
from ...engine.errors import bad_input
from ...engine.ledger.records import RunRow
from ...engine.ledger.snapshot import Snapshot, runs_by_number
from ...engine.limits import PAGE_MAX
from ...engine.runs.audit import Audit, actor
from ...engine.runs.brood import brood_of, shown_reason
from ...engine.runs.catalog import find_run, list_runs
from ...engine.runs.definitions import Definitions
from ...engine.runs.viewer import Viewer
from ..host import Host
from .lines import counted, listing
from .options import Audited
from .terminal import DONE, REFUSED, Terminal, refusal

Verb = Literal["pause", "resume", "cancel", "retry"]
Command = Callable[[Run, Audit], Coroutine[Any, Any, RunState]]

_DONE = {"pause": "Paused", "resume": "Resumed", "cancel": "Cancelled", "retry": "Retried"}
_OPEN = "queued", "running", "waiting", "paused"


@Parameter(name="*", group="In place of RUN")
@dataclass(frozen=True, kw_only=True)
class Filters:
    workflow: str | None = None
    """Runs of this workflow."""
    status: str | None = None
    """Runs that are queued, running, waiting, paused or failed."""
    reason: str | None = None
    """Runs that wait for this."""
    parent: str | None = None
    """The children of this run."""
    dry_run: bool = False
    """Only list the runs that the command would go to."""

    @property
    def given(self) -> dict[str, str | None]:
        return {name: value for name, value in vars(self).items() if isinstance(value, str)}


NO_FILTERS = Filters()


def command_all(verb: Verb, command: Command, id: str | None, filters: Filters, common: Audited) -> int:
    """With `id`, it is a dry run for that one."""
    if bool(filters.given) == (id is not None):
        hint = f"Give a run's id, or else --workflow, --status, --reason or --parent. See `remit {verb} --help`."
        raise bad_input("No run is named." if id is None else "A run is named, and there are filters too.", hint)
    by, terminal = actor(common.audit), Terminal.current

    async def give(run: Run) -> RunState | dict[str, object]:
        try:
            return await command(run, {"by": by, "command_id": common.command_id and f"{common.command_id}:{run.id}"})
        except RemitError as error:
            return {"run_id": run.id} | refusal(error.code, error.message, error.hint)

    async def main(host: Host) -> int:
        ledger, held = (await host.assembly()).ledger, host.definitions
        chosen = await ledger.read(partial(_choose, held, verb, id, filters))
        if filters.dry_run or not chosen:
            states = [state for _, state in chosen]
            shown = [*listing(states), f"Would {verb} {counted(len(states), 'run')}."]
            terminal.answer(states, *shown if states else [f"No run to {verb}."])
            return DONE
        answers: list[RunState | dict[str, object]] = []
        for first in range(0, len(chosen), PAGE_MAX):  # Commands that wait together share a commit.
            answers += await asyncio.gather(
                *(give(Run(ledger, held, row)) for row, _ in chosen[first : first + PAGE_MAX])
            )
        states = [each for each in answers if isinstance(each, RunState)]
        refused = [f"{each['code']}: {each['error']} {each['hint']}" for each in answers if isinstance(each, dict)]
        said = f"{_DONE[verb]} {counted(len(states), 'run')}{f'; {len(refused):,} refused' if refused else ''}."
        moves = sorted({state.next for state in states if state.next and state.next.startswith("remit worker")})
        terminal.answer(answers, *(listing(states) if states else []), *refused, said, *(f"Next: {m}" for m in moves))
        return REFUSED if refused else DONE

    return common.with_host(main)


def _choose(
    held: Definitions, verb: Verb, id: str | None, filters: Filters, snapshot: Snapshot
) -> list[tuple[RunRow, RunState]]:
    """Oldest first, and all from one snapshot, so that the set is fixed before the first command."""
    if id is None:
        states = _matching(snapshot, held, verb, filters)
    else:
        states = Viewer(snapshot, held, brief=True).states([find_run(snapshot, id, None, None)])
    found = [(find_run(snapshot, state.id, None, None), state) for state in states]
    chosen = {row.number: (row, state) for row, state in found if _applies(verb, row, bool(id or filters.reason))}
    above: dict[int | None, int | None] = {number: row.parent for number, (row, _) in chosen.items()}
    while unread := [number for number in set(above.values()) if number and number not in above]:
        above |= {row.number: row.parent for row in snapshot.runs(runs_by_number, unread)}

    def is_reached(parent: int | None) -> bool:
        return parent is not None and (parent in chosen or is_reached(above[parent]))

    return [chosen[number] for number in sorted(chosen) if not is_reached(above[number])]


def _matching(snapshot: Snapshot, held: Definitions, verb: Verb, filters: Filters) -> Iterator[RunState]:
    """Status by status, so that no history of ended runs is read."""
    possible = ("waiting", "failed") if verb == "retry" else _OPEN
    list_runs(snapshot, held, filters.given, 1, None)  # It refuses a wrong filter.
    for status in (each for each in possible if filters.status in (None, each)):
        cursor = None
        while True:
            yield from (page := list_runs(snapshot, held, filters.given | {"status": status}, PAGE_MAX, cursor))
            if not (cursor := page.cursor):
                break


def _applies(verb: Verb, run: RunRow, is_named: bool) -> bool:
    if verb != "retry":
        return run.ended_ms is None and (verb == "cancel" or bool(run.paused) == (verb == "resume"))
    if run.status != "waiting":
        return run.status == "failed" and not run.superseded
    if run.reason == "children":
        return shown_reason(run) == "recovery" or (shown_reason(run) == "children" and brood_of(run).blocked > 0)
    # Skipping a backoff, or vouching that a process has ended, must be asked for.
    return run.reason == "recovery" or (is_named and run.reason in ("retry", "drain"))
