"""A sitting is one agent node that speaks as a member. A member's conversation is its sittings' events, in order."""

from typing import Any

import sqlalchemy as sa

from ...artifacts import parse
from ...ledger.records import RunRow
from ...ledger.schema import events, runs, sittings
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement, insert
from ...ledger.transaction import Transaction
from .conversation import IS_SAID
from .team import MemberRow

_PUT = insert(sittings, tuple(sittings.c.keys()), on_conflict="replace")


def put(tx: Transaction, member: MemberRow, run: RunRow, output: str | None = None) -> None:
    """The member's latest sitting is at the node where `run` is."""
    tx.queue(_PUT, (member.run, member.name, member.sittings, run.number, run.generation, run.node, output))


def speaker(snapshot: Snapshot, member: MemberRow) -> str | None:
    """The id of the run in which the member is in the middle of a sitting."""
    return next(iter(snapshot.column(_speaker, member.run, member.name, member.sittings)), None)


def reply(snapshot: Snapshot, team: int, member: str, position: int) -> str | None:
    """What the member first submitted, in that sitting or a later one."""
    return next(iter(snapshot.column(_reply, team, member, position)), None)


def last_submitted(snapshot: Snapshot, member: MemberRow) -> int:
    """The position of that sitting, or 0."""
    return snapshot.column(_last_submitted, member.run, member.name)[0] or 0


def entries_of(snapshot: Snapshot, member: MemberRow) -> list[tuple[str, dict[str, Any]]]:
    """The kind and data of each event of the member's conversation."""
    # A node that has begun again has several sittings, and its events come once for each.
    told = {seq: (kind, data) for seq, kind, data in snapshot.rows(_told, member.run, member.name, member.since)}
    found: dict[int, list[tuple[str, dict[str, Any]]]] = {}
    current: list[tuple[str, dict[str, Any]]] = []
    for kind, text in told.values():
        data = parse(text)
        if kind == "agent.started":
            current = []
            if data.get("member") == member.name and data["sitting"] >= member.since:
                found[data["sitting"]] = current
        current.append((kind, data))
    return [entry for position in sorted(found) for entry in found[position]]


def _of(team: Param, member: Param) -> sa.ColumnElement[bool]:
    return (sittings.c.run == team) & (sittings.c.member == member)


@Statement
def _speaker(team: Param, member: Param, position: Param) -> sa.ClauseElement:
    there = runs.c.number == sittings.c.speaker, runs.c.generation == sittings.c.generation
    latest = _of(team, member), sittings.c.position == position, sittings.c.output.is_(None)
    return sa.select(runs.c.id).where(*latest, *there, runs.c.node == sittings.c.node)


@Statement
def _reply(team: Param, member: Param, position: Param) -> sa.ClauseElement:
    later = _of(team, member), sittings.c.position >= position, sittings.c.output.is_not(None)
    return sa.select(sittings.c.output).where(*later).order_by(sittings.c.position).limit(1)


@Statement
def _last_submitted(team: Param, member: Param) -> sa.ClauseElement:
    return sa.select(sa.func.max(sittings.c.position)).where(_of(team, member), sittings.c.output.is_not(None))


@Statement
def _told(team: Param, member: Param, since: Param) -> sa.ClauseElement:
    its = events.c.run == sittings.c.speaker, events.c.generation == sittings.c.generation
    chosen = sa.select(*events.c["seq", "kind", "data"]).where(_of(team, member), sittings.c.position >= since)
    return chosen.where(*its, events.c.node == sittings.c.node, IS_SAID).order_by(sittings.c.position, events.c.seq)
