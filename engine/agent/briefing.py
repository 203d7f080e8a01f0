"""The commit that gives a node its brief, and begins its member's sitting."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..artifacts import Artifact, as_text, canonical
from ..ledger.records import RunRow
from ..ledger.transaction import Transaction
from ..runs.agents import mail, sittings, team
from ..runs.agents.conversation import Conversation
from ..runs.agents.team import MemberRow, TeamRefusal
from ..runs.draft import Draft
from ..worker.attempt import Attempt
from ..worker.models import name_of
from .brief import Brief
from .journal import Entry
from .model_errors import CONTEXT_FULL, MODEL_HINT, UNAVAILABLE

if TYPE_CHECKING:
    from pydantic_ai.models import Model


def briefed(
    attempt: Attempt,
    was: Conversation,
    brief: Brief,
    stored: Artifact,
    chosen: "Model | str | None",
    posts: Sequence[mail.Post],
    draft: Draft,
    tx: Transaction,
) -> tuple[Entry, team.MemberRow | None]:
    """`was` is the conversation that the node has had, if it cannot go on with that as it is."""
    roles = [Artifact.of(canonical(brief.role))] if brief.role else []
    data = {"model": name_of(chosen), "by_name": isinstance(chosen, str), "brief": stored.ref, "wanted": brief.model}
    member = None
    if (posts or brief.member) and (head := team.head_to_act_in(tx, attempt.site.store, draft.run)):
        mail.send(tx, draft, head, posts)
        member = _begin_sitting(tx, head, draft.run, brief.member, brief) if brief.member else None
    elif brief.member:
        message = f"The team of member `{brief.member}` has ended, or has gone on without this run."
        raise TeamRefusal("E_MEMBER_STOPPED", message, "Retry or fork its root run instead.")
    if member:
        if chosen and (member.model is None or was.brief is not None):
            member.model, member.by_name = name_of(chosen), isinstance(chosen, str)
        if member.model is None:
            raise TeamRefusal(UNAVAILABLE, f"Member `{member.name}` has no model.", MODEL_HINT)
        roles = roles or ([tx.artifact(member.role)] if member.role else [])
        member.role = roles[0].ref if roles else None
        if was.refusal == CONTEXT_FULL:
            member.since = member.sittings
            mail.put_back(tx, member, sittings.last_submitted(tx, member))
        team.save(tx, member)
        data |= {"model": member.model, "by_name": bool(member.by_name)}
        data |= {"member": member.name, "team": member.run, "sitting": member.sittings}
    return Entry("agent.started", data | {"role": roles[0].ref if roles else None}, [stored, *roles]), member


def _begin_sitting(tx: Transaction, head: RunRow, run: RunRow, name: str, brief: Brief) -> MemberRow:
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
