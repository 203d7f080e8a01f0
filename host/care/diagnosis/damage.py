"""Find what a ledger has lost, or holds wrongly."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, cast

import msgspec
import sqlalchemy as sa

from ....delivery.schema import effects
from ....engine.artifacts import Artifact, parse
from ....engine.ledger.schema import definitions, events, items, letters, members, runs, signals, sittings, steps
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Statement
from ....owner.board.tables import (
    CONFIDENCES,
    KINDS,
    STATUSES,
    facts,
    facts_count,
    receipts,
    scopes,
    tasks,
    tasks_count,
)
from ....owner.tasks.table import owned
from ..pruning.removal import OF_A_RUN, OF_A_TASK
from ..tables import TABLES, body_pages, pages
from .findings import Finding, some

_LINKS: list[tuple[sa.Column[Any], sa.Column[Any]]] = [
    *((table.c.run, runs.c.number) for table in OF_A_RUN),
    *((table.c.task, tasks.c.id) for table in (*OF_A_TASK, events, runs)),
    (runs.c.parent, runs.c.number),
    (runs.c.digest, definitions.c.digest),
    (owned.c.number, tasks.c.id),
]

# Unlike a prune, which keeps whatever looks like a reference, this needs to be sure of one.
_REFERENCES = {
    runs: ("input", "next_input", "result", "problem", "failure"),
    steps: ("output", "evidence", "problem"),
    items: ("input",),
    signals: ("payload",),
    members: ("role",),
    sittings: ("output",),
    letters: ("ref",),
    effects: ("request", "receipt"),
    receipts: ("stdout", "stderr"),
    owned: ("record",),
    events: ("data",),
}
_REFERRING = {
    "answer",
    "brief",
    "evidence",
    "input",
    "receipt",
    "ref",
    "reply",
    "requirement",
    "result",
    "role",
    "value",
}


def in_structure(snapshot: Snapshot) -> Iterator[Finding]:
    """If there is any, the rows cannot be trusted to be readable."""
    database = snapshot.database
    if database.location.is_postgresql:
        visible = "SELECT relname FROM pg_class WHERE starts_with(relname, 'remit_') AND pg_table_is_visible(oid)"
        found = {name for (name,) in database.query(visible)}
        found -= {
            name for (name,) in database.query("SELECT indexrelid::regclass::text FROM pg_index WHERE NOT indisvalid")
        }
    else:
        if (said := [line for (line,) in database.query("PRAGMA integrity_check")]) != ["ok"]:
            yield Finding("damage", "integrity", f"SQLite finds the file damaged: {some(said)}")
        found = {name for (name,) in database.query("SELECT name FROM sqlite_master")}
    if missing := [each.name for table in TABLES for each in (table, *table.indexes) if each.name not in found]:
        yield Finding("damage", "schema", f"Tables or indexes are missing: {some(missing)}.")


def in_links(snapshot: Snapshot) -> Iterator[Finding]:
    for column, other in _LINKS:
        if values := snapshot.column(_dangling(column, other)):
            message = f"{column.table.name}.{column.name} names rows that {other.table.name} lacks: {some(values)}."
            yield Finding("damage", "links", message)


def in_contents(snapshot: Snapshot) -> Iterator[Finding]:
    if wrong := _miscounted_scopes(snapshot):
        yield Finding("damage", "totals", f"The board's totals differ from its rows in these scopes: {some(wrong)}.")
    if wrong := _miscounted_mailboxes(snapshot):
        yield Finding("damage", "totals", f"These members' unread letters differ from their count: {some(wrong)}.")
    yield from _in_artifacts(snapshot)


def _dangling(column: sa.Column[Any], other: sa.Column[Any]) -> Statement:
    found = sa.exists().where(other.table.alias("target").c[other.name] == column)
    return Statement(lambda: sa.select(column).where(column.is_not(None), ~found).distinct())


def _miscounted_scopes(snapshot: Snapshot) -> list[str]:
    counted = Counter[tuple[str, str]]()
    for page in pages(snapshot, tasks, ("scope", "status")):
        counted.update((scope, tasks_count(status)) for scope, status in page)
    for page in pages(snapshot, facts, ("scope", "kind", "confidence")):
        counted.update((scope, facts_count(trait)) for scope, *traits in page for trait in traits)
    columns = [*map(tasks_count, STATUSES), *map(facts_count, (*KINDS, *CONFIDENCES))]
    for page in pages(snapshot, scopes, ("scope", *columns)):
        counted.subtract({(scope, name): n for scope, *totals in page for name, n in zip(columns, totals, strict=True)})
    return sorted({scope for (scope, _), difference in counted.items() if difference})


def _miscounted_mailboxes(snapshot: Snapshot) -> list[str]:
    counted = Counter[tuple[int, str]]()
    for page in pages(snapshot, letters, ("run", "member", "sitting")):
        counted.update((run, member) for run, member, sitting in page if sitting is None)
    for page in pages(snapshot, members, ("run", "name", "depth")):
        counted.subtract({(run, name): depth for run, name, depth in page})
    return sorted({name for (_, name), difference in counted.items() if difference})


def _in_artifacts(snapshot: Snapshot) -> Iterator[Finding]:
    whole, damaged = set[int](), set[str]()
    for bodies in body_pages(snapshot):
        whole.update(map(hash, bodies))
        damaged.update(ref for ref, body in bodies.items() if Artifact.of(body).ref != ref)
    missing, users, unreadable = set[str](), set[int](), set[str]()
    for table, columns in _REFERENCES.items():
        user = "number" if table is runs else "run" if "run" in table.c else None
        for page in pages(snapshot, table, (user or columns[0], *columns)):
            for number, *texts in page:
                try:
                    refs = [ref for text in texts if text for ref in _references(text)]
                except msgspec.DecodeError:
                    unreadable.add(table.name)
                    continue
                missing.update(lost := [ref for ref in refs if hash(ref) not in whole])
                if user and number and (lost or not damaged.isdisjoint(refs)):
                    users.add(number)
    if unreadable:
        yield Finding(
            "damage", "integrity", f"Some rows are not the JSON that they were, in {some(sorted(unreadable))}."
        )
    for refs, what in (missing, "are missing"), (damaged, "do not match their SHA-256"):
        if refs:
            yield Finding("damage", "artifacts", f"Artifacts {what}: {some([ref[:12] for ref in sorted(refs)])}.")
    if users:
        ids = [id for page in pages(snapshot, runs, ("number", "id")) for number, id in page if number in users]
        command = f"remit show {ids[0]}{snapshot.database.location.option()}" if ids else None
        yield Finding("damage", "artifacts", f"These runs refer to them: {some(ids)}.", command)


def _references(text: str) -> list[str]:
    return list(_within(parse(text), True)) if text[0] in "[{" else [text]


def _within(value: object, refers: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, member in cast("dict[str, object]", value).items():
            yield from _within(member, name in _REFERRING)
    elif isinstance(value, list):
        for member in cast("list[object]", value):
            yield from _within(member, refers)
    elif refers and isinstance(value, str) and len(value) == 64:
        yield value
