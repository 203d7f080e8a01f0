"""A prune removes whole settled families, keeps their keys, and leaves the rest readable."""

import asyncio
import threading
from datetime import timedelta

import pytest

from kept import NOW, Killer, damage, dump, echo, fan, fill, finished
from remit.engine import Failure, Workflow
from remit.engine.artifacts import Artifact, canonical
from remit.host import Host, care
from remit.host.care.pruning import prune as pruning
from remit.host.care.pruning import sweeping
from remit.owner import Caller
from stages import stage
from support import PATIENCE, refused, sql, until

EMPTIED = ["runs", "steps", "items", "signals", "effects", "accounts", "artifacts", "commands", "condemned", "owned"]


def counts(ledger, tables):
    return {table: count for table in tables if (count := sql(ledger, f"SELECT count(*) FROM remit_{table}")[0][0])}


def prune(ledger, **options):
    return asyncio.to_thread(care.prune, NOW, ledger, **options)


async def everything_read(host, run_ids):
    """What a reader sees, without the times that go on by themselves."""
    seen = []
    for run in [await host.run(id) for id in run_ids]:
        state = await run.state()
        seen += [state.input, state.result, [(node.output, node.evidence, node.error) for node in state.nodes]]
        seen += [
            await run.conversation(),
            await host.effects.list(run=run),
            [e async for e in run.events(follow=False)],
        ]
    return [*seen, await (await host.task(key="live")).state()]


async def test_what_remains_reads_as_it_did(ledger, tmp_path):
    verified = await fill(ledger, tmp_path)
    before = dump(ledger)
    assert care.prune(timedelta(days=1), ledger).runs == 0
    foreseen = care.prune(NOW, ledger, dry_run=True)
    assert dump(ledger) == before

    async with Host(ledger, worker=False) as host:
        live, task = await host.run(workflow="errand", key="live"), await host.task(key="live")
        staying = f"coalesce(root, number) = {live.number} OR task = {task.id}"
        ids = {id for (id,) in sql(ledger, f"SELECT id FROM remit_runs WHERE {staying}")}
        seen = await everything_read(host, ids)
        done = await prune(ledger)
        assert (done.families, done.runs, done.tasks) == (foreseen.families, foreseen.runs, foreseen.tasks)
        assert (done.families, done.tasks) == (3, 1)
        assert {state.id for state in await host.runs()} == ids
        assert await everything_read(host, ids) == seen
        assert (
            await host.board(Caller("s", "boss", lead=True, workspace=tmp_path)).accept(verified)
        ).status == "accepted"
        assert await host.artifact(Artifact.of(b'"forked"').ref) == "forked"
    assert damage(ledger) == []
    left = repr(dump(ledger))
    assert "old failure" not in left
    assert str(2**70) not in left
    assert sql(ledger, "SELECT id FROM remit_commands") == [("signal live",)]

    async with Host(ledger, worker=False) as host:
        await (await host.run(live.id)).cancel(cleanup=False)
        await (await host.task(task.id)).cancel()
    care.prune(NOW, ledger)
    assert counts(ledger, EMPTIED) == {"artifacts": 3}  # The receipt's two logs, and what the fact points to.
    assert damage(ledger) == []


async def test_key_of_a_pruned_run_starts_nothing(ledger):
    wf, plan = echo(), [stage("a")]
    async with Host(ledger) as host:
        await (old := await host.start(wf, 1, key="k")).result()
        await (task := await host.open_task("t", 1, plan=plan, key="k")).result()
        assert (await prune(ledger, workflow="echo")).families == 1
        assert (await prune(ledger)).tasks == 1

        with refused("E_PRUNED", old.id, "succeeded"):
            await host.start(wf, 1, key="k")
        with refused("E_KEY_CONFLICT", "pruned"):
            await host.start(wf, 2, key="k")
        with refused("E_PRUNED", f"task {task.id}", "accepted"):
            await host.open_task("t", 1, plan=plan, key="k")
        for call in lambda: host.run(workflow=wf, key="k"), lambda: host.task(key="k"), task.state, task.pause:
            with refused("E_PRUNED"):
                await call()

        gone, new = await host.start_many(wf, [1, 2], keys=["k", "other"])
        assert (gone.pruned.status, gone.id, new.pruned, await new.result()) == ("succeeded", old.id, None, {"echo": 2})
        assert new.number > old.number + 1
        assert (await host.open_task("t", 1, plan=plan)).id > task.id + 1
        for call in gone.result, gone.state, old.pause, old.fork, old.retry:
            with refused("E_PRUNED"):
                await call()


def test_rows_of_a_file_go_on_past_one_that_was_pruned(bare_project):
    bare_project.write("app.py", "from kept import echo\n\nwf = echo()")
    each = "remit run app.py --each rows.csv --key-from id"
    bare_project.write("rows.csv", "id\na\n")
    (first,) = bare_project.json(each)
    care.prune(NOW, bare_project.folder / ".remit" / "ledger.db")
    bare_project.write("rows.csv", "id\na\nb\n")
    old, new = bare_project.json(each)
    assert (old["run_id"], old["status"], old["error"]["code"]) == (first["run_id"], "succeeded", "E_PRUNED")
    assert (new["status"], new["error"]) == ("succeeded", None)


async def test_family_stays_while_any_of_it_is_wanted(ledger):
    wf = echo()
    wf.signal("go")
    async with Host(ledger) as host:
        await (origin := await host.start(wf, 1)).signal("go")
        await origin.result()
        await (fork := await origin.fork()).settled()
        await (task := await host.open_task("t", 1, plan=[stage("a")])).result()
        await host.board(Caller("owned", "ann")).fact(task.id, "blocker", "it is wrong")
        assert (await prune(ledger)).families == 0
        await fork.cancel()
        await fork.settled()
        assert (await prune(ledger)).runs == 2


async def test_family_that_is_forked_as_it_is_about_to_go_stays(ledger, monkeypatch):
    (old,) = await finished(ledger, echo(), [1])
    loop, write = asyncio.get_running_loop(), pruning.write
    async with Host(ledger, worker=False) as host:
        run = await host.run(old.id)

        def forking_first(database, change):
            asyncio.run_coroutine_threadsafe(run.fork(), loop).result(PATIENCE)
            return write(database, change)

        monkeypatch.setattr(pruning, "write", forking_first)
        assert (await prune(ledger)).runs == 0
        assert await run.result() == {"echo": 1}


async def test_value_stored_again_after_the_sweep_has_looked_stays(ledger, monkeypatch):
    await finished(ledger, echo(), ["again", "gone"])
    loop, wanted = asyncio.get_running_loop(), sweeping._wanted
    async with Host(ledger, worker=False) as host:

        def then_storing(*arguments):
            found = wanted(*arguments)
            asyncio.run_coroutine_threadsafe(host.start(echo(), "again"), loop).result(PATIENCE)
            return found

        monkeypatch.setattr(sweeping, "_wanted", then_storing)
        assert (await prune(ledger)).artifacts == 3
    assert damage(ledger) == []


async def test_value_stored_again_by_a_commit_still_under_way_stays(empty_postgresql):
    care.migrate(ledger := empty_postgresql, create=True)
    await finished(ledger, echo(), ["again"])
    reached, release = threading.Event(), threading.Event()

    def holding(moment, tx):
        if moment == "before":
            tx.database.query("SELECT 1")  # Its writes would otherwise travel with the commit.
            reached.set()
            assert release.wait(PATIENCE)

    host = Host(ledger, worker=False)
    host.settings.probe = holding
    waits = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'remit_artifacts'::regclass"
    async with host:
        starting = asyncio.ensure_future(host.start(echo(), "again"))
        await until(reached.is_set)
        sweep = asyncio.ensure_future(prune(ledger))
        await until(lambda: sweep.done() or sql(ledger, waits))
        release.set()
        await asyncio.gather(starting, sweep)
    assert damage(ledger) == []


async def test_prunes_beside_a_worker_that_stores_the_same_values(ledger):
    wf, waiting = fan(), Workflow("waiting")
    waiting.signal("never")
    async with Host(ledger) as host:
        for number in range(6):
            await (await host.start(wf, [number, number + 1])).result()
            sweeps = asyncio.gather(prune(ledger), prune(ledger))
            for value in number, {"echo": number}, [number, number + 1]:
                await host.start(waiting, value)
                await asyncio.sleep(0.004 * number)
            await sweeps
    assert damage(ledger) == []


async def test_value_that_only_another_value_names_lasts_as_long_as_that(ledger):
    await finished(ledger, echo(), ["named"])
    await finished(ledger, fan(), [[f"see {(ref := Artifact.of(canonical('named')).ref)}"]])
    care.prune(NOW, ledger, workflow="echo")
    assert sql(ledger, f"SELECT count(*) FROM remit_artifacts WHERE ref = '{ref}'") == [(1,)]
    care.prune(NOW, ledger)
    assert counts(ledger, EMPTIED) == {}


def failing_fan():
    def fail():
        raise Failure("NO")

    wf = fan()
    wf.node(fail)
    return wf


async def test_killed_prune_leaves_the_ledger_whole_and_the_next_goes_on(project, ledger):
    (large,) = await finished(ledger, failing_fan(), [list(range(9))], ["large"])
    await finished(ledger, echo(), range(5), map(str, range(5)))
    half_pruned = 0
    for _ in Killer(project, "kept.care.pruning.prune.RUNS_AT_ONCE = 2").kills("care.prune(NOW)"):
        assert damage(ledger) == []
        keys = "SELECT key FROM remit_runs WHERE key IS NOT NULL UNION ALL SELECT key FROM remit_spent_keys"
        assert len(sql(ledger, keys)) == 6
        if counts(ledger, ["condemned"]):
            half_pruned += 1
            async with Host(ledger, worker=False) as host:
                with refused("E_PRUNED"):
                    await (await host.run(large.id)).retry()
    assert half_pruned
    assert counts(ledger, EMPTIED) == {}


@pytest.mark.parametrize("age", ["90", "1.5d", "999999w"])
def test_age_needs_a_whole_number_and_a_unit(age, capsys):
    from remit.host.cli import main

    assert main(["prune", "--older-than", age]) == 2
    assert "as in 90d" in capsys.readouterr().err
