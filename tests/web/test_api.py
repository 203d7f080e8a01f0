"""What the command line does with runs, effects, tasks and the board, over HTTP."""

import asyncio
import contextlib
import json
from datetime import timedelta
from unittest.mock import patch

import pytest

from remit.engine import Run, Workflow
from remit.host import Host
from remit.host.web import serving
from served import answer, client, listener, refusal
from showcase import Claim
from support import PATIENCE, refused, until, waiting_for

CLAIM = {"order": "A1", "cents": 100}


async def start(site, status=201, headers=None, **body):
    return answer(
        await site.operator.post("/api/runs", json={"workflow": "refund", "input": CLAIM} | body, headers=headers),
        status,
    )


async def test_run_is_started_and_read_as_in_python(site):
    response = await site.operator.post("/api/runs", json={"workflow": "refund", "input": CLAIM})
    state = answer(await site.viewer.get(response.headers["location"], params={"wait": 30}))
    run = await site.host.run(answer(response, 201)["id"])
    assert state == (await run.state()).model_dump(mode="json")
    assert state["result"] == "We have refunded 1.00 (refund 1)."
    assert answer(await site.viewer.get(f"/api/artifacts/{state['result_ref'][:12]}")) == state["result"]


async def test_start_is_idempotent_by_key_or_header(site):
    ids = await asyncio.gather(*(start(site, key="k") for _ in range(5)), start(site, headers={"Idempotency-Key": "k"}))
    assert len({each["id"] for each in ids}) == len(await site.host.runs()) == 1
    assert (await start(site, 409, key="k", input=CLAIM | {"cents": 2}))["code"] == "E_KEY_CONFLICT"
    assert (await start(site, 422, {"Idempotency-Key": "other"}, key="k"))["code"] == "E_INPUT"
    many = {"json": {"workflow": "ship", "inputs": [1, 2]}, "headers": {"Idempotency-Key": "batch"}}
    first, again = [answer(await site.operator.post("/api/runs/many", **many), 201) for _ in range(2)]
    assert (first, len(await site.host.runs())) == (again, 3)
    many = {"json": many["json"] | {"keys": [None, "own"]}, "headers": {"Idempotency-Key": "mixed"}}
    first, again = [answer(await site.operator.post("/api/runs/many", **many), 201) for _ in range(2)]
    assert (first, [each.key for each in await site.host.runs(limit=3)]) == (again, ["own", "mixed:0", "batch:1"])


async def test_values_cross_exactly(site):
    value = {"big": 2**80 + 1, "text": "\0 \u202e 😀", "tiny": 1e-300}
    id = (await start(site, workflow="ship", input=value))["id"]
    assert answer(await site.viewer.get(f"/api/runs/{id}"))["input"] == value


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ('{"workflow": "refund", "input": {"order": "A"}}', 422, "`cents` is missing"),
        ('{"workflow": "refund", "inptu": {}}', 422, "inptu"),
        ('{"workflow": "refnud"}', 404, "refnud"),
        ('{"workflow": "ship", "input": NaN}', 422, "input"),
        ('{"workflow": "ship", "input": "\\ud800"}', 422, "surrogate"),
        ('{"workflow": "ship", "workflow": "refund"}', 422, "occurs twice"),
        ('{"workflow": "ship", "priority": "1"}', 422, "priority"),
        ('{"workflow": "ship", "key": "a\\u0000"}', 422, "cannot be a key"),
        ('{"workflow": "ship", "input": ' + "[" * 100_000, 422, "nested"),
        ('{"workflow": ', 422, "line 1, column 14"),
        ("", 422, "body"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_bad_start_is_refused_and_starts_nothing(lone_site, body, status, words):
    response = await lone_site.operator.post("/api/runs", content=body, headers={"Content-Type": "application/json"})
    assert words in refusal(response, status, {404: "E_NOT_FOUND", 422: "E_INPUT"}[status])
    assert await lone_site.host.runs() == []


async def test_body_as_windows_saves_it_is_read_alike(lone_site):
    text = json.dumps({"workflow": "ship", "input": "é", "key": "k"}, indent=1, ensure_ascii=False).replace(
        "\n", "\r\n"
    )
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        headers = {"Content-Type": "application/json; charset=utf-8"}
        answer(await lone_site.operator.post("/api/runs", content=text.encode(encoding), headers=headers), 201)
    assert [each.input for each in await lone_site.host.runs()] == ["é"]


async def test_unknown_path_and_method_get_the_same_error_body(lone_site):
    refusal(await lone_site.viewer.get("/api/nothing"), 404, "E_NOT_FOUND")
    refusal(await lone_site.operator.delete("/api/runs/abc"), 405, "E_METHOD")
    assert (await lone_site.operator.delete("/api/runs")).headers["allow"] == "GET, POST"
    assert "`key`" in refusal(await lone_site.viewer.get("/api/runs", params={"key": "A17"}), 422, "E_INPUT")
    refusal(await lone_site.viewer.get("/api/runs", params={"status": "done"}), 422, "E_INPUT")
    refusal(await lone_site.viewer.get("/api/runs", params={"cursor": "x"}), 422, "E_INPUT")


async def test_pages_hold_every_run_once_and_search_finds_ids_and_keys(site):
    runs = await site.host.start_many(site.case.ship, range(12), [f"order-{n}" for n in range(12)])
    seen, cursor = [], {}
    while cursor is not None:
        page = answer(await site.viewer.get("/api/runs", params={"limit": 5} | cursor))
        seen, cursor = [*seen, *(each["id"] for each in page["items"])], page["cursor"] and {"cursor": page["cursor"]}
    assert seen == [run.id for run in reversed(runs)]

    async def found(**params):
        return [each["key"] for each in answer(await site.viewer.get("/api/runs", params=params))["items"]]

    assert await found(search="order-1") == ["order-11", "order-10", "order-1"]
    assert await found(search=runs[3].id[:8].upper()) == ["order-3"]
    assert await found(search="order-1", workflow="refund") == await found(search="%") == []
    await site.host.start(site.case.ship, 1, key="in a lane", lane="ann")
    assert (await found(lane="ann"), await found(lane="bob")) == (["in a lane"], [])


async def test_reply_to_a_letter_is_awaited(lone_site):
    await lone_site.host.maintenance("drain")
    run = await lone_site.host.start(lone_site.case.talk)
    letter = answer(await lone_site.operator.post(f"/api/runs/{run.id}/post", json={"member": "critic", "text": "Hi"}))
    path = f"/api/runs/{run.id}/letters/{letter['id']}/reply"
    assert answer(await lone_site.viewer.get(path, params={"wait": 0.05})) == {"replied": False, "value": None}
    await lone_site.host.maintenance("resume")
    reply = answer(await lone_site.viewer.get(path, params={"wait": 60}))
    assert reply == {"replied": True, "value": await run.output("review")}
    refusal(await lone_site.viewer.get(f"/api/runs/{run.id}/letters/99/reply"), 404, "E_NOT_FOUND")


async def test_commands_are_recorded_under_the_tokens_name(site):
    run = await site.host.start(site.case.ship, 1)
    await waiting_for(run, "signal")
    path = f"/api/runs/{run.id}"
    assert answer(await site.operator.post(f"{path}/pause"))["status"] == "paused"
    assert answer(await site.operator.post(f"{path}/change-input", json={"input": 2}))["status"] == "paused"
    answer(await site.operator.post(f"{path}/resume", json={}))
    refusal(await site.operator.post(f"{path}/signal", json={"name": "packed", "value": 1}), 422, "E_INPUT")
    refusal(await site.operator.post(f"{path}/pause", json={"by": "mallory"}), 422, "E_INPUT")
    answer(await site.operator.post(f"{path}/signal", json={"name": "packed", "value": {"city": "Oslo"}}))
    assert (await run.result()).city == "Oslo"
    refusal(await site.operator.post(f"{path}/cancel"), 409, "E_RUN_ENDED")
    fork = await site.host.run(answer(await site.operator.post(f"{path}/fork"), 201)["id"])
    answer(await site.operator.post(f"/api/runs/{fork.id}/cancel", json={"cleanup": False}))
    assert (await fork.settled()).input == 2
    assert [event.data["by"] async for event in run.events() if "by" in event.data] == ["olga"] * 5


async def test_repeated_command_gets_its_first_answer(site):
    run = await site.host.start(site.case.ship, 1)
    await waiting_for(run, "signal")
    once = {"headers": {"Idempotency-Key": "c1"}}
    first = answer(await site.operator.post(f"/api/runs/{run.id}/pause", **once))
    await run.resume()
    assert answer(await site.operator.post(f"/api/runs/{run.id}/pause", **once)) == first
    assert (await run.state()).status != "paused"
    refusal(await site.operator.post(f"/api/runs/{run.id}/cancel", **once), 409, "E_COMMAND_CONFLICT")


async def test_commands_in_bulk_need_a_filter_and_have_a_dry_run(site):
    runs = await site.host.start_many(site.case.refund, [Claim(order="A", cents=7)] * 3)
    for run in runs:
        await waiting_for(run, "recovery")
    refusal(await site.operator.post("/api/runs/cancel", json={}), 422, "E_INPUT")
    assert len(answer(await site.operator.post("/api/runs/cancel", json={"workflow": "refund", "dry_run": True}))) == 3
    site.case.broken = False
    assert len(answer(await site.operator.post("/api/runs/retry", json={"reason": "recovery"}))) == 3
    assert [(await run.settled()).status for run in runs] == ["succeeded"] * 3


async def test_inbox_holds_all_that_waits_and_each_action_moves_it(site):
    case, operator = await site.case.fill(site.host), site.operator
    inbox = answer(await site.viewer.get("/api/inbox"))
    assert {name: count for name, count in inbox["counts"].items() if count} == {
        **dict.fromkeys(
            ["approval", "outcome", "recovery", "budget", "version", "verdicts", "late_blockers", "fences"], 1
        ),
        "input": 2,
        "tasks": 3,
    }
    assert [each["key"] for each in inbox["failed"]] == ["order-A0"]
    runs, tasks = ({name: each.id for name, each in things.items()} for things in (case.runs, case.tasks))
    case.broken = False
    for path, body in [
        (f"effects/{await case.effect('approval')}/approve", {}),
        (f"effects/{await case.effect('outcome')}/resolve", {"outcome": "applied", "receipt": {"number": 9}}),
        (f"runs/{runs['recovery']}/retry", {}),
        (f"runs/{runs['question']}/answer", {"value": "No."}),
        (f"runs/{runs['private']}/cancel", {}),
        (f"runs/{runs['budget']}/top-up", {"steps": 1}),
        ("runs/upgrade", {}),
        (f"tasks/{tasks['confirmation']}/confirm", {"stage": "release"}),
        (
            f"tasks/{tasks['blocked']}/decide",
            {"decision": {"kind": "revise", "stages": [{"workflow": "report", "confirm": True}]}},
        ),
        (f"tasks/{tasks['blocked']}/cancel", {}),
        (f"tasks/{tasks['question']}/answer", {"value": "Q3"}),
        (f"tasks/{tasks['question']}/pause", {}),
        (f"board/tasks/{case.board['verdict']}/accept", {}),
        (f"board/tasks/{case.board['late']}/reject", {"reason": "mend it"}),
        ("fences/lift", {"adapters": "mail.*"}),
    ]:
        answer(await operator.post(f"/api/{path}", json=body))
    for each in (*case.runs.values(), *case.tasks.values()):
        await each.settled()
    left = answer(await site.viewer.get("/api/inbox"))
    assert [(each["run"]["id"], each["run"]["reason"]) for each in left["runs"]] == [(runs["budget"], "input")]
    assert sum(left["counts"].values()) == 1
    assert sorted(case.paid).count(13) == case.paid.count(48000) == 1
    assert await case.tasks["confirmation"].result() == {"tag": "v1.4.0"}


@pytest.mark.parametrize("decision", ['"false"', "1", "null", "false", "[]"])
async def test_approval_that_carries_a_decision_approves_nothing(lone_site, decision):
    run = await lone_site.host.start(lone_site.case.refund, Claim(order="A", cents=10_000))
    path = f"/api/effects/{(await waiting_for(run, 'approval')).effect_id}/approve"
    for body in decision, f'{{"decision": {decision}}}', f'{{"approved": {decision}}}':
        for kind in "application/json", "application/x-www-form-urlencoded":
            refusal(await lone_site.approver.post(path, content=body, headers={"Content-Type": kind}), 422, "E_INPUT")
    refusal(await lone_site.approver.post(path, params={"decision": decision}), 422, "E_INPUT")
    assert ((await run.state()).reason, lone_site.case.paid) == ("approval", [])


async def test_approval_of_what_was_read_before_is_refused(site):
    effects, run = site.host.effects, await site.host.start(site.case.refund, Claim(order="A", cents=10_000))
    seen = await effects.get((await waiting_for(run, "approval")).effect_id)
    approve = {"url": f"/api/effects/{seen.id}/approve", "json": {"revision": seen.revision}}
    answer(await site.approver.post(f"/api/effects/{seen.id}/deny", json={"reason": "no"}))
    await run.settled()
    refusal(await site.approver.post(**approve), 409, "E_STATUS")
    await run.retry()
    assert (await waiting_for(run, "approval")).effect_id == seen.id
    refusal(await site.approver.post(**approve), 409, "E_STALE")
    await run.change_input(Claim(order="A", cents=90_000))
    refusal(await site.approver.post(f"/api/effects/{seen.id}/approve"), 409, "E_STATUS")
    assert site.case.paid == []
    approved = answer(
        await site.approver.post(f"/api/effects/{(await waiting_for(run, 'approval')).effect_id}/approve")
    )
    await run.result()
    assert (approved["approved_by"], site.case.paid) == ("abe", [90_000])


async def test_word_that_one_send_did_not_land_is_not_taken_for_the_next(site):
    run = await site.host.start(site.case.refund, Claim(order="A", cents=13))
    seen = await site.host.effects.get((await run.settled()).effect_id)
    resolve = {"url": f"/api/effects/{seen.id}/resolve", "json": {"outcome": "not_applied", "revision": seen.revision}}
    answer(await site.operator.post(**resolve))
    await run.settled()
    refusal(await site.operator.post(**resolve), 409, "E_STALE")
    refusal(await site.operator.post(resolve["url"], json={"outcome": "applied"}), 422, "E_INPUT")
    answer(await site.operator.post(resolve["url"], json={"outcome": "failed"}))
    assert ((await run.settled()).error.code, site.case.paid) == ("E_RESOLVED_FAILED", [13, 13])


async def test_task_is_opened_once_and_seen_through(site):
    plan = ["build", {"workflow": "release", "proves": ["out"], "confirm": True}]
    body = {"title": "Ship", "acceptance": ["out"], "plan": plan, "key": "t"}
    (id,) = {answer(await site.operator.post("/api/tasks", json=body), 201)["id"] for _ in range(2)}
    bound_at = (await (task := await site.host.task(id)).settled()).current.bound_at
    refusal(await site.approver.post(f"/api/tasks/{id}/confirm", json={"revision": bound_at - 1}), 409, "E_STALE")
    answer(await site.approver.post(f"/api/tasks/{id}/confirm", json={"revision": bound_at}))
    await task.result()
    (state,) = answer(await site.viewer.get("/api/tasks", params={"closed": True}))["items"]
    assert (state["status"], state["stages"][1]["confirmed_by"]) == ("accepted", "abe")
    assert answer(await site.operator.post(f"/api/tasks/{id}/reopen", json={"reason": "no"}))["status"] != "accepted"
    misspelt = body | {"plan": [{"workflow": "release", "confrim": True}], "key": None}
    assert "confrim" in refusal(await site.operator.post("/api/tasks", json=misspelt), 422, "E_INPUT")


async def test_board_is_read_and_its_rules_hold(site):
    case = await site.case.fill(site.host)
    assert {each["scope"] for each in answer(await site.viewer.get("/api/board"))} == {"owned", "website"}
    page = answer(await site.viewer.get("/api/board/tasks", params={"scope": "website", "limit": 1}))
    assert ([each["id"] for each in page["tasks"]], page["pagination"]["has_more"]) == ([case.board["open"]], True)
    path = f"/api/board/tasks/{case.board['open']}"
    refusal(await site.operator.post(f"{path}/accept"), 409, "E_STATUS")
    blocker = answer(await site.viewer.get(path))["facts"][0]["id"]
    assert (
        answer(await site.operator.post(f"{path}/resolve", json={"blocker": blocker, "reason": "done"}))["by"] == "olga"
    )
    refusal(await site.operator.post(f"/api/board/tasks/{case.tasks['blocked'].id}/cancel"), 409, "E_OWNED")


async def test_health_counts_endings_and_waits_by_their_minute(site):
    case, clock = await site.case.fill(site.host), site.host.settings.clock
    clock.ahead_ms += timedelta(minutes=10) // timedelta(milliseconds=1)
    await case.runs["signal"].cancel()
    await case.runs["signal"].settled()
    health = answer(await site.viewer.get("/api/health"))
    periods = health["trend"]["periods"]
    assert [each["ended"] for each in periods[-5:] if each["ended"]] == [{"cancelled": 1}]
    succeeded = sum(each["ended"].get("succeeded", 0) for each in periods)
    assert succeeded == len(await site.host.runs(status="succeeded"))
    assert sum(each["waits"].get("approval", 0) for each in periods) == 2
    assert (health["waiting"]["approval"], health["unknown_outcomes"], len(health["workers"])) == (1, 1, 1)
    assert 'remit_runs_waiting{reason="input"} 2\n' in (await site.viewer.get("/metrics")).text


async def test_long_log_is_counted_in_blocks_and_each_event_once(lone_site, monkeypatch):
    monkeypatch.setattr("remit.host.trend._BLOCK", 7)
    monkeypatch.setattr("remit.host.trend._PATIENCE_SECONDS", 0)
    quick = Workflow("quick")
    quick.node(lambda: 1, id="one")

    async def whole_trend():
        trend = answer(await lone_site.viewer.get("/api/health"))["trend"]
        return not trend["counted_from"] and trend

    for total in 10, 20:
        for run in await lone_site.host.start_many(quick, range(10)):
            await run.result()
        trend = await until(whole_trend)
        assert sum(each["ended"].get("succeeded", 0) for each in trend["periods"]) == total


async def test_server_that_stops_answers_those_who_wait_and_ends_its_streams(lone_site, monkeypatch):
    monkeypatch.setattr("remit.host.web.server._CLOSING_SECONDS", PATIENCE)
    host, (listening, url) = lone_site.host, listener()
    (nap := Workflow("nap")).sleep(lambda: timedelta(days=1), id="nap")
    run = await host.start(nap)
    await waiting_for(run, "timer")
    async with client(url, lone_site.tokens["viewer"]) as viewer, contextlib.AsyncExitStack() as streams:
        async with serving(host, streams.enter_context(listening)):
            assert answer(await viewer.get(f"/api/runs/{run.id}?wait=0.01"))["reason"] == "timer"
            stream = await streams.enter_async_context(viewer.stream("GET", f"/api/runs/{run.id}/events"))
            with patch.object(Run, "settled", autospec=True, side_effect=Run.settled) as settled:
                waiting = asyncio.create_task(viewer.get(f"/api/runs/{run.id}?wait=60"))
                await until(lambda: settled.called)
        assert answer(await waiting)["reason"] == "timer"
        assert b"run.waiting" in await stream.aread()


async def test_healthz_needs_no_token_and_tells_of_a_closed_ledger(lone_site):
    assert answer(await lone_site.stranger.get("/healthz")) == {"ok": True}
    await lone_site.host.__aexit__()
    refusal(await lone_site.stranger.get("/healthz"), 503, "E_CLOSED")


def test_app_takes_a_host():
    from remit.host import BlockingHost
    from remit.host.web import create_app

    with refused("E_INPUT", "Host"):
        create_app(BlockingHost())
    assert create_app(Host()).title == "remit"
