"""A member is one conversation through many nodes and runs, and ends with its run."""

import pytest

from crews import TALKER, Cast, Hold, by_name, prompts, results_in, sittings, texts_in
from remit.engine import Agent, Brief, Context, Failure, Quote, RunFailed, Workflow, tool
from remit.host.testing import Call, Submit
from support import refused, sql, until, waiting_for


def speaking(team=False, agent=TALKER):
    turn = Workflow("turn", input=str, output=str, team=team)

    @turn.agent(agent)
    def speak(requirement: str) -> Brief[str]:
        return Brief("Speak.", member=requirement)

    return turn


def mapping(turn, **options):
    wf = Workflow("all", input=list[str])
    wf.map(turn, id="said", **options)(lambda requirement: requirement)
    return wf


async def test_t9_member_keeps_a_private_conversation_across_nodes(make_host):
    wf = sittings({"member": "ann", "role": "Be brief."}, {"member": "bob"}, {}, {"member": "ann"})
    model = Cast(
        {"ann": [[Submit("a secret"), Call("late")], Submit("again")], "bob": [Submit("b")], "": [Submit("c")]}
    )
    run = await (await make_host(model=model)).start(wf)
    assert await run.result() == "again"
    assert prompts(model.last("ann")) == ["Brief 1.", "Brief 4."]
    assert results_in(model.last("ann")) == ["Handed in.", "Not run: your turn had ended."]
    assert "Be brief." in model.last("ann")[-1].instructions
    assert [prompts(model.last(name)) for name in ("bob", None)] == [["Brief 2."], ["Brief 3."]]
    assert "secret" not in str(model.last("bob"))
    ann, bob = await run.members()
    assert (ann.role, ann.model, ann.turns, ann.steps, ann.input_tokens) == ("Be brief.", "remit:scripted", 2, 2, 20)
    assert (bob.turns, bob.output_tokens) == (1, 5)
    told = [(each.role, each.content) for each in await run.conversation(member="ann") if each.role != "correction"]
    assert [content for role, content in told if role == "brief"] == ["Brief 1.", "Brief 4."]
    assert [each.content for each in await run.conversation("turn4") if each.role == "brief"] == ["Brief 4."]
    with refused("E_NOT_FOUND", "ann, bob"):
        await run.conversation(member="anne")


async def test_member_lasts_through_child_runs_unless_a_child_has_its_own_team(make_host):
    host = await make_host(model=Cast({"ann": [Submit("one"), Submit("two")]}))
    shared = await host.start(mapping(speaking(), concurrency=1), ["ann", "ann"])
    assert await shared.result() == ["one", "two"]
    apart = await host.start(mapping(speaking(team=True)), ["ann", "ann"])
    assert await apart.result() == ["one", "one"]
    assert {each.team for each in await apart.members()} == {each.id for each in await host.runs(parent=apart)}
    child = await host.run((await host.runs(parent=shared))[0].id)
    assert await child.members() == await shared.members()


async def test_member_speaks_in_one_place_at_a_time(make_host):
    hold = Hold(("ann", 1))
    host = await make_host(model=Cast({"ann": [Submit("one")]}, hold))
    run = await host.start(mapping(speaking()), ["ann", "ann"])
    with pytest.raises(RunFailed, match=r"E_MEMBER_BUSY.*concurrency=1"):
        await run.result()


async def test_gate_wants_a_look_in_each_turn_and_a_quote_may_be_of_an_earlier_one(make_host):
    @tool
    def look() -> str:
        return "the sky is green"

    quote = Submit(lambda evidence: {"evidence": evidence[0], "text": "green"})
    wf = sittings({"member": "ann"}, {"member": "ann"}, agent=Agent("Look.", Quote, [look], ground=[look]))
    model = Cast({"ann": [Call(look), quote, quote, Call(look), quote]})
    run = await (await make_host(model=model)).start(wf)
    assert (await run.result()).text == "green"
    assert [node.grounded for node in (await run.state()).nodes] == [True, True]
    assert len(model.requests) == 5


async def test_member_that_never_submits_fails_where_its_parent_can_do_without_it(make_host):
    turn = speaking(agent=Agent("Talk.", max_steps=2))
    host = await make_host(model=Cast({"ann": ["Hm.", "Hm.", Submit("at last")]}))
    run = await host.start(mapping(turn, concurrency=1, collect=True), ["ann", "ann"])
    failed, said = await run.result()
    assert (failed.code, said) == ("E_BUDGET", "at last")
    alone = await host.start(turn, "ann")
    await waiting_for(alone, "budget")
    await alone.top_up()
    assert await alone.result() == "at last"


async def test_member_without_a_model_waits_even_where_it_could_be_left_out(make_host, monkeypatch):
    monkeypatch.delenv("REMIT_MODEL", raising=False)
    wf = mapping(speaking(), collect=True)
    async with make_host([wf]) as host:
        run = await host.start(wf, ["ann"])
        assert (await waiting_for(run, "recovery")).error.code == "E_MODEL_UNAVAILABLE"
    run = await (await make_host([wf], model=Cast({"ann": [Submit("here")]}))).run(run.id)
    await run.retry()
    assert await run.result() == ["here"]


@pytest.mark.parametrize("ending", ["succeeded", "failed", "cancelled"])
async def test_t12_members_end_with_their_run_however_it_ends(make_host, ending):
    wf = mapping(speaking())

    @wf.node
    def last() -> None:
        if ending == "failed":
            raise Failure("NO")

    hold = Hold(("ann", 1), ("bob", 1))
    host = await make_host(model=(model := Cast({"ann": [Submit("a")], "bob": [Submit("b")]}, hold)))
    run = await host.start(wf, ["ann", "bob"])
    await hold.reached.wait()
    assert [each.status for each in await run.members()] == ["speaking", "speaking"]
    letter = await run.post("ann", "Too late.")
    await run.cancel() if ending == "cancelled" else hold.opened.set()
    assert (await run.settled()).status == ending
    assert [each.status for each in await run.members()] == ["ended", "ended"]
    assert all(child.ended_at for child in await host.runs(parent=run))
    await until(lambda: not host.controller.active)
    assert len(model.requests) == (0 if ending == "cancelled" else 2)
    with refused("E_RUN_ENDED"):
        await run.post("ann", "Anyone?")
    with refused("E_RUN_ENDED", "read the letter"):
        await run.reply(letter)


async def test_new_input_forms_the_team_anew_and_keeps_what_a_person_wrote(make_host):
    wf = Workflow("twice", input=str)

    @wf.agent(TALKER)
    def first(requirement: str, ctx: Context) -> Brief[str]:
        ctx.post("bob", f"about {requirement}")
        return Brief(requirement, member="ann")

    wf.signal("go")
    wf.agent(TALKER, id="second")(lambda: Brief("Go on.", member="bob"))
    host = await make_host(model=(model := Cast({"ann": [Submit("a")], "bob": [Submit("b")]})))
    run = await host.start(wf, "cats")
    await waiting_for(run, "signal")
    await run.post("bob", "from a person")
    with refused("E_STATUS", "first node"):
        await run.fork(at="go")
    await run.change_input("dogs")
    await run.signal("go")
    await run.result()
    assert prompts(model.last("ann")) == ["dogs"]
    assert texts_in(model.last("bob")) == ["from a person", "about dogs"]
    assert (await by_name(run))["ann"].scope == f"{run.id}.2"


async def test_clean_up_of_a_disbanded_team_cannot_speak_in_the_new_one(make_host):
    turn = Workflow("turn", input=str)
    turn.node(lambda: None, id="work")
    for id in "last", "later":
        turn.agent(TALKER, id=id, on="always", optional=True)(lambda requirement: Brief("Go.", member=requirement))
    turn.node(lambda requirement, ctx: ctx.post("bob", f"from {requirement}"), id="note", on="always")
    hold = Hold(("ann", 1))
    host = await make_host(model=Cast({"ann": [Submit("old")] * 2, "bob": [Submit("new")] * 2}, hold))
    run = await host.start(mapping(turn), ["ann"])
    await hold.reached.wait()
    await run.change_input(["bob"])
    hold.opened.set()
    await run.result()
    assert [each.name for each in await run.members()] == ["bob"]
    assert [each.text for each in await run.letters()] == ["from bob"]


async def test_member_whose_conversation_is_damaged_begins_anew_on_a_retry(make_host, ledger):
    wf = sittings({"member": "ann"})
    wf.signal("go")
    wf.agent(TALKER, id="again")(lambda: Brief("Again.", member="ann"))
    host = await make_host(model=(model := Cast({"ann": [Submit("first words")]})))
    run = await host.start(wf)
    await waiting_for(run, "signal")
    (reply,) = [event.data["reply"] async for event in run.events(follow=False) if event.kind == "agent.replied"]
    sql(ledger, f"DELETE FROM remit_artifacts WHERE ref = '{reply}'")
    await run.signal("go")
    assert (await waiting_for(run, "recovery")).error.code == "E_ARTIFACT_CORRUPT"
    await run.retry()
    await run.result()
    assert prompts(model.last("ann")) == ["Again."]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"member": "two words"}, "member's name"),
        ({"member": "ann", "writes_to": [1]}, "member's name"),
        ({"writes_to": ["bob"]}, "Only a member"),
        ({"role": None}, "role"),
        ({"model": ""}, "model"),
    ],
)
def test_brief_refuses_what_cannot_work(arguments, words):
    with refused("E_INPUT", words):
        Brief("Go.", **arguments)
