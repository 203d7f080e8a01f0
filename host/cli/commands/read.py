"""Commands that read the ledger. They need none of the user's code."""

from dataclasses import asdict
from functools import partial

from ....engine import Run, RunState
from ...host import Host
from ...text.agents import conversation_lines, letter_lines, member_lines
from ...text.inert import as_json
from ...text.runs import event_line, listing
from ..options import COMMON, Common, RunId, read_pages
from ..terminal import Terminal


def runs(
    *,
    workflow: str | None = None,
    status: str | None = None,
    reason: str | None = None,
    parent: str | None = None,
    lane: str | None = None,
    search: str | None = None,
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
    parent
        Only the children of this run.
    lane
        Only the runs of this lane.
    search
        Only runs whose id or key begins with this.
    limit
        How many to list.
    cursor
        Go on from an earlier listing.
    """

    async def read(host: Host) -> list[RunState]:
        page = partial(
            host.runs, workflow=workflow, status=status, reason=reason, parent=parent, lane=lane, search=search
        )
        return await read_pages(page, limit, cursor)

    states = common.with_host(read)
    Terminal.current.answer(states, *listing(states))


def show(
    run: RunId, /, *, conversation: bool = False, mail: bool = False, member: str | None = None, common: Common = COMMON
) -> None:
    """Show a run's timeline, its result or error, and the command that moves it.

    Parameters
    ----------
    conversation
        Print what its agents were told and have said, instead.
    mail
        Print its team's members and all their letters, instead.
    member
        Print this member's conversation, instead.
    """
    from ..timeline import report

    async def read(host: Host) -> None:
        found = await host.run(run)
        if mail:
            members, letters = await found.members(), await found.letters(member)
            mailed = [asdict(each) | {"at": each.at.isoformat()} for each in letters]
            lines = [*member_lines(members, whole=True), "", *letter_lines(letters)] if members else ["It has no team."]
            Terminal.current.answer({"members": list(map(asdict, members)), "letters": mailed}, *lines)
        elif conversation or member is not None:
            messages = await found.conversation(member=member)
            Terminal.current.answer(messages, *conversation_lines(messages))
        else:
            state = await found.state()
            Terminal.current.answer(state, *await report(host, state))

    common.with_host(read)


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
