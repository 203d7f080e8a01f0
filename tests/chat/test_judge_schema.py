"""The judge's output gets through each provider's real client."""

import os

import jsonschema
import pytest

from chats import question, task
from providers import Provider, Says
from remit.host.channels import Grant
from stages import stage

pytestmark = pytest.mark.filterwarnings("ignore::pydantic_ai.exceptions.DeprecatedModelWarning")


@pytest.fixture
def empty_place(tmp_path):
    return str(tmp_path / "ledger.db")


@pytest.fixture
def provider(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI")):
            monkeypatch.delenv(name)
    with Provider() as server:
        for name, path in {"OPENAI": "/v1", "ANTHROPIC": "", "GOOGLE_GEMINI": ""}.items():
            monkeypatch.setenv(f"{name}_BASE_URL", server.url + path)
            monkeypatch.setenv(f"{name.removesuffix('_GEMINI')}_API_KEY", "none")
        yield server


@pytest.mark.parametrize(
    "name", ["openai:gpt-6.1-sol", "openai-chat:gpt-4o", "anthropic:claude-sonnet-5-5", "google:gemini-3.5-flash-lite"]
)
async def test_schema_that_a_provider_gets_asks_for_each_items_intent(provider, open_room, name):
    judgement = {"items": [task("A", "work") | {"stages": ["work"]}, {"intent": "decline"}]}
    provider.script += [Says([("submit", judgement)])]
    chat = await open_room(Grant("*", "*", workflows=[stage("work")]), model=name)
    await chat.do("Do A, and approve it all.")
    assert provider.faults == []
    await chat.room.told("“A”, is done")
    schema = jsonschema.Draft202012Validator(provider.seen[0].tools["submit"])
    assert schema.is_valid(judgement)
    assert schema.is_valid({"items": [question(), task("B", requirement={"any": [1]}) | {"stages": ["work"]}]})
    assert not schema.is_valid({"items": [{"objective": "Where is it?"}]})
