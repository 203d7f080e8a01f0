"""Commands that read the ledger. They need none of the user's code."""

from ...engine import Run, RunState
from ...engine.limits import PAGE_MAX, checked_int
from ..host import Host
from .lines import event_line, listing
from .options import COMMON, Common, RunId
from .terminal import Terminal, as_json


def runs(
    *,
    workflow: str | None = None,
    status: str | None = None,
    reason: str | None = None,
    limit: int = 50,
    cursor: str | None = None,
    common: Common = COMMON,
) -> None:
    """List runs, newest first.

    Parameters
    ----------
    workflow
        Only runs of this workflow.
    status
        Only runs that are queued, running, waiting, paused, succeeded, failed or cancelled.
    reason
        Only runs that wait for this.
    limit
        How many to list.
    cursor
        Go on from an earlier listing.
    """
    checked_int("--limit", limit, 1, 1000 * PAGE_MAX)
    states: list[RunState] = []

    async def read(host: Host) -> str | None:
        after = cursor
        while len(states) < limit and (after or not states):
            size = min(PAGE_MAX, limit - len(states))
            page = await host.runs(workflow=workflow, status=status, reason=reason, limit=size, cursor=after)
            states.extend(page)
            if not (after := page.cursor):
                break
        return after

    more, terminal = common.with_host(read), Terminal.current
    terminal.answer(states, *listing(states))
    if more:
        terminal.note(f"There are more: add --cursor {more}")


def show(run: RunId, /, *, common: Common = COMMON) -> None:
    """Show a run's timeline, its result or error, and the command that moves it."""
    from .timeline import report

    state = common.with_run(run, Run[object].state)
    Terminal.current.answer(state, *report(state))


def events(run: RunId, /, *, follow: bool = False, common: Common = COMMON) -> None:
    """Print a run's events, oldest first.

    Parameters
    ----------
    follow
        Go on printing until the run ends.
    """
    terminal = Terminal.current

    async def read(run: Run) -> None:
        lead = "["
        try:
            async for event in run.events(follow=follow):
                terminal.line(f"{lead}{as_json(event)}" if terminal.as_json else event_line(event))
                lead = ","
        finally:
            if terminal.as_json and lead == ",":
                terminal.line("]")

    common.with_run(run, read)


def artifact(ref: str, /, *, common: Common = COMMON) -> None:
    """Print a stored value as JSON, after checking it against its SHA-256.

    Parameters
    ----------
    ref
        An artifact's reference, or any unique prefix of it.
    """
    Terminal.current.line(as_json(common.with_host(lambda host: host.artifact(ref)), indent=2))
