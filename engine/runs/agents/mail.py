"""Put letters in members' mailboxes, and take each out once. A text is stored once, however many get it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from ...artifacts import Artifact, canonical
from ...errors import bad_input
from ...ledger.records import RunRow
from ...ledger.schema import letters, members, sittings
from ...ledger.sql import Param, Statement
from ...ledger.transaction import Transaction
from ...limits import checked_label
from ..draft import Draft
from . import team
from .team import MemberRow, TeamRefusal

LETTER_CHARS_MAX = 100_000
DEPTH_MAX = 10_000

Origin = Literal["member", "node", "person"]


class Post(NamedTuple):
    to: tuple[str, ...]
    text: Artifact
    origin: Origin
    sender: str
    subject: str | None = None

    @classmethod
    def of(
        cls, to: str | Collection[str], text: object, origin: Origin, sender: str, subject: str | None = None
    ) -> "Post":
        if not isinstance(text, str) or not text.strip():
            raise bad_input(f"A letter cannot be {text!r:.80}.", "Give some text.")
        if len(text) > LETTER_CHARS_MAX:
            message = f"The letter has {len(text):,} characters, and the most is {LETTER_CHARS_MAX:,}."
            raise bad_input(message, "Shorten it, or send it in parts.")
        try:
            body = canonical(text)
        except UnicodeEncodeError as error:
            raise bad_input(f"The letter has a lone surrogate at {error.start:,}.", "Give valid Unicode.") from None
        subject = None if subject is None else checked_label("a subject", subject)
        return cls(team.checked_members(to), Artifact.of(body), origin, sender, subject)


def send(tx: Transaction, draft: Draft, head: RunRow, posts: Sequence[Post]) -> list[int]:
    """All or none. Gives the letters' ids."""
    return deliver(tx, draft, team.opened(tx, head, {name for post in posts for name in post.to}), posts)


def deliver(tx: Transaction, draft: Draft, boxes: Mapping[str, MemberRow], posts: Sequence[Post]) -> list[int]:
    """`boxes` are locked, so the ids in one mailbox rise in the order of their commits."""
    for name, box in boxes.items():
        if box.depth + sum(name in post.to for post in posts) > DEPTH_MAX:
            message = f"The mailbox of `{name}` would hold more than {DEPTH_MAX:,} unread letters."
            raise TeamRefusal("E_MAILBOX_FULL", message, "Let it take a turn first.")
    ids: list[int] = []
    for post in (post for post in posts if post.to):
        envelope = post.origin, post.sender, post.subject, draft.store(post.text)
        for box in (boxes[name] for name in post.to):
            box.depth += 1
            ids += tx.execute(_add, box.run, box.name, *envelope, tx.now_ms)[0]
        depths = {name: boxes[name].depth for name in post.to}
        (draft.emit if post.origin == "person" else draft.emit_node)("mail.posted", **_cover(*envelope), depths=depths)
    for box in boxes.values():
        team.save(tx, box)
    return ids


def take(tx: Transaction, member: MemberRow) -> list[dict[str, Any]]:
    """Empty the mailbox of a locked member into its current sitting, oldest first."""
    taken = sorted(tx.execute(_take, member.sittings, member.run, member.name))
    member.depth = 0
    team.save(tx, member)
    return [_cover(*envelope) for _, *envelope in taken]


def put_back(tx: Transaction, member: MemberRow, after: int) -> None:
    """For a locked member's new conversation: the letters that it took in sittings after that one. The caller saves."""
    member.depth += len(tx.execute(_put_back, member.run, member.name, after))


def disband(tx: Transaction, head: RunRow, *, same_input: bool) -> None:
    """Form a run's team anew. It gets what a person wrote, unless that was read under another input."""
    if not team.locked(tx, head.number, [each.name for each in team.roster(tx, head.number)]):
        return
    if same_input:
        tx.execute(_put_back_persons, head.number)
    for statement in _forget_letters, _forget_sittings, _forget_members:
        tx.execute(statement, head.number)
    depths = dict(tx.rows(_depths, head.number))
    for name, box in team.opened(tx, head, depths).items():
        box.depth = depths[name]
        team.save(tx, box)


def _cover(origin: str, sender: str, subject: str | None, ref: str) -> dict[str, Any]:
    return {"origin": origin, "sender": sender, "ref": ref} | ({"subject": subject} if subject else {})


@Statement
def _add(
    run: Param, member: Param, origin: Param, sender: Param, subject: Param, ref: Param, at_ms: Param
) -> sa.ClauseElement:
    row = letters.insert().values(
        run=run, member=member, origin=origin, sender=sender, subject=subject, ref=ref, at_ms=at_ms
    )
    return row.returning(letters.c.id)


@Statement
def _take(sitting: Param, run: Param, member: Param) -> sa.ClauseElement:
    unread = letters.update().where(letters.c.run == run, letters.c.member == member, letters.c.sitting.is_(None))
    return unread.values(sitting=sitting).returning(*letters.c["id", "origin", "sender", "subject", "ref"])


@Statement
def _put_back(run: Param, member: Param, after: Param) -> sa.ClauseElement:
    taken = letters.update().where(letters.c.run == run, letters.c.member == member, letters.c.sitting > after)
    return taken.values(sitting=sa.null()).returning(letters.c.id)


@Statement
def _put_back_persons(run: Param) -> sa.ClauseElement:
    return letters.update().where(letters.c.run == run, letters.c.origin == "person").values(sitting=sa.null())


@Statement
def _forget_letters(run: Param) -> sa.ClauseElement:
    return letters.delete().where(letters.c.run == run, (letters.c.origin != "person") | letters.c.sitting.is_not(None))


@Statement
def _forget_sittings(run: Param) -> sa.ClauseElement:
    return sittings.delete().where(sittings.c.run == run)


@Statement
def _forget_members(run: Param) -> sa.ClauseElement:
    return members.delete().where(members.c.run == run)


@Statement
def _depths(run: Param) -> sa.ClauseElement:
    return sa.select(letters.c.member, sa.func.count()).where(letters.c.run == run).group_by(letters.c.member)
