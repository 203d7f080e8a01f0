"""Begin a member's next sitting."""

from ..artifacts import as_text
from ..ledger.records import RunRow
from ..ledger.transaction import Transaction
from ..runs.agents import sittings, team
from ..runs.agents.team import MemberRow, TeamRefusal
from .brief import Brief


def begin_sitting(tx: Transaction, head: RunRow, run: RunRow, name: str, brief: Brief) -> MemberRow:
    """The member, locked, with the sitting that `run` now begins. The caller saves it."""
    rows = team.opened(tx, head, {name, *(brief.writes_to or ()), *brief.leads})
    member = rows[name]
    if member.stopped:
        raise team.stopped(name)
    if (other := sittings.speaker(tx, member)) not in (None, run.id):
        hint = "A member has one conversation: give each item its own member, or the map `concurrency=1`."
        raise TeamRefusal("E_MEMBER_BUSY", f"Member `{name}` is in the middle of a turn in run {other}.", hint)
    for own in (rows[each] for each in brief.leads):
        if own.lead not in (None, name):
            message = f"`{name}` cannot lead `{own.name}`, whose lead is `{own.lead}`."
            raise TeamRefusal("E_CHILD_NOT_OWN", message, "A member has one lead.")
        own.lead = name
        if own is not member:
            team.save(tx, own)
    if brief.writes_to is not None:
        member.writes_to = as_text(list(brief.writes_to))
    member.sittings += 1
    sittings.put(tx, member, run)
    return member
