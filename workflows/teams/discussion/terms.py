"""The input and the result of a discussion."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from ..inputs import ModelName, Rounds, Seats, Shared, Strict, Topic
from ..turns import Absence

Pattern = Literal["ring", "panel", "star", "layered"]
Stop = Literal["never", "consensus", "stability"]
Finalizer = Literal["fuse", "judge", "vote", "verify"]
Ending = Literal["rounds", "consensus", "stability", "budget", "absence"]
Count = Annotated[int, Field(ge=1, le=10**12)]


class Allowance(Strict):
    turns: Count | None = Field(default=None, description="The most times that members speak, all together.")
    tokens: Count | None = Field(default=None, description="No further member speaks once this many are spent.")


class Terms(Strict):
    """What an input leaves out comes from `[teams.discussion]`, and else from the defaults named here."""

    members: Seats | None = Field(default=None, description="By default an advocate, a skeptic and a pragmatist.")
    pattern: Pattern | None = Field(default=None, description="By default `ring`.")
    rounds: Rounds | None = Field(default=None, description="By default 2.")
    stop: Stop | None = Field(default=None, description="When to end before the last round. By default `never`.")
    finalizer: Finalizer | None = Field(default=None, description="By default `fuse`.")
    reopenings: Annotated[int, Field(ge=0, le=5)] | None = Field(
        default=None, description="How often a failed verification adds a round. By default 1."
    )
    chair_model: ModelName | None = Field(default=None, description="For the chairs and the verifier.")
    budget: Allowance | None = None


class Discussion(Terms):
    topic: Topic
    model: ModelName | None = Field(default=None, description="For each member that names none.")
    context: Shared = ""


class Statement(BaseModel):
    member: str
    subject: str = Field(description="Such as `round 2`, or `report` for a group's conclusion.")
    text: str


class Decision(BaseModel):
    answer: str
    winner: str | None = Field(default=None, description="After `judge` or `vote`.")
    votes: dict[str, str] = Field(default={}, description="After `vote`: whom each member voted for.")
    verified: bool | None = Field(default=None, description="After `verify`.")
    objections: str | None = None


class Conclusion(Decision):
    ended: Ending
    rounds: int
    turns: int
    absent: list[Absence] = Field(description="Each turn that failed. A speaker is left out from then on.")
    transcript: list[Statement]
