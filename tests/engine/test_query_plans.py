"""No statement that the engine runs reads through history."""

import re

from bank import Bank, Pay, paying
from remit.engine import Transient, Workflow
from remit.engine.ledger.sqlite import SQLite
from remit.host import Host
from remit.owner import Caller, Stage
from stages import at_least, owner, stage
from support import waiting_for


async def test_every_statement_on_a_growing_table_uses_a_narrow_index(tmp_path, monkeypatch):
    plans, query = {}, SQLite.query

    def explaining(self, statement, arguments=()):
        if statement.startswith("SELECT"):
            plans[statement] = [row[3] for row in query(self, f"EXPLAIN QUERY PLAN {statement}", arguments)]
        return query(self, statement, arguments)

    def version(number):
        wf = Workflow("w", version=number)

        @wf.node
        def call(ctx):
            if ctx.attempt == 1:
                raise Transient(retry_after=0.05)

        return wf

    monkeypatch.setattr(SQLite, "query", explaining)
    async with Host(tmp_path / "ledger.db", create=True, worker=False) as host:
        id = (await host.start(version("1"), key="k")).id
    async with Host(tmp_path / "ledger.db", workflows=[version("2")]) as host:
        run = await host.run(id[:6])
        await waiting_for(run, "version")
        await host.check()
        await host.start(version("1"), key="k")
        await run.result()
        for filters in (
            {"status": "failed"},
            {"workflow": "w"},
            {"reason": "retry"},
            {"workflow": "w", "status": "failed"},
        ):
            await host.runs(**filters)
        assert [event async for event in run.events()]

        with Bank() as bank:
            bank.script = ["lose answer"]
            await host.effects.fence()
            run = await host.start(paying(Pay(bank.url, resources=lambda _: ["account"]), then=lambda: 1 / 0), 5)
            await host.effects.approve((await run.settled()).effect_id[:6])
            await waiting_for(run, "fence")
            await host.effects.lift()
            await waiting_for(run, "recovery")
            await run.change_input(6)
            await run.settled()
        for filters in {"state": "asking"}, {"run": run}, {"run": run, "state": "applied"}:
            assert await host.effects.list(**filters)

        plan = [stage("a", **at_least(2)), Stage(stage("b"), confirm=True)]
        task = await host.open_task("t", 0, plan=plan, key="k", owner=owner(lambda view: view.suggestion))
        await task.settled()
        await host.check()
        await (await host.task(key="k")).confirm()
        await task.result()
        await host.board(Caller("owned", "ann")).fact(task.id, "blocker", "late")
        await task.reopen("late")
        assert await host.tasks(closed=False)
        assert [event async for event in task.events(follow=False)]

    assert len(plans) > 30
    for statement, plan in plans.items():
        steps = "\n".join(plan)
        assert not re.search(r"SCAN remit_(runs|steps|events|artifacts|effects|resources|owned|tasks|facts)", steps), (
            statement
        )
        listing = "ORDER BY remit_runs.number DESC" in statement
        assert listing or not re.search("remit_runs_(status|workflow)", steps), (statement, plan)
        assert "TEMP B-TREE FOR ORDER BY" not in steps or "remit_runs" not in steps, statement
        if listing and "remit_runs.status =" in statement:
            assert "remit_runs_workflow" not in steps
        if "remit_effects.run =" in statement:
            assert "remit_effects_node" in steps
