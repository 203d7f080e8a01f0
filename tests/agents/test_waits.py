"""Questions, budgets and models: what an agent waits for, and who moves it."""

import asyncio

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from desk import desk, lookup_tool, said
from remit.engine import Budget, RunBlocked, tool
from remit.engine.ledger.database import StorageFault
from remit.host import Host
from remit.host.testing import Call, ScriptedModel, Submit
from support import kinds, refused, sql, statuses, until, waiting_for

FINE = Submit({"cents": 1})
LOOK = Call("lookup", order="A17")
ASK = Call("ask", question="Which order?")


async def test_answer_continues_the_same_conversation_on_another_host(make_host):
    calls, model = [], ScriptedModel([LOOK, [ASK, LOOK], FINE])
    wf = desk(lookup_tool(calls), may_ask=True)
    async with make_host(model=model) as first:
        run = await first.start(wf)
        state = await run.settled()
        assert (state.reason, state.question, calls) == ("input", "Which order?", ["A17"])
        assert statuses(state) == {"assess": "waiting", "after": "pending"}
        assert state.next.startswith(f"remit answer {run.id} TEXT --revision {state.revision}")
        assert (await first.check()).undrained == []
        with pytest.raises(TimeoutError):
            await run.result(timeout=0.05)
    await (await (await make_host(worker=False)).run(run.id)).answer({"order": "A17"}, by="ann")
    run = await (await make_host([wf], model=model)).run(run.id)
    await run.result()
    state = await run.state()
    assert (state.generation, state.usage.steps, state.question, len(model.requests)) == (1, 3, None, 3)
    assert model.requests[2][-1].parts[0].content == {"answer": {"order": "A17"}}


async def test_step_whose_commit_may_have_landed_is_not_recorded_twice(make_host):
    def probe(side, tx):
        if side == "after" and model.requests and tx.saved and not doubted:
            doubted.append(True)
            raise StorageFault(tx.database.location, "a commit's answer was lost", "", code="E_COMMIT_UNKNOWN")

    doubted, model = [], ScriptedModel([LOOK, FINE])
    host = make_host(model=model)
    host.settings.probe = probe
    run = await (await host).start(desk(lookup_tool()))
    await until(lambda: len(model.requests) == 2)
    state = await run.settled()
    assert (state.status, state.usage.steps, len(await said(run, "call"))) == ("succeeded", 2, 2)


@pytest.mark.parametrize("may_ask", [["ann"], lambda brief: brief["requester"]])
async def test_stale_altered_or_unauthorized_answer_is_refused(make_host, may_ask):
    host = await make_host(model=ScriptedModel([ASK, Call("ask", question="Sure?"), FINE]))
    run = await host.start(desk(may_ask=may_ask), {"requester": "ann"})
    first = await run.settled()
    with refused("E_NOT_ALLOWED", "ann"):
        await run.answer("A17", by="bob")
    with refused("E_INPUT", "empty"):
        await run.answer("", by="ann")
    await run.answer("A17", by="ann", revision=first.revision, command_id="one")
    assert (await run.settled()).question == "Sure?"
    await run.answer("A17", by="ann", revision=first.revision, command_id="one")
    with refused("E_COMMAND_CONFLICT"):
        await run.answer("B2", by="ann", revision=first.revision, command_id="one")
    with refused("E_STALE"):
        await run.answer("B2", by="ann", revision=first.revision)
    with refused("E_STATUS", "waits for budget"):
        await run.top_up()
    await run.answer("yes", by="ann")
    await run.result()
    assert await said(run, "result") == [{"answer": "A17"}, {"answer": "yes"}]
    with refused("E_RUN_ENDED"):
        await run.answer("no", by="ann")


@pytest.mark.parametrize(("names", "by"), [(["Ann Lee"], "--by 'Ann Lee'"), (["ann", "bob"], "--by NAME")])
async def test_next_command_says_that_a_name_is_needed(make_host, names, by):
    run = await (await make_host(model=ScriptedModel([ASK]))).start(desk(may_ask=names))
    assert by in (await run.settled()).next


async def test_question_that_nobody_may_answer_goes_back_to_the_model(make_host):
    host, wf = await make_host(model=ScriptedModel([ASK, FINE])), desk(may_ask=lambda brief: brief["who"])
    for nobody in [], None, False:
        run = await host.start(wf, {"who": nobody})
        assert (await run.settled()).status == "succeeded"
        assert "Nobody" in (await said(run, "correction"))[0]
    assert (await (await host.start(wf, {"who": True})).settled()).reason == "input"


async def test_page_is_turned_by_an_attempt_that_has_made_no_request(make_host):
    model = ScriptedModel([Call("book"), lambda seen: [ASK, Call("read_page", evidence=seen[0], page=2)], FINE])
    run = await (await make_host(model=model)).start(desk(tool(lambda: "x" * 20_000, name="book"), may_ask=True))
    await run.settled()
    await run.answer("A17")
    await run.result()
    assert (await said(run, "result"))[-1].get("page") == 2


async def test_question_outlasts_a_pause_and_not_a_new_input(make_host):
    model = ScriptedModel([ASK, FINE])
    run = await (await make_host(model=model)).start(desk(may_ask=True), "old")
    old = await run.settled()
    await run.change_input("new")
    await waiting_for(run, "input")
    with refused("E_STALE"):
        await run.answer("to the old one", revision=old.revision)
    await run.pause()
    assert (await run.answer("to the new one")).status == "paused"
    await run.resume()
    await run.result()
    assert [request[0].parts[0].content for request in model.requests] == ["old", "new", "new"]


async def test_top_up_is_one_step_at_a_time_and_bound_to_the_revision(make_host):
    model = ScriptedModel([LOOK] * 5 + [FINE])
    run = await (await make_host(model=model)).start(desk(lookup_tool(), max_steps=2))
    state = await run.settled()
    assert state.next.startswith(f"remit top-up {run.id} --steps 2 --revision {state.revision}")
    with refused("E_STATUS"):
        await run.retry()
    with refused("E_INPUT", "steps"):
        await run.top_up(seconds=5)
    with refused("E_INPUT", "whole number"):
        await run.top_up(steps=-1)
    await run.pause()
    await run.top_up(steps=1)
    with refused("E_STATUS"):
        await run.top_up(steps=1)
    await run.resume()
    assert (await run.settled()).usage.steps == 3
    with refused("E_STALE"):
        await run.top_up(revision=state.revision)
    await run.top_up()
    assert (await run.settled()).usage.steps == 5
    await run.top_up(by="ann")
    await run.result()
    assert (len(model.requests), (await kinds(run)).count("budget.raised")) == (6, 3)


async def test_top_up_raises_only_what_it_grants_and_keeps_earlier_grants(make_host):
    model = ScriptedModel([LOOK] * 3 + [FINE])
    async with make_host(model=model) as host:
        run = await host.start(desk(lookup_tool(), max_steps=1, max_tokens=10**6))
        await run.settled()
    run = await (await make_host([desk(lookup_tool(), max_steps=1, max_tokens=20)], model=model)).run(run.id)
    await run.top_up(steps=10)
    assert "20 tokens" in (await run.settled()).error.message
    await run.top_up(tokens=100)
    assert (await run.settled()).status == "succeeded"


async def test_wrong_token_count_neither_pays_into_a_budget_nor_overflows_it(make_host):
    model = ScriptedModel([LOOK, FINE], tokens=(-(10**30), 10**30))
    state = await (await (await make_host(model=model)).start(desk(lookup_tool(), max_tokens=10))).settled()
    assert (state.reason, state.usage.steps, state.usage.input_tokens) == ("budget", 1, 0)


async def test_shared_time_cuts_a_call_short_in_every_attempt(make_host):
    @tool
    async def hang():
        await asyncio.Event().wait()

    host = await make_host(model=ScriptedModel([Call(hang)]))
    run = await host.start(desk(hang, timeout=3600), budget=Budget(seconds=0.3))
    for _ in range(2):
        assert "a shared budget" in (await run.settled()).error.message
        await run.top_up()


async def test_budget_is_never_reset(make_host):
    model = ScriptedModel([LOOK, ASK, FINE])
    run = await (await make_host(model=model)).start(wf := desk(lookup_tool(), max_steps=3, may_ask=True), 1)
    await run.settled()
    await run.change_input(2)
    assert ((await run.settled()).reason, len(model.requests)) == ("budget", 3)
    await run.change_input(3)
    await run.upgrade(desk(lookup_tool(), max_steps=3, may_ask=True, instructions="Think again."))
    state = await run.settled()
    assert (state.reason, state.usage.steps, len(model.requests), state.digest != wf.digest) == ("budget", 3, 3, True)


async def test_tokens_are_a_budget_and_a_top_up_counts_from_what_was_spent(make_host):
    model = ScriptedModel([LOOK, LOOK, FINE], tokens=(900, 100))
    run = await (await make_host(model=model)).start(desk(lookup_tool(), max_tokens=10))
    for steps in 1, 2:
        with pytest.raises(RunBlocked, match="tokens") as blocked:
            await run.result()
        assert (blocked.value.code, blocked.value.state.usage.steps) == ("E_BUDGET", steps)
        await run.top_up()
    assert (await run.result())["cents"] == 1


async def test_working_time_is_a_budget_and_waiting_is_not_work(make_host, clock):
    naps = [60, 0]

    @tool
    async def nap():
        await asyncio.sleep(naps.pop(0))

    model = ScriptedModel([ASK, Call(nap), FINE])
    run = await (await make_host(model=model)).start(desk(nap, timeout=1.5, may_ask=True))
    await run.settled()
    await clock.advance(3600)
    await run.answer("go on")
    state = await run.settled()
    assert (state.reason, state.usage.steps, naps, "1.5 seconds" in state.error.message) == ("budget", 2, [0], True)
    assert state.usage.working_ms >= 1500
    await run.top_up(seconds=60)
    assert ((await run.result())["cents"], len(model.requests)) == (1, 3)


@pytest.mark.parametrize(
    ("model", "words"),
    [(None, "REMIT_MODEL"), ("nobody:nothing", "Unknown model"), ("openai:gpt-4o", "OPENAI_API_KEY")],
)
async def test_missing_model_waits_for_a_person_and_the_next_one_is_taken(make_host, monkeypatch, model, words):
    for name in "REMIT_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL":
        monkeypatch.delenv(name, raising=False)
    async with make_host(model=model) as host:
        run = await host.start(wf := desk())
        state = await run.settled()
        assert (state.reason, state.error.code, state.error.traceback) == ("recovery", "E_MODEL_UNAVAILABLE", None)
        assert words in state.error.message
    run = await (await make_host([wf], model=ScriptedModel([FINE]))).run(run.id)
    await run.retry()
    assert (await run.result())["cents"] == 1


async def test_conversation_keeps_its_model(make_host):
    wf, other = desk(may_ask=True), FunctionModel(lambda *_: ModelResponse([ToolCallPart("submit", {"cents": 9})]))
    async with make_host(model=ScriptedModel([ASK])) as host:
        run = await host.start(wf)
        await run.settled()
    run = await (await make_host([wf], model=other)).run(run.id)
    await run.answer("A17")
    assert "began with remit:scripted" in (await run.settled()).error.message
    await run.retry()
    assert ((await run.result())["cents"], await said(run, "result")) == (9, [])


async def test_model_that_was_named_is_kept_though_the_hosts_has_changed(ledger):
    wf, unused = desk(tool(lambda: 1, name="one"), max_steps=1), ScriptedModel([])
    async with Host(ledger, model="test") as host:
        run = await host.start(wf)
        assert (await run.settled()).reason == "budget"
    async with Host(ledger, workflows=[wf], model=unused) as host:
        run = await host.run(run.id)
        await run.top_up()
        assert ((await run.result())["cents"], unused.requests) == (0, [])


async def test_test_kits_model_takes_the_place_of_an_agents_own(make_host):
    host = await make_host(model=ScriptedModel([FINE]))
    assert (await (await host.start(desk(model="anthropic:claude-sonnet-4-5"))).result())["cents"] == 1


async def test_damaged_conversation_is_reported_and_a_retry_begins_another(make_host, ledger):
    run = await (await make_host(model=ScriptedModel([ASK, FINE]))).start(desk(may_ask=True))
    await run.settled()
    reply = next(event.data["reply"] for event in [e async for e in run.events(follow=False)] if "reply" in event.data)
    sql(ledger, f"DELETE FROM remit_artifacts WHERE ref = '{reply}'")
    await run.answer("A17")
    assert (await run.settled()).error.code == "E_ARTIFACT_CORRUPT"
    await run.retry()
    assert (await run.settled()).question == "Which order?"
