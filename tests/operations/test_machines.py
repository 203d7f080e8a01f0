"""A run that has used one machine's files stays on that machine."""

import pytest

from families import ALLOW, Till, children, leaf, mapping
from remit.engine import Workflow
from remit.host import Host, care
from remit.owner import Caller, Verification
from stages import contract
from support import refused, sql, waiting_for


@pytest.fixture
def remit_ledger(empty_postgresql):
    return empty_postgresql


@pytest.fixture
def on(make_host, monkeypatch):
    def host(machine, *workflows, **options):
        monkeypatch.setenv("REMIT_MACHINE", machine)
        return make_host(workflows, deps=machine, authorize=ALLOW, **options)

    return host


def building(id="build", **options):
    wf = Workflow(id, **options)
    wf.node(lambda ctx: ctx.deps, id="clone", local=True)
    wf.signal("go")
    wf.node(lambda ctx: ctx.deps, id="test")
    return wf


async def test_run_stays_says_when_its_machine_is_gone_and_goes_on_when_it_is_back(on):
    wf = building()
    async with on("a", wf) as first:
        ids = [run.id for run in await first.start_many(wf, [1, 2])]
        assert [(await (await first.run(id)).settled()).machine for id in ids] == ["a", "a"]
    other = await on("b", wf)
    kept, moved = [await other.run(id) for id in ids]
    for run in kept, moved:
        await run.signal("go")
        state = await waiting_for(run, "machine")
        assert (state.error.code, "'a'" in state.error.message, state.next.split()[1]) == (
            "E_MACHINE_GONE",
            True,
            "worker",
        )
    await moved.unpin()
    assert await moved.result() == "b"
    with refused("E_STATUS", "no machine"):
        await moved.unpin()
    await on("a", wf)
    assert await kept.result() == "a"


async def test_local_children_forks_and_later_stages_follow_and_the_rest_do_not(on):
    where = leaf(lambda ctx: ctx.deps, "where", local=True)
    wf = building(contract=contract())
    wf.map(where, id="here")(lambda: list(range(20)))
    wf.map(leaf(), id="anywhere")(lambda: [1])
    later = mapping(where, "later", contract=contract(bind_input=lambda task: [1, 2]))
    first = await on("a", wf, later)
    run, task = await first.start(wf), await first.open_task("t", plan=[wf, later])
    await run.settled()
    stage = await first.run((await task.settled()).stages[0].run_id)
    second = await on("b", wf, later)
    for each in run, stage:
        await (await second.run(each.id)).signal("go")
    await run.result()
    assert (await run.output("here"), await task.result()) == (["a"] * 20, ["a", "a"])
    assert (await children(first, run))[-1].machine is None
    fork = await (await second.run(run.id)).fork("here")
    await fork.result()
    assert await fork.output("here") == ["a"] * 20


async def test_another_machine_never_looks_a_local_action_up(on, crash_at, clock):
    class Disk(Till):
        local = True

        def reconcile(self, request, key, ctx):
            looks.append(ctx.deps)
            return super().reconcile(request, key)

    looks, disk, wf = [], Disk(), Workflow("w")
    wf.effect(disk, id="write")(lambda: 1)
    crash = crash_at("before:write")
    run = await (await on("a", wf)).start(wf)
    await crash
    async with on("b", wf) as other:
        await waiting_for(run := await other.run(run.id), "outcome")
        await clock.advance(30)
        assert (looks, "'a'" in (await run.state()).error.message) == ([], True)
        with refused("E_STATUS", "no outcome"):
            await run.unpin()
    run = await (await on("a", wf)).run(run.id)
    await clock.advance(3600)
    assert (await run.result(), looks, disk.paid) == (1, ["a"], [1])


async def test_receipts_files_are_read_only_on_their_machine(on, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("a")
    lead = (await on("a")).board(Caller("s", "lead", lead=True, workspace=tmp_path))
    task = await lead.open("t", verification=Verification(command="true", files=["a.txt"]))
    worker = (await on("b")).board(Caller("s", "ann"))
    await worker.claim(task.id)
    with refused("E_VERIFICATION_POLICY", "machine 'a'"):
        await worker.verify(task.id, "true")
    monkeypatch.setenv("REMIT_MACHINE", "a")
    assert (await worker.verify(task.id, "true")).passed


async def test_sqlite_is_one_machine_whatever_it_is_called(tmp_path):
    from remit.host import Host

    async with Host(path := str(tmp_path / "ledger.db"), create=True) as host:
        await (await host.start(building())).settled()
    assert sql(path, "SELECT machine FROM remit_runs") == [(None,)]


async def test_copy_to_postgresql_pins_the_runs_that_have_used_the_files(empty_postgresql, tmp_path, monkeypatch):
    monkeypatch.setenv("REMIT_MACHINE", "a")
    later, parent = Workflow("later"), Workflow("parent")
    later.signal("go")
    later.node(lambda: 1, id="clone", local=True)
    parent.node(lambda: 1, id="clone", local=True)
    parent.map(later, id="each")(lambda: [1])
    async with Host(file := tmp_path / "old.db", create=True) as host:
        for wf in building(), later, parent, leaf(lambda: 1 / 0, "amid", local=True):
            await (await host.start(wf, 1)).settled()
    care.copy(empty_postgresql, file)
    assert sql(empty_postgresql, "SELECT workflow, machine FROM remit_runs ORDER BY number") == [
        ("build", "a"),
        ("later", None),
        ("parent", "a"),
        ("later", "a"),
        ("amid", "a"),
    ]


async def test_run_whose_code_is_back_on_another_machine_says_that_it_waits_for_its_own(on):
    wf, newer = building(), building()
    newer.node(lambda: 1, id="more")
    async with on("a", wf) as first:
        id = (await (await first.start(wf)).settled()).id
    run = await (await on("b", newer)).run(id)
    await run.signal("go")
    await waiting_for(run, "version")
    await on("b", wf)
    await waiting_for(run, "machine")
    await on("a", wf)
    assert await run.result() == "a"
