"""What the inputs of all the patterns share."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ...engine import Agent, Brief, Context, Failed, Failure, Workflow

T = TypeVar("T")

MEMBERS_MAX = 16
ROUNDS_MAX = 20
TURN_SECONDS = 600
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


class Speaker(BaseModel):
    """A seat with nothing left to look up."""

    name: str
    role: str = ""
    model: str | None = None
    writes_to: list[str] = []

    @classmethod
    def of(cls, seat: Seat, model: str | None) -> "Speaker":
        return cls(name=seat.name or "", role=seat.role, model=seat.model or model, writes_to=seat.writes_to)

    def brief(self, input: T, leads: Sequence[str] = ()) -> Brief[T]:
        return Brief(input, self.model, self.role, self.name, self.writes_to, leads)


class Cue(BaseModel):
    """What a member is told at the start of a turn. What models have said reaches it only as mail."""

    topic: str
    now: str


class Choice(Cue):
    candidates: list[str]


class Turn(BaseModel):
    speaker: Speaker
    cue: Choice | Cue


class Absence(BaseModel):
    """A turn that failed."""

    member: str
    code: str
    message: str

    @classmethod
    def of(cls, member: str, failed: Failed) -> "Absence":
        return cls(member=member, code=failed.code, message=failed.message[:500])


def absences(speakers: Sequence[Speaker], results: Sequence[object] | None) -> list[Absence]:
    turns = zip(speakers, results or (), strict=False)
    return [Absence.of(speaker.name, result) for speaker, result in turns if isinstance(result, Failed)]


def given_up(why: str, absent: Sequence[Absence]) -> Failure:
    """The failed turns are on record as outputs, so a retry would only come to the same end."""
    first = absent[0]
    message = f"{why}, and only `remit fork` starts the team again. `{first.member}` failed: {first.message}"
    return Failure(first.code, message, list(absent))


def one_turn(id: str, agent: Agent[T]) -> Workflow[Turn, T]:
    """To map over with `collect`, which unlike `optional` says why a turn has failed."""
    wf = Workflow[Turn, Any](id, input=Turn, output=agent.output)
    wf.agent(agent)(take_turn)
    return wf


def take_turn(requirement: Turn) -> Brief[Choice | Cue]:
    return requirement.speaker.brief(requirement.cue)


def names_of(speakers: Sequence[Speaker]) -> list[str]:
    return [each.name for each in speakers]


def share(ctx: Context[object], names: Sequence[str], context: str) -> None:
    """The letter also opens each mailbox, so that a person can write to a member before its first turn."""
    ctx.post(names, context if context.strip() else "There is no further material.", subject="context")
