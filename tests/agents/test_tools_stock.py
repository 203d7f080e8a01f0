"""What all stock tools have in common, and the means by which their tests call them."""

import contextlib
import socket

import pytest

from desk import desk
from remit.engine import Retry, RunBlocked, RunFailed
from remit.engine.tools import Query, Resource, file_tools, git_tools, http_tools, mcp_tools, sql_tools
from remit.host import Host
from remit.host.testing import Call, ScriptedModel, Submit
from support import refused

FINE = Submit({"cents": 1})
TOKEN = "tok-8f3a91c2d7"
ORDER = {"order": Query("SELECT :id", "One order.", id=int)}
PAGE = {"page": Resource("pages/{id}", "One page.", id=int)}


class OnSqlite:
    """For tests to which the ledger is beside the point."""

    @pytest.fixture
    def remit_ledger(self, tmp_path):
        return str(tmp_path / "ledger.db")


class Corrected(str):
    """What a model was told in place of a result."""


async def started(host, tools, *calls, retries=0, submit=FINE):
    return await host.start(desk(tools, model=ScriptedModel([*calls, submit]), node={"retry": Retry(retries, 0)}))


async def answers(make_host, tools, *calls, **options):
    """What each call gives, in a real run."""
    async with make_host() as host:
        run = await started(host, tools, *calls, **options)
        await run.result()
        return [
            Corrected(each.content)
            if each.role == "correction"
            else (await host.artifact(each.content["evidence"]))["result"]
            for each in await run.conversation("assess")
            if each.role in ("correction", "result")
        ]


async def corrections(make_host, tools, *calls):
    told = await answers(make_host, tools, *calls)
    assert [type(each) for each in told] == [Corrected] * len(calls), told
    return told


async def stop(make_host, tools, *calls):
    """The code and the message of the error at which a run stops."""
    async with make_host() as host:
        with pytest.raises(RunBlocked) as blocked:
            await (await started(host, tools, *calls)).result()
    assert blocked.value.state.reason == "recovery"
    return f"{blocked.value.state.error.code}: {blocked.value.state.error.message}"


def stored(folder):
    return b"".join(path.read_bytes() for path in folder.glob("ledger.db*")).decode("latin-1")


@contextlib.contextmanager
def deaf_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


KINDS = {
    "files": lambda where, **options: file_tools(f"/srv/{where}", **options),
    "clones": lambda where, **options: git_tools(lambda ctx: f"/srv/{where}", **options),
    "sql": lambda where, **options: sql_tools(f"postgresql://me:{where}@db.invalid/shop", ORDER, **options),
    "http": lambda where, **options: http_tools(f"https://{where}.invalid", PAGE, headers={"Key": where}, **options),
    "mcp": lambda where, **options: mcp_tools(["serve", where], ["find"], env={"KEY": where}, **options),
}


@pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
def test_place_and_credentials_are_in_no_digest_but_tell_twins_apart(make):
    here, there = desk(make("here")), desk(make("there", timeout=3))
    assert here.digest == there.digest
    Host(workflows=[here, desk(make("here"))])
    with refused("E_DEFINITION", "one digest"):
        Host(workflows=[here, there])
    others = [make("here", prefix="old_"), *(make("here", authorize=fn) for fn in (lambda: True, bool_of))]
    assert len({here.digest, *(desk(each).digest for each in others)}) == 4


def bool_of(arguments):
    return bool(arguments)


def test_digest_holds_what_the_maker_fixed():
    queries = [
        ORDER["order"],
        Query("SELECT :id + 1", "One order.", id=int),
        Query("SELECT :id", "An order.", id=int),
        Query("SELECT :id", "One order.", id=str),
        Query("SELECT :id", "One order.", id=(int, 1)),
    ]
    resources = [PAGE["page"], Resource("drafts/{id}", "One page.", id=int), Resource("pages/{id}", "A page.", id=int)]
    tools = [
        *(sql_tools("shop.db", {"read": each}) for each in queries),
        *(http_tools("https://api.invalid", {"read": each}) for each in resources),
        *(file_tools(".", secrets=secrets) for secrets in (False, True)),
        *(mcp_tools(["serve"], names) for names in (["find"], ["find", "count"])),
    ]
    assert len({desk(each).digest for each in tools}) == len(tools)


@pytest.mark.parametrize("kind", ["files", "clones", "sql", "http"])
def test_upgrade_of_remit_changes_no_digest(kind):
    upgraded = KINDS[kind]("here")
    for each in upgraded:
        each.description, each.__wrapped__ = "Reworded.", lambda: "rewritten"
    assert desk(upgraded).digest == desk(KINDS[kind]("here")).digest


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: file_tools(None), "A root cannot be"),
        (lambda: file_tools(""), "A root cannot be"),
        (lambda: file_tools(".", secrets=[".env.example"]), "`secrets`"),
        (lambda: git_tools(".", prefix="my repo"), "tool's name"),
        (lambda: desk(file_tools("a"), file_tools("b")), "is taken"),
        (lambda: Query("SELECT :id", "One."), "`id` is not both"),
        (lambda: Query("SELECT 1", "One.", id=int), "`id` is not both"),
        (lambda: Query("SELECT :ctx", "One.", ctx=int), "parameter's name"),
        (lambda: Query("SELECT 1", ""), "description"),
        (lambda: sql_tools("shop.db", {"all": "SELECT 1"}), "Query("),
        (lambda: sql_tools(":memory:", ORDER), "cannot be read"),
        (lambda: sql_tools(f"postgresql://me:a@{TOKEN}@db.invalid/shop", ORDER), "cannot be read"),
        (lambda: sql_tools(f"postgresql://me:{TOKEN}/shop", ORDER), "cannot be read"),
        (lambda: sql_tools("mysql://db.invalid/shop", ORDER), "Only SQLite and PostgreSQL"),
        (lambda: Resource("../admin", "No."), "`..`"),
        (lambda: Resource("a/{b.c}", "No."), "brace"),
        (lambda: http_tools(f"https://api.invalid?key={TOKEN}", PAGE), "credentials"),
        (lambda: mcp_tools("uvx server", ["find"]), "as a list"),
        (lambda: mcp_tools(["serve", 8000], ["find"]), "as a list"),
        (lambda: mcp_tools(["serve"], ["find"], authorize=lambda query: "pay" not in query), "`query`"),
        (lambda: mcp_tools(["serve"], "find"), "must be listed"),
        (lambda: mcp_tools(["serve"], ["find"], env={"KEY": None}), "not text"),
        (lambda: mcp_tools(["serve"], ["find"], headers={"Key": TOKEN}), "takes `headers`"),
    ],
    ids=range(23),
)
def test_bad_definition_is_refused(make, words):
    with refused("E_DEFINITION", words) as caught:
        make()
    assert TOKEN not in str(caught.value)


class TestRuns(OnSqlite):
    async def test_authorize_is_asked_before_each_call(self, make_host, tmp_path):
        tools = file_tools(tmp_path, authorize=lambda path: path == ".")
        run = await started(await make_host(), tools, Call("list_files"), Call("read_file", path="ledger.db"))
        with pytest.raises(RunFailed, match="`read_file` was denied"):
            await run.result()


def test_heavy_libraries_wait_for_a_call_and_a_missing_one_names_its_command(bare_project):
    bare_project.write(
        "app.py",
        """
        import sys
        from remit.engine.tools import *

        file_tools("."), git_tools("."), http_tools("https://api.invalid", {}), sql_tools("postgresql://db.invalid", {})
        server = mcp_tools(["serve"], ["find"])
        print(sys.modules.keys() & {"httpx", "httpx2", "mcp", "psycopg", "pydantic_ai", "jsonschema"})

        from desk import desk
        from remit.host import BlockingHost
        from remit.host.scripted import ScriptedModel

        sys.modules["mcp"] = None
        with BlockingHost(model=ScriptedModel([])) as host:
            print(host.start(desk(server)).settled().error.message)
        """,
    )
    imported, message = bare_project.type("python app.py").stdout.splitlines()
    assert imported == "set()"
    assert "pip install 'mcp" in message
