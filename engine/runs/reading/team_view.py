"""What a reader sees of a team: its members, its letters and each member's conversation."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from ...artifacts import Artifact, parse
from ...errors import RemitError
from ...ledger.records import RunRow
from ...ledger.schema import letters
from ...ledger.snapshot import Snapshot, runs_by_number
from ...ledger.sql import Param, Statement, among
from ..agents import sittings, team
from ..agents.conversation import Conversation
from ..agents.mail import Origin
from ..agents.spending import Spent
from ..agents.team import MemberRow
from ..store import RunStore
from .state import Message
from .viewer import moment


@dataclass(frozen=True)
class Member:
    name: str
    team: str
    """The id of the run that heads its team."""
    scope: str
    """Its team's, on the task board."""
    status: Literal["expected", "speaking", "idle", "stopped", "ended"]
    """One that is `expected` has a mailbox, and has not taken a turn."""
    role: str
    model: str | None
    lead: str | None
    writes_to: list[str]
    depth: int
    """Its unread letters."""
    turns: int
    """The agent nodes that have spoken as it."""
    steps: int
    calls: int
    corrections: int
    input_tokens: int
    output_tokens: int
    working_ms: int


@dataclass(frozen=True)
class Letter:
    id: int
    team: str
    origin: Origin
    sender: str
    """A member's name, a node's id or a person's name, as `origin` says."""
    to: str
    subject: str | None
    text: str
    at: datetime
    read: bool


class Team:
    """The team of one run. With `family`, a root run's members and letters include those of the teams beneath it."""

    def __init__(
        self,
        read: Callable[[Callable[[Snapshot], Any]], Awaitable[Any]],
        store: RunStore,
        number: int,
        *,
        family: bool = False,
    ) -> None:
        self.read = read
        self._store = store
        self._number = number
        self._family = family

    async def members(self) -> list[Member]:
        """By team, and then by name."""

        def look(snapshot: Snapshot) -> list[Member]:
            rows = self._rows(snapshot)
            heads, roles = _heads(snapshot, rows), _texts(snapshot, {row.role for row in rows if row.role})
            return [_member(snapshot, row, heads[row.run], roles.get(row.role or "", "")) for row in rows]

        return await self.read(look)

    async def letters(self, to: str | None = None) -> list[Letter]:
        """Oldest first, and one for each recipient."""

        def look(snapshot: Snapshot) -> list[Letter]:
            if not (teams := list({row.run for row in self._rows(snapshot)})):
                return []
            found = snapshot.rows(_letters, teams) if to is None else snapshot.rows(_letters_to, teams, wanted)
            return _viewed(snapshot, found)

        wanted = to if to is None else team.checked_member(to)
        return await self.read(look)

    async def conversation(self, member: str) -> list[Message]:
        """All that it has been told and has said. Each message's `node` is the member's name."""

        def look(snapshot: Snapshot) -> list[Message]:
            head = self.head(snapshot)
            row = require_member(head, team.roster(snapshot, head.number), member)
            return list(Conversation.of(snapshot, sittings.entries_of(snapshot, row)).messages(member))

        return await self.read(look)

    def head(self, snapshot: Snapshot) -> RunRow:
        return team.head_of_team(snapshot, self._store, snapshot.run(self._number))

    def _rows(self, snapshot: Snapshot) -> list[MemberRow]:
        head = self.head(snapshot)
        whole = self._family and head.number == self._number and not head.parent
        return (team.family_roster if whole else team.roster)(snapshot, head.number)


def require_member(head: RunRow, rows: list[MemberRow], name: str) -> MemberRow:
    if found := next((row for row in rows if row.name == name), None):
        return found
    hint = f"It has {', '.join(row.name for row in rows)}." if rows else f"See `remit show {head.id}`."
    raise RemitError("E_NOT_FOUND", f"The team of run {head.id} has no member {name!r:.80}.", hint)


def letter(snapshot: Snapshot, id: int) -> tuple[Letter, int | None]:
    """With the sitting that has read it."""
    for row in snapshot.rows(_letter, id):
        return _viewed(snapshot, [row])[0], row[-1]
    raise RemitError("E_NOT_FOUND", f"There is no letter {id}.", "Its run has started again, or has been pruned.")


def _member(snapshot: Snapshot, row: MemberRow, head: RunRow, role: str) -> Member:
    if head.ended_ms is not None or row.stopped:
        status = "stopped" if row.stopped else "ended"
    else:
        status = "expected" if not row.sittings else "speaking" if sittings.speaker(snapshot, row) else "idle"
    spent = (getattr(row, name) for name in Spent._fields)
    return Member(
        row.name, head.id, row.scope, status, role, row.model, row.lead, row.addressees, row.depth, row.sittings, *spent
    )


def _viewed(snapshot: Snapshot, rows: list[Any]) -> list[Letter]:
    ids = {run.number: run.id for run in snapshot.runs(runs_by_number, list({row[1] for row in rows}))}
    texts = _texts(snapshot, {row[6] for row in rows})
    return [
        Letter(id, ids[run], origin, sender, to, subject, texts[ref], moment(at_ms), sitting is not None)
        for id, run, to, origin, sender, subject, ref, at_ms, sitting in rows
    ]


def _heads(snapshot: Snapshot, rows: list[MemberRow]) -> dict[int, RunRow]:
    return {run.number: run for run in snapshot.runs(runs_by_number, list({row.run for row in rows}))}


def _texts(snapshot: Snapshot, refs: set[str]) -> dict[str, str]:
    bodies = snapshot.bodies(refs)
    return {ref: parse(Artifact.read(ref, bodies.get(ref)).body) for ref in refs}


@Statement
def _letters(teams: Param) -> sa.ClauseElement:
    return sa.select(letters).where(among(letters.c.run, teams)).order_by(letters.c.id + 0)


@Statement
def _letters_to(teams: Param, member: Param) -> sa.ClauseElement:
    return sa.select(letters).where(among(letters.c.run, teams), letters.c.member == member).order_by(letters.c.id + 0)


@Statement
def _letter(id: Param) -> sa.ClauseElement:
    return sa.select(letters).where(letters.c.id == id)
