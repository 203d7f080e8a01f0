"""No statement that the engine runs reads through history."""

import re

from bank import Bank, Pay, paying
from families import Till, leaf, mapping, payer
from remit.engine import Limit, Transient, Workflow
from remit.engine.ledger.sqlite import SQLite
from remit.host import Host
from remit.owner import Caller, Stage
from stages import at_least, owner, stage
from support import waiting_for


async def exercise_flow(host):
    child = payer(Till())
    child.node(lambda: 1, id="limited", limit=Limit("api", concurrency=1, per_second=50))
    wf = mapping(child)
    wf.signal("end")
    run, second = await host.start_many(wf, [[1, 2], []], keys=["a", "b"], lane="one")
    for change in run.pause, run.resume, lambda: run.change_input([2, 1]):
        while (state := await run.settled()).reason == "approval":
            await host.effects.approve(state.effect_id)
        await change()
    await run.settled()
    fork = await run.fork()
    for each in run, second, fork:
        await each.signal("end")
        await each.result()
    assert await host.runs(parent=run, status="succeeded")
    assert await host.effects.list(run=run)


async def test_every_statement_on_a_growing_table_uses_a_narrow_index(tmp_path, monkeypatch):
    plans, query = {}, SQLite.query

    def explaining(self, statement, arguments=()):
        if statement.startswith(("SELECT", "UPDATE", "DELETE")):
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

        await exercise_flow(host)

    async with Host(tmp_path / "ledger.db", workflows=[nested := mapping(mapping(leaf(), "inner"))]) as host:
        run = await host.start(nested, [[1]])
        host.opened.controller.only_runs = frozenset([run.number])  # As `remit run` drives one.
        await host.work(until_idle=True)

    assert len(plans) > 60
    for statement, plan in plans.items():
        steps = "\n".join(plan)
        assert not re.search(
            r"SCAN remit_(runs|steps|events|artifacts|effects|items|signals|accounts|resources|owned|tasks|facts)",
            steps,
        ), statement
        assert "key>?" not in steps, statement
        listing = "ORDER BY remit_runs.number DESC" in statement
        assert listing or not re.search("remit_runs_(status|workflow)", steps), (statement, plan)
        driven = "remit_runs.digest || ''" in statement  # Only the few runs that one command drives.
        assert "TEMP B-TREE FOR ORDER BY" not in steps or "remit_runs" not in steps or driven, (statement, plan)
        if listing and "remit_runs.status =" in statement:
            assert "remit_runs_workflow" not in steps
        if "remit_effects.run =" in statement:
            assert "remit_effects_node" in steps
