"""What the inputs of all the team workflows share."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MEMBERS_MAX = 16
ROUNDS_MAX = 20
CHAIR, VERIFIER, EDITOR, LEAD = STAFF = "chair", "verifier", "editor", "lead"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("must not hold NUL")
    return text


# A topic and a role go with every turn, so they are short. The context is stored and mailed once.
Topic = Annotated[str, Field(max_length=2_000), AfterValidator(_not_blank)]
Role = Annotated[str, Field(max_length=2_000), AfterValidator(_without_nul)]
Said = Annotated[str, Field(max_length=20_000), AfterValidator(_not_blank)]
Shared = Annotated[str, Field(max_length=100_000, description="Material that every member is sent once.")]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,47}$")]
ModelName = Annotated[str, Field(max_length=512), AfterValidator(_not_blank), AfterValidator(_without_nul)]
Rounds = Annotated[int, Field(ge=1, le=ROUNDS_MAX)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Seat(Strict):
    name: Name | None = Field(default=None, description="By default `member1`, `member2` and so on.")
    role: Role = Field(default="", description="Added to its instructions.")
    model: ModelName | None = None
    writes_to: list[Name] = Field(default=[], description="The members that it may also mail in private.")
    group: Name | None = Field(default=None, description="Its group, in a layered discussion.")


def _named(seats: list[Seat]) -> list[Seat]:
    seats = [seat.model_copy(update={"name": seat.name or f"member{n}"}) for n, seat in enumerate(seats, 1)]
    names = [seat.name for seat in seats]
    for seat in seats:
        if seat.name in STAFF or names.count(seat.name) > 1:
            raise ValueError(f"the name `{seat.name}` is taken; give each its own, and none of {', '.join(STAFF)}")
        if strays := [name for name in seat.writes_to if name not in names]:
            raise ValueError(f"`{seat.name}` cannot write to `{strays[0]}`, which is not one of the members")
    return seats


Seats = Annotated[list[Seat], Field(min_length=1, max_length=MEMBERS_MAX), AfterValidator(_named)]
