"""Faults of the storage are reported as such, and lose nothing."""

import asyncio
import contextlib
import resource
import sqlite3
import stat
from pathlib import Path

import psutil
import pytest

from fault_proxy import FaultProxy
from remit.engine import RunBlocked, Workflow
from remit.engine.ledger import schema
from remit.engine.ledger.sql import insert
from remit.host import Host
from support import Gate, refused, sql, wait_until


def chain(calls, gate=None):
    wf = Workflow("chain")
    wf.node(lambda requirement: calls.append("first") or f"first of {requirement}", id="first")
    wf.node(lambda ctx: gate.wait() if gate else 1 / (ctx.attempt - 1), id="stop")
    wf.node(lambda first: first.upper(), id="last", optional=True)
    return wf


def damage(ledger, ref):
    sql(ledger, f"UPDATE remit_artifacts SET body = '\"forged\"' WHERE ref = '{ref}'")


async def test_named_ledger_is_not_created_unasked(empty_place):
    with refused("E_NO_LEDGER", "remit init"):
        await Host(empty_place).__aenter__()
    assert not Path(empty_place).exists()


async def test_hosts_that_race_to_create_a_ledger_all_open_it(empty_place):
    hosts = await asyncio.gather(*(Host(empty_place, create=True).__aenter__() for _ in range(6)))
    assert sum(host.opened.ledger.created for host in hosts) == 1
    await asyncio.gather(*(host.__aexit__() for host in hosts))


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("kind", ["text", "database", "folder"])
async def test_file_that_is_not_a_ledger_is_refused_and_left_alone(tmp_path, kind, create):
    path = tmp_path / "thing"
    {
        "text": lambda: path.write_text("name,amount\n" * 100),
        "database": lambda: sql(str(path), "CREATE TABLE orders (id)"),
        "folder": path.mkdir,
    }[kind]()
    before = path.is_file() and path.read_bytes()
    with refused("E_NOT_A_LEDGER", str(path)):
        await Host(path, create=create).__aenter__()
    assert (list(tmp_path.iterdir()), path.is_file() and path.read_bytes()) == ([path], before)


async def test_ledger_of_a_newer_format_is_refused(ledger):
    sql(ledger, "UPDATE remit_format SET version = 99")
    with refused("E_SCHEMA_NEWER", "format 99", "Upgrade remit"):
        await Host(ledger, create=True).__aenter__()
    assert sql(ledger, "SELECT version FROM remit_format") == [(99,)]


async def test_damaged_file_is_a_storage_fault(tmp_path):
    path = tmp_path / "ledger.db"
    async with Host(path, create=True) as host:
        await (await host.start(chain([]), 1)).settled()
    path.write_bytes(path.read_bytes()[:20_000])
    with refused("E_STORAGE", "damaged", "backup"):
        async with Host(path) as host:
            await host.runs()


@pytest.mark.parametrize(
    "address",
    [
        "mysql://bob:hunter2@db/x",
        ":memory:",
        "",
        "postgresql://bob:hunter2@[::1/x",
        "host=x password=hunter2",
        "postgresql://me@corp:hunter2@db/x",
        "postgresql://me:hunter2/a@db/x",
    ],
)
async def test_address_that_cannot_be_a_ledger_is_refused_without_its_password(address):
    with refused("E_INPUT") as caught:
        await Host(address, create=True).__aenter__()
    assert "hunter2" not in str(caught.value)


async def test_unreachable_server_is_reported_without_its_password(tmp_path):
    with refused("E_STORAGE", "postgresql://bob@") as caught:
        await Host(f"postgresql://bob:hunter2@/x?host={tmp_path}&password=a@hunter2").__aenter__()
    assert "hunter2" not in str(caught.value)


async def test_default_ledger_is_private_and_found_from_within_its_project_only(tmp_path, monkeypatch):
    inner = tmp_path / "outer" / "project" / "src"
    inner.mkdir(parents=True)
    (inner.parent / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path / "outer")
    async with Host():
        pass
    monkeypatch.chdir(inner)
    async with Host(worker=False) as host:
        with refused("E_NO_LEDGER"):
            await host.runs()
        assert not (inner.parent / ".remit").exists()
        run = await host.start(chain([]))
        files = list((inner.parent / ".remit").glob("ledger.db*"))
        assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    monkeypatch.chdir(inner.parent)
    async with Host(worker=False) as host:
        assert [state.id for state in await host.runs()] == [run.id]


async def test_corrupt_output_is_never_used_and_retry_computes_it_again(make_host, ledger):
    calls, host = [], await make_host()
    run = await host.start(chain(calls), "x")
    ref = (await run.settled()).nodes[0].output_ref
    damage(ledger, ref)
    await run.retry()
    with pytest.raises(RunBlocked, match="cannot read `first`") as blocked:
        await run.result()
    state = blocked.value.state
    assert (state.error.code, state.nodes[0].error.code, state.nodes[0].output) == (*["E_ARTIFACT_CORRUPT"] * 2, None)
    for read in host.artifact(ref), run.output("first"):
        with refused("E_ARTIFACT_CORRUPT"):
            await read
    await run.retry()
    assert (await run.result(), calls) == ("FIRST OF X", ["first", "first"])
    assert await host.artifact(ref) == "first of x"


async def test_corrupt_input_and_result_are_named(make_host, ledger):
    wf = Workflow("w")
    wf.node(lambda requirement: requirement + "!", id="shout")
    run = await (await make_host(worker=False)).start(wf, "x")
    damage(ledger, (await run.state()).input_ref)
    await make_host([wf])
    assert (await run.settled()).next.startswith("remit change-input")
    await run.change_input("x")
    damage(ledger, (await run.settled()).result_ref)
    with refused("E_ARTIFACT_CORRUPT"):
        await run.result()
    assert (await run.state()).error.code == "E_ARTIFACT_CORRUPT"


async def test_database_refuses_impossible_rows(make_host, ledger):
    await (await make_host(worker=False)).start(chain([]))
    for change, rule in ("status = 'running'", "leased_iff_running"), ("status = 'succeeded'", "ended_iff_final"):
        with pytest.raises(Exception, match=rule):
            sql(ledger, f"UPDATE remit_runs SET {change}")


FILLING = """
    import os, time
    from remit.engine import Workflow
    wf = Workflow("w")

    @wf.node
    def big() -> str:
        with open("calls", "a") as file:
            print("big", file=file)
        while not os.path.exists("go"):
            time.sleep(0.01)
        return "x" * 3_000_000

    @wf.node
    def size(big: str) -> int:
        return len(big)
"""


def fill_disk(project, process):
    """The kernel then refuses the process's writes past 1 MB, as a full disk would."""
    wait_until(lambda: project.lines("calls"))
    psutil.Process(process.pid).rlimit(resource.RLIMIT_FSIZE, (1_000_000, resource.RLIM_INFINITY))
    (project.folder / "go").touch()


def test_worker_waits_out_a_full_disk_and_loses_no_result(bare_project):
    project = bare_project
    project.write("app.py", FILLING)
    id = project.json("remit run app.py --detach")["id"]
    worker = project.spawn("remit worker app.py")
    fill_disk(project, worker)
    while "E_STORAGE" not in worker.stderr.readline():
        pass
    state = project.json(f"remit show {id}")
    assert (state["status"], state["error"]) == ("running", None)
    psutil.Process(worker.pid).rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_until(lambda: project.json(f"remit show {id}")["result"] == 3_000_000)
    assert project.lines("calls") == ["big"]


def test_run_on_a_full_disk_says_so_and_goes_on_later(bare_project):
    project = bare_project
    project.write("app.py", FILLING)
    process = project.spawn("remit run app.py")
    fill_disk(project, process)
    said = project.finish(process, 1).stderr
    assert "E_STORAGE" in said
    assert "disk is full" in said
    assert "Traceback" not in said
    assert project.json("remit run app.py")["result"] == 3_000_000
    assert len(project.json("remit runs")) == 1


async def test_write_waits_for_another_programs_lock(tmp_path):
    path = tmp_path / "ledger.db"
    async with Host(path, create=True, worker=False) as host:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            starting = asyncio.ensure_future(host.start(chain([])))
            assert await host.runs() == []
            assert not starting.done()
        assert (await (await starting).state()).status == "queued"


async def test_worker_outlives_the_loss_of_its_connections(empty_postgresql):
    calls, gate = [], Gate()
    async with Host(empty_postgresql, create=True) as host:
        run = await host.start(chain(calls, gate), "x")
        await gate.reached()
        await run.state()
        others = "application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
        assert len(sql(empty_postgresql, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")) > 1
        gate.open()
        assert (await run.result(), calls, gate.arrivals) == ("FIRST OF X", ["first"], 1)


@pytest.mark.parametrize("lands", [True, False])
async def test_commit_whose_answer_is_lost_is_made_exactly_once(empty_postgresql, lands):
    with FaultProxy(empty_postgresql) as proxy:
        async with Host(proxy.url, create=True, worker=False) as host:
            (proxy.lose_answer if lands else proxy.lose_request)(b"run.started")
            run = await host.start(chain([]))
            assert (proxy.struck.is_set(), [state.id for state in await host.runs()]) == (True, [run.id])


async def test_write_that_the_database_refuses_fails_alone(make_host, ledger):
    host, wf = await make_host(worker=False), chain([])
    sql(ledger, "CREATE UNIQUE INDEX one_of_each ON remit_runs (priority)")
    answers = await asyncio.gather(*(host.start(wf, priority=n) for n in (1, 2, 2, 3)), return_exceptions=True)
    assert [isinstance(answer, Exception) for answer in answers] == [False, False, True, False]


async def test_write_that_the_database_refuses_is_not_blamed_on_a_neighbour(make_host):
    host = await make_host(worker=False)
    ledger, gate = await host.ledger(), Gate()
    ledger.writer.submit(lambda _: gate.wait())
    await gate.reached()
    impossible = ledger.writer.submit(lambda tx: tx.queue(insert(schema.commands, ("id",)), ["with no content"]))
    innocent = asyncio.ensure_future(host.effects.fence())
    await asyncio.sleep(0)
    gate.open()
    assert (await innocent).adapters == "*"
    assert "null" in str(impossible.exception()).lower()
