"""The reference pages name all that the product has, and nothing else. A failure shows the text to put in the page."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import Any

import pytest
from pydantic import BaseModel

from remit.delivery import Effects
from remit.engine import Context, Run, Team, Workflow
from remit.engine.runs.reading.state import View
from remit.host import Host
from remit.host.cli import COMMANDS
from remit.host.tokens import Tokens
from remit.owner import Board, LedgerView, Task

ROOT = Path(__file__).parent.parent
MODULES = (
    "engine engine.tools delivery delivery.adapters owner workflows workflows.teams "
    "host host.testing host.web host.channels host.care"
)
CALLS = {
    "wf": Workflow,
    "host": Host,
    "run": Run,
    "task": Task,
    "board": Board,
    "host.effects": Effects,
    "host.tokens": Tokens,
    "ctx": Context,
    "ctx.ledger": LedgerView,
    "ctx.team": Team,
}
# Shared by remit's own folders, and promised to nobody.
INTERNAL = {
    Workflow: "children depth plan planned read_result result_type",
    Host: "assembly ledger submit submit_many submit_task",
    Team: "head",
}
# remit makes these, so their constructors are nothing to a user.
HANDED_OUT = (
    "Adapter BlockingHost BlockingRun Board Context Effects LedgerView Mismatch Node OwnerContract Page ProcessTimeout "
    "Run RunBlocked RunCancelled RunFailed StageView Task TaskBlocked TaskCancelled Team Tool"
)


def page(name):
    return (ROOT / "docs" / name).read_text()


def rows(text):
    """The cells of each row of each table, but for the headings."""
    lines = re.findall(r"^\| (.*) \|$(?!\n\|-)", text, re.M)
    return [re.split(r" (?<!\\)\| ", line) for line in lines]


def listed(heading):
    section = re.search(rf"^##+ `{re.escape(heading)}`\n(.*?)(?=^##|\Z)", page("reference.md"), re.S | re.M)[1]
    return sorted(text for cells in rows(section) for text in re.findall("`([^`]+)`", cells[0]))


def default(value):
    if value in (str, Any):
        return value.__name__
    text = repr(value).replace("'", '"')
    is_plain = isinstance(value, str | int | float | tuple | list | None) and len(text) < 30
    return text if is_plain else "…"


def parameters(thing):
    if inspect.isclass(thing) and issubclass(thing, View):
        return list(thing.model_fields)
    if inspect.isclass(thing) and issubclass(thing, BaseModel):
        fields = thing.model_fields.items()
        return [
            name if field.is_required() else f"{name}={default(field.get_default(call_default_factory=True))}"
            for name, field in fields
            if name != "kind" or field.is_required()
        ]
    found = []
    for each in inspect.signature(thing).parameters.values():
        if each.name == "kind" and each.default is not each.empty:  # It only tags the JSON.
            continue
        if each.kind == each.KEYWORD_ONLY and not any(text.startswith("*") for text in found):
            found.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        found.append(stars + each.name + ("" if each.default is each.empty else f"={default(each.default)}"))
    return [text for text in found if text != "self"]


def written(name, thing):
    """As the page writes it."""
    if name in HANDED_OUT.split() or not (inspect.isclass(thing) or inspect.isfunction(thing)):
        return name
    return f"{'await ' * inspect.iscoroutinefunction(thing)}{name}({', '.join(parameters(thing))})"


def names_of(module):
    found = import_module(f"remit.{module}")
    names = set(found.__all__)
    if module == "delivery":  # It repeats some of these.
        names -= set(import_module("remit.delivery.adapters").__all__)
    return {name: written(name, getattr(found, name)) for name in names}


def calls_of(kind):
    members = {name: each for name, each in inspect.getmembers(kind) if not name.startswith("_")}
    assigned = (
        re.findall(r"^ {8}self\.([a-z]\w*) = ", inspect.getsource(kind.__init__), re.M) if kind is Context else []
    )
    members |= dict.fromkeys(assigned)
    return {name: written(name, each) for name, each in members.items() if name not in INTERNAL.get(kind, "").split()}


@pytest.mark.parametrize("module", MODULES.split())
def test_reference_has_each_public_name_with_its_parameters(module):
    assert listed(f"remit.{module}") == sorted(names_of(module).values())


@pytest.mark.parametrize("handle", CALLS)
def test_reference_has_each_public_call_with_its_parameters(handle):
    assert listed(handle) == sorted(calls_of(CALLS[handle]).values())


def test_reference_has_each_module_that_declares_public_names():
    declaring = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in sources()
        if path.name in ("__init__.py", "testing.py") and "\n__all__ = " in path.read_text()
    }
    assert declaring - {"engine.digest"} == set(MODULES.split())


def test_each_row_of_the_reference_says_what_it_is_and_where_it_is_taught():
    for names, meaning, link in rows(page("reference.md")):
        assert meaning.strip(), names
        assert re.fullmatch(r"\[.+\]\(.+\.md.*\)", link), names


def test_command_line_page_has_each_command():
    commands = {name for group in COMMANDS.values() for name in group}
    assert commands == set(re.findall(r"^\| `remit ([\w-]+)", page("cli.md"), re.M))


def sources():
    return [path for typed in ROOT.glob("*/py.typed") for path in typed.parent.rglob("*.py")]


def codes_in(path):
    """remit's own begin with a prefix. Those of the built-in workflows are as any user's: two capital words or more."""
    pattern = r"(E|W|WORKFLOW)(_[A-Z]+)+"
    if path.is_relative_to(ROOT / "workflows"):
        pattern = r"(?!REMIT_|GITHUB_|BUILT_INS)[A-Z]+(_[A-Z]+)+"
    return {found[1] for found in re.finditer(rf'(?<!startswith\()"({pattern})"', path.read_text())}


def test_error_page_has_each_code_that_the_source_gives():
    documented = {code for cells in rows(page("errors.md")) for code in re.findall(r"`([A-Z_]+)`", cells[0])}
    assert documented == {code for path in sources() for code in codes_in(path)}
