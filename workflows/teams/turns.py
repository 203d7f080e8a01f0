"""One turn of one member: what it is told, and what is kept if it fails."""

from collections.abc import Sequence
from typing import Any, TypeVar

from pydantic import BaseModel

from ...engine import Agent, Brief, Context, Failed, Failure, Workflow
from .inputs import Seat

T = TypeVar("T")

TURN_SECONDS = 600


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
