"""A value reads back as it was written, or is refused with its field's path."""

import enum
import uuid
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, SecretStr, computed_field

from remit.engine import RunFailed, Workflow
from remit.host import BlockingHost
from support import kinds, refused

LIMIT = 16 * 1024 * 1024


class Colour(enum.Enum):
    RED = 1


@dataclass
class Point:
    x: float


class Rich(BaseModel):
    model_config = ConfigDict(strict=True)
    text: str
    big: int
    money: Decimal
    when: datetime
    day: date
    span: timedelta
    id: uuid.UUID
    colour: Colour
    tags: set[str]
    by_number: dict[int, Point]
    pair: tuple[int, str]
    camel: int = Field(alias="camelCase")

    @computed_field
    def shout(self) -> str:
        return self.text.upper()


class Reading(BaseModel):
    values: list[float] = []
    note: str = ""
    token: SecretStr | None = None
    extra: Any = None


class Detailed(Reading):
    detail: int = 1


RICH = Rich(
    text="nul \0 emoji 🧾 \u2028",
    big=-(10**40),
    money=Decimal("0.10000000000000000001"),
    when=datetime(2027, 11, 7, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
    day=date(2027, 1, 2),
    span=timedelta(days=1, microseconds=1),
    id=uuid.UUID(int=7),
    colour=Colour.RED,
    tags=set("abcdefgh"),
    by_number={3: Point(0.1)},
    pair=(1, "a"),
    camelCase=4,
)


def nested(levels):
    value = []
    for _ in range(levels - 1):
        value = [value]
    return value


def cyclic():
    value = {"inner": []}
    value["inner"].append(value)
    return value


def giving(value, kind=Any):
    wf = Workflow("giving")
    box = [value]

    @wf.node
    def first() -> str:
        return "kept"

    @wf.node
    def give() -> kind:
        return box[0]

    return wf


async def test_typed_values_survive_a_restart(make_host):
    wf = Workflow("echo", input=Rich, output=Rich)

    @wf.node
    def echo(requirement: Rich) -> Rich:
        return requirement

    async with make_host([wf]) as host:
        run = await host.start(wf, RICH)
        await run.result()
    result = await (await (await make_host([wf])).run(run.id)).result()
    assert result.when.astimezone(UTC) == RICH.when.astimezone(UTC)
    assert result.model_dump(exclude={"when"}) == RICH.model_dump(exclude={"when"})


async def test_artifacts_are_canonical(make_host):
    wf = giving({"b": {"y", "x", "z", "w"}, "a": set()}, dict[str, set[str]])
    state = await (await (await make_host()).start(wf)).settled()
    assert list(state.result.items()) == [("a", []), ("b", ["w", "x", "y", "z"])]


@pytest.mark.parametrize(
    ("value", "kind", "words"),
    [
        ({"a": [1, float("nan")]}, Any, "field `a[1]` is NaN"),
        (Reading(values=[1, float("inf")]), Reading, "field `values[1]` is infinite"),
        (float("nan"), float, "the value is NaN"),
        ({"a": float("nan")}, dict[str, float | None], "field `a` is NaN"),
        ({"a": "x\ud800"}, dict, "field `a` has a lone surrogate"),
        (Reading.model_construct(note="\udfff"), Reading, "field `note` has a lone surrogate"),
        ("\ud800", str, "lone surrogate"),
        ({"a": {"\ud800": 1}}, Any, "field `a` has a key that has a lone surrogate"),
        (Reading(token=SecretStr("hunter2")), Reading, "field `token` is a secret"),
        ({"token": SecretStr("hunter2")}, Any, "field `token` is a secret"),
        (cyclic(), Any, "field `inner[0]` contains itself"),
        (nested(101), Any, "more than 100 levels"),
        (nested(5000), Any, "more than 100 levels"),
        ({"n": 10**5000}, Any, "field `n` is an integer of 4,300 digits"),
        ({"at": datetime.now(UTC)}, Any, "field `at` has type datetime but would read back as str"),
        (Reading(extra=Decimal(1)), Reading, "field `extra` has type Decimal"),
        ({"a": {1: 2}}, Any, "field `a` has a key of type int"),
        ({"a": object()}, dict, "field `a` has type object"),
        ({"a": {1}}, Any, "field `a` has type set"),
        (Detailed(), Reading, "has type Detailed but would read back as Reading"),
        ({"values": ["many"]}, Reading, "field `values[0]` is invalid"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
async def test_value_that_would_not_read_back_fails_its_node_once(make_host, value, kind, words):
    run = await (await make_host()).start(giving(value, kind))
    with pytest.raises(RunFailed) as failure:
        await run.result()
    state = failure.value.state
    assert (state.error.code, state.error.node) == ("E_INVALID_OUTPUT", "give")
    assert "node `give`" in state.error.message
    assert words in state.error.message
    assert "hunter2" not in state.model_dump_json()
    assert (state.nodes[0].output, state.nodes[1].attempts) == ("kept", 1)
    assert await kinds(run, "give") == ["node.started", "node.failed"]


async def test_size_limit_is_exact_and_names_the_large_field(make_host):
    host = await make_host()
    fits = {"n": 1, "text": "x" * (LIMIT - len('{"n":1,"text":""}'))}
    assert await (await host.start(giving(fits))).result() == fits
    state = await (await host.start(giving({**fits, "n": 10}))).settled()
    assert f"node `give` is refused: field `text` is too large: the whole is {LIMIT + 1:,} bytes" in state.error.message


async def test_deepest_value_and_tuples_are_accepted(make_host):
    host = await make_host()
    assert await (await host.start(giving(nested(100)))).result() == nested(100)
    assert await (await host.start(giving({"pair": (1, 2)}))).result() == {"pair": [1, 2]}


async def test_invalid_next_input_is_a_stored_failure_that_names_its_node(make_host):
    wf = giving({"values": "none"})

    @wf.node
    def average(give: Reading) -> float:
        raise AssertionError("must not run")

    state = await (await (await make_host()).start(wf)).settled()
    assert (state.status, state.error.code, state.error.node) == ("failed", "E_INVALID_INPUT", "average")
    assert "field `values`" in state.error.message
    assert [node.output for node in state.nodes] == ["kept", {"values": "none"}, None]


async def test_result_is_checked_against_the_output_type(make_host):
    wf = Workflow("w", output=Reading)
    wf.node(lambda requirement: requirement, id="echo")
    host = await make_host()
    good = await host.start(wf, {"values": [1]})
    assert await good.result() == Reading(values=[1.0])
    assert [node.id for node in (await good.state()).nodes] == ["echo"]
    state = await (await host.start(wf, {"values": 1})).settled()
    assert (state.status, state.error.code) == ("failed", "E_INVALID_OUTPUT")
    assert "node `echo`" in state.error.message


async def test_node_cannot_change_another_nodes_copy(make_host):
    wf = giving({"items": [1]})

    @wf.node
    def spoil(give: dict, previous: dict, requirement: list) -> list:
        give["items"].append(2)
        requirement.append(2)
        return previous["items"]

    @wf.node
    def look(give: dict, spoil: list, requirement: list) -> list:
        return [give["items"], spoil, requirement]

    assert await (await (await make_host()).start(wf, [1])).result() == [[1], [1], [1]]


async def test_bad_input_makes_no_run(make_host):
    wf = Workflow("w", input=Reading)
    wf.node(lambda: 1, id="one")
    host = await make_host([wf])
    with refused("E_INPUT", "field `values[0]`", "Reading"):
        await host.start(wf, {"values": ["x"]})
    with refused("E_INPUT", "field `values[0]` is NaN"):
        await host.start(wf, Reading(values=[float("nan")]))
    assert await host.runs() == []


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


def test_any_json_value_comes_back_equal(ledger):
    wf = Workflow("echo")
    wf.node(lambda requirement: requirement, id="echo")

    @settings(derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(JSON)
    def check(value):
        result = host.start(wf, value).result()
        assert (result, type(result)) == (value, type(value))

    with BlockingHost(ledger) as host:
        check()
