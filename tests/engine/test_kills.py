"""Real workers are killed, frozen and signalled, and their runs go on."""

import contextlib
import json
import signal
import subprocess

import pytest

from support import wait_until

PRELUDE = """
    import asyncio, os, pathlib, signal, sys, time
    from remit.engine import Retry, Workflow
    from remit.host import Host

    def note(line):
        with open("calls", "a") as file:
            print(line, file=file)

    def hold():
        while not os.path.exists("go"):
            time.sleep(0.01)
"""

THREE_NODES = f"""{PRELUDE}
    wf = Workflow("sum", input=int, output=int)

    @wf.node
    def a(requirement: int) -> int:
        note("a")
        return requirement + 1

    @wf.node
    async def b(a: int) -> int:
        note("b")
        return a * 2

    @wf.node
    def c(a: int, b: int) -> int:
        note("c")
        return a + b

    async def main(point):
        from remit.host.crashes import kill_at
        host = Host(workflows=[wf])
        if point:
            kill_at(host, point)
        async with host:
            print(await (await host.start(wf, 1, key="k")).result())

    if __name__ == "__main__":
        asyncio.run(main("".join(sys.argv[1:])))
"""

HELD = f"""{PRELUDE}
    wf = Workflow("held")

    @wf.node(retry=Retry(attempts=0))
    def slow(ctx) -> int:
        note(f"slow {{ctx.attempt}}")
        if ctx.attempt == 1:
            hold()
        return ctx.attempt

    @wf.node
    def after(slow: int) -> int:
        note(f"after {{slow}}")
        return slow

    host = Host(workflows=[wf], grace=float(os.environ.get("GRACE", 20)), lease=float(os.environ.get("LEASE", 30)))

    async def main():
        async with host:
            await host.work()

    if __name__ == "__main__":
        asyncio.run(main())
"""


def events(project, id):
    return [(event["kind"], event["node"]) for event in project.json(f"remit events {id}")]


def start_held(project, command="remit worker app.py"):
    project.write("app.py", HELD)
    id = project.json("remit run app.py --detach")["id"]
    worker = project.spawn(command)
    wait_until(lambda: project.lines("calls"))
    return id, worker


@pytest.mark.parametrize("commit", [1, 2, 3, 4])
@pytest.mark.parametrize("side", ["before", "after"])
def test_kill_at_each_commit_repeats_no_finished_node(project, side, commit):
    project.write("app.py", THREE_NODES)
    project.type(f"python app.py {side}:#{commit}", -signal.SIGKILL)
    assert project.type("python app.py").stdout == "6\n"
    # The first commit starts the run. Each later one stores a node, which runs again if that commit was lost.
    again = list("_abc"[commit - 1].strip("_")) if side == "before" else []
    assert project.lines("calls") == sorted(["a", "b", "c", *again])


def test_node_that_kills_its_worker_waits_for_recovery_while_other_runs_go_on(project):
    project.write(
        "app.py",
        f"""{PRELUDE}
    wf = Workflow("w", input=str)

    @wf.node
    def work(requirement: str, ctx) -> str:
        if requirement == "poison":
            time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.3)
        return requirement

    async def main():
        async with Host(worker=False) as host:
            for name in "first", "poison", "last":
                await host.start(wf, name, key=name)

    if __name__ == "__main__":
        asyncio.run(main())
    """,
    )
    project.type("python app.py")
    for _ in range(5):
        project.type("remit worker app.py --until-idle", -signal.SIGKILL)
    project.type("remit worker app.py --until-idle")
    states = {state["key"]: state for state in project.json("remit runs")}
    assert (states["first"]["result"], states["last"]["result"]) == ("first", "last")
    poison = states["poison"]
    assert (poison["status"], poison["reason"], poison["nodes"][0]["attempts"]) == ("waiting", "recovery", 5)
    assert poison["next"] == f"remit retry {poison['id']}"
    assert events(project, poison["id"])[1:-1] == [("node.started", "work"), ("node.interrupted", "work")] * 5


def test_live_worker_replaces_a_dead_one_without_waiting_for_its_lease(project):
    project.env["LEASE"] = "3600"
    id, first = start_held(project)
    second = project.spawn("remit worker app.py --until-idle")
    second.stderr.readline()
    first.kill()
    project.finish(second)
    assert project.json(f"remit show {id}")["result"] == 2


def test_frozen_worker_loses_its_lease_and_its_late_result_is_dropped(project):
    project.env["LEASE"] = "1"
    id, first = start_held(project)
    second = project.spawn("remit worker app.py --until-idle")

    def freeze_between_commits():
        first.send_signal(signal.SIGSTOP)
        with contextlib.suppress(subprocess.TimeoutExpired):
            return second.wait(5) == 0
        first.send_signal(signal.SIGCONT)  # It was frozen while it held the write lock.
        return False

    wait_until(freeze_between_commits)
    before = events(project, id)
    (project.folder / "go").touch()
    first.send_signal(signal.SIGCONT)
    fresh = project.json("remit run app.py --detach")["id"]
    wait_until(lambda: project.json(f"remit show {fresh}")["status"] == "succeeded")
    assert (project.json(f"remit show {id}")["result"], events(project, id)) == (2, before)
    assert project.lines("calls") == ["slow 1", "slow 2", "after 2", "slow 1", "after 1"]


def test_heartbeats_go_on_while_a_node_blocks_the_loop(project):
    project.env["LEASE"] = "1"
    project.write(
        "app.py", HELD.replace("def slow", "async def slow").replace("hold()\n        r", "time.sleep(3)\n        r")
    )
    project.type("remit run app.py --detach")
    for worker in [project.spawn("remit worker app.py --until-idle") for _ in range(2)]:
        project.finish(worker)
    assert project.lines("calls") == ["slow 1", "after 1"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_lets_the_node_finish_and_hands_the_run_over(project, number):
    id, worker = start_held(project)
    worker.send_signal(number)
    while "Stopping" not in worker.stderr.readline():
        pass
    (project.folder / "go").touch()
    project.finish(worker)
    state = project.json(f"remit show {id}")
    assert (state["status"], [node["status"] for node in state["nodes"]]) == ("queued", ["succeeded", "pending"])
    project.type(state["next"])
    assert project.lines("calls") == ["slow 1", "after 1"]


@pytest.mark.parametrize(
    ("command", "number", "status"),
    [
        ("remit worker app.py", signal.SIGTERM, 0),
        ("remit run app.py", signal.SIGINT, 130),
        ("python app.py", signal.SIGTERM, -signal.SIGTERM),
    ],
)
def test_node_that_outlasts_the_grace_is_handed_over_without_using_a_retry(project, command, number, status):
    project.env["GRACE"] = "0.1"
    id, worker = start_held(project, command)
    worker.send_signal(number)
    assert "Traceback" not in project.finish(worker, status).stderr
    assert events(project, id)[-1] == ("node.stopped", "slow")
    assert project.json("remit run app.py")["result"] == 2


def test_second_signal_cuts_the_grace_short(project):
    project.env["GRACE"] = "3600"
    id, worker = start_held(project)
    worker.send_signal(signal.SIGINT)
    while "Stopping" not in worker.stderr.readline():
        pass
    worker.send_signal(signal.SIGINT)
    project.finish(worker)
    assert project.json(f"remit show {id}")["status"] == "queued"


def test_cancel_does_not_wait_for_a_dead_worker(project):
    id, worker = start_held(project)
    worker.kill()
    worker.wait()
    assert project.json(f"remit show {id}")["next"] == "remit worker app.py --until-idle"
    assert project.json(f"remit cancel {id}")["status"] == "cancelled"


def test_processes_share_one_ledger_without_a_locked_database(project):
    project.write(
        "app.py",
        THREE_NODES.replace(
            'print(await (await host.start(wf, 1, key="k")).result())',
            "runs = [await host.start(wf, n, key=str(n)) for n in range(60)]\n"
            "            print([await run.result() for run in runs])",
        ),
    )
    outputs = [project.finish(each).stdout for each in [project.spawn("python app.py") for _ in range(4)]]
    assert [json.loads(output) for output in outputs] == [[3 * n + 3 for n in range(60)]] * 4
    assert sorted(project.lines("calls")) == sorted("abc" * 60)
