"""The `advisor` workflow. The advisor can only write letters, and the worker alone says when it is done."""

import json
from itertools import takewhile
from typing import Any

from pydantic import BaseModel, Field

from ...engine import Agent, Brief, Context, Failed, Workflow
from ..config import Config
from .inputs import ROUNDS_MAX, ModelName, Role, Rounds, Said, Shared, Strict, Topic
from .settings import Settings, Tools, from_config
from .turns import TURN_SECONDS, Absence, Cue, Speaker, Turn, absences, one_turn, share

WORKER, ADVISOR = "worker", "advisor"
_CALL_CHARS_MAX = 500
_CALLS_SHOWN = 100

_WORKING = """
    Do the work in your brief, in stretches. End each by submitting a report: first your plan, then what you have found
    and will do next, and at last, with `done`, your whole answer. An advisor reads each report and may write to you.
    Weigh its advice; the work and the decisions are yours.
"""
_ADVISING = """
    You watch a worker do the work in your brief. Its reports, and a record of its tool calls, reach you as letters. If
    it is going wrong, or missing something, submit short advice. Otherwise submit none. You cannot stop or direct it.
"""


class Assignment(Strict):
    topic: Topic = Field(description="The work to do.")
    model: ModelName | None = None
    role: Role = ""
    advisor_model: ModelName | None = Field(default=None, description="By default, the worker's.")
    advisor_role: Role = ""
    rounds: Rounds = Field(default=4, description="The most stretches of work.")
    context: Shared = ""


class Report(BaseModel):
    text: Said
    done: bool


class Advice(BaseModel):
    advice: str | None = Field(max_length=20_000, description="Null if the worker needs none.")


class Advised(BaseModel):
    answer: str
    done: bool = Field(description="False if the rounds ran out first. Then `answer` is the last report.")
    rounds: int
    advice: list[str]
    absent: list[Absence] = Field(description="The advisor, if it failed. The worker then went on unwatched.")


class Progress(BaseModel):
    topic: str
    worker: Speaker
    advisor: Speaker
    rounds: int
    round: int = 1
    absent: list[Absence] = []
    last: Report | None = None
    """Set when the work ends."""


def advisor(tools: Tools = (), settings: Settings | None = None, id: str = "advisor") -> Workflow[Assignment, Advised]:
    """`tools` are for the worker."""
    defaults = settings or Settings()

    def setup(requirement: Assignment, ctx: Context[Any]) -> Progress:
        given, model = requirement, defaults.model_for(requirement.model, ctx)
        share(ctx, [WORKER, ADVISOR], given.context)
        return Progress(
            topic=given.topic,
            worker=Speaker(name=WORKER, role=given.role, model=model),
            advisor=Speaker(name=ADVISOR, role=given.advisor_role, model=given.advisor_model or model),
            rounds=given.rounds,
        )

    advising = one_turn(f"{id}.advice", Agent(_ADVISING, Advice, max_steps=4, timeout=TURN_SECONDS))
    step = Workflow[Progress, Progress](f"{id}.step", input=Progress, output=Progress)
    step.agent(Agent(_WORKING, Report, tools, timeout=TURN_SECONDS), title="The worker works")(report)
    step.node(shown, when=_is_watched, title="Show the advisor")
    step.map(advising, collect=True, when=_is_watched, title="The advisor advises")(advice)
    step.node(standing, title="Mail the advice")
    wf = Workflow[Assignment, Advised](id, input=Assignment, output=Advised, team=True)
    wf.node(setup, title="Settle the models")
    wf.loop(step, _has_ended, ROUNDS_MAX, title="Work, and be advised")(worked)
    wf.node(advised, title="Gather the advice")
    return wf


def configured(config: Config) -> Workflow[Assignment, Advised]:
    return advisor(*from_config(config))


def report(requirement: Progress) -> Brief[Cue]:
    now = f"Stretch {requirement.round} of at most {requirement.rounds}."
    now += " Finish now, with your whole answer." * (requirement.round == requirement.rounds)
    return requirement.worker.brief(Cue(topic=requirement.topic, now=now))


def _is_over(progress: Progress, report: Report) -> bool:
    return report.done or progress.round == progress.rounds


def _is_watched(requirement: Progress, report: Report) -> bool:
    return not (requirement.absent or _is_over(requirement, report))


async def shown(report: Report, ctx: Context[Any]) -> None:
    """The calls come from the ledger, so the advisor does not depend on the worker's account of them."""
    stretch = list(takewhile(lambda each: each.role != "brief", reversed(await ctx.team.conversation(WORKER))))
    calls = [
        # The model writes the tool's name too, and a line break in it would begin a call that was never made.
        f"{each.role} {json.dumps(each.tool):.80}: {json.dumps(each.content, ensure_ascii=False):.{_CALL_CHARS_MAX}}"
        for each in reversed(stretch)
        if each.tool not in (None, "submit")
    ]
    if calls:
        ctx.post(ADVISOR, "\n".join(calls[-_CALLS_SHOWN:]), subject="tool calls")
    ctx.post(ADVISOR, report.text, subject="report", sender=WORKER)


def advice(requirement: Progress) -> list[Turn]:
    cue = Cue(topic=requirement.topic, now=f"Stretch {requirement.round} is over.")
    return [Turn(speaker=requirement.advisor, cue=cue)]


def standing(
    requirement: Progress, report: Report, advice: list[Failed | Advice] | None, ctx: Context[Any]
) -> Progress:
    if _is_over(requirement, report):
        return requirement.model_copy(update={"last": report})
    for each in advice or ():
        if isinstance(each, Advice) and each.advice and each.advice.strip():
            ctx.post(WORKER, each.advice, subject="advice", sender=ADVISOR)
    absent = requirement.absent + absences([requirement.advisor], advice)
    return requirement.model_copy(update={"round": requirement.round + 1, "absent": absent})


def worked(setup: Progress) -> Progress:
    return setup


def _has_ended(progress: Progress) -> bool:
    return progress.last is not None


async def advised(worked: Progress, ctx: Context[Any]) -> Advised:
    assert worked.last
    given = [each.text for each in await ctx.team.letters(WORKER) if each.origin == "member"]
    answer, done = worked.last.text, worked.last.done
    return Advised(answer=answer, done=done, rounds=worked.round, advice=given, absent=worked.absent)
