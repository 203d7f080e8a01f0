"""Supervised processes never outlive their attempt."""

import asyncio
import json
import subprocess
import sys

import psutil
import pytest

from remit.engine import ProcessTimeout, Retry, Workflow
from support import sql, until, wait_until, waiting_for

# One child that keeps the session, one that leaves it, and one that drops its environment; then it ignores SIGTERM.
FAMILY = """
import os, signal, subprocess, sys, time
nap = [sys.executable, "-c", "import time; time.sleep(120)"]
children = [subprocess.Popen(nap, **options) for options in ({}, {"start_new_session": True}, {"env": {}})]
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open("pids.tmp", "w") as file:
    print(os.getpid(), *(child.pid for child in children), file=file)
os.rename("pids.tmp", "pids")
print("started", flush=True)
if "exit" not in sys.argv:
    time.sleep(120)
"""


def pids(folder):
    return [int(pid) for pid in (folder / "pids").read_text().split()] if (folder / "pids").exists() else []


def living(pids):
    def lives(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in pids if lives(pid)]


def running(code, *arguments, **options):
    wf = Workflow("process")

    @wf.node(retry=Retry(attempts=0))
    async def spawn(ctx):
        try:
            result = await ctx.run_process([sys.executable, "-c", code, *arguments], **options)
        except ProcessTimeout as timeout:
            return {"timed out": timeout.result.stdout}
        return {"code": result.returncode, "out": result.stdout, "err": result.stderr, "cut": result.truncated}

    return wf


async def test_result_has_the_exit_code_and_redacted_output(make_host, tmp_path):
    code = (
        "import os, sys; print(os.getcwd(), sys.argv[1], os.environ['X']); sys.exit('at http://u:pw@h/?token=v&page=2')"
    )
    run = await (await make_host()).start(running(code, "$(id); *", cwd=tmp_path, env={"X": "y"}))
    err = "at http://***@h/?token=***&page=2\n"
    assert await run.result() == {"code": 1, "out": f"{tmp_path} $(id); * y\n", "err": err, "cut": False}
    (ended,) = [event.data async for event in run.events() if event.kind == "process.ended"]
    assert (ended["returncode"], ended["stderr"]) == (1, err.replace("2", "***"))


async def test_def_node_runs_a_process_too(make_host):
    wf = Workflow("w")
    wf.node(lambda ctx: asyncio.run(ctx.run_process(["echo", "hi"])).stdout, id="echo")
    assert await (await (await make_host()).start(wf)).result() == "hi\n"


async def test_output_past_the_limit_keeps_its_start_and_end(make_host):
    result = await (await (await make_host()).start(running("print('a' + 'x' * 9_000_000 + 'z')"))).result()
    assert (result["cut"], result["out"][0], result["out"][-2:]) == (True, "a", "z\n")
    assert len(result["out"]) <= 2 * 1024 * 1024


@pytest.mark.parametrize(
    ("argv", "words"), [(["no-such-program"], "FileNotFoundError"), ("ls -l", "list of arguments")]
)
async def test_process_that_cannot_start_waits_for_recovery(make_host, argv, words):
    wf = Workflow("w")

    @wf.node
    async def spawn(ctx):
        await ctx.run_process(argv)

    state = await (await (await make_host()).start(wf)).settled()
    assert state.reason == "recovery"
    assert words in state.error.message


async def test_children_are_ended_when_the_process_exits(make_host, tmp_path):
    assert (await (await (await make_host()).start(running(FAMILY, "exit", cwd=tmp_path))).result())["code"] == 0
    assert (len(pids(tmp_path)), living(pids(tmp_path))) == (4, [])


async def test_timeout_ends_the_process(make_host):
    code = "import os, time; print(os.getpid(), flush=True); time.sleep(120)"
    result = await (await (await make_host()).start(running(code, timeout=1))).result()
    assert living([int(result["timed out"])]) == []


async def test_cancel_is_drained_only_once_every_process_is_dead(make_host, tmp_path):
    run = await (await make_host()).start(running(FAMILY, "stubborn", cwd=tmp_path))
    family = await until(lambda: pids(tmp_path))
    await run.cancel()
    assert "process `python" in (await waiting_for(run, "drain")).error.message
    assert (await run.settled()).status == "cancelled"
    assert living(family) == []


async def test_closing_the_host_ends_its_processes(make_host, tmp_path):
    async with make_host() as host:
        run = await host.start(running(FAMILY, cwd=tmp_path))
        family = await until(lambda: pids(tmp_path))
    assert living(family) == []
    assert (await (await (await make_host(worker=False)).run(run.id)).state()).status == "queued"


@pytest.fixture
def orphans(project):
    """A run whose worker was killed while its processes ran."""
    project.write("family.py", FAMILY)
    project.write(
        "app.py",
        """
        import pathlib, sys, psutil
        from remit.engine import Workflow
        wf = Workflow("w")

        @wf.node
        async def spawn(ctx):
            if ctx.attempt == 1:
                await ctx.run_process([sys.executable, "family.py"])
            old = [int(pid) for pid in pathlib.Path("pids").read_text().split()]
            return [pid for pid in old if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]
        """,
    )
    worker = project.spawn("remit run app.py")
    family = wait_until(lambda: pids(project.folder))
    wait_until(lambda: '"leader":{' in sql(project.ledger, "SELECT processes FROM remit_runs")[0][0])
    worker.kill()
    worker.wait()
    processes = [psutil.Process(pid) for pid in family]
    yield family
    for process in processes:
        if process.is_running():
            process.kill()


def rewrite_record(project, change):
    ((text,),) = sql(project.ledger, "SELECT processes FROM remit_runs")
    records = json.loads(text)
    change(records[0])
    sql(project.ledger, f"UPDATE remit_runs SET processes = '{json.dumps(records)}'")


def test_next_attempt_starts_only_after_a_killed_workers_processes_are_ended(project, orphans):
    assert living(orphans) == orphans
    assert project.json("remit run app.py")["result"] == []


def test_cancel_ends_a_killed_workers_processes(project, orphans):
    id = project.json("remit runs")[0]["id"]
    assert project.json(f"remit cancel {id}")["status"] == "cancelled"
    assert living(orphans) == []


def test_reused_pid_is_never_killed(project, orphans):
    with subprocess.Popen(["sleep", "120"], start_new_session=True) as stranger:
        try:
            rewrite_record(project, lambda record: record["leader"].update(pid=stranger.pid, started=1.0))
            assert project.json("remit run app.py")["result"] == []
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_process_that_cannot_be_proved_dead_keeps_its_node_undrained(project, orphans):
    rewrite_record(project, lambda record: record["parent"]["machine"].update(name="elsewhere"))
    project.type("remit worker app.py --until-idle")
    (state,) = project.json("remit runs")
    assert (state["reason"], state["nodes"][0]["attempts"], living(orphans)) == ("drain", 1, orphans)
    assert f"process {orphans[0]}" in state["error"]["message"]
    assert project.json("remit check app.py")["undrained"][0]["node"] == "spawn"
    project.type(state["next"])
    assert project.json("remit run app.py")["status"] == "succeeded"
