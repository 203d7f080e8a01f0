"""A person's letter to a member, and the member's reply."""

import asyncio
from collections.abc import Callable
from typing import Any

from ...artifacts import parse
from ...definition.plan import Plan
from ...errors import RemitError, bad_input
from ...ledger.ledger import Ledger
from ...ledger.snapshot import Snapshot
from ...ledger.transaction import Transaction
from ..audit import Audit, actor, once
from ..commands import require_open
from ..draft import Draft
from ..reading.state import View
from ..reading.team_view import Letter, letter, require_member
from ..store import RunStore
from . import mail, sittings, team

_POLL_SECONDS_MAX = 0.5


class _Posted(View):
    run_id: str
    letter: int


async def post(ledger: Ledger, store: RunStore, number: int, member: str, text: str, audit: Audit) -> Letter:
    written = mail.Post.of(team.checked_member(member), text, "person", actor(audit))

    def apply(tx: Transaction) -> _Posted:
        draft = store.current(tx, team.head_of_team(tx, store, tx.run(number)).number)
        require_open(draft, "written to")
        _require_reader(tx, draft, member)
        (id,) = mail.send(tx, draft, draft.run, [written])
        store.save(tx, draft)
        return _Posted(run_id=draft.run.id, letter=id)

    posting = once(audit, ["post", member, written.text.ref, number], _Posted, apply)
    return await ledger.write(lambda tx: letter(tx, posting(tx).letter)[0], [number])


def _require_reader(tx: Transaction, head: Draft, name: str) -> None:
    """Until its first member has taken a turn, a team cannot tell a misspelt name from one that is still to come."""
    rows = team.roster(tx, head.run.number)
    if not any(row.name == name for row in rows):
        for other in (row for row in team.family_roster(tx, head.run.number) if row.name == name):
            message = f"`{name}` is not in the team of run {head.run.id}, but in one beneath it."
            raise RemitError("E_NOT_FOUND", message, f"Post to run {Snapshot.run(tx, other.run).id}.")
        if not any(row.sittings for row in rows) and _may_seat(head.plan, head.plans):
            return
    if require_member(head.run, rows, name).stopped:
        raise team.stopped(name)


def _may_seat(plan: Plan, plans: Callable[[str], Plan]) -> bool:
    children = map(plans, {node.child.digest for node in plan.nodes if node.child})
    has_agent = any(node.kind == "agent" for node in plan.nodes)
    return has_agent or any(not child.team and _may_seat(child, plans) for child in children)


async def reply(ledger: Ledger, store: RunStore, number: int, sent: Letter) -> Any:
    def look(snapshot: Snapshot) -> bytes | None:
        head = team.head_of_team(snapshot, store, snapshot.run(number))
        now, sitting = letter(snapshot, sent.id)
        if now.team != head.id:
            raise bad_input(f"Letter {now.id} is for the team of run {now.team}.", "Ask that run for the reply.")
        if sitting and (ref := sittings.reply(snapshot, head.number, now.to, sitting)):
            return snapshot.artifact(ref).body
        if require_member(head, team.roster(snapshot, head.number), now.to).stopped:
            raise team.stopped(now.to)
        if head.ended_ms is not None:
            message = f"Run {head.id} ended before `{now.to}` {'replied to' if sitting else 'read'} the letter."
            raise RemitError("E_RUN_ENDED", message, f"See `remit show {head.id} --mail`.")
        return None

    # The sitting may be in any descendant, so no one run's row tells of it.
    seconds = 0.01
    while (body := await ledger.read(look)) is None:
        await asyncio.sleep(seconds := min(2 * seconds, _POLL_SECONDS_MAX))
    return parse(body)
