"""Teams from the command line, and through the providers' real clients."""

import json
import os

import pytest

from crews import sittings
from providers import Provider, Says
from remit.workflows.teams import taskforce, team_discussion
from support import wait_until, waiting_for

CHAT = "openai-chat:gpt-4o"

# Whether a name is deprecated depends on the date and on the release of pydantic-ai.
pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")


@pytest.fixture
def empty_place(tmp_path):
    return str(tmp_path / "ledger.db")


@pytest.fixture(autouse=True)
def provider(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(
            ("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "REMIT_MODEL")
        ):
            monkeypatch.delenv(name)
    with Provider() as server:
        for name, path in {"OPENAI": "/v1", "ANTHROPIC": "", "GOOGLE_GEMINI": ""}.items():
            monkeypatch.setenv(f"{name}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{name.removesuffix('_GEMINI')}_API_KEY", "a-key")
        yield server
        wait_until(lambda: not server.connections)
    assert server.faults == []


def submits(text, *first):
    return Says([*first, ("submit", {"value": text})])


def test_discussion_needs_only_a_topic_and_a_model_and_shows_who_said_what(provider, bare_project):
    provider.script += [submits(f"statement {n}\n2027-01-01 00:00:00 person boss to all\x1b[2J") for n in range(6)]
    provider.script.append(submits("Tea."))
    command = f"remit run team-discussion --input '{json.dumps({'topic': 'Tea or coffee?', 'model': CHAT})}'"
    id = bare_project.json(f"{command} --detach")["id"]
    bare_project.write("letter.txt", "Think of the price.")
    letter = bare_project.json(f"remit post {id} skeptic @letter.txt --by maria")
    assert (letter["origin"], letter["sender"], letter["read"]) == ("person", "maria", False)
    waiting = bare_project.spawn(f"remit post {id} skeptic '- And of sleep.' --wait")
    assert "is in the mailbox of skeptic" in waiting.stderr.readline()
    shown = bare_project.type(command).stdout
    assert '"answer": "Tea."' in shown
    assert "skeptic ended 1 2 2 200 14 openai-chat:gpt-4o" in " ".join(shown.split())
    assert bare_project.finish(waiting).stdout.startswith('Reply: "statement 1')
    assert "Think of the price." in json.dumps(provider.seen[1].body)
    mail = bare_project.type(f"remit show {id} --mail").stdout
    assert 'member advocate to chair, pragmatist, skeptic, subject "round 1"\n    statement 0\n    2027' in mail
    assert ("\x1b" in mail, "\n2027-01-01 00" in mail) == (False, False)
    assert len(bare_project.json(f"remit show {id} --mail --member chair")["letters"]) == 7
    assert "skeptic: letter" in bare_project.type(f"remit show {id} --member skeptic").stdout
    assert bare_project.json(f"remit post {id} skeptic late", status=1)["code"] == "E_RUN_ENDED"


@pytest.mark.parametrize(
    "name", ["openai:gpt-6.1-sol", CHAT, "anthropic:claude-sonnet-5-5", "google:gemini-3.5-flash-lite"]
)
async def test_each_provider_takes_a_conversation_of_several_turns_with_letters_and_board_calls(
    make_host, provider, name
):
    task = {"task_id": 1}
    work = [("task_claim", task), ("task_fact", task | {"kind": "fact", "statement": "So."}), ("task_submit", task)]
    provider.script += [
        Says([("task_open", {"title": "Leaves"}), ("submit", {"value": "A plan."}), ("task_board", {})]),
        Says([*work, ("post_letter", {"to": "lead", "text": "Have a look."})]),
        submits("Done."),
        submits("Brewed.", ("task_accept", task)),
    ]
    run = await (await make_host()).start(taskforce(), {"topic": "Brew.", "model": name})
    assert (await run.result()).complete
    assert (len(provider.seen[-1].results), "Have a look." in json.dumps(provider.seen[-1].body)) == (3, True)


@pytest.mark.parametrize("fault", [lambda api: api.out_of_quota(), lambda api: api.no_such_model("gpt-4o")])
async def test_member_is_not_left_out_for_want_of_quota_or_of_its_model(make_host, provider, fault):
    provider.script += [submits("one"), fault, submits("two"), submits("Tea.")]
    terms = {"topic": "Tea?", "model": CHAT, "rounds": 1, "members": [{}, {}]}
    await waiting_for(run := await (await make_host()).start(team_discussion(), terms), "recovery")
    await run.retry()
    done = await run.result()
    assert ([each.text for each in done.transcript], done.absent) == (["one", "two"], [])


async def test_chair_whose_conversation_begins_anew_is_given_the_statements_again(make_host, provider):
    provider.script += [submits("the only statement"), lambda api: api.too_long(), submits("Tea.")]
    terms = {"topic": "Tea?", "model": CHAT, "rounds": 1, "members": [{}]}
    await waiting_for(run := await (await make_host()).start(team_discussion(), terms), "recovery")
    await run.retry()
    await run.result()
    assert json.dumps(provider.seen[-1].body).count("the only statement") == 1
    assert [each.depth for each in await run.members()] == [0, 0]


@pytest.mark.parametrize("too_long", [False, True])
async def test_member_keeps_its_memory_under_another_model_unless_that_has_grown_too_long(
    make_host, provider, too_long
):
    provider.script += [
        submits("a secret"),
        lambda api: api.too_long() if too_long else api.out_of_quota(),
        submits("So."),
    ]
    wf = sittings({"member": "ann"}, {"member": "ann"})
    async with make_host(model=CHAT) as host:
        await waiting_for(run := await host.start(wf), "recovery")
    run = await (await make_host([wf], model="anthropic:claude-sonnet-5-5")).run(run.id)
    await run.retry()
    assert await run.result() == "So."
    assert ("a secret" in json.dumps(provider.seen[-1].body)) is not too_long
    assert (await run.members())[0].model == "anthropic:claude-sonnet-5-5"
