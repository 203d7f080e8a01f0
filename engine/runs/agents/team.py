"""A team's members, as rows. A team belongs to a root run, or to the nearest run whose workflow says `team=True`."""

import re
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from operator import attrgetter
from typing import TYPE_CHECKING

import sqlalchemy as sa

from ...artifacts import parse
from ...errors import RemitError, bad_input
from ...ledger.records import RunRow
from ...ledger.schema import members
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, among, insert
from ...ledger.transaction import Transaction
from ...outcomes import Problem
from ..children.relatives import lineage
from .spending import Spent

if TYPE_CHECKING:
    from ..store import RunStore

MEMBERS_MAX = 256
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


class TeamRefusal(RemitError):
    """What a team's rules forbid, as against a fault of the ledger or the host."""

    @property
    def problem(self) -> Problem:
        return Problem(self.code, f"{self.message} {self.hint}")


@dataclass(slots=True)
class MemberRow:
    """Until its first sitting, a member is only a mailbox."""

    run: int
    name: str
    root: int
    scope: str
    """Its team's, on the task board."""
    role: str | None = None
    model: str | None = None
    by_name: bool = False
    writes_to: str = "[]"
    lead: str | None = None
    stopped: bool = False
    depth: int = 0
    sittings: int = 0
    since: int = 1
    """The sitting with which its conversation begins."""
    steps: int = 0
    calls: int = 0
    corrections: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    working_ms: int = 0

    @property
    def addressees(self) -> list[str]:
        return parse(self.writes_to)


_COLUMNS = tuple(field.name for field in fields(MemberRow))
_values = attrgetter(*_COLUMNS)
_ADD = insert(members, _COLUMNS, on_conflict="keep")
_PUT = insert(members, _COLUMNS, on_conflict="replace")


def checked_member(name: object) -> str:
    if isinstance(name, str) and _NAME.fullmatch(name):
        return name
    hint = "Use up to 64 ASCII letters, digits and `_.-`, beginning with a letter or digit."
    raise bad_input(f"{name!r:.80} cannot be a member's name.", hint)


def checked_members(names: str | Collection[str]) -> tuple[str, ...]:
    listed = isinstance(names, list | tuple | set | frozenset)
    return tuple(sorted(set(map(checked_member, names if listed else [names]))))


def head_of_team(snapshot: Snapshot, store: "RunStore", run: RunRow) -> RunRow:
    return _up_to_head(snapshot, store, run)[-1]


def head_to_act_in(snapshot: Snapshot, store: "RunStore", run: RunRow) -> RunRow | None:
    """None if the team has gone on without the run: it is superseded, or is retried beneath a run that has ended."""
    line = _up_to_head(snapshot, store, run)
    is_left = any(each.superseded for each in line[:-1]) or any(each.ended_ms is not None for each in line[1:])
    return None if is_left else line[-1]


def _up_to_head(snapshot: Snapshot, store: "RunStore", run: RunRow) -> list[RunRow]:
    line = lineage(snapshot, run)
    return next((line[:end] for end, each in enumerate(line, 1) if store.plan(snapshot, each.digest).team), line)


def roster(snapshot: Snapshot, team: int) -> list[MemberRow]:
    return [MemberRow(*row) for row in snapshot.rows(_of_team, team)]


def family_roster(snapshot: Snapshot, root: int) -> list[MemberRow]:
    return [MemberRow(*row) for row in snapshot.rows(_of_family, root)]


def locked(tx: Transaction, team: int, names: Collection[str]) -> dict[str, MemberRow]:
    """Those that there are."""
    return {row[1]: MemberRow(*row) for row in tx.rows(_locked, team, list(names))}


def opened(tx: Transaction, head: RunRow, names: Collection[str]) -> dict[str, MemberRow]:
    """These members, locked, with a mailbox made for each that has none."""
    found = locked(tx, head.number, names)
    if not (missing := sorted(set(names) - found.keys())):
        return found
    others = roster(tx, head.number)
    if len({*missing, *(each.name for each in others)}) > MEMBERS_MAX:
        message = f"The team of run {head.id} would have more than {MEMBERS_MAX} members."
        raise TeamRefusal("E_INPUT", message, "Give a child workflow `team=True`, and so members of its own.")
    scope = others[0].scope if others else scope_of(head.id, head.generation)
    for name in missing:
        tx.queue(_ADD, _values(MemberRow(head.number, name, head.root or head.number, scope)))
    return locked(tx, head.number, names)


def scope_of(run_id: str, generation: int) -> str:
    """A team that is formed anew gets a clean board."""
    return run_id if generation == 1 else f"{run_id}.{generation}"


def save(tx: Transaction, member: MemberRow) -> None:
    tx.queue(_PUT, _values(member))


def current(tx: Transaction, seen: MemberRow) -> MemberRow:
    """The member as it now is, locked. One whose team has been disbanded counts as stopped."""
    return locked(tx, seen.run, [seen.name]).get(seen.name) or replace(seen, stopped=True, depth=0)


def charge(tx: Transaction, seen: MemberRow, cost: Spent) -> MemberRow:
    """Gives the member as `current` does."""
    if (now := locked(tx, seen.run, [seen.name]).get(seen.name)) is None:
        return current(tx, seen)
    for name, amount in cost._asdict().items():
        setattr(now, name, getattr(now, name) + amount)
    save(tx, now)
    return now


def stopped(name: str) -> TeamRefusal:
    return TeamRefusal("E_MEMBER_STOPPED", f"Member `{name}` has been stopped by its lead.", "Go on without it.")


@Statement
def _of_team(team: Param) -> sa.ClauseElement:
    return sa.select(members).where(members.c.run == team).order_by(members.c.name)


@Statement
def _of_family(root: Param) -> sa.ClauseElement:
    return sa.select(members).where(members.c.root == root).order_by(members.c.run, members.c.name)


@Statement
def _locked(team: Param, names: Param) -> sa.ClauseElement:
    chosen = sa.select(members).where(members.c.run == team, among(members.c.name, names))
    return chosen.order_by(members.c.name).with_for_update()
