"""No way leads to a stage that is planned, judged or repaired without a contract."""

from remit.engine import Workflow
from remit.owner import Revise, Stage
from stages import contract, stage
from support import refused, waiting_for

MISSING = "WORKFLOW_OWNER_CONTRACT_UNAVAILABLE"


def bare(id, **options):
    wf = Workflow(id, input=int, **options)
    wf.signal("go")
    wf.node(lambda go: 1 // go, id="work")
    return wf


async def test_revised_plan_cannot_name_a_workflow_without_one(make_host):
    host = await make_host([bare("plain")])
    task = await host.open_task("t", 1, plan=[stage("a")], owner="manual")
    await task.settled()
    with refused(MISSING, "plain"):
        await task.decide(Revise([Stage("plain")]))
    assert [each.workflow for each in (await task.state()).stages] == ["a"]


async def test_stage_whose_workflow_has_lost_it_by_its_turn_does_not_start(make_host):
    async with make_host() as before:
        task = await before.open_task("t", 1, plan=[Stage(first := stage("a"), confirm=True), stage("b")])
        await task.settled()
    host = await make_host([first, bare("b")])
    await (task := await host.task(task.id)).confirm()
    state = await task.settled()
    assert (state.reason, state.error.code, await host.runs(workflow="b")) == ("blocked", MISSING, [])


async def test_stage_cannot_shed_it_before_it_is_judged_or_repaired(make_host):
    host = await make_host()
    task = await host.open_task("t", 1, plan=[bare("a", contract=contract())])
    run = await host.run((await task.settled()).stages[0].run_id)

    async def keeps_it():
        with refused(MISSING):
            await task.upgrade(bare("a"))
        with refused("E_OWNED"):
            await run.upgrade(bare("a"))

    await keeps_it()
    await run.signal("go", 0)
    await waiting_for(run, "recovery")
    await keeps_it()
