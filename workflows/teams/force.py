"""The `taskforce` workflow. What is done is read from the task board, and never from what a model says of it."""

from typing import Any

from pydantic import BaseModel, Field

from ...engine import Agent, Brief, Context, Correctable, Failed, Workflow
from ...owner import OwnerContract, StageView, TaskDetail, Unmet, board_tools, lead_tools, team_tasks
from ..config import Config
from .seats import (
    LEAD,
    ROUNDS_MAX,
    TURN_SECONDS,
    Cue,
    ModelName,
    Rounds,
    Said,
    Seat,
    Seats,
    Shared,
    Speaker,
    Strict,
    Topic,
    Turn,
    names_of,
    share,
    take_turn,
)
from .settings import Settings, Tools, from_config

_LEADING = """
    You lead workers towards the goal in your brief, through a task board. Split the goal into a few tasks that can be
    done side by side, each with a note that says what evidence will show it done. Leave the work to the workers. They
    work after you submit, and then you are briefed again: read each submitted task with task_board, accept it only if
    its evidence holds, and otherwise reject it with what must change. Open further tasks if the goal needs them, and
    cancel those that it does not. The work ends when every task is closed.
"""
_WORKING = """
    You are a worker on the goal in your brief. Read the board with task_board. Claim a task that is open, or that is
    yours and was rejected; if another has taken it, claim the next. Do it, file what you find with task_fact, and hand
    it in with task_submit. File a blocker if you cannot. Only the lead accepts. Then submit a short report.
"""


class Goal(Strict):
    topic: Topic = Field(description="The goal.")
    model: ModelName | None = Field(default=None, description="For each worker that names none.")
    members: Seats | None = Field(default=None, description="The workers. By default, two.")
    lead_model: ModelName | None = None
    rounds: Rounds = Field(default=4, description="The most times that the workers work and the lead reviews.")
    context: Shared = ""


class Job(BaseModel):
    id: int
    title: str
    status: str
    claimant: str | None


class Outcome(BaseModel):
    answer: str = Field(description="The lead's last word.")
    complete: bool = Field(
        description="Every task is closed, one at least is accepted, and none of those has a blocker."
    )
    rounds: int
    scope: str = Field(description="The board's, for `remit board`.")
    tasks: list[Job]


class Leading(Cue):
    workers: list[str]


class Muster(BaseModel):
    topic: str
    lead: Speaker
    workers: list[Speaker]
    rounds: int
    round: int = 1
    answer: str | None = None
    """Set when the work ends."""

    def brief(self, now: str) -> Brief[Leading]:
        names = names_of(self.workers)
        return self.lead.brief(Leading(topic=self.topic, now=now, workers=names), leads=names)


class Complete(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool | Unmet:
        outcome: Outcome = stage.result
        return outcome.complete or Unmet(f"the tasks in scope {outcome.scope} are not all closed and accepted")


def taskforce(tools: Tools = (), settings: Settings | None = None, id: str = "taskforce") -> Workflow[Goal, Outcome]:
    """`tools` are for the workers, and for the lead to check their evidence with."""
    defaults = settings or Settings()

    def muster(requirement: Goal, ctx: Context[Any]) -> Muster:
        model = defaults.model_for(requirement.model, ctx)
        workers = [Speaker.of(seat, model) for seat in requirement.members or [Seat(name=f"worker{n}") for n in (1, 2)]]
        for worker in workers:
            worker.writes_to = [*worker.writes_to, LEAD]
        lead = Speaker(name=LEAD, model=requirement.lead_model or model)
        share(ctx, names_of([lead, *workers]), requirement.context)
        return Muster(topic=requirement.topic, lead=lead, workers=workers, rounds=requirement.rounds)

    leads_with = [board_tools(), lead_tools(), tools]
    turn = Workflow[Turn, str](f"{id}.turn", input=Turn, output=Said)
    turn.agent(Agent[str](_WORKING, Said, [board_tools(), tools], timeout=TURN_SECONDS))(take_turn)
    step = Workflow[Muster, Muster](f"{id}.round", input=Muster, output=Muster)
    step.node(called, title="Call the workers that have something to do")
    step.map(turn, collect=True, title="They work")(work)
    step.node(reported, title="Mail their reports to the lead")
    step.agent(Agent[str](_LEADING, Said, leads_with, max_steps=64, timeout=TURN_SECONDS), title="The lead reviews")(
        review
    )
    step.node(standing, title="Read the board")
    wf = Workflow[Goal, Outcome](id, input=Goal, output=Outcome, contract=Complete(), team=True)
    wf.node(muster, title="Settle the members and models")
    planner = Agent[str](_LEADING, Said, leads_with, check=_has_opened_a_task, timeout=TURN_SECONDS)
    wf.agent(planner, title="The lead splits the goal")(plan)
    wf.loop(step, _has_ended, ROUNDS_MAX, title="Work and review")(rounds)
    wf.node(outcome, title="Gather the tasks")
    return wf


def configured(config: Config) -> Workflow[Goal, Outcome]:
    return taskforce(*from_config(config))


def plan(muster: Muster) -> Brief[Leading]:
    return muster.brief("Open the tasks, then submit your plan in a few lines.")


async def _has_opened_a_task(ctx: Context[Any]) -> None:
    if not await team_tasks(ctx):
        raise Correctable("The board is empty. Open the tasks with task_open first.")


def rounds(muster: Muster) -> Muster:
    return muster


def _has_ended(muster: Muster) -> bool:
    return muster.answer is not None


async def called(requirement: Muster, ctx: Context[Any]) -> list[Speaker]:
    """Those that hold a task or have mail from a member or a person, and one more for each task that nobody holds."""
    tasks, stopped = await team_tasks(ctx), {each.name for each in await ctx.team.members() if each.status == "stopped"}
    holders = [task.claimant for task in tasks if task.status in ("open", "claimed", "rejected")]
    wanted = {*holders, *(each.to for each in await ctx.team.letters() if not each.read and each.origin != "node")}
    able = [each for each in requirement.workers if each.name not in stopped]
    wanted.update([each.name for each in able if each.name not in holders][: holders.count(None)])
    return [each for each in able if each.name in wanted]


def work(requirement: Muster, called: list[Speaker]) -> list[Turn]:
    cue = Cue(topic=requirement.topic, now=f"Round {requirement.round} of at most {requirement.rounds}.")
    return [Turn(speaker=each, cue=cue) for each in called]


def reported(called: list[Speaker], work: list[Failed | str], ctx: Context[Any]) -> None:
    for name, result in zip(names_of(called), work, strict=True):
        if isinstance(result, Failed):
            ctx.post(LEAD, f"The turn of `{name}` failed with {result.code}: {result.message}", subject="failure")
        else:
            ctx.post(LEAD, result, subject="report", sender=name)


def review(requirement: Muster) -> Brief[Leading]:
    now = (
        f"Round {requirement.round} of at most {requirement.rounds} is over. Give your verdicts, then submit the whole"
    )
    return requirement.brief(f"{now} answer to the goal, as far as the accepted tasks give it.")


async def standing(requirement: Muster, review: str, ctx: Context[Any]) -> Muster:
    is_over = requirement.round == requirement.rounds or all(task.closed_at for task in await team_tasks(ctx))
    return requirement.model_copy(update={"answer": review} if is_over else {"round": requirement.round + 1})


async def outcome(rounds: Muster, ctx: Context[Any]) -> Outcome:
    tasks: list[TaskDetail] = await team_tasks(ctx)
    accepted = [task for task in tasks if task.status == "accepted"]
    return Outcome(
        answer=rounds.answer or "",
        complete=bool(accepted) and all(task.closed_at for task in tasks) and not any(e.blockers for e in accepted),
        rounds=rounds.round,
        scope=tasks[0].scope,
        tasks=[Job(id=task.id, title=task.title[:500], status=task.status, claimant=task.claimant) for task in tasks],
    )
