"""What a definition accepts and refuses."""

import functools
import socket
from collections.abc import Callable

import pytest
from pydantic import BaseModel

from remit.engine import Context, Retry, Workflow
from support import refused


class Order(BaseModel):
    id: str
    cents: int


class Receipt(BaseModel):
    refund_id: str


def one() -> int:
    return 1


def test_empty_workflow_is_refused():
    with refused("E_DEFINITION", "no node"):
        _ = Workflow("empty").digest


def test_repeated_node_id_is_refused():
    wf = Workflow("w")
    wf.node(one)
    with refused("E_DEFINITION", "two nodes called `one`"):
        wf.node(one)


@pytest.mark.parametrize("kind", [socket.socket, Callable[[], int], list[socket.socket]])
def test_unsupported_schema_is_refused(kind):
    with refused("E_DEFINITION", "cannot be stored"):
        Workflow("w", input=kind)

    def opens() -> kind: ...

    with refused("E_DEFINITION", "`opens`", "cannot be stored"):
        Workflow("w").node(opens)


@pytest.mark.parametrize("id", ["", "-a", "a b", "é", "a\n", "a" * 129, 7, None])
def test_bad_ids_are_refused(id):
    with refused("E_DEFINITION", "cannot be"):
        Workflow(id)
    with refused("E_DEFINITION", "cannot be"):
        Workflow("w").node(one, id=id)


def test_builtin_without_named_parameters_is_refused():
    with refused("E_DEFINITION", "named parameters"):
        Workflow("w").node(max, id="most")


def test_limits_hold_at_their_edge():
    wf = Workflow("a" * 128)
    for number in range(256):
        wf.node(one, id=f"n{number}")
    with refused("E_DEFINITION", "more than 256"):
        wf.node(one)
    assert len(wf.digest) == 64


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"id": "previous"}, "has a meaning"),
        ({"on": "error"}, '"failure"'),
        ({"when": True}, "Give a function"),
        ({"retry": 3}, "Retry(attempts=3)"),
        ({"timeout": 0}, "seconds"),
        ({"timeout": float("nan")}, "seconds"),
        ({"retries": 3}, "no option `retries`"),
    ],
)
def test_bad_options_are_refused(options, words):
    with refused("E_DEFINITION", words):
        Workflow("w").node(one, **options)


@pytest.mark.parametrize("options", [{"attempts": -1}, {"attempts": 1.5}, {"delay": -1}, {"on": ("ValueError",)}])
def test_bad_retry_is_refused(options):
    with refused("E_DEFINITION"):
        Retry(**options)


def test_parameter_that_names_nothing_is_refused_with_a_suggestion():
    wf = Workflow("w")
    wf.node(one, id="owed")
    with refused("E_DEFINITION", "`owd` names no earlier node", "Did you mean `owed`?"):
        wf.node(lambda owd: owd, id="pay")
    with refused("E_DEFINITION", "`later` names no earlier node", "defined before"):
        wf.node(lambda later: later, id="pay")
    with refused("E_DEFINITION", "cannot be passed by name"):
        wf.node(lambda **all: all, id="pay")
    assert list(wf.nodes) == ["owed"]


@pytest.mark.parametrize("options", [{"optional": True}, {"when": lambda: True}])
def test_parameter_that_may_be_absent_must_allow_none(options):
    wf = Workflow("w")
    wf.node(one, **options)

    def by_name(one: int) -> None: ...
    def by_position(previous: int) -> None: ...
    def careful(one: int | None, previous: int = 0) -> None: ...

    for fn in by_name, by_position:
        with refused("E_DEFINITION", "may be absent", "int | None"):
            wf.node(fn)
    wf.node(careful)


@pytest.mark.parametrize(
    ("given", "wanted", "fits"),
    [
        (int, str, False),
        (Order, Receipt, False),
        (Order, list[Order], False),
        (list[int], list[str], False),
        (None, int, False),
        (int, float, True),
        (Order, dict, True),
        (dict, Order, True),
        (Order | None, Order, True),
        (tuple[int, ...], list[int], True),
    ],
)
def test_plainly_wrong_type_is_refused(given, wanted, fits):
    def first() -> given: ...
    def second(first: wanted): ...

    wf = Workflow("w")
    wf.node(first)
    if fits:
        assert wf.node(second).id == "second"
    else:
        with refused("E_DEFINITION", "`second`", "`first`", "annotated"):
            wf.node(second)


def test_last_node_must_be_able_to_give_the_result():
    wrong, optional = Workflow("w", output=Receipt), Workflow("w", output=int)
    wrong.node(one)
    optional.node(one, optional=True)
    with refused("E_DEFINITION", "Receipt", "`one`"):
        _ = wrong.digest
    with refused("E_DEFINITION", "optional node `one`"):
        _ = optional.digest


def test_frozen_workflow_takes_no_more_nodes():
    wf = Workflow("w")
    wf.node(one)
    digest = wf.digest
    with refused("E_DEFINITION", "frozen"):
        wf.node(one, id="two")
    assert wf.digest == digest


def test_node_is_still_its_function():
    wf = Workflow("w")

    @wf.node(title="Double it")
    def double(requirement: int) -> int:
        return 2 * requirement

    assert (double(4), double.id, double.title) == (8, "double", "Double it")


async def test_annotations_may_be_text_and_name_local_or_later_types(make_host):
    class Local(BaseModel):
        n: int

    wf = Workflow("w")

    @wf.node
    def make(ctx: "Context[NeverImported]") -> "Local":  # noqa: F821
        return Local(n=3)

    def scale(make: "Local", factor: int) -> "list[int]":
        return [make.n * factor]

    wf.node(functools.partial(scale, factor=5), id="scale")
    host = await make_host([wf])
    assert await (await host.start(wf)).result() == [15]


def test_annotation_that_is_never_defined_is_refused_at_the_freeze():
    wf = Workflow("w")

    @wf.node
    def make() -> "Nowhere": ...  # noqa: F821

    with refused("E_DEFINITION", "`Nowhere`"):
        _ = wf.digest
