"""A migration is repeatable, whole or absent, and leads to the tables that a host would make."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from kept import Killer, damage, dump, echo, finished, second_format
from remit.engine.ledger import schema
from remit.host import Host, care
from remit.host.care import migrations
from support import refused, sql

_OURS = "relnamespace = current_schema()::regnamespace AND relname LIKE 'remit%'"
_CATALOG = f"""
    SELECT relname || ' ' || concat_ws(' ', attnum, attname, format_type(atttypid, atttypmod), attnotnull,
                                       pg_get_expr(adbin, adrelid))
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (c.oid, attnum)
    WHERE {_OURS} AND relkind = 'r' AND attnum > 0
    UNION ALL SELECT concat_ws(' ', relname, conname, pg_get_constraintdef(k.oid))
    FROM pg_class c JOIN pg_constraint k ON conrelid = c.oid WHERE {_OURS}
    UNION ALL SELECT pg_get_indexdef(oid) FROM pg_class WHERE {_OURS} AND relkind = 'i'
"""


def structure(ledger):
    """Each column with its place, each constraint and each index, in the database's own words."""
    if "://" in ledger:
        return {line for (line,) in sql(ledger, _CATALOG)}
    made = sql(ledger, "SELECT name, sql FROM sqlite_master WHERE sql IS NOT NULL")
    lines = {
        f"{name} {' '.join(part.split()).rstrip(',')}" for name, text in made for part in text.strip().splitlines()
    }
    return lines | {f"{name} {row[:2]}" for name, _ in made for row in sql(ledger, f"PRAGMA table_info({name})")}


def version(ledger):
    ((found,),) = sql(ledger, "SELECT version FROM remit_format")
    return found


async def with_rows(ledger):
    async with Host(ledger) as host:
        await (await host.start(echo(), "done", key="k")).result()
    async with Host(ledger, worker=False) as host:
        await (await host.start(echo(), "paused")).pause(command_id="c")
    return dump(ledger, but=["format"])


def test_migrated_ledger_equals_a_fresh_one(ledger):
    fresh = structure(ledger)
    assert any(re.search("remit_runs_key.*WHERE", line) for line in fresh)
    assert any("ended_iff_final" in line for line in fresh)
    for table in schema.metadata.tables:
        sql(ledger, f"DROP TABLE {table}")
    if "://" not in ledger:
        Path(ledger).unlink()
    with refused("E_NO_LEDGER"):
        care.migrate(ledger)
    assert care.migrate(ledger, create=True).was == 0
    assert len(migrations.STEPS) == schema.FORMAT == version(ledger)
    assert structure(ledger) == fresh, "The tables have changed. Type: .venv/bin/python tests/operations/freeze.py"


async def test_with_nothing_to_do_it_changes_nothing_beside_a_worker(project, ledger):
    sql(ledger, "CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
    before = await with_rows(ledger)
    async with Host(ledger):
        assert project.json("remit migrate")["was"] == schema.FORMAT
    assert dump(ledger, but=["format"]) == before
    assert sql(ledger, "SELECT * FROM alembic_version") == [("theirs",)]


async def test_next_format_waits_for_workers_and_keeps_every_row(ledger, monkeypatch, tmp_path):
    before = await with_rows(ledger)
    async with Host(ledger):
        second_format(monkeypatch.setattr)
        with refused("E_WORKERS_ALIVE", "process"):
            care.migrate(ledger)
    with refused("E_SCHEMA_OUTDATED", "remit migrate"):
        await Host(ledger).__aenter__()

    done = care.migrate(ledger)
    assert (done.was, done.format, version(ledger)) == (1, 2, 2)
    assert dump(ledger, but=["format"]) == before
    assert sql(ledger, "SELECT shouted FROM remit_runs") == [("ECHO%",)] * 2
    assert any("id_given" in line for line in structure(ledger))
    assert care.migrate(ledger).was == 2
    assert (await finished(ledger, echo(), ["new"]))[0].number > 2
    if "://" not in ledger:
        assert (version(done.backup), Path(done.backup).stat().st_mode & 0o777) == (1, 0o600)
        assert care.restore(done.backup, tmp_path / "restored.db").runs == 2
        assert version(done.backup) == 1

    monkeypatch.undo()
    with refused("E_SCHEMA_NEWER"):
        care.migrate(ledger)


async def test_step_that_fails_leaves_the_old_format(ledger, monkeypatch):
    await with_rows(ledger)
    before = structure(ledger)
    second_format(monkeypatch.setattr)
    good = migrations.STEPS.pop()
    migrations.STEPS.append(lambda op: (good(op), 1 / 0))
    with pytest.raises(ZeroDivisionError):
        care.migrate(ledger)
    assert (structure(ledger), version(ledger)) == (before, 1)


async def test_killed_migration_leaves_one_format_whole(project, ledger, monkeypatch):
    rows, old, seen = await with_rows(ledger), structure(ledger), set()
    for _ in Killer(project, "kept.second_format()").kills("care.migrate()"):
        seen.add(found := version(ledger))
        assert (structure(ledger) == old) == (found == 1)
        if found == 2 and schema.FORMAT == 1:
            second_format(monkeypatch.setattr)
        assert dump(ledger, but=["format"]) == rows
    assert seen == {1, 2}
    assert damage(ledger) == []


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "theirs.db")) as theirs:
        theirs.execute("CREATE TABLE things (name)")
    before = path.read_bytes()
    with refused("E_NOT_A_LEDGER"):
        care.migrate(path, create=True)
    assert path.read_bytes() == before


def test_only_a_migration_imports_alembic(bare_project):
    bare_project.write(
        "plain.py",
        """
        import sys
        from remit.host import BlockingHost

        with BlockingHost("ledger.db", create=True):
            assert "remit.host.care" not in sys.modules
        from remit.host import care

        care.doctor("ledger.db")
        assert "alembic" not in sys.modules
        """,
    )
    bare_project.type("python plain.py")
