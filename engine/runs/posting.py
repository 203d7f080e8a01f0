"""A person's letter to a member, and the member's reply."""

import asyncio
from typing import Any

from ..artifacts import parse
from ..errors import RemitError, bad_input
from ..ledger.ledger import Ledger
from ..ledger.snapshot import Snapshot
from ..ledger.transaction import Transaction
from . import mail, sittings, team
from .audit import Audit, actor, once
from .commands import require_open
from .definitions import Definitions
from .state import View
from .team_view import Letter, letter, require_member

_POLL_SECONDS_MAX = 0.5


class _Posted(View):
    run_id: str
    letter: int


async def post(ledger: Ledger, held: Definitions, number: int, member: str, text: str, audit: Audit) -> Letter:
    written = mail.Post.of(team.checked_member(member), text, "person", actor(audit))

    def apply(tx: Transaction) -> _Posted:
        draft = held.current(tx, team.head_of_team(tx, held, tx.run(number)).number)
        require_open(draft, "written to")
        rows = team.roster(tx, draft.run.number)
        # Until its first member has taken a turn, a team cannot tell a misspelt name from one that is still to come.
        known = any(row.sittings for row in rows) or not draft.plan.may_spend
        if known and require_member(draft.run, rows, member).stopped:
            raise team.stopped(member)
        (id,) = mail.send(tx, draft, draft.run, [written])
        held.save(tx, draft)
        return _Posted(run_id=draft.run.id, letter=id)

    posting = once(audit, ["post", member, written.text.ref, number], _Posted, apply)
    return await ledger.write(lambda tx: letter(tx, posting(tx).letter)[0], [number])


async def reply(ledger: Ledger, held: Definitions, number: int, sent: Letter) -> Any:
    def look(snapshot: Snapshot) -> bytes | None:
        head = team.head_of_team(snapshot, held, snapshot.run(number))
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
