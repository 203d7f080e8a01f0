"""The filters that stand in for a run's id, and the report of a command on many runs."""

from dataclasses import dataclass

from cyclopts import Parameter

from ...engine import RunState
from ...engine.errors import bad_input
from ..bulk import Command, Refused, Verb, command_matching
from ..text.runs import counted, listing
from .options import Audited
from .terminal import DONE, REFUSED, Terminal

_DONE = {"pause": "Paused", "resume": "Resumed", "cancel": "Cancelled", "retry": "Retried"}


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
    """Only list the runs that the command would go to, and those that would refuse it."""

    @property
    def given(self) -> dict[str, str | None]:
        return {name: value for name, value in vars(self).items() if isinstance(value, str)}


NO_FILTERS = Filters()


def command_all(verb: Verb, command: Command, id: str | None, filters: Filters, common: Audited) -> int:
    """With `id`, it is a dry run for that one."""
    if bool(filters.given) == (id is not None):
        hint = f"Give a run's id, or else --workflow, --status, --reason or --parent. See `remit {verb} --help`."
        raise bad_input("No run is named." if id is None else "A run is named, and there are filters too.", hint)
    given, terminal = None if filters.dry_run else command, Terminal.current
    answers = common.with_host(lambda host: command_matching(host, verb, given, id, filters.given, common.audit))
    states = [each for each in answers if isinstance(each, RunState)]
    if not answers:
        terminal.answer(answers, f"No run to {verb}.")
        return DONE
    refused = [f"{each.code}: {each.error} {each.hint}" for each in answers if isinstance(each, Refused)]
    done, declined = (f"Would {verb}", "would refuse") if filters.dry_run else (_DONE[verb], "refused")
    said = f"{done} {counted(len(states), 'run')}{f'; {len(refused):,} {declined}' if refused else ''}."
    moved = [] if filters.dry_run else states
    moves = sorted({state.next for state in moved if state.next and state.next.startswith("remit worker")})
    terminal.answer(answers, *(listing(states) if states else []), *refused, said, *(f"Next: {m}" for m in moves))
    return REFUSED if refused else DONE
