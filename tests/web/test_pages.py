"""What the inbox and the pages make of ledgers that are crowded, odd or damaged."""

import re
from datetime import timedelta
from typing import Annotated, Any

import pytest
from pydantic import BaseModel, WithJsonSchema

from remit.engine import Context, Failure, Workflow
from remit.engine.ledger.sqlite import SQLite
from remit.owner import Block
from served import answer
from showcase import Claim
from support import sql, waiting_for


async def html(site, path):
    response = await site.operator.get(path)
    assert response.status_code == 200, response.text
    return response.text


async def actions(site, path):
    return re.findall(r'data-post="/api(/[^"]*)"', await html(site, path))


async def test_failure_is_not_hidden_by_newer_denials_or_by_runs_that_failed_long_ago(site):
    host, refund = site.host, site.case.refund
    late = Workflow("late")
    late.signal("go")

    @late.node
    def fail():
        raise Failure("NO", "no")

    await waiting_for(run := await host.start(late), "signal")
    for each in await host.start_many(refund, [Claim(order="A", cents=0)] * 20):
        await each.settled()
    host.settings.clock.ahead_ms += timedelta(hours=25) // timedelta(milliseconds=1)
    await run.signal("go")
    await run.settled()
    for each in await host.start_many(refund, [Claim(order="A", cents=10_000)] * 20):
        await host.effects.deny((await waiting_for(each, "approval")).effect_id)
        await each.settled()
    assert [each["id"] for each in answer(await site.viewer.get("/api/inbox"))["failed"]] == [run.id]


async def test_inbox_has_the_oldest_of_more_than_it_counts_and_reads_no_outputs(site):
    def broken(version):
        wf = Workflow("broken", version=version)
        wf.node(lambda: "a long report", id="write")
        wf.node(lambda: 1 / 0, id="divide")
        return wf

    # An index has them by digest, so the oldest come last in it.
    newer, older = sorted(map(broken, "12"), key=lambda wf: wf.digest)
    oldest = await site.host.start_many(older, range(20))
    await site.host.start_many(newer, range(1000))
    await site.host.work(until_idle=True)
    response = await site.viewer.get("/api/inbox")
    assert [each["run"]["id"] for each in answer(response)["runs"]] == [run.id for run in oldest]
    assert (answer(response)["counts"]["recovery"], "a long report" in response.text) == (1000, False)


async def test_damaged_values_hide_nothing_else_and_cannot_be_approved(lone_site, tmp_path):
    case = await lone_site.case.fill(lone_site.host)
    sql(str(tmp_path / "ledger.db"), "UPDATE remit_artifacts SET body = CAST('{' AS BLOB)")
    posts = await actions(lone_site, "/")
    assert {f"/runs/{case.runs['approval'].id}/cancel", f"/runs/{case.runs['question'].id}/answer"} <= set(posts)
    assert not [path for path in posts if path.startswith("/effects")]
    pages = {name: await html(lone_site, f"/runs/{run.id}") for name, run in case.runs.items()}
    assert ("E_ARTIFACT_CORRUPT" in pages["approval"], "Its team cannot be shown" in pages["team"]) == (True, True)


async def test_damaged_request_hides_no_other_effect(lone_site, tmp_path):
    for cents in 50_000, 60_000:
        await waiting_for(await lone_site.host.start(lone_site.case.refund, Claim(order="A1", cents=cents)), "approval")
    oldest = "(SELECT request FROM remit_effects ORDER BY number LIMIT 1)"
    sql(str(tmp_path / "ledger.db"), f"UPDATE remit_artifacts SET body = CAST('{{' AS BLOB) WHERE ref = {oldest}")
    sound, damaged = answer(await lone_site.viewer.get("/api/effects"))["items"]
    assert (sound["request"]["cents"], sound["error"]) == (60_000, None)
    assert (damaged["request"], damaged["error"]["code"]) == (None, "E_ARTIFACT_CORRUPT")
    approval = await lone_site.operator.post(f"/api/effects/{damaged['id']}/approve")
    assert answer(approval, 500)["code"] == "E_ARTIFACT_CORRUPT"
    assert len(await lone_site.host.effects.list(state="asking")) == 2


async def test_task_that_can_be_resumed_has_the_button(lone_site):
    host, case = lone_site.host, lone_site.case
    asking = await host.open_task("asks", plan=[case.vague])
    await asking.settled()
    await asking.pause()
    blocked = await host.open_task("blocked", plan=[case.build], owner="manual")
    await blocked.settled()
    await blocked.decide(Block("not yet"))
    for task in asking, blocked:
        await task.settled()
        assert f"/tasks/{task.id}/resume" in await actions(lone_site, f"/tasks/{task.id}")
    assert {f"/tasks/{blocked.id}/{verb}" for verb in ("resume", "cancel")} <= set(await actions(lone_site, "/"))


@pytest.mark.parametrize(
    "value", [[[[0] * 60] * 60] * 60, [["x" * 1400] * 100] * 40], ids=["many numbers", "many texts"]
)
async def test_wide_and_deep_value_makes_a_small_page_that_says_what_it_leaves_out(lone_site, value):
    state = await (await lone_site.host.start(lone_site.case.ship, value)).state(brief=True)
    page = await html(lone_site, f"/artifacts/{state.input_ref}")
    assert (len(page) < 1_100_000, "more, which the JSON has" in page) == (True, True)


@pytest.mark.parametrize("ending", [None, Failure("NO", "no"), KeyError()], ids=["succeeds", "fails", "waits"])
async def test_large_evidence_loads_on_demand_and_is_not_called_null(lone_site, ending):
    wf = Workflow("look")

    @wf.node
    def look(ctx: Context):
        for each in "small", "x" * 20_000:
            ctx.evidence(each)
        if ending:
            raise ending

    await (run := await lone_site.host.start(wf)).settled()
    part = await html(lone_site, f"/runs/{run.id}/nodes/look")
    (path,) = re.findall(r'data-load="(/artifacts/[^"]*)"', part)
    assert ("small" in part, "x" * 20_000 in await html(lone_site, path)) == (True, True)
    assert "<li>  <code>null" not in part + await html(lone_site, "/")


class Tree(BaseModel):
    items: list["Tree"] = []
    pair: tuple[int, str]
    either: Annotated[Any, WithJsonSchema({"anyOf": [{"type": ["string", "null"]}, {"type": "integer"}]})]
    never: Annotated[Any, WithJsonSchema({"enum": []})] = None


async def test_field_with_no_plain_control_is_typed_as_json(lone_site):
    (wf := Workflow("odd", input=Tree)).signal("go")
    lone_site.host.definitions.hold(wf)
    assert (await html(lone_site, "/workflows/odd")).count('data-as="json"') == 4


async def test_no_page_reads_through_history(lone_site, monkeypatch):
    plans, query = {}, SQLite.query

    def explaining(self, statement, arguments=()):
        if statement.startswith("SELECT"):
            plans[statement] = "\n".join(row[3] for row in query(self, f"EXPLAIN QUERY PLAN {statement}", arguments))
        return query(self, statement, arguments)

    paths = await (await lone_site.case.fill(lone_site.host)).pages()
    monkeypatch.setattr(SQLite, "query", explaining)
    for path in *paths, "/runs?search=order", "/runs?reason=input", "/metrics":
        await html(lone_site, path)
    assert len(plans) > 40
    for statement, plan in plans.items():
        # These two indexes hold only what waits for a person.
        scans = r"SCAN remit_(runs|steps|events|artifacts|effects|owned|tasks|facts|letters)\b(?!.*_(submitted|late)$)"
        assert not re.search(scans, plan, re.MULTILINE), (statement, plan)
