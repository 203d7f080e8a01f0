"""A worker is really killed on both sides of every action of the whole story, and each is done once."""

import tempfile
from pathlib import Path

import pytest
import sample_world

APP = """
    import asyncio, os, signal, sys
    from pathlib import Path
    sys.path.insert(0, sys.argv[1])
    from shop_script import Scripts, replies
    import httpx, remit.engine.agent.provider
    from remit.delivery import allow
    from remit.host import Host
    from remit.owner import Stage
    from remit.workflows import built_in

    ids = "investigation document engineering uat-merge uat-deploy main-merge production-release".split()
    workflows = [built_in(id, sys.argv[2]) for id in ids]
    plan = [Stage(each, ["half a cent rounds up"] * (each.id == "engineering")) for each in workflows]
    host = Host(workflows=workflows, model=Scripts(replies), authorize=allow("*"))
    report = {"goal": "Round up.", "repository": "shop", "environment": "uat3", "tag": "v2"}
    kills = Path("kills")
    kills.touch()

    def probe(moment, tx):
        for event in tx.events:
            if (moment, event.kind) in [("after", "effect.dispatched"), ("before", "effect.applied")]:
                if (point := f"{moment} {event.node} {event.run} {event.generation}\\n") not in kills.read_text():
                    kills.write_text(kills.read_text() + point)
                    os.kill(os.getpid(), signal.SIGKILL)

    async def main():
        host.settings.probe = probe
        async with host:
            state = await (await host.open_task("Fix", report, ["half a cent rounds up"], plan, key="k")).settled()
            print(state.status, state.error, flush=True)

    # Each worker is a fork, so that the imports are paid for once.
    while worker := os.fork():
        if (code := os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])) != -signal.SIGKILL:
            sys.exit(code)
    asyncio.run(main())
"""


KILL = """
if not (mark := IMAGES.with_name(f"killed-in-{sys.argv[1]}")).exists():
    mark.touch()
    globals()[sys.argv[1]](*sys.argv[2:])
    if sys.argv[1] == "scenario":  # As a restart of the machine would.
        __import__("shutil").rmtree(os.getcwd())
    os.kill(os.getppid(), 9)
    sys.exit()
"""
CLEAN = "import sqlite3; assert not sqlite3.connect(os.environ['DATABASE']).execute('SELECT * FROM quotes').fetchall()"


@pytest.mark.timeout(300)
def test_kill_on_both_sides_of_each_action_repeats_none(yard, project):
    yard.open_shop()
    yard.command("build", "print(told('version'), file=open(IMAGES.with_name('builds'), 'a'), flush=True)")
    # These three also kill the worker from within: with the scenario's data written, the image made, the deploy begun.
    yard.command("scenario", CLEAN)
    for name in ("scenario", "build", "deploy"):
        yard.command(name, KILL)
    project.write("app.py", APP)
    project.env["TMPDIR"] = tempfile.gettempdir()
    out, err = (
        worker := project.spawn(f"python app.py {Path(sample_world.__file__).parent} {yard.config}")
    ).communicate()
    assert (worker.returncode, out) == (0, "accepted None\n"), err

    actions = "clone write clone edit checks clone edit checks acceptance commit push pull merge build deploy"
    actions = [*actions.split(), "push", "pull", "merge", "tag", "build", "deploy"]
    kills = [line.split()[:2] for line in project.lines("kills")]
    assert [node for moment, node in kills if moment == "after"] == actions
    del actions[4]  # The first fix fails its checks, which leaves no receipt.
    assert [node for moment, node in kills if moment == "before"] == actions

    uat = yard.tip("feature/uat3-base")
    assert yard.git("log", "--topo-order", "--format=%s", "main").splitlines() == [
        "Merge pull request #2",
        "Round half a cent up",
        "Open the shop",
    ]
    (store,) = (yard.folder / ".remit" / "git").iterdir()
    assert [ref.read_text().strip() for ref in (store / "refs" / "made").iterdir()] == [uat]
    for ref in [*yard.branches(), "refs/tags/v2"]:
        assert len(yard.git("reflog", "show", ref).splitlines()) == 1, ref
    assert (yard.git("tag"), len(yard.branches())) == ("v2", 2)
    assert (yard.github.count("POST"), yard.github.count("PUT"), yard.github.count("PATCH")) == (2, 1, 0)
    assert (yard.folder / "builds").read_text().split() == [uat[:12], "v2"]
    assert yard.hosting.deploys == [("uat", uat[:12]), ("production", "v2")]
    assert (yard.quotes(), len(list(yard.folder.glob("killed-in-*")))) == ([], 3)
    # A program's HOME is left if the worker is killed while it runs.
    assert [name for name in yard.left_over() if not name.startswith("remit-home-")] == []
