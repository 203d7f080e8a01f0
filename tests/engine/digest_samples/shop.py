"""A workflow of many constructs, whose digests no version of Python or pydantic may change.

Changing them strands every unfinished run. If that is meant, run `python shop.py > golden.json` in this folder.
"""

import enum
import functools
import json
import re
from collections import namedtuple
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, Optional, TypeVar
from uuid import UUID

import pricing
from pydantic import AfterValidator, BaseModel, Field, JsonValue, SecretStr, StringConstraints, create_model
from typing_extensions import TypeAliasType, TypedDict

from remit.engine import Agent, Failed, Quote, Retry, Workflow, tool

T = TypeVar("T")
Sku = NewType("Sku", str)
Tags = TypeAliasType("Tags", list[str])
Code = Annotated[str, StringConstraints(max_length=3), AfterValidator(lambda code: code.upper())]


class Size(enum.StrEnum):
    SMALL = "s"
    LARGE = "l"


class Order(BaseModel, frozen=True):
    sku: Sku
    cents: Annotated[int, Field(gt=0)] = 1
    parts: "tuple[Order, ...]" = ()
    token: SecretStr | None = None


class Page(BaseModel, Generic[T]):
    items: list[T]


class Contract:
    def __init__(self, stages):
        self.stages = stages

    def accepts(self, result):
        return bool(result)


def traced(label):
    def decorate(function):
        @functools.wraps(function)
        async def wrapper(*args, **kwargs):
            return {label: await function(*args, **kwargs)}[label]

        return wrapper

    return decorate


def local_types():
    class Color(enum.Enum):
        RED = 1

    class Line(BaseModel):
        color: Color
        count: int = Field(default=1, ge=1, alias="n")
        name: str = Field(pattern="^a", max_length=9)

        def doubled(self):
            return self.count * 2

    @dataclass(frozen=True, order=True)
    class Box:
        width: float = 1.5
        labels: tuple[str, ...] = field(default_factory=tuple)

    class Point(NamedTuple):
        x: int
        y: int = 0

    class Row(TypedDict, total=False):
        key: str

    return Line, Box, Box(2.5), Point(1), Row, Color.RED


def holding(*values):
    return lambda: len(values)


wf = Workflow("shop", version="3", input=Order, output=Any, rules={"cap": 5}, contract=Contract(("a", "b")))


@wf.node(retry=Retry(attempts=2), when=lambda requirement: requirement.cents > 0)
@traced("price")
async def price(requirement: Order) -> Decimal:
    async def parts():
        for part in requirement.parts:
            yield part

    cents = [part.cents async for part in parts() if (sku := part.sku) and sku != "é\N{SNOWMAN}"]
    return sum(cents, start=requirement.cents) * pricing.rate("EUR")


@wf.node
def label(price: Decimal | None, *, requirement: Order) -> Code:
    width, empty = 0x10, {**pricing.RATES, 1: b"\x00", ...: 1j}
    try:
        return f"{price:>{width}.{2}f}{{}}{requirement!r:}{width=}" f"{empty!a:^9}\n" "end"[::-1]  # fmt: skip
    except* ValueError as errors:
        raise RuntimeError(f"{errors}") from None


@wf.node
def forms(label: Optional[str]) -> tuple[Page[Order], Literal["b", "a"] | Size, Path, Tags, JsonValue, Sku]:  # noqa: UP045
    raise NotImplementedError


PLAIN = None, True, 10**30, -0.0, "é", b"x", frozenset("abcdef"), Size.SMALL, re.compile("a+", re.I), UUID(int=1)
TIMES = Decimal("1.10"), date(2024, 2, 29), datetime(2024, 1, 1, tzinfo=UTC), timedelta(days=1)
BUILT = (
    create_model("Built", cents=(int, Field(lt=9))),
    make_dataclass("Made", [("x", int)]),
    namedtuple("Pair", "left right"),
    enum.Enum("Side", "LEFT RIGHT"),
)

wf.node(holding(*PLAIN, *TIMES, Order(sku=Sku("a"), token=SecretStr("s"))), id="plain")
wf.node(holding(*local_types()), id="local")
wf.node(holding(*BUILT), id="built")
wf.node(holding(len, json.dumps, str.upper, Path, functools.cache(pricing.rate), pricing), id="callables")
wf.node(functools.partial(pricing.rate, "GBP"), id="partial")


@tool(authorize=lambda sku: sku != "x")
def stock(sku: str, most: int = 5) -> list[int]:
    """How many are left.

    In each store.
    """
    return [most]


class Answer(BaseModel):
    because: list[Quote]


part = Workflow("part", input=int, output=int)
part.node(lambda requirement: requirement + 1, id="next")
wf.agent(Agent("Count.", Answer, [stock], check=lambda output: None, ground=[stock]), id="agent")(lambda: "a")
wf.child(part, id="child")(lambda: 1)
wf.loop(part, until=lambda number: number > 2, id="loop")(lambda: 1)
wf.map(part, collect=True, id="map")(lambda: [1])
wf.sleep(lambda: timedelta(days=1), id="sleep")
wf.signal("signal", Order, timeout=1)


@wf.node
def gathered(map: list[int | Failed]) -> int:
    return len(map)


if __name__ == "__main__":
    print(json.dumps({"workflow": wf.digest} | {id: node.digest for id, node in wf.nodes.items()}, indent=2))
