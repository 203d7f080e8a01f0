"""A parcel depot's workflows, for timing features on typed values that no other measure uses."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

from pydantic import BaseModel

from remit.delivery import Adapter
from remit.engine import Workflow
from remit.owner import OwnerContract, StageView


class Article(BaseModel):
    name: str
    grams: int
    price: Decimal


class Parcel(BaseModel):
    number: int
    town: str
    due: datetime
    articles: list[Article]


def parcel(number: int) -> Parcel:
    names = "tetera de hierro", "茶碗", "théière", "glass kettle 🫖"
    articles = [
        Article(name=names[(number + n) % 4], grams=90 + number * n % 700, price=Decimal(number % 9_000 + n) / 100)
        for n in range(1 + number % 7)
    ]
    due = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
    return Parcel(number=number, town=("Århus", "Łódź", "札幌")[number % 3], due=due, articles=articles)


class Carrier(Adapter[Parcel, str]):
    name = "carrier.book"

    def execute(self, request: Parcel, key: str) -> str:
        return f"booked {request.number}"


class Weighed(OwnerContract):
    def bind_input(self, task) -> Parcel:
        return task.requirement

    def validate_completion(self, stage: StageView) -> bool:
        return stage.result > 0


def grams(requirement: Parcel) -> int:
    return sum(article.grams for article in requirement.articles)


def booking(requirement: Parcel) -> Parcel:
    return requirement


weigh = Workflow("weigh", input=Parcel, output=int, contract=Weighed())
weigh.node(grams)

ship = Workflow("ship", input=Parcel)
ship.node(grams)
ship.effect(Carrier())(booking)

hold = Workflow("hold", version="2", input=Parcel)
hold.node(grams)
hold.signal("collected", str)

load = Workflow("load", input=list[Parcel])
load.map(weigh, id="each")(lambda requirement: requirement)
