"""Several worker processes under one command, and the commands that look after workers."""

import os
import signal

import pytest

from support import wait_until

APP = """
    import os, time
    from pathlib import Path
    from remit.engine import Workflow

    wf = Workflow("w")

    @wf.node
    def hold(requirement):
        print("noise")
        while requirement == "hold" and not Path("go").exists():
            time.sleep(0.01)
        return os.getpid()
"""


def pids(project, state="working"):
    return {each["pid"] for each in project.json("remit workers") if each["state"] == state}


def test_processes_are_replaced_drained_sealed_and_stopped_together(project):
    project.write("app.py", APP)
    supervisor = project.spawn("remit worker app.py --processes 2 --json")
    first = wait_until(lambda: len(found := pids(project)) == 2 and found)
    os.kill(min(first), signal.SIGKILL)
    os.kill(max(first), signal.SIGTERM)
    second = wait_until(lambda: len(found := pids(project) - first) == 2 and found)
    run = project.json("""remit run app.py --input '"hold"' --detach""")["id"]
    wait_until(lambda: project.json(f"remit show {run}")["status"] == "running")
    assert (
        f"Run {run} has node `hold` in flight" in project.type("remit maintenance drain --timeout 0", status=3).stdout
    )
    assert project.json("remit maintenance seal", status=1)["code"] == "E_UNDRAINED"
    project.write("go", "")
    assert project.json("remit maintenance drain")["state"] == "drained"
    assert (len(project.json("remit maintenance seal")["sealed"]), pids(project, "sealed")) == (2, second)
    supervisor.terminate()
    assert "".join(project.finish(supervisor).stdout.split()) == '{"ok":true,"stopped":"signal"}'
    assert project.type("remit workers").stdout == "No workers.\n"


def test_processes_end_with_a_supervisor_that_is_killed(bare_project):
    bare_project.write("app.py", APP)
    bare_project.type("remit init")
    supervisor = bare_project.spawn("remit worker app.py --processes 2")
    workers = wait_until(lambda: len(found := pids(bare_project)) == 2 and found)
    supervisor.kill()
    bare_project.finish(supervisor, status=-9)  # Its pipes close once they have all exited.
    assert (len(workers), pids(bare_project)) == (2, set())


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [("--processes 0", 2, "E_INPUT"), ("--processes 2 --ledger none.db", 1, "E_NO_LEDGER")],
)
def test_what_would_stop_every_process_is_said_once(bare_project, options, status, code):
    bare_project.write("app.py", APP)
    assert bare_project.type(f"remit worker app.py {options}", status).stderr.count(code) == 1


@pytest.mark.parametrize(
    ("ledger", "status"), [("postgres//ann:hush@db/app", 2), ("~nobody-by-this-name/ledger.db", 1)]
)
def test_mistyped_ledger_is_refused_without_its_password(bare_project, ledger, status):
    assert "hush" not in bare_project.type(f"remit workers --ledger {ledger}", status).stderr
