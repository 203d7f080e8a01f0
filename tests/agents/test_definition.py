"""What is refused when an agent is defined, and what its digest covers."""

from functools import partial

import pytest

from desk import desk, lookup_tool
from remit.engine import Agent, Workflow, tool
from remit.host import Host
from remit.host.testing import ScriptedModel
from support import refused


def open_file(file: type): ...


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Agent(" "), "no instructions"),
        (lambda: desk(lambda: 1), "cannot be a tool's name"),
        (lambda: desk(tool(lambda: 1, name="submit")), "`submit` is taken"),
        (lambda: desk(lookup_tool(), lookup_tool()), "`lookup` is taken"),
        (lambda: desk(tool(lambda *paths: 1, name="many")), "cannot be passed by name"),
        (lambda: desk(open_file), "no JSON Schema"),
        (lambda: desk("lookup"), "needs a function"),
        (lambda: desk(ground=["lookup"]), "not a tool of this agent"),
        (lambda: desk(max_steps=0), "max_steps"),
        (lambda: desk(model=7), "cannot be a model"),
        (lambda: desk(check=lambda output, extra: None), "nothing can be given for `extra`"),
        (lambda: desk(output=None), "cannot be None"),
        (lambda: desk(check=False), "cannot be False"),
        (lambda: desk(max), "named parameters"),
        (lambda: lookup_tool(description=5), "cannot be 5"),
        (lambda: lookup_tool(authorize=False), "cannot be False"),
        (lambda: lookup_tool(authorize=lambda oder: "B2" not in oder), "nothing can be given for `oder`"),
        (lambda: lookup_tool(safe=True), "no option `safe`"),
        (lambda: Workflow("w").agent(print), "not an agent"),
        (lambda: Host(model=ScriptedModel), "cannot be a model"),
    ],
    ids=range(20),
)
def test_bad_definition_is_refused(make, words):
    with refused("E_DEFINITION", words):
        make()


def test_digest_covers_what_the_model_is_told_and_not_its_budget():
    plain = desk(lookup_tool()).digest
    same = [desk(lookup_tool(parallel=True), max_steps=3, timeout=9, max_tokens=5, model=ScriptedModel([]))]
    others = [
        desk(lookup_tool(), instructions="Be generous."),
        desk(lookup_tool(description="Another prompt.")),
        desk(lookup_tool(authorize=lambda: True)),
        desk(lookup_tool(verify=lambda: True)),
        desk(tool(lambda order: 1, name="lookup", description="Look an order up.")),
        desk(lookup_tool(), model="openai:gpt-4o"),
        desk(lookup_tool(), output=int),
        desk(lookup_tool(), check=lambda output: None),
        desk(lookup_tool(), ground=["lookup"]),
        desk(lookup_tool(), may_ask=True),
    ]
    assert {each.digest for each in same} == {plain}
    assert len({plain, *(each.digest for each in others)}) == len(others) + 1


def test_layout_of_a_prompt_is_in_no_digest():
    texts = "Look.", "Look.\n    ", "\n    Look.  \n    "
    assert len({desk(lookup_tool(description=text), instructions=text).digest for text in texts}) == 1


def test_partial_is_described_by_its_function():
    assert tool(partial(lookup_tool().__wrapped__, order="A17"), name="a17").description == "Look an order up."


def test_two_agents_with_one_digest_and_different_bindings_are_told_apart():
    with refused("E_DEFINITION", "one digest"):
        Host(workflows=[desk(lookup_tool(["here"])), desk(lookup_tool(["there"]))])


def test_annotations_written_as_text_find_local_types():
    from pydantic import BaseModel

    class Local(BaseModel):
        name: str

    @tool
    def greet(who: "Local") -> "Local":
        return who

    assert desk(greet).digest
    assert greet.schema["required"] == ["who"]
    assert greet(Local(name="a")).name == "a"


def test_workflow_without_agents_never_imports_pydantic_ai(bare_project):
    bare_project.write(
        "app.py",
        """
        import sys
        from remit.engine import Agent, Workflow
        from remit.host import BlockingHost

        plain, unused = Workflow("plain"), Workflow("unused")
        plain.node(lambda: 1, id="one")
        unused.agent(Agent("Think.", model="openai:gpt-4o"), id="think")(lambda: "")
        with BlockingHost(workflows=[unused]) as host:
            print(host.start(plain).result(), [name for name in sys.modules if name.startswith("pydantic_ai")])
        """,
    )
    assert bare_project.type("python app.py").stdout == "1 []\n"
