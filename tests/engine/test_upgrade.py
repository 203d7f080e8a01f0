"""Runs stay with their definition until an upgrade moves them."""

import pytest
from pydantic import BaseModel

from remit.engine import Done, Failure, RunBlocked, Workflow
from support import Gate, kinds, refused, statuses, waiting_for


def pricing(calls, *, base=10, tax=2, label="net", ready=False, id="pricing", **options):
    """Each keyword is a closure value of one node, so changing it is an edit to that node."""
    wf = Workflow(id, **options)

    @wf.node
    def net(requirement) -> int:
        calls.append("net")
        return abs(base)

    @wf.node
    def name() -> str:
        calls.append("name")
        return label

    @wf.node
    def gross(net: int) -> int:
        calls.append("gross")
        return net * tax

    @wf.node
    def send(name: str, gross: int) -> str:
        calls.append("send")
        if ready is not True:
            raise Failure("NO") if ready == "fail" else KeyError("bug")
        return f"{name} {gross}"

    return wf


@pytest.mark.parametrize(
    ("edit", "keep", "report", "again", "result", "generation"),
    [
        ({}, False, (["net", "name", "gross"], [], []), [], "net 20", 1),
        ({"version": "2"}, False, (["net", "name", "gross"], [], []), [], "net 20", 1),
        ({"label": "sum"}, False, (["net", "gross"], ["name"], []), ["name"], "sum 20", 2),
        ({"base": 11}, False, (["name"], ["net"], ["gross"]), ["net", "gross"], "net 22", 2),
        ({"base": -10}, False, (["name"], ["net"], ["gross"]), ["net"], "net 20", 2),
        ({"base": 11}, True, (["net", "name", "gross"], [], []), [], "net 20", 1),
        ({"rules": {"rate": 1}}, False, ([], ["net", "name", "gross"], []), ["net", "name", "gross"], "net 20", 2),
    ],
)
@pytest.mark.parametrize("stop", [False, "fail"])
async def test_finished_node_stands_if_its_code_and_inputs_are_unchanged(
    make_host, stop, edit, keep, report, again, result, generation
):
    calls = []
    run = await (await make_host()).start(pricing(calls, ready=stop))
    before = await run.settled()
    calls.clear()
    fixed = pricing(calls, ready=True, **edit)
    rehearsal = await run.upgrade(fixed, keep, dry_run=True)
    assert (await run.state()).revision == before.revision
    upgrade = await run.upgrade(fixed, keep=keep, by="dev")
    assert upgrade == rehearsal
    assert (upgrade.kept, upgrade.again, upgrade.perhaps) == report
    assert await run.result() == result
    state = await run.state()
    assert (calls, state.digest, state.generation) == ([*again, "send"], fixed.digest, generation)
    assert [event.data["by"] async for event in run.events() if event.kind == "run.upgrading"] == ["dev"]


async def test_inserted_node_changes_what_previous_reads(make_host):
    def chain(*names):
        wf = Workflow("chain")
        steps = {"a": lambda previous: previous + "a", "b": lambda previous: previous + "b", "bug": lambda: 1 / 0}
        for name in names:
            wf.node(steps.get(name, lambda previous: previous + "!"), id=name)
        return wf

    run = await (await make_host()).start(chain("a", "b", "bug"), "")
    await run.settled()
    upgrade = await run.upgrade(chain("a", "new", "b"))
    assert (upgrade.changes, upgrade.perhaps) == ("node `new` is new, node `bug` is gone", ["b"])
    assert await run.result() == "a!b"


async def test_deploy_strands_only_the_edited_workflow_and_its_old_code_revives_it(make_host):
    a, b, stranger = (pricing([], ready=True, id=id) for id in ("a", "b", "stranger"))
    async with make_host(worker=False) as host:
        ids = [(await host.start(wf)).id for wf in (a, b, stranger)]
    host = await make_host([a, pricing([], ready=True, id="b", tax=3)])
    run_a, run_b, run_stranger = [await host.run(id) for id in ids]
    assert await run_a.result() == "net 20"
    with pytest.raises(RunBlocked, match="node `gross` changed") as blocked:
        await run_b.result()
    state = blocked.value.state
    assert (state.reason, state.error.code) == ("version", "WORKFLOW_VERSION_UNAVAILABLE")
    assert state.next.startswith("remit upgrade ")
    assert await kinds(run_stranger) == ["run.started"]
    check = await host.check()
    assert (check.ok, check.code) == (False, "WORKFLOW_CUTOVER_ACTIVE_REFERENCES")
    assert [(each.workflow, each.held, each.run_ids) for each in check.definitions] == [("b", False, [ids[1]])]
    await make_host([b])
    assert await run_b.result() == "net 20"
    assert (await host.check()).ok


async def test_host_never_marks_a_run_that_another_live_host_can_serve(make_host, clock):
    gate, old, new = Gate(), Workflow("w"), Workflow("w", version="2")
    for wf in old, new:
        wf.node(gate.wait, id="hold")
    busy = await make_host([old], concurrency=1)
    runs = [await busy.start(old) for _ in range(2)]
    deployed = await make_host([new])
    assert [(each.run_id, each.node) for each in (await deployed.check()).undrained] == [(runs[0].id, "hold")]
    await clock.advance(0)
    gate.open()
    await runs[1].result()
    assert "run.waiting" not in await kinds(runs[1])


async def test_host_may_hold_several_versions(make_host):
    versions = [pricing([], ready=True, tax=tax) for tax in (2, 3)]
    starter = await make_host(worker=False)
    runs = [await starter.start(wf) for wf in versions]
    await make_host(versions)
    assert [await run.result() for run in runs] == ["net 20", "net 30"]


async def test_stranded_run_can_be_cancelled_without_its_definition(make_host):
    old = pricing([])
    old.node(lambda: 1, id="tidy", on="always")
    id = (await (await make_host(worker=False)).start(old)).id
    run = await (await make_host([pricing([])])).run(id)
    await run.cancel()
    await waiting_for(run, "version")
    assert (await run.cancel(cleanup=False)).status == "cancelled"


async def test_upgrade_waits_for_the_node_in_flight(make_host):
    gate = Gate()

    def version(answer):
        wf = Workflow("w")
        wf.node(lambda: gate.wait(), id="hold")
        wf.node(lambda: answer, id="answer")
        return wf

    run = await (await make_host()).start(version("old"))
    await gate.reached()
    assert (await run.upgrade(version("new"))).deferred
    gate.open()
    assert (await run.result(), gate.arrivals) == ("new", 1)


async def test_upgrade_keeps_a_pause(make_host):
    run = await (await make_host()).start(pricing([]))
    await run.settled()
    await run.pause()
    await run.upgrade(fixed := pricing([], ready=True))
    state = await run.state()
    assert (state.status, state.digest, statuses(state)["gross"]) == ("paused", fixed.digest, "succeeded")
    await run.resume()
    assert await run.result() == "net 20"


async def test_upgrade_during_cleanup_repeats_no_work(make_host):
    calls = []

    def version(divisor, **edit):
        wf = pricing(calls, ready="fail", **edit)
        wf.node(lambda net: net / divisor, id="undo", on="failure")
        return wf

    run = await (await make_host()).start(version(0))
    assert (await run.settled()).reason == "recovery"
    calls.clear()
    await run.upgrade(version(2, base=99))
    state = await run.settled()
    assert (state.status, state.nodes[-1].output, calls) == ("failed", 5, [])


async def test_upgrade_refuses_what_the_new_code_cannot_read(make_host):
    class Needed(BaseModel):
        currency: str

    run = await (await make_host()).start(pricing([]), {})
    await run.settled()
    stricter, retyped = pricing([], ready=True, input=Needed), Workflow("pricing")

    @retyped.node
    def net() -> Needed: ...

    with refused("E_INPUT", "field `currency` is missing", "new input"):
        await run.upgrade(stricter)
    with refused("E_INPUT", "output of node `net`", "without `keep`"):
        await run.upgrade(retyped, keep=True)
    with refused("E_INPUT", "`other`"):
        await run.upgrade(pricing([], id="other"))
    assert (await run.upgrade(stricter, input={"currency": "EUR"})).again == ["net", "name", "gross"]
    assert await run.result() == "net 20"
    with refused("E_RUN_ENDED"):
        await run.upgrade(pricing([], ready=True, tax=9))


async def test_finished_runs_stay_readable_without_their_definition(make_host):
    async with make_host() as host:
        run = await host.start(pricing([], ready=True))
        await run.result()
    run = await (await make_host()).run(run.id)
    assert (await run.result(), await run.output("gross")) == ("net 20", 20)
    assert [node.output for node in (await run.state()).nodes] == [10, "net", 20, "net 20"]


@pytest.mark.parametrize("ending", [Failure("NO"), Done("early")])
async def test_upgrade_is_dropped_if_the_node_in_flight_ends_the_run(make_host, ending):
    gate, endings = Gate(), [ending]

    def version(price):
        wf = Workflow("w")
        wf.node(lambda: price, id="price")

        @wf.node
        def check(price):
            gate.wait()
            if endings:
                raise endings.pop()
            return price

        return wf

    run = await (await make_host()).start(old := version(100))
    await gate.reached()
    await run.upgrade(new := version(200))
    gate.open()
    assert (await run.settled()).digest == old.digest
    if isinstance(ending, Failure):
        await run.upgrade(new)
        assert await run.result() == 200


async def test_upgrade_starts_over_if_work_would_follow_its_own_cleanup(make_host):
    calls = []

    def version(name):
        wf = Workflow("w")
        wf.node(lambda: calls.append("acquire"), id="acquire")
        wf.node(lambda: calls.append(name), id="work")
        wf.node(lambda: calls.append("release"), id="release", on="always")
        wf.node(lambda: 1 / (name == "new"), id="last")
        return wf

    run = await (await make_host()).start(version("old"))
    await run.settled()
    await run.upgrade(version("new"))
    await run.result()
    assert calls == ["acquire", "old", "release", "acquire", "new", "release"]


async def test_cleanup_sees_an_output_that_an_upgrade_put_in_doubt(make_host):
    def version(refuses):
        wf = Workflow("w")

        @wf.node
        def quote():
            if refuses:
                raise Failure("NO")

        wf.node(lambda quote: "held", id="hold")
        wf.node(lambda: 1 / 0, id="bug")
        wf.node(lambda hold: f"released {hold}", id="undo", on="failure")
        return wf

    run = await (await make_host()).start(version(False))
    await run.settled()
    await run.upgrade(version(True))
    assert (await run.settled()).nodes[-1].output == "released held"


async def test_two_workflows_with_one_digest_and_different_live_objects_are_refused(make_host):
    def bound(client):
        wf = Workflow("w")
        wf.node(lambda: client["tenant"], id="whose")
        return wf

    async with make_host() as host:
        assert [await (await host.start(bound({"tenant": name}))).result() for name in "ab"] == ["a", "b"]
    host = await make_host(worker=False)
    for _ in range(2):
        await host.start(bound({"tenant": "a"}))
    with refused("E_DEFINITION", "`whose`", "deps"):
        await host.start(bound({"tenant": "b"}))
