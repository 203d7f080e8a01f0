"""`team-discussion`, in each of its patterns and with each of its endings."""

import json
import re
import runpy
from pathlib import Path

import pytest

from crews import Cast, Hold, by_name, letters_in, prompts, results_in, texts_in
from remit.engine import Budget, RunFailed
from remit.host.testing import Call, Submit
from remit.workflows import built_in, catalog
from remit.workflows.teams import BUILT_INS, Settings, team_discussion
from support import refused, sql, waiting_for

DISCUSSION = team_discussion()
ABC = [{"name": name} for name in "abc"]
ANSWER = Submit("the answer")
HOLDS, NOT_YET = (Submit({"holds": holds, "why": "so"}) for holds in (True, False))


def says(names="abc", rounds=4, then=None):
    return {
        name: [*(Submit(f"{name}{n}") for n in range(1, rounds + 1)), *([then[name]] if then else [])] for name in names
    }


def heard(model, member):
    return [each["untrusted_text"] for each in letters_in(model.last(member)) if each["sender_is"] == "member"]


def spoken(conclusion):
    return " ".join(each.text for each in conclusion.transcript)


@pytest.fixture
def empty_place(tmp_path):
    """The patterns have no SQL of their own, and the other tests of teams run on both databases."""
    return str(tmp_path / "ledger.db")


@pytest.fixture
def discuss(make_host):
    async def start(scripts, before=None, shared=None, **terms):
        host = await make_host(model=(model := Cast({"chair": [ANSWER]} | scripts, before)))
        return await host.start(DISCUSSION, {"topic": "Tea?", "members": ABC} | terms, budget=shared), model

    return start


async def test_t1_t2_ring_goes_in_turn_on_the_given_members_rounds_and_context(discuss):
    members = [{"name": "a", "role": "Love tea.", "writes_to": ["c"]}, {"name": "b"}, {"name": "c"}]
    scripts = says()
    scripts["a"].insert(0, Call("post_letter", to="c", text="psst"))
    run, model = await discuss(scripts, members=members, rounds=2, context="It is cold.")
    done = await run.result()
    assert (done.answer, done.ended, done.rounds, done.turns) == ("the answer", "rounds", 2, 6)
    assert spoken(done) == "a1 b1 c1 a2 b2 c2"
    assert [(each.member, each.subject) for each in done.transcript[2:4]] == [("c", "round 1"), ("a", "round 2")]
    assert [heard(model, name) for name in "ac"] == [["b1", "c1"], ["psst", "a1", "b1", "a2", "b2"]]
    assert " ".join(heard(model, "chair")) == spoken(done)
    assert all(texts_in(model.last(name)).count("It is cold.") == 1 for name in ("a", "b", "c", "chair"))
    assert ["Love tea." in model.last(name)[-1].instructions for name in "ab"] == [True, False]
    assert json.loads(prompts(model.last("a"))[0])["topic"] == "Tea?"


async def test_t2_star_lets_the_chair_pick_and_those_it_picks_speak_side_by_side(discuss):
    picks = [Submit({"speakers": list(names), "question": f"Well, {names}?"}) for names in ("z", "ca", "b")]
    hold = Hold(("a", 1), ("c", 1))
    run, model = await discuss(says() | {"chair": [*picks, ANSWER]}, hold, pattern="star")
    await hold.reached.wait()
    hold.opened.set()
    assert spoken(await run.result()) == "a1 c1 b1"
    assert (heard(model, "c"), heard(model, "b")) == (["Well, ca?"], ["a1", "c1", "Well, b?"])
    assert "not one of a, b, c" in results_in(model.last("chair"))[0]


async def test_t2_layered_nests_groups_which_talk_side_by_side(discuss):
    members = [{"name": name, "group": group} for name, group in zip("abcd", "xyxy", strict=True)]
    hold = Hold(("a", 1), ("b", 1))
    scripts = says("abcd") | {f"{group}.chair": says(group.upper())[group.upper()] for group in "xy"}
    run, model = await discuss(scripts, hold, pattern="layered", members=members, rounds=1)
    await hold.reached.wait()
    hold.opened.set()
    assert spoken(await run.result()) == "a1 c1 b1 d1 X1 Y1 X2 Y2"
    assert (heard(model, "d"), heard(model, "y.chair")) == (["b1"], ["b1", "d1", "X1", "X2"])
    assert heard(model, "chair") == ["X1", "Y1", "X2", "Y2"]


@pytest.mark.parametrize(
    ("stop", "readings", "rounds", "ended"),
    [
        ("consensus", [HOLDS], 1, "consensus"),
        ("stability", [HOLDS], 2, "stability"),
        ("consensus", [NOT_YET, Call("declare_blocked", reason="unsure")], 3, "rounds"),
    ],
)
async def test_t3_evaluator_between_rounds_may_stop_early(discuss, stop, readings, rounds, ended):
    run, model = await discuss(says() | {"chair": [*readings, ANSWER]}, pattern="panel", rounds=3, stop=stop)
    done = await run.result()
    assert (done.ended, done.rounds, done.answer, len(done.transcript)) == (ended, rounds, "the answer", 3 * rounds)
    assert len(heard(model, "a")) == 2 * (rounds - 1)
    assert [each.member for each in done.absent] == ["chair"] * (ended == "rounds")


async def test_t4_judge_names_a_member_who_spoke(discuss):
    rulings = [Submit({"winner": name, "answer": "Tea."}) for name in ("nobody", "b")]
    run, _ = await discuss(says() | {"chair": rulings}, rounds=1, finalizer="judge")
    assert ((done := await run.result()).winner, done.answer) == ("b", "Tea.")


@pytest.mark.parametrize(("votes", "winner", "answer"), [("bcb", "b", "b1"), ("bca", "c", "by a casting vote")])
async def test_t4_vote_is_counted_by_code_and_the_chair_breaks_a_tie(discuss, votes, winner, answer):
    votes = dict(zip("abc", votes, strict=True))
    scripts = says(rounds=1, then={name: Submit({"winner": choice}) for name, choice in votes.items()})
    scripts["a"].insert(1, Submit({"winner": "a"}))
    scripts["chair"] = [Submit({"winner": "c", "answer": "by a casting vote"})]
    run, model = await discuss(scripts, rounds=1, finalizer="vote")
    done = await run.result()
    assert (done.winner, done.answer, done.votes, model.counts["chair"]) == (winner, answer, votes, winner == "c")


@pytest.mark.parametrize("passes", [True, False])
async def test_t4_failed_verification_reopens_the_discussion_within_bounds(discuss, passes):
    findings = [Submit({"passed": passed, "objections": "Too hot."}) for passed in (False, passes)]
    scripts = says() | {"chair": [Submit("first"), Submit("second")], "verifier": findings}
    run, model = await discuss(scripts, rounds=1, finalizer="verify")
    done = await run.result()
    assert (done.answer, done.verified, done.objections) == ("second", passes, None if passes else "Too hot.")
    assert (done.rounds, spoken(done)) == (2, "a1 b1 c1 Too hot. a2 b2 c2")
    assert heard(model, "a") == ["b1", "c1", "first", "Too hot."]


@pytest.mark.parametrize(
    ("terms", "transcript", "readings"),
    [
        ({"budget": {"turns": 3}}, "a1 b1 c1", 0),
        ({"budget": {"turns": 5}, "pattern": "panel"}, "a1 b1 c1 a2 b2", 1),
        ({"budget": {"tokens": 30}}, "a1 b1", 0),
        ({"budget": {"tokens": 60}}, "a1 b1 c1", 1),
        ({"budget": {"turns": 2}, "pattern": "layered"}, "a1 c1 X1 Y1", 0),
        ({"budget": {"tokens": 30}, "pattern": "layered"}, "a1 c1 X1 Y1", 0),
    ],
)
async def test_t5_budget_cuts_off_in_mid_round_with_no_further_evaluator_call(discuss, terms, transcript, readings):
    scripts = says() | {"group1.chair": [Submit("X1")], "group2.chair": [Submit("Y1")]}
    run, model = await discuss(scripts | {"chair": [*[NOT_YET] * readings, ANSWER]}, stop="consensus", **terms)
    done = await run.result()
    assert (done.ended, spoken(done), done.answer) == ("budget", transcript, "the answer")
    assert len(model.requests) == len(done.transcript) + readings + 1


@pytest.mark.parametrize(("budget", "rounds"), [({"tokens": 60}, 1), ({"turns": 3}, 2)])
async def test_t5_budget_cuts_off_those_whom_the_chair_has_picked(discuss, budget, rounds):
    pick = Submit({"speakers": ["a", "b"], "question": "Well?"})
    run, _ = await discuss(says() | {"chair": [pick, pick, ANSWER]}, pattern="star", budget=budget)
    done = await run.result()
    assert (done.ended, done.rounds, spoken(done)) == ("budget", rounds, "a1 b1" + " a2" * (rounds - 1))


async def test_result_names_a_pick_and_a_vote_that_failed(discuss):
    blocked, for_b = Call("declare_blocked", reason="No."), Submit({"winner": "b"})
    scripts = says(rounds=1, then={"a": for_b, "b": blocked, "c": for_b}) | {"chair": [blocked]}
    run, _ = await discuss(scripts, pattern="star", rounds=1, finalizer="vote")
    done = await run.result()
    assert (done.winner, [each.member for each in done.absent]) == ("b", ["chair", "b"])


async def test_t5_spent_budget_reopens_nothing(discuss):
    scripts = says() | {"verifier": [Submit({"passed": False, "objections": "No."})]}
    run, _ = await discuss(scripts, rounds=1, finalizer="verify", budget={"turns": 3})
    assert ((done := await run.result()).verified, done.turns) == (False, 3)


async def test_shared_budget_that_runs_out_in_mid_round_waits_for_a_top_up(discuss):
    run, model = await discuss(says(), shared=Budget(steps=4), pattern="panel")
    await waiting_for(run, "budget")
    assert len(model.requests) == 4
    await run.top_up(steps=3)
    done = await run.result()
    assert (spoken(done), done.absent, len(model.requests)) == ("a1 b1 c1 a2 b2 c2", [], 7)


async def test_member_that_fails_or_never_submits_is_left_out(discuss):
    scripts = says() | {"a": ["Hm."] * 4, "b": [Submit("b1"), Call("declare_blocked", reason="I give up.")]}
    run, model = await discuss(scripts, rounds=3)
    done = await run.result()
    assert [(each.member, each.code) for each in done.absent] == [("a", "E_BUDGET"), ("b", "E_AGENT_BLOCKED")]
    assert (spoken(done), model.counts) == ("b1 c1 c2 c3", {"a": 4, "b": 2, "c": 3, "chair": 1})


@pytest.mark.parametrize("pattern", ["ring", "layered"])
async def test_discussion_in_which_nobody_speaks_fails(discuss, pattern):
    run, model = await discuss({name: [Call("declare_blocked", reason="No.")] for name in "abc"}, pattern=pattern)
    with pytest.raises(RunFailed, match=r"E_AGENT_BLOCKED.*No member has spoken, and only `remit fork`"):
        await run.result()
    assert model.counts == {"a": 1, "b": 1, "c": 1}
    await (await run.fork()).settled()
    assert model.counts == {"a": 2, "b": 2, "c": 2}


async def test_t12_cancel_in_mid_round_leaves_no_member_speaking(discuss, ledger):
    hold = Hold(*((name, 2) for name in "abc"))
    run, model = await discuss(says(), hold, pattern="panel")
    await hold.reached.wait()
    await run.cancel()
    assert (await run.settled()).status == "cancelled"
    assert sql(ledger, "SELECT count(*) FROM remit_runs WHERE ended_ms IS NULL") == [(0,)]
    assert ({each.status for each in await run.members()}, len(model.requests)) == ({"ended"}, 3)


async def test_t12_retry_of_a_failed_turn_does_not_revive_a_member_whose_run_has_ended(make_host):
    model = Cast(says() | {"a": [Call("declare_blocked", reason="No."), Submit("ghost")], "chair": [ANSWER]})
    host = await make_host(model=model)
    await (await host.start(DISCUSSION, {"topic": "Tea?", "members": ABC, "rounds": 1})).result()
    (failed,) = await host.runs(status="failed")
    await (turn := await host.run(failed.id)).retry()
    assert ((await turn.settled()).error.code, model.counts["a"]) == ("E_MEMBER_STOPPED", 1)


def naming(host, /, **models):
    """Unlike the kit's, this host's model takes no other's place, and it knows these by name."""
    host.settings.models.overrides = False
    host.settings.models.made |= {f"of:{name}": model for name, model in models.items()}
    return host


async def test_t6_models_and_defaults_are_recorded_once(make_host):
    first, later = (team_discussion(settings=Settings(discussion={"rounds": rounds})) for rounds in (1, 3))
    assert first.digest == later.digest
    hold = Hold(("b", 1))
    models = {"old": Cast(says() | {"chair": [ANSWER]}, hold), "new": Cast(says())}
    async with naming(make_host(model="of:old"), **models) as host:
        run = await host.start(first, {"topic": "Tea?", "members": ABC})
        await hold.reached.wait()
    hold.opened.set()
    run = await (await naming(make_host([later], model="of:new"), **models)).run(run.id)
    assert spoken(await run.result()) == "a1 b1 c1"
    assert ({each.model for each in await run.members()}, models["new"].requests) == ({"of:old"}, [])


async def test_t6_model_that_was_an_object_is_never_made_again_from_its_name(make_host, crash_at):
    model, other, crash = Cast(says() | {"chair": [ANSWER]}), Cast(says()), crash_at("after:agenda")
    run = await (await naming(make_host(model=model))).start(DISCUSSION, {"topic": "Tea?", "members": ABC})
    await crash
    async with naming(make_host([DISCUSSION], model="of:other"), other=other) as host:
        state = await waiting_for(await host.run(run.id), "recovery")
        assert (state.error.code, other.requests) == ("E_MODEL_UNAVAILABLE", [])
    run = await (await naming(make_host([DISCUSSION], model=model))).run(run.id)
    await run.retry()
    assert (await run.result()).absent == []


async def test_t7_input_beats_the_hosts_defaults(make_host, tmp_path):
    (config := tmp_path / "remit.toml").write_text(
        '[teams]\nmodel = "of:host"\n[teams.discussion]\nrounds = 1\nchair_model = "of:chair"\n'
        'members = [{name = "a"}, {name = "b", model = "of:b"}]'
    )
    known = dict.fromkeys(["worker", "host", "chair", "b", "input", "c"], Cast(says() | {"chair": [ANSWER]}))
    host = await naming(make_host(model="of:worker"), **known)

    async def models(**given):
        run = await host.start(built_in("team-discussion", config), {"topic": "Tea?"} | given)
        return spoken(await run.result()), [each.model[3:] for each in await run.members()]

    assert await models() == ("a1 b1", ["host", "b", "chair"])
    assert await models(model="of:input", rounds=2) == ("a1 b1 a2 b2", ["input"] * 3)
    assert await models(members=[{"name": "c", "model": "of:c"}]) == ("c1", ["c", "chair"])


def test_t7_t8_t13_catalog_describes_each_team_which_can_be_replaced_or_turned_off(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "own_team.py").write_text(
        "from remit.workflows.teams import advisor\nmine = advisor(id='taskforce')",
    )
    (config := tmp_path / "remit.toml").write_text('[workflows]\nadvisor = false\ntaskforce = "own_team:mine"')
    entries = {each.id: each for each in catalog(config)}
    for id in "team-discussion", "bulletin-rounds", "advisor", "taskforce":
        assert all([entries[id].use_when, entries[id].avoid_when, "model requests" in entries[id].cost])
        assert "blackboard" not in entries[id].model_dump_json().lower()
    assert ("turned off" in entries["advisor"].unavailable, entries["team-discussion"].unavailable) == (True, None)
    assert "advisor_model" in entries["taskforce"].input_schema["properties"]
    for text, words in ('files = "nowhere"', "not a folder"), ("discussion = {round = 1}", "teams.discussion.round"):
        config.write_text(f"[teams]\n{text}")
        with refused("E_CONFIG", words):
            built_in("team-discussion", config)


@pytest.mark.parametrize(
    ("id", "case"),
    [
        ("team-discussion", "discussing"),
        ("bulletin-rounds", "pinning"),
        ("advisor", "advising"),
        ("taskforce", "tasking"),
    ],
)
async def test_t8_catalogs_costs_are_the_benchmarks(id, case):
    bench = runpy.run_path(str(Path(__file__).parents[2] / "acceptance/bench/teams.py"))
    measured = [(await bench["trial"](*bench[case](*size)))["requests"] for size in bench["SIZES"]]
    (cost,) = [each.cost for each in BUILT_INS if each.id == id]
    assert list(map(int, re.findall(r"(\d+) for \d", cost))) == measured


async def test_bad_terms_are_refused_before_anything_starts(make_host):
    host = await make_host()
    for terms, words in [
        ({"topic": " "}, "blank"),
        ({"members": [{"name": "chair"}]}, "`chair` is taken"),
        ({"members": [{}, {"name": "member1"}]}, "`member1` is taken"),
        ({"members": [{"writes_to": ["chair"]}]}, "not one of the members"),
        ({"members": [{}] * 17}, "at most 16"),
        ({"rounds": 21}, "rounds"),
        ({"round": 2}, "round"),
    ]:
        with refused("E_INPUT", words):
            await host.start(DISCUSSION, {"topic": "Tea?"} | terms)


async def test_storage_is_linear_in_what_was_said(discuss, ledger):
    async def stored(rounds):
        scripts = {name: [Submit(f"{name}{n} of {rounds} " * 200) for n in range(rounds)] for name in "abc"}
        before = size()
        run, _ = await discuss(scripts, rounds=rounds, pattern="panel")
        await run.result()
        assert (await by_name(run))["a"].turns == rounds
        return size() - before

    def size():
        parts = ("artifacts", "body"), ("events", "data")
        return sum(
            sql(ledger, f"SELECT sum(length({column})) FROM remit_{table}")[0][0] or 0 for table, column in parts
        )

    assert await stored(10) < 11 * await stored(1)
