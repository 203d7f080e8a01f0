"""The doctor finds damage, stuck work and risks, and changes nothing."""

import signal
import time
from pathlib import Path

from bank import Pay, paying
from kept import damage, dump, echo, fan, fill, finished
from remit.delivery import allow
from remit.engine import Schedule, Workflow
from remit.host import Host, care
from remit.owner import Stage
from stages import stage
from support import sql, until, waiting_for


def found(ledger, check):
    return [finding for finding in care.doctor(ledger).findings if finding.check == check]


async def test_each_lost_artifact_is_found(ledger, tmp_path):
    await fill(ledger, tmp_path)
    before = dump(ledger)
    assert damage(ledger) == []
    assert dump(ledger) == before

    sql(ledger, "CREATE TABLE spare AS SELECT * FROM remit_artifacts")
    refs = sorted(row[0] for row in before["remit_artifacts"])
    for first in range(0, len(refs), 10):
        lost = ", ".join(map(repr, refs[first : first + 10]))
        sql(ledger, f"DELETE FROM remit_artifacts WHERE ref IN ({lost})")
        assert damage(ledger)[0] == f"Artifacts are missing: {', '.join(ref[:12] for ref in refs[first : first + 10])}."
        sql(ledger, f"INSERT INTO remit_artifacts SELECT * FROM spare WHERE ref IN ({lost})")


async def test_damage_is_named_and_exits_1(project, ledger):
    (run,) = await finished(ledger, fan(), [[1]])
    sql(
        ledger,
        "UPDATE remit_artifacts SET body = '[2]' WHERE ref IN (SELECT input FROM remit_runs WHERE parent IS NULL)",
    )
    said = project.json("remit doctor", status=1)
    assert (said["ok"], said["code"]) == (False, "E_DAMAGED")
    altered, users = (each for each in said["findings"] if each["level"] == "damage")
    assert "SHA-256" in altered["message"]
    assert run.id in users["message"]

    sql(ledger, "DELETE FROM remit_runs WHERE parent IS NULL")
    assert any("remit_runs.parent" in each.message for each in found(ledger, "links"))
    sql(ledger, "DROP INDEX remit_runs_key")
    assert damage(ledger) == ["Tables or indexes are missing: remit_runs_key."]


async def test_overwritten_file_is_damage(tmp_path):
    care.migrate(path := tmp_path / "ledger.db", create=True)
    await finished(path, echo(), range(50))
    ((page,),) = sql(str(path), "SELECT rootpage FROM sqlite_master WHERE name = 'remit_runs'")
    sql(str(path), "PRAGMA wal_checkpoint(TRUNCATE)")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert "damaged" in damage(path)[0]


async def test_stuck_work_is_listed_with_what_moves_it(ledger, bank):
    def versioned(version):
        wf = Workflow("versioned", version=version)
        wf.node(lambda: 1 / 0, id="divide")
        return wf

    bank.script = ["lose answer"]
    async with Host(ledger, authorize=allow("*"), schedules=[Schedule(echo(), "0 0 29 2 *")]) as host:
        await waiting_for(broken := await host.start(versioned("1")), "recovery")
        unknown = await (await host.start(paying(Pay(bank.url, reconcile=None)), 5)).settled()
        await (task := await host.open_task("t", 1, plan=[Stage(stage("a"), confirm=True)])).settled()
        await host.effects.fence("mail.*", reason="an outage")
        await until(host.schedules)
    async with Host(ledger, worker=False) as host:
        stranded = await host.start(versioned("1"))
    async with Host(ledger, worker=False) as host:
        await host.start_many(versioned("2"), [None] * 12)
    sql(ledger, "UPDATE remit_schedules SET next_ms = 1")

    diagnosis = care.doctor(ledger)
    assert diagnosis.ok
    nexts = {each.check: each.next for each in diagnosis.findings if each.level == "stuck"}
    wanted = {
        "recovery": broken.id,
        "version": f" {stranded.id}",
        "outcome": f"resolve {unknown.effect_id}",
        "task": f"task confirm {task.id}",
        "fence": "fence --lift 'mail.*'",
        "schedule": "remit worker",
        "unserved": "runs --status queued",
    }
    assert nexts.keys() == wanted.keys()
    assert {check: words for check, words in wanted.items() if words in nexts[check]} == wanted


def test_dead_workers_files_are_read_and_left_as_they_are(project, ledger):
    project.write(
        "app.py",
        """
        import os
        from remit.engine import Workflow

        wf = Workflow("dies")
        wf.node(lambda: os.kill(os.getpid(), 9), id="die")
        """,
    )
    project.type("remit run app.py", status=-signal.SIGKILL)

    def state():
        return dump(ledger) if "://" in ledger else [Path(ledger + end).read_bytes() for end in ("", "-wal")]

    before = state()
    findings = {each.check: each for each in care.doctor(ledger).findings}
    assert "died" in findings["workers"].message
    assert findings["lost"].next.startswith("remit worker")
    assert state() == before


async def test_risky_settings_are_told(ledger, monkeypatch):
    await finished(ledger, echo(), [1])
    assert not found(ledger, "clock")
    if "://" in ledger:
        assert found(f"{ledger}%20-csynchronous_commit%3Doff", "synchronous_commit")
        assert bool(found(ledger, "fsync")) == (sql(ledger, "SHOW fsync") == [("off",)])
    else:
        assert not found(ledger, "mode") + found(ledger, "wal")
        Path(ledger).chmod(0o644)
        sql(ledger, "PRAGMA journal_mode = DELETE")
        monkeypatch.setattr(care.diagnosis.risks, "FREE_BYTES_MIN", 2**62)
        assert {"mode", "wal", "disk"} <= {each.check for each in care.doctor(ledger).findings}
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() - 600)
    assert found(ledger, "clock")
