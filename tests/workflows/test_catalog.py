"""The catalog lists the built-ins, and `remit.toml` replaces them or turns them off."""

import ast
import json
from pathlib import Path

import pytest

import remit.workflows
from remit.workflows import Config, Table, built_in, built_ins, catalog
from support import refused

NOTE = json.dumps({"source_id": "s", "text": "The ledger keeps every output on disk."})


def config(tmp_path, text, encoding="utf-8"):
    (tmp_path / "remit.toml").write_bytes(text.encode(encoding))
    return tmp_path / "remit.toml"


def test_w1_each_entry_has_its_purpose_and_schema_even_when_turned_off(tmp_path):
    ids = [entry.id for entry in catalog(config(tmp_path, ""))]
    entries = catalog(config(tmp_path, "[workflows]\n" + "".join(f"{id} = false\n" for id in ids)))
    assert "evidence-summary" in ids
    for entry in entries:
        assert all([entry.purpose, entry.use_when, entry.avoid_when, entry.input_schema["properties"]])
        assert "turned off" in entry.unavailable
    assert built_ins(tmp_path / "remit.toml") == []


def test_turned_off_built_in_is_refused_from_anywhere_in_the_project(bare_project):
    bare_project.write("remit.toml", "[workflows]\nevidence-summary = false")
    bare_project.write("pyproject.toml", "")
    bare_project.folder /= "below"
    bare_project.folder.mkdir()
    refusal = bare_project.json(f"remit run evidence-summary --input '{NOTE}'", 1)
    assert refusal["code"] == "WORKFLOW_UNAVAILABLE"
    assert "Remove `evidence-summary = false`" in refusal["hint"]


def test_replacement_runs_under_the_id(bare_project):
    bare_project.write("remit.toml", '[workflows]\nevidence-summary = "mine:first"')
    bare_project.write(
        "mine.py",
        """
        from remit.engine import Workflow
        first = Workflow("evidence-summary", input=str, description="The first word.")
        first.node(lambda requirement: requirement.split()[0], id="word")
        """,
    )
    assert bare_project.json("""remit run evidence-summary --input '"a b"'""")["result"] == "a"
    entry = bare_project.json("remit workflows")[0]
    assert (entry["purpose"], entry["replaced_by"]) == ("The first word.", "mine:first")
    assert entry["input_schema"] == {"type": "string"}


def test_file_is_a_target_that_holds_every_built_in(bare_project):
    bare_project.write("remit.toml", "")
    run = bare_project.json(f"remit run remit.toml:evidence-summary --input '{NOTE}' --detach")
    bare_project.type("remit worker remit.toml --until-idle")
    assert bare_project.json(f"remit show {run['id']}")["status"] == "succeeded"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[workflow]", "Did you mean `workflows`?"),
        ("workflows = 3", "not a table"),
        ("[workflows]\nevidence_summary = false", "Did you mean `evidence-summary`?"),
        ('[workflows]\nevidence-summary = "off"', "Give false"),
        ('[workflows]\nevidence-summary = "json:nothing"', "cannot be imported"),
        ('[workflows]\nevidence-summary = "math:pi"', 'Name a `Workflow("evidence-summary")`'),
        ("\n[workflows", "not valid TOML"),
    ],
)
def test_fault_in_the_file_is_named_with_its_fix(tmp_path, monkeypatch, text, words):
    monkeypatch.syspath_prepend(tmp_path)
    with refused("E_CONFIG", "remit.toml", words):
        built_in("evidence-summary", config(tmp_path, text))


def test_file_reads_the_same_as_windows_saves_it(tmp_path):
    class Mine(Table):
        rounds: int
        text: str = ""

    text = '[mine]\nrounds = 2\ntext = """é\nb"""\n'
    saved = config(tmp_path, text.replace("\n", "\r\n"), "utf-8-sig")
    assert Config.load(saved).table("mine", Mine) == Mine(rounds=2, text="é\nb")
    with refused("E_CONFIG", "Save it as UTF-8"):
        Config.load(config(tmp_path, text, "utf-16"))
    with refused("E_CONFIG", "no key 'round'", "Did you mean `rounds`?"):
        Config.load(config(tmp_path, "[mine]\nround = 2")).table("mine", Mine)
    with refused("E_CONFIG", "[mine] lacks `rounds`"):
        Config.load(config(tmp_path, "")).table("mine", Mine)


def test_built_ins_import_only_public_names():
    root = Path(remit.workflows.__file__).parent
    modules = set()
    for file in (file for file in root.rglob("*.py") if file.name != "__init__.py"):
        depth = len(file.relative_to(root).parts)
        nodes = ast.walk(ast.parse(file.read_text()))
        modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.level > depth}
    assert {"engine", "owner"} <= modules <= {"engine", "engine.tools", "delivery", "delivery.adapters", "owner"}
