"""The providers' real clients, against a server on loopback that follows their APIs."""

import json
import logging
import os

import jsonschema
import pytest
from pydantic import BaseModel
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from desk import ORDERS, Verdict, desk, lookup_tool, said
from providers import DROP, SIGNATURE, Provider, Raw, Says
from remit.engine import Retry
from remit.owner import Decision
from support import Gate, until, wait_until, waiting_for

KEY = "sk-do-not-store-0123456789"
CHAT, CLAUDE, GEMINI = "openai-chat:gpt-4o", "anthropic:claude-sonnet-5-5", "google:gemini-3.5-flash-lite"
MAIN = ["openai:gpt-6.1-sol", CHAT, CLAUDE]
LOOK = Says([("lookup", {"order": order}) for order in ORDERS])
FINE = Says([("submit", {"cents": 1, "because": []})])

# Whether a name is deprecated depends on the date and on the release of pydantic-ai.
pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")
each_main = pytest.mark.parametrize("name", MAIN)


@pytest.fixture
def empty_place(tmp_path):
    return str(tmp_path / "ledger.db")


@pytest.fixture(autouse=True)
def provider(monkeypatch, tmp_path, caplog):
    """Every test also shows that its requests were valid, its clients were closed, and its key went nowhere else."""
    caplog.set_level(logging.DEBUG, "remit")
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA")):
            monkeypatch.delenv(name)
    with Provider() as server:
        for name, path in {"OPENAI": "/v1", "OLLAMA": "/v1", "ANTHROPIC": "", "GOOGLE_GEMINI": ""}.items():
            monkeypatch.setenv(f"{name}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{name.removesuffix('_GEMINI')}_API_KEY", KEY)
        yield server
        wait_until(lambda: not server.connections)
    assert server.faults == []
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("ledger.db*"))
    logged = "".join(each.getMessage() for each in caplog.get_records("call"))
    assert (KEY[3:].encode() in stored, KEY[3:] in logged) == (False, False)


@pytest.mark.parametrize("name", [*MAIN, GEMINI, "ollama:qwen3"])
async def test_calls_and_signatures_survive_a_restart(make_host, crash_at, provider, name):
    provider.script += [LOOK, FINE]
    calls, crash = [], crash_at("after:agent.called")
    run = await (await make_host(model=name)).start(wf := desk(lookup_tool(calls)))
    await crash
    run = await (await make_host([wf], model=name)).run(run.id)
    assert ((await run.result())["cents"], calls) == (1, list(ORDERS))
    _, second = provider.seen
    assert [text in str(result) for text, (_, result) in zip(ORDERS.values(), second.results, strict=True)] == [
        True
    ] * 2
    assert (second.model, second.signatures) == (name.partition(":")[2], [SIGNATURE] * provider.api.signs)
    assert "Decide what is owed." in json.dumps(second.body)
    assert all(KEY in headers for headers in provider.headers)
    usage = (await run.state()).usage
    assert (usage.steps, usage.input_tokens, usage.output_tokens) == (2, 200, 14)


async def test_compatible_server_needs_only_its_url(make_host, provider, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("REMIT_MODEL", "openai-chat:some/model:7b")
    provider.script += [FINE]
    await (await (await make_host()).start(desk())).result()
    assert provider.seen[0].model == "some/model:7b"


async def test_models_own_settings_are_sent(make_host, provider):
    provider.script += [LOOK, FINE]
    model = AnthropicModel("claude-sonnet-5-5", settings={"thinking": "low", "max_tokens": 8000})
    await (await (await make_host(model=model)).start(desk(lookup_tool()))).result()
    assert (provider.seen[1].body["max_tokens"], provider.seen[1].signatures) == (8000, [SIGNATURE])
    assert "thinking" in provider.seen[1].body


@each_main
async def test_rate_limit_is_a_stored_retry_after_the_providers_delay(make_host, clock, provider, name):
    provider.script += [LOOK, lambda api: api.rate_limited()._replace(headers={"Retry-After": 600}), FINE]
    async with make_host(model=name) as host:
        run = await host.start(wf := desk(lookup_tool(), max_steps=2))
        state = await waiting_for(run, "retry")
    assert 570 < (state.due_at - clock.now()).total_seconds() <= 600
    assert (state.error.code, state.usage.steps, len(provider.seen)) == ("E_TRANSIENT", 1, 2)
    run = await (await make_host([wf], model=name)).run(run.id)
    await clock.advance(600)
    await run.result()
    assert (len(provider.seen), provider.seen[1].body) == (3, provider.seen[2].body)


HTML = "<html>Bad gateway</html>"
PASSING = {
    "500": lambda api: api.error(500, "The server had an error."),
    "529": lambda api: api.error(529, "Overloaded"),
    "502 from a proxy": Raw(502, HTML, {"Content-Type": "text/html"}),
    "dropped": DROP,
    "cut short": Raw(200, '{"id": ', {"Content-Length": 500, "Connection": "close"}),
    "not JSON": Raw(200, HTML),
    "a web page": Raw(200, HTML, {"Content-Type": "text/html"}),
    "other JSON": Raw(200, {"status": "ok"}),
}


@each_main
@pytest.mark.parametrize("fault", PASSING)
async def test_passing_fault_is_one_request_and_a_stored_retry(make_host, provider, name, fault):
    provider.script += [PASSING[fault], FINE]
    run = await (await make_host(model=name)).start(desk(node={"retry": Retry(delay=600)}))

    async def stopped():
        return (state := await run.state()).status not in ("queued", "running") and state

    state = await until(stopped)
    assert (state.reason, state.error.code, state.usage.steps, len(provider.seen)) == ("retry", "E_TRANSIENT", 0, 1)
    await run.retry()
    await run.result()


@each_main
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (lambda api: api.out_of_quota(), "E_MODEL_REFUSED"),
        (lambda api: api.error(401, f"Incorrect API key provided: {KEY[3:]}"), "E_MODEL_AUTH"),
        (lambda api: api.error(400, f"Bad header: {KEY}"), "E_MODEL_REFUSED"),
    ],
    ids=["quota", "401", "400"],
)
async def test_lasting_fault_waits_for_a_person_and_the_conversation_goes_on(make_host, provider, name, fault, code):
    provider.script += [LOOK, fault, FINE]
    run = await (await make_host(model=name)).start(desk(lookup_tool()))
    state = await run.settled()
    assert (state.reason, state.error.code, state.due_at, len(provider.seen)) == ("recovery", code, None, 2)
    await run.retry()
    await run.result()
    assert len(provider.seen[2].results) == 2


@each_main
async def test_retry_after_too_long_a_context_begins_a_new_conversation(make_host, provider, name):
    provider.script += [LOOK, lambda api: api.too_long(), FINE]
    run = await (await make_host(model=name)).start(desk(lookup_tool()))
    assert (await run.settled()).error.code == "E_MODEL_CONTEXT"
    await run.retry()
    await run.result()
    assert (provider.seen[2].calls, (await run.state()).usage.steps) == ([], 2)


@each_main
@pytest.mark.parametrize("cut_off", [True, False])
async def test_arguments_that_are_cut_off_are_corrected(make_host, provider, name, cut_off):
    provider.script += [Says([("lookup", {"order": "B2"}), ("lookup", '{"order": "A1')], cut_off), FINE]
    calls = []
    run = await (await make_host(model=name)).start(desk(lookup_tool(calls)))
    await run.result()
    assert (calls, len(await said(run, "correction")), len(provider.seen[1].results)) == (["B2"], 1, 2)


@each_main
async def test_wrong_model_name_is_mended(make_host, provider, monkeypatch, name):
    provider.script += [lambda api: api.no_such_model(provider.seen[0].model), FINE]
    monkeypatch.setenv("REMIT_MODEL", f"{name}-typo")
    run = await (await make_host()).start(desk())
    error = (await run.settled()).error
    assert (error.code, "-typo" in error.message) == ("E_MODEL_REFUSED", True)
    monkeypatch.setenv("REMIT_MODEL", name)
    await run.retry()
    await run.result()
    assert provider.seen[1].model == name.partition(":")[2]


async def test_model_that_never_replied_can_be_replaced(make_host, provider, monkeypatch):
    provider.script += [DROP, FINE]
    monkeypatch.setenv("REMIT_MODEL", "ollama:qwen3")
    run = await (await make_host()).start(desk(node={"retry": Retry(attempts=0)}))
    assert (await run.settled()).error.code == "E_TRANSIENT"
    monkeypatch.setenv("REMIT_MODEL", CHAT)
    await run.retry()
    await run.result()
    assert [seen.model for seen in provider.seen] == ["qwen3", "gpt-4o"]


async def test_slow_set_up_is_neither_on_the_loop_nor_working_time(make_host, provider, monkeypatch):
    provider.script += [FINE]
    gate, make = Gate(), OpenAIProvider.__init__
    monkeypatch.setattr(OpenAIProvider, "__init__", lambda self: gate.wait() or make(self))
    host = await make_host(model=CHAT, lease=10**6)
    run = await host.start(desk())
    await gate.reached()
    host.settings.clock.ahead_ms += 3_600_000
    gate.open()
    await run.result()
    assert (await run.state()).usage.working_ms < 120_000


def chat(**settings):
    return OpenAIChatModel("gpt-4o", provider=OpenAIProvider(**settings))


KEYED = {
    "openai": lambda url: chat(base_url=url, api_key=KEY),
    "anthropic": lambda url: AnthropicModel("claude-sonnet-5-5", provider=AnthropicProvider(base_url=url, api_key=KEY)),
    "gemini": lambda url: GoogleModel("gemini-3.5-flash-lite", provider=GoogleProvider(base_url=url, api_key=KEY)),
    "fallback": lambda url: FallbackModel(chat(base_url=url, api_key=KEY)),
    "header": lambda url: OpenAIChatModel("gpt-4o", settings={"extra_headers": {"X-Gateway": KEY}}),
    "password": lambda url: chat(base_url=url.replace("//", f"//me:{KEY}@")),
    "path": lambda url: chat(base_url=f"{url}/{KEY}/v1"),
}


@pytest.mark.parametrize("place", KEYED)
async def test_key_that_a_server_echoes_is_not_stored(make_host, provider, monkeypatch, place):
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)
    echo = {"error": {"message": f"Cannot serve {KEY} today."}}
    provider.script += [LOOK, Raw(503, echo, {"Retry-After": 0}), Raw(200, f"<p>{KEY}</p>"), Raw(400, echo)]
    run = await (await make_host(model=KEYED[place](provider.url))).start(
        desk(lookup_tool(), node={"retry": Retry(delay=0)})
    )
    error = (await run.settled()).error
    assert (error.code, "Cannot serve *** today" in error.message, provider.script) == ("E_MODEL_REFUSED", True, [])


def test_command_line_shows_no_key_and_leaves_no_client_open(provider, project):
    provider.script += [LOOK, lambda api: api.error(401, f"Incorrect API key provided: {KEY}")]
    project.write("app.py", "from desk import desk, lookup_tool\n\nwf = desk(lookup_tool())")
    project.env |= {"REMIT_MODEL": CHAT, "PYTHONWARNINGS": "always::ResourceWarning"}
    ran = project.type("remit run app.py --input 1", status=3)
    assert "E_MODEL_AUTH" in ran.stdout
    assert (KEY in ran.stdout + ran.stderr, "ResourceWarning" in ran.stderr) == (False, False)


class Tree(BaseModel):
    name: str
    children: "list[Tree]"


class Report(BaseModel):
    verdict: Verdict
    counts: dict[str, int]
    span: tuple[int, int] | None


TREE = {"name": "a", "children": [{"name": "b", "children": []}]}
REPORT = {"verdict": {"cents": 1, "because": []}, "counts": {"a": 1}, "span": [1, 2]}
OUTPUTS = [
    (Tree, {"value": TREE}),
    (Report, REPORT),
    (list[Tree], {"value": [TREE]}),
    (Tree | Report, {"value": REPORT}),
    (dict[str, int], {"value": {"a": 1}}),
    (Decision, {"value": {"kind": "revise", "stages": [{"workflow": "report"}]}}),
]


@pytest.mark.parametrize("name", [*MAIN, GEMINI])
async def test_output_types_go_out_as_schemas_that_admit_their_values(make_host, provider, name):
    host = await make_host(model=name)
    for output, arguments in OUTPUTS:
        provider.script += [Says([("submit", arguments)])]
        await (await host.start(desk(output=output))).result()
        schema = jsonschema.Draft202012Validator(provider.seen[-1].tools["submit"])
        assert (schema.is_valid(arguments), schema.is_valid(dict.fromkeys(arguments, 7))) == (True, False)
    assert not schema.is_valid({"value": {"reason": "a decision needs its kind"}})
