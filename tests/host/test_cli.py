"""The command line, typed as a user would."""

import importlib.metadata
import json
import os
import pty
import re
import subprocess

import pytest

from remit.host.cli import build_app, main
from support import REMIT

APP = """
    from pydantic import BaseModel
    from remit.engine import Failure, Workflow

    class Order(BaseModel):
        id: str
        cents: int

    refund = Workflow("refund", input=Order, description="Refund an order.")

    @refund.node(title="Work out what is owed")
    def owed(requirement: Order) -> int:
        print("a node's own chatter")
        with open("calls", "a") as file:
            print("owed", file=file)
        if requirement.cents < 0:
            raise Failure("NOTHING_OWED", f"nothing for {requirement.id}", evidence=[requirement])
        return requirement.cents

    @refund.node
    def share(owed: int) -> float:
        return 100 / owed
"""

OTHER = """
    audit = Workflow("audit")

    @audit.node
    def look() -> str:
        return "fine"
"""


def order(cents, id="A"):
    return f"--input '{json.dumps({'id': id, 'cents': cents})}'"


@pytest.fixture
def shop(project):
    project.write("app.py", APP)
    return project


@pytest.fixture
def bare_shop(bare_project):
    bare_project.write("app.py", APP)
    return bare_project


def test_run_shows_progress_then_a_numbered_timeline(bare_shop):
    done = bare_shop.type(f"remit run app.py {order(4)}")
    assert re.search(r"created a ledger.*\n.* owed started\n.* owed succeeded\n.* share started\n", done.stderr)
    assert re.search(r"^1  Work out what is owed  succeeded  4 +\d+ ms\n2  share +succeeded  25.0 ", done.stdout, re.M)
    assert done.stdout.endswith("Result: 25.0\n")


def test_reads_need_no_code_and_take_a_prefix(shop):
    state = shop.json(f"remit run app.py {order(4)} --key A")
    (shop.folder / "app.py").unlink()
    assert shop.json(f"remit show {state['id'][:5]}") == state == shop.json("remit runs --status succeeded")[0]
    assert re.search(rf"{state['id']} +refund +succeeded .* A\n", shop.type("remit runs").stdout)
    assert shop.json(f"remit events {state['id']} --follow")[-1]["kind"] == "run.succeeded"
    assert shop.json(f"remit artifact {state['input_ref'][:10]}") == {"id": "A", "cents": 4}
    assert shop.json("remit runs --status failed") == []
    refusal = shop.json("remit show zzzzzzzz", 1)
    assert (list(refusal), refusal["code"]) == (["ok", "code", "error", "hint"], "E_NOT_FOUND")


def test_it_threw_so_fix_the_code_and_carry_on_with_one_command(shop):
    stopped = shop.type(f"remit run app.py {order(0)}", 3)
    assert "ZeroDivisionError" in stopped.stdout
    id, fix = re.search(r"Next: remit retry (\w+)\nAfter a fix to the code: (.*)", stopped.stdout).groups()
    assert shop.type(f"remit show {id}").stdout.endswith(f"{fix}\n")
    shop.edit("app.py", "100 / owed", "100 * owed")
    moved = shop.type(fix).stdout
    assert "node `share` changed.\n    Stands: owed" in moved
    assert moved.endswith("Result: 0.0\n")
    assert shop.lines("calls") == ["owed"]


def test_deploy_that_edits_one_workflow_strands_only_its_runs(shop):
    shop.write("app.py", APP + OTHER)
    edited = shop.json(f"remit run app.py:refund {order(4)} --detach")["id"]
    untouched = shop.json("remit run app.py:audit --detach")["id"]
    assert shop.json("remit check app.py")["ok"]
    shop.edit("app.py", "100 / owed", "200 / owed")
    check = shop.json("remit check app.py", 1)
    assert check["code"] == "WORKFLOW_CUTOVER_ACTIVE_REFERENCES"
    assert [(each["held"], each["changes"]) for each in check["definitions"]] == [
        (True, None),
        (False, "node `share` changed"),
    ]
    shop.type("remit worker app.py --until-idle")
    assert shop.json(f"remit show {untouched}")["result"] == "fine"
    shown = shop.type(f"remit show {edited}").stdout
    assert "node `share` changed" in shown
    assert shown.endswith(f"Next: remit upgrade app.py {edited}\n")
    assert "would move" in shop.type("remit upgrade app.py --all --dry-run").stdout
    assert [each["run_id"] for each in shop.json("remit upgrade app.py --all")] == [edited]
    shop.type("remit check app.py")
    assert shop.json(f"remit run app.py:refund {order(4)}")["result"] == 50


def test_run_picks_up_its_own_run_and_drives_no_other(bare_shop):
    shop = bare_shop
    mine, other = (shop.type(f"remit run app.py {order(cents)} --detach").stdout.strip() for cents in (4, 5))
    assert shop.json(f"remit run app.py {order(4)} --new")["id"] != mine
    assert shop.json(f"remit run app.py {order(4)}")["id"] == mine
    assert shop.json(f"remit show {other}")["status"] == "queued"
    keyed = shop.json(f"remit run app.py {order(8)} --key k")["id"]
    assert shop.json(f"remit run app.py {order(8)} --key k")["id"] == keyed
    assert shop.json(f"remit run app.py {order(9)} --key k", 1)["code"] == "E_KEY_CONFLICT"
    assert len(shop.lines("calls")) == 3


def test_commands_move_a_run_and_next_names_the_ledger(bare_shop):
    shop, at = bare_shop, "--ledger 'my ledger.db'"
    assert "remit init --ledger 'my ledger.db'" in shop.type(f"remit run app.py {order(0)} {at}", 1).stderr
    assert [shop.json(f"remit init {at}")["created"] for _ in range(2)] == [True, False]
    state = shop.json(f"remit run app.py {order(0)} {at}", 3)
    assert shop.json(state["next"])["status"] == "queued"
    paused = shop.json(f"remit pause {state['id']} {at} --by ops")
    assert shop.json(f"remit change-input {state['id']} {at} --input '{{}}'", 2)["code"] == "E_INPUT"
    shop.type(f"remit change-input {state['id']} {at} {order(5)}")
    shop.type(shop.json(paused["next"])["next"])
    assert shop.json(f"remit show {state['id']} {at}")["result"] == 20
    assert shop.json(f"remit cancel {state['id']} {at} --no-cleanup", 1)["code"] == "E_RUN_ENDED"
    assert not (shop.folder / ".remit").exists()


def test_users_text_stays_text_in_a_terminal(bare_shop):
    nasty = "\x1b]0;owned\x07[bold red]\x9b2J\u202e"
    bare_shop.write("in.json", json.dumps({"id": nasty, "cents": -1}))
    failed = bare_shop.type(f"remit run app.py --input @in.json --key '{nasty}'", 1)
    (state,) = bare_shop.json("remit runs")
    assert state["key"] == nasty
    texts = [failed.stdout, failed.stderr]
    texts += [bare_shop.type(f"remit {words}").stdout for words in ("runs", "runs --json", f"events {state['id']}")]
    for text in texts:
        assert not re.search("[\x1b\x07\x9b\u202e]", text)
        assert "[bold red]" in text


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ('--input \'{"id": "A",}\'', "at line 1, column 1"),
        ('--input \'{"id": "A"}\'', "field `cents` is missing"),
        ('--input \'{"id": "A", "cents": "lots"}\'', "field `cents` is invalid"),
        ('--input \'{"id": "A", "cents": NaN}\'', "field `cents` is NaN"),
        ('--input \'{"id": "A", "cents": 1, "cents": 2}\'', "'cents' occurs twice"),
        ('--input \'{"id": "\\ud800", "cents": 1}\'', "field `id` has a lone surrogate"),
        ("--input @nowhere.json", "nowhere.json cannot be read"),
        ("--input -", "Standard input is not valid JSON: it is empty"),
        ("", "field `id` is missing"),
        ("--inptu 1", "--inptu"),
    ],
)
def test_wrong_input_is_named_and_makes_no_run(bare_shop, given, words):
    said = bare_shop.type(f"remit run app.py {given}", 2).stderr
    assert words in said
    assert "Traceback" not in said
    assert not (bare_shop.folder / ".remit").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_input_file_is_read_as_editors_save_it(bare_shop, encoding):
    (bare_shop.folder / "in.json").write_text('\r\n{\r\n "id": "Zoë",\r\n "cents": 4\r\n}\r\n\r\n', encoding)
    assert bare_shop.json("remit run app.py --input @in.json")["input"] == {"id": "Zoë", "cents": 4}


@pytest.mark.parametrize(
    ("source", "target", "words"),
    [
        (APP, "missing.py", "no file missing.py"),
        (APP, "no.such_module", "no module or built-in no.such_module"),
        (APP, "app.py:nope", "no workflow or host called `nope`"),
        (APP + OTHER, "app.py", "app.py:refund"),
        ("x = 1", "app.py", "has no workflow"),
        ("import not_installed", "app", "app.py, line 1: ModuleNotFoundError"),
        ("def broken(:", "app.py", "SyntaxError"),
        (APP.replace("share(owed", "share(owd"), "app.py", "app.py, line 20: Node `share`"),
    ],
    ids=range(8),
)
def test_wrong_target_is_named(bare_project, source, target, words):
    bare_project.write("app.py", source)
    said = bare_project.type(f"remit run {target}", 2).stderr
    assert words in said
    assert "Traceback" not in said


def test_targets_own_host_gives_its_deps_and_ledger(bare_project):
    (bare_project.folder / "shop").mkdir()
    bare_project.write("shop/__init__.py", "")
    bare_project.write(
        "shop/flows.py", "from remit.engine import Workflow\nwf = Workflow('w')\nwf.node(lambda ctx: ctx.deps, id='a')"
    )
    bare_project.write(
        "shop/app.py",
        "from remit.host import Host\nfrom .flows import wf\nh = Host('own.db', workflows=[wf], deps=7, create=True)",
    )
    assert (
        bare_project.json("remit run shop.app --detach")["next"] == "remit worker shop.app --until-idle --ledger own.db"
    )
    assert bare_project.json("remit run shop/app.py:wf")["result"] == 7
    assert len(bare_project.json("remit runs --ledger own.db")) == 1


def test_workflows_lists_a_target_or_the_built_ins(bare_shop):
    (entry,) = bare_shop.json("remit workflows app.py")
    assert (entry["id"], entry["description"], entry["input_schema"]["required"]) == (
        "refund",
        "Refund an order.",
        ["id", "cents"],
    )
    assert "evidence-summary" in bare_shop.type("remit workflows").stdout
    text = json.dumps({"source_id": "s", "text": "The ledger keeps every output on disk."})
    assert bare_shop.json(f"remit run evidence-summary --input '{text}'")["result"]["source_id"] == "s"


def test_terminal_shows_the_timeline_live(bare_shop):
    bare_shop.edit(
        "app.py",
        "def share(owed: int) -> float:",
        "def share(owed: int, ctx) -> float:\n    ctx.progress(3, 9); input()",
    )
    ours, theirs = pty.openpty()
    command = [REMIT, "run", "app.py", "--input", '{"id": "A", "cents": 4}']
    env = bare_shop.env | {"TERM": "xterm"}
    with subprocess.Popen(
        command, cwd=bare_shop.folder, env=env, stdin=subprocess.PIPE, stdout=theirs, stderr=theirs
    ) as run:
        os.close(theirs)
        screen = b""
        while b"3 of 9" not in screen:
            screen += os.read(ours, 4096)
        run.stdin.write(b"\n")
        run.stdin.flush()
        while b"Result: 25.0" not in screen:
            screen += os.read(ours, 4096)
    os.close(ours)
    assert run.returncode == 0


def test_help_loads_no_database_or_validation_library(bare_project):
    done = bare_project.type("python -X importtime -c \"from remit.host.cli import main; main(['--help'])\"")
    assert "change-input" in done.stdout
    assert not re.search("sqlalchemy|pydantic", done.stderr)


def test_listing_runs_loads_only_what_reading_needs(bare_shop):
    bare_shop.type(f"remit run app.py {order(4)}")
    bare_shop.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = set(re.findall(r"\| +([\w.]+)$", bare_shop.type("remit runs").stderr, re.M))
    libraries = {name.partition(".")[0] for name in loaded} & set(importlib.metadata.packages_distributions())
    assert {"sqlalchemy", "pydantic"} <= libraries
    assert not libraries & {"alembic", "cronsim", "fastapi", "httpx", "jsonschema", "opentelemetry", "psycopg"}
    assert not libraries & {"pydantic_ai", "rich", "structlog", "tenacity"}
    unused = r"workflows|engine\.(agent|flow|tools)|delivery\.(adapters|executor)|owner\.board\.board"
    unused += r"|host\.(care|web|cli\.foreground)"
    assert not [name for name in loaded if re.match(rf"remit\.({unused})\b", name)]


def test_every_argument_and_option_has_help():
    def undescribed(app):
        for command in (app[name] for name in app if not name.startswith("-")):
            arguments = command.assemble_argument_collection(parse_docstring=True) if command.default_command else ()
            yield from ((command.name, each.name) for each in arguments if each.show and not each.parameter.help)
            yield from undescribed(command)

    assert list(undescribed(build_app())) == []


@pytest.mark.parametrize(
    ("words", "way_out"),
    [
        ("run app.py 5", "An input goes after --input."),
        ("run app.py --input 2027-03-14", "Text needs its own quotes"),
        ("upgrade h5xk2wq7", "remit upgrade app.py RUN"),
    ],
)
def test_first_mistakes_name_the_way_out(words, way_out, capsys):
    assert main(words.split()) == 2
    assert way_out in capsys.readouterr().err


def test_token_makes_no_ledger(bare_project):
    assert bare_project.json("remit token create dana --role viewer", 1)["code"] == "E_NO_LEDGER"
    assert not (bare_project.folder / ".remit").exists()


@pytest.mark.parametrize(
    "command", ["task open app.py Title --detach", "upgrade app.py --all", "say app.py Hi --detach"]
)
def test_allow_is_refused_where_it_would_do_nothing(command, capsys):
    assert main([*command.split(), "--allow", "pay"]) == 2
    assert "Give it to the worker" in capsys.readouterr().err


def test_next_names_a_workflow_that_the_modules_host_does_not_list(bare_shop):
    bare_shop.write("app.py", f"{APP}{OTHER}\n    from remit.host import Host\n    host = Host(workflows=[refund])")
    state = bare_shop.json("remit run app.py:audit --detach")
    bare_shop.type(state["next"])
    assert bare_shop.json(f"remit show {state['id']}")["result"] == "fine"
