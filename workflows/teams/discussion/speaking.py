"""The talking part of a discussion: who speaks next, and when to stop."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from ....engine import Agent, Context, Correctable, Failed, Workflow
from ..inputs import VERIFIER, Said
from ..settings import Tools
from ..turns import TURN_SECONDS, Absence, Choice, Cue, Speaker, Turn, absences, given_up, names_of, one_turn
from .terms import Decision, Ending, Finalizer, Stop

MEMBER = """
    You take part in a discussion of the topic in your brief. What the others say reaches you as letters. On each turn,
    submit your statement: answer their strongest points, add what is new, change your mind where they are right, and
    end with your present answer to the topic. Be brief.
"""
CHAIRING = "You chair a discussion of the topic in your brief. What its members say reaches you as letters."


class Floor(BaseModel):
    """How one circle of speakers stands. What they have said is in the mail, so this does not grow."""

    topic: str
    order: Literal["ring", "panel", "star"]
    present: list[Speaker]
    chair: Speaker
    stop: Stop
    finalizer: Finalizer
    rounds: int
    reopenings: int = 0
    turns_max: int | None = None
    tokens_max: int | None = None
    spenders: list[str] | None = None
    """Whose tokens count, if not everyone's: what a group beside this one has spent so far is a matter of chance."""
    round: int = 0
    waiting: list[str] = []
    """Those who are still to speak in this round of a ring."""
    turns: int = 0
    spoke: list[str] = []
    absent: list[Absence] = []
    ended: Ending | None = None
    decision: Decision | None = None

    @property
    def listeners(self) -> list[str]:
        return [*names_of(self.present), self.chair.name, *[VERIFIER] * (self.finalizer == "verify")]

    @property
    def current(self) -> int:
        """The round in which the next member speaks."""
        return self.round + (not self.waiting)


class Pick(BaseModel):
    speakers: Annotated[list[str], Field(min_length=1, description="They speak at once, and do not hear each other.")]
    question: Said = Field(description="What they are to address.")


class Reading(BaseModel):
    holds: bool
    why: str


def steps(id: str, tools: Tools) -> Workflow[Floor, Floor]:
    """A workflow in which the next member speaks, or all those that do not wait for each other."""
    member = Agent[str](MEMBER, Said, tools, max_steps=16 if tools else 4, timeout=TURN_SECONDS)
    picker = Agent(
        f"{CHAIRING} Choose who should speak next.", Pick, check=_are_present, max_steps=4, timeout=TURN_SECONDS
    )
    evaluator = Agent(f"{CHAIRING} Say whether the brief's test holds.", Reading, max_steps=4, timeout=TURN_SECONDS)
    step = Workflow[Floor, Floor](f"{id}.step", input=Floor, output=Floor)
    step.map(one_turn(f"{id}.pick", picker), collect=True, when=_is_star, title="The chair picks the speakers")(pick)
    step.node(called, title="Call the speakers")
    step.map(one_turn(f"{id}.turn", member), collect=True, title="They speak")(said)
    step.node(heard, title="Pass on what they said")
    test = one_turn(f"{id}.test", evaluator)
    step.map(test, collect=True, when=_is_worth_reading, title="The chair tests for an early stop")(reading)
    step.node(standing, title="Go on or stop")
    return step


def _is_star(requirement: Floor) -> bool:
    return requirement.order == "star"


def pick(requirement: Floor) -> list[Turn]:
    now = f"Round {requirement.current} of {requirement.rounds} begins."
    choice = Choice(topic=requirement.topic, now=now, candidates=names_of(requirement.present))
    return [Turn(speaker=requirement.chair, cue=choice)]


def _are_present(output: Pick, brief: Choice) -> None:
    if strays := [name for name in output.speakers if name not in brief.candidates]:
        raise Correctable(f"{strays[0]!r:.80} is not one of {', '.join(brief.candidates)}.")


def _due(floor: Floor, pick: list[Failed | Pick] | None) -> list[Speaker]:
    """If the chair of a star has failed to pick, all speak."""
    names = names_of(floor.present)
    if floor.order == "ring":
        names = (floor.waiting or names)[:1]
    elif pick and isinstance(pick[0], Pick):
        names = pick[0].speakers
    return [each for each in floor.present if each.name in names]


async def called(requirement: Floor, pick: list[Failed | Pick] | None, ctx: Context[Any]) -> list[Speaker]:
    """A pick, or the groups beneath, may have spent the last of the budget. But a finalizer needs one statement."""
    floor = requirement
    if floor.spoke and await is_spent(floor, ctx):
        return []
    speakers = _due(floor, pick)[: None if floor.turns_max is None else floor.turns_max - floor.turns]
    if pick and isinstance(pick[0], Pick):
        ctx.post(names_of(speakers), pick[0].question, subject="question", sender=floor.chair.name)
    return speakers


def said(requirement: Floor, called: list[Speaker]) -> list[Turn]:
    now = f"Round {requirement.current} of {requirement.rounds}: it is your turn."
    now += " Give your final answer in full." * (requirement.current == requirement.rounds)
    return [Turn(speaker=each, cue=Cue(topic=requirement.topic, now=now)) for each in called]


async def heard(
    requirement: Floor,
    pick: list[Failed | Pick] | None,
    called: list[Speaker],
    said: list[Failed | str],
    ctx: Context[Any],
) -> Floor:
    """In the order of the seats, and not of who was quickest, so that the transcript is always the same."""
    floor = requirement.model_copy(deep=True)
    failed = absences(called, said)
    floor.absent += [*absences([floor.chair], pick), *failed]
    if not called:
        return floor.model_copy(update={"ended": "budget"})
    floor.round, floor.turns = floor.current, floor.turns + len(called)
    floor.waiting = (floor.waiting or names_of(floor.present))[1:] if floor.order == "ring" else []
    floor.present = [each for each in floor.present if each.name not in {gone.member for gone in failed}]
    for name, result in zip(names_of(called), said, strict=True):
        if isinstance(result, str):
            others = [each for each in floor.listeners if each != name]
            ctx.post(others, result, subject=f"round {floor.round}", sender=name)
            floor.spoke += [name] * (name not in floor.spoke)
    is_cut_short = len(called) < len(_due(requirement, pick))
    if not floor.present:
        floor.ended = "absence"
    elif floor.round == floor.rounds and not (floor.waiting or is_cut_short):
        floor.ended = "rounds"
    elif await is_spent(floor, ctx):
        floor.ended = "budget"
    if floor.ended and not floor.spoke:
        raise given_up("No member has spoken", floor.absent)
    return floor


async def is_spent(floor: Floor, ctx: Context[Any]) -> bool:
    if floor.turns_max is not None and floor.turns >= floor.turns_max:
        return True
    if floor.tokens_max is None:
        return False
    counted = [each for each in await ctx.team.members() if floor.spenders is None or each.name in floor.spenders]
    return sum(each.input_tokens + each.output_tokens for each in counted) >= floor.tokens_max


def _is_worth_reading(heard: Floor) -> bool:
    is_between_rounds = not (heard.ended or heard.waiting)
    # In a star, those who have not been heard may disagree.
    all_heard = set(names_of(heard.present)) <= set(heard.spoke)
    return (
        is_between_rounds
        and all_heard
        and (heard.stop == "consensus" or (heard.stop == "stability" and heard.round > 1))
    )


def reading(heard: Floor) -> list[Turn]:
    test = {
        "consensus": "all the members now give the same answer, in substance",
        "stability": "no member has changed its answer, or added an argument, in this round",
    }
    cue = Cue(topic=heard.topic, now=f"Round {heard.round} is over. The test: {test[heard.stop]}.")
    return [Turn(speaker=heard.chair, cue=cue)]


async def standing(heard: Floor, reading: list[Failed | Reading] | None, ctx: Context[Any]) -> Floor:
    if not reading:
        return heard
    holds = isinstance(reading[0], Reading) and reading[0].holds
    ended = heard.stop if holds else "budget" if await is_spent(heard, ctx) else None
    return heard.model_copy(update={"ended": ended, "absent": heard.absent + absences([heard.chair], reading)})
