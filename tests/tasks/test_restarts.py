"""A task through kills and deploys."""

import pytest

from remit.owner import Stage
from stages import at_least, events, owner, stage
from support import Gate, until

APP = """
    import asyncio, os, signal
    from bank import Pay
    from remit.delivery import allow
    from remit.host import Host
    from remit.host.crashes import kill_at
    from remit.owner import Stage
    from stages import at_least, paying_stage, stage

    plan = [
        Stage(stage("count"), ["counted"]),
        Stage(stage("grow", **at_least(3)), ["big"]),
        Stage(paying_stage(Pay(os.environ["BANK"])), ["paid"], confirm=True),
    ]

    async def main(point):
        host = Host(workflows=[each.definition for each in plan], authorize=allow("bank.pay"), grace=0.1)
        if point:
            kill_at(host, point)
        async with host:
            task = await host.open_task("t", 0, ["counted", "big", "paid"], plan, key=key)
            while (state := await task.settled()).reason == "confirmation":
                await task.confirm()
            kinds = [event.kind async for event in task.events()]
            proved = [len(item.evidence) for item in state.acceptance]
            print(state.status, state.result, proved, kinds.count("workflow.repair.accepted"), len(kinds), flush=True)

    def in_a_process(point):
        if not (child := os.fork()):
            asyncio.run(main(point))
            os._exit(0)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    for commit in range(1, 100):
        key = str(commit)
        if in_a_process(f"{os.environ['SIDE']}:#{commit}") != -signal.SIGKILL:
            break
        assert in_a_process(None) == 0
"""


@pytest.mark.parametrize("side", ["before", "after"])
def test_kill_at_every_commit_gives_the_same_ending_and_one_action(project, bank, side):
    project.write("app.py", APP)
    project.env |= {"BANK": bank.url, "SIDE": side}
    endings = project.type("python app.py").stdout.splitlines()
    assert len(endings) > 10
    assert len(set(endings)) == 1
    assert endings[0].startswith("accepted 3 [1, 1, 2] 1 ")
    assert (bank.paid, bank.posts) == ([3] * len(endings), len(endings))


def release(version, gate=None):
    """Every stage of version 2 adds ten, where version 1 adds one."""
    step = {"1": 1, "2": 10}[version]
    stages = [stage(id, lambda requirement: requirement + step, version) for id in "abc"]
    stages[1].node(lambda work: (gate and gate.wait()) or work, id="last")
    return stages


async def stranded(task):
    async def look():
        return state if (state := await task.state()).reason == "version" else None

    return await until(look)


async def test_deploy_between_stages_lets_later_ones_bind_to_the_new_code(make_host):
    async with make_host(release("1")) as host:
        task = await host.open_task("t", 0, plan=["a", "b", "c"], owner="manual")
        await task.decide()
        await task.settled()
    host = await make_host(release("2"))
    assert (await host.check()).tasks == []
    task = await host.task(task.id)
    while (await task.settled()).status != "accepted":
        await task.decide()
    assert await task.result() == 21


async def test_bound_stage_keeps_its_code_until_it_is_upgraded_and_confirmed_again(make_host):
    async with make_host(old := release("1")) as host:
        task = await host.open_task("t", 0, plan=["a", Stage("b", confirm=True), "c"])
        await task.settled()
    host = await make_host(new := release("2"))
    assert [each.task_id for each in (await host.check()).tasks] == [task.id]
    task = await host.task(task.id)
    await task.confirm()
    state = await stranded(task)
    assert (state.stages[1].digest, state.error.code) == (old[1].digest, "WORKFLOW_VERSION_UNAVAILABLE")
    assert "remit upgrade" in state.next
    await task.upgrade(new[1])
    state = await task.settled()
    assert (state.reason, state.stages[1].digest, state.stages[1].result) == ("confirmation", new[1].digest, None)
    await task.confirm()
    assert await task.result() == 21

    async with make_host(old) as host:
        task = await host.open_task("t", 0, plan=[Stage(old[1], confirm=True)])
        await task.settled()
        await task.upgrade(new[1])
        state = await task.settled()
        assert (state.reason, state.stages[0].digest) == ("confirmation", new[1].digest)


async def test_deploy_in_the_middle_of_a_stage_waits_for_the_old_code_or_an_upgrade(make_host):
    gate = Gate()
    async with make_host(release("1", gate)) as host:
        ids = [(await host.open_task("t", 0, plan=["a", "b", "c"])).id for _ in range(2)]
        await gate.reached(2)
    gate.open()
    host = await make_host(new := release("2"))
    moved, left = [await host.task(id) for id in ids]
    assert "remit upgrade" in (await stranded(moved)).next
    await moved.upgrade(new[1])
    assert await moved.result() == 21
    await stranded(left)
    await make_host([release("1", gate)[1]])
    await until(lambda: events(left, "task.accepted"))
    assert await left.result() == 12


async def test_stage_that_ran_under_code_that_is_gone_is_not_judged_by_other_code(make_host):
    gate = Gate()
    async with make_host() as host:
        task = await host.open_task("t", 0, plan=[stage("a", validate_completion=lambda stage: gate.wait())])
        await gate.reached()
    gate.open()
    task = await (await make_host([new := stage("a", **at_least(1))])).task(task.id)
    assert f"--task {task.id}" in (await stranded(task)).next
    await task.upgrade(new)
    assert await task.result() == 1


async def test_review_that_a_deploy_strands_is_made_anew(make_host):
    gate = Gate()
    async with make_host() as host:
        task = await host.open_task("t", 0, plan=[stage("a")], owner=owner(lambda view: gate.wait()))
        await gate.reached()
    gate.open()
    host = await make_host([stage("a"), owner(lambda view: view.suggestion, version="2")])
    assert await (await host.task(task.id)).result() == 1


async def test_check_names_the_work_of_a_workflow_that_its_module_has_renamed_and_of_no_other_module(make_host):
    first, old = stage("first"), stage("old")
    async with make_host([first, old], worker=False) as host:
        host.definitions.target = "shop"
        task, run = await host.open_task("t", 0, plan=[first, old]), await host.start(old, 0)
    for target, missing in ("shop", [("old", [run.id], [task.id])]), ("mill", []):
        async with make_host([first, stage("new")], worker=False) as host:
            host.definitions.target = target
            found = await host.check()
        assert ([(each.workflow, each.run_ids, each.task_ids) for each in found.missing], found.ok) == (missing, True)
