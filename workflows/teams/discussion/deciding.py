"""Take a circle of speakers to a decision: let them talk, then judge, vote, fuse or verify."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field

from ....engine import Agent, Brief, Context, Correctable, Failed, Workflow
from ..inputs import MEMBERS_MAX, ROUNDS_MAX, VERIFIER, Said
from ..settings import Tools
from ..turns import TURN_SECONDS, Absence, Choice, Cue, Turn, absences, names_of, one_turn
from .speaking import CHAIRING, Floor, is_spent, steps
from .terms import Decision

_VOTER = "The discussion is over. Vote for the candidate whose last statement best answers the topic in your brief."
_JUDGE = f"{CHAIRING} It is over. Name the candidate who made the best case, and give that case's answer in full."
_FUSER = f"{CHAIRING} It is over. Submit one answer that joins what held up, and says where they still disagree."
_VERIFIER = """
    A team has discussed the topic in your brief, and its chair has mailed you an answer. Try to refute the latest
    answer, from the statements, the context and your tools. It passes only if it is on the topic and has no fault.
"""


class Ballot(BaseModel):
    winner: str = Field(description="One of the brief's `candidates`.")


class Ruling(Ballot):
    answer: Said


class Finding(BaseModel):
    passed: bool
    objections: str = Field(max_length=20_000, description="What is wrong, if it does not pass.")


def sessions(id: str, tools: Tools) -> Workflow[Floor, Floor]:
    """Its result has a `decision`, unless a failed verification has reopened the floor."""
    bounds: dict[str, Any] = {"max_steps": 4, "timeout": TURN_SECONDS}
    ballot = one_turn(f"{id}.ballot", Agent(_VOTER, Ballot, check=_is_a_candidate, **bounds))
    verifier = Agent(_VERIFIER, Finding, tools, check=_gives_reasons, max_steps=16, timeout=TURN_SECONDS)
    session = Workflow[Floor, Floor](f"{id}.session", input=Floor, output=Floor)
    session.loop(steps(id, tools), _has_ended, MEMBERS_MAX * ROUNDS_MAX, title="The members speak")(talk)
    session.map(ballot, collect=True, when=_is_put_to_a_vote, title="They vote")(ballots)
    session.node(tally, title="Count the votes")
    session.agent(Agent(_JUDGE, Ruling, check=_is_a_candidate, **bounds), when=_needs_a_ruling, title="Judge")(ruling)
    session.agent(Agent[str](_FUSER, Said, **bounds), when=_is_fused, title="Fuse")(fused)
    session.node(handed_over, when=_is_verified, title="Mail the answer to the verifier")
    session.agent(verifier, when=_is_verified, title="Verify")(finding)
    session.node(decided, title="Decide, or reopen")
    return session


def talk(requirement: Floor) -> Floor:
    return requirement


def _has_ended(floor: Floor) -> bool:
    return floor.ended is not None


def _is_put_to_a_vote(talk: Floor) -> bool:
    return talk.finalizer == "vote"


def ballots(talk: Floor) -> list[Turn]:
    """Where there is another choice to make, no member votes for itself."""

    def choice(voter: str) -> Choice:
        candidates = [name for name in talk.spoke if name != voter or len(talk.spoke) < 3]
        return Choice(topic=talk.topic, now="Cast your vote.", candidates=candidates)

    return [Turn(speaker=each, cue=choice(each.name)) for each in talk.present]


def _is_a_candidate(output: Ballot, brief: Choice) -> None:
    if output.winner not in brief.candidates:
        raise Correctable(f"{output.winner!r:.80} is not one of {', '.join(brief.candidates)}.")


class Tally(BaseModel):
    votes: dict[str, str]
    ahead: list[str]
    """With no votes, all who have spoken."""
    absent: list[Absence]


def tally(talk: Floor, ballots: list[Failed | Ballot] | None) -> Tally:
    cast = zip(names_of(talk.present), ballots or (), strict=False)
    votes = {name: each.winner for name, each in cast if isinstance(each, Ballot)}
    counts = Counter(votes.values())
    ahead = [name for name in talk.spoke if counts[name] == max(counts.values(), default=0)]
    return Tally(votes=votes, ahead=ahead, absent=absences(talk.present, ballots))


def _needs_a_ruling(talk: Floor, tally: Tally) -> bool:
    return talk.finalizer == "judge" or (talk.finalizer == "vote" and len(tally.ahead) > 1)


def ruling(talk: Floor, tally: Tally) -> Brief[Choice]:
    return talk.chair.brief(Choice(topic=talk.topic, now="Give your ruling.", candidates=tally.ahead))


def _is_fused(talk: Floor) -> bool:
    return talk.finalizer in ("fuse", "verify")


def fused(talk: Floor) -> Brief[Cue]:
    return talk.chair.brief(Cue(topic=talk.topic, now="Give the answer."))


def _is_verified(talk: Floor) -> bool:
    return talk.finalizer == "verify"


def handed_over(talk: Floor, fused: str | None, ctx: Context[Any]) -> None:
    ctx.post(VERIFIER, fused or "", subject="answer", sender=talk.chair.name)


def finding(talk: Floor) -> Brief[Cue]:
    return Brief(Cue(topic=talk.topic, now="Verify the latest answer."), talk.chair.model, member=VERIFIER)


def _gives_reasons(output: Finding) -> None:
    if not (output.passed or output.objections.strip()):
        raise Correctable("Say in `objections` what is wrong.")


async def decided(
    talk: Floor, tally: Tally, ruling: Ruling | None, fused: str | None, finding: Finding | None, ctx: Context[Any]
) -> Floor:
    if finding and not finding.passed and talk.reopenings and talk.present and not await is_spent(talk, ctx):
        ctx.post(names_of(talk.present), fused or "", subject="answer", sender=talk.chair.name)
        ctx.post([*names_of(talk.present), talk.chair.name], finding.objections, subject="objections", sender=VERIFIER)
        return talk.model_copy(update={"ended": None, "rounds": talk.round + 1, "reopenings": talk.reopenings - 1})
    if fused is not None:
        objections = finding.objections if finding and not finding.passed else None
        decision = Decision(answer=fused, verified=finding and finding.passed, objections=objections)
    elif ruling:
        decision = Decision(answer=ruling.answer, winner=ruling.winner, votes=tally.votes)
    else:
        (winner,) = tally.ahead
        *_, last = (e for e in await ctx.team.letters(talk.chair.name) if (e.origin, e.sender) == ("member", winner))
        decision = Decision(answer=last.text, winner=winner, votes=tally.votes)
    return talk.model_copy(update={"decision": decision, "absent": talk.absent + tally.absent})
