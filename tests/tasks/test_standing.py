"""A run's success is not its task's acceptance."""

from remit.owner import Stage
from stages import stage


async def test_v7_task_is_not_accepted_though_every_run_has_succeeded(make_host):
    host = await make_host()
    task = await host.open_task("t", 1, ["it"], [Stage(stage("a", validate_completion=lambda _: False), ["it"])])
    state = await task.settled()
    assert [run.status for run in await host.runs()] == ["succeeded"]
    assert (state.stages[0].status, state.reason, state.acceptance[0].evidence) == ("rejected", "blocked", [])
    assert state.status != "accepted"
