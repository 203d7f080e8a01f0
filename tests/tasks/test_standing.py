"""A run's success is not its task's acceptance."""

from remit.owner import Stage
from stages import stage


async def test_v7_task_is_not_accepted_though_every_run_has_succeeded(make_host):
    host = await make_host()
    rejected = await host.open_task("t", 1, ["it"], [Stage(stage("a", validate_completion=lambda _: False), ["it"])])
    unproved = await host.open_task("t", 1, ["it"], [stage("b")])
    for task, verdict in (rejected, "rejected"), (unproved, "accepted"):
        state = await task.settled()
        assert (await (await host.run(state.stages[0].run_id)).state()).status == "succeeded"
        assert (state.stages[0].status, state.reason, state.acceptance[0].evidence) == (verdict, "blocked", [])
        assert state.status != "accepted"
