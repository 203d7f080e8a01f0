"""The `taskforce` workflow. What is done is read from the task board, and never from what a model says of it."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, Field

from ...engine import Agent, Brief, Context, Correctable, Failed, Workflow
from ...owner import (
    OwnerContract,
    StageView,
    TaskDetail,
    Unmet,
    board_tools,
    lead_tools,
    team_tasks,
    unclosed_team_tasks,
)
from ..config import Config
from .inputs import LEAD, ROUNDS_MAX, ModelName, Rounds, Said, Seat, Seats, Shared, Strict, Topic
from .settings import Settings, Tools, from_config
from .turns import TURN_SECONDS, Absence, Cue, Speaker, Turn, absences, names_of, one_turn, share

_LEADING = """
    You lead workers towards the goal in your brief, through a task board. Split the goal into a few tasks that can be
    done side by side, each with a note that says what evidence will show it done. Leave the work to the workers. They
    work after you submit, and then you are briefed again: read each submitted task with task_board, accept it only if
    its evidence holds, and otherwise reject it with what must change. Open further tasks if the goal needs them, and
    cancel those that it does not. The work ends when every task is closed. Put independent calls in one reply.
"""
_WORKING = """
    You are a worker on the goal in your brief, which names your tasks. In one reply, read each with task_board and
    claim it with task_claim. Do them. Then, in one reply, file what you found with task_fact, hand each in with
    task_submit, and submit a short report. If you cannot do one, file a blocker and hand it in. Only the lead accepts.
"""
_TASKS_A_TURN_MAX = 4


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
    absent: list[Absence] = Field(description="Each turn of a worker that failed.")


class Leading(Cue):
    workers: list[str]


class Progress(BaseModel):
    topic: str
    lead: Speaker
    workers: list[Speaker]
    rounds: int
    round: int = 1
    absent: list[Absence] = []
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

    def setup(requirement: Goal, ctx: Context[Any]) -> Progress:
        model = defaults.model_for(requirement.model, ctx)
        workers = [Speaker.of(seat, model) for seat in requirement.members or [Seat(name=f"worker{n}") for n in (1, 2)]]
        for worker in workers:
            worker.writes_to = [*worker.writes_to, LEAD]
        lead = Speaker(name=LEAD, model=requirement.lead_model or model)
        share(ctx, names_of([lead, *workers]), requirement.context)
        return Progress(topic=requirement.topic, lead=lead, workers=workers, rounds=requirement.rounds)

    leads_with = [board_tools(), lead_tools(), tools]
    # A worker that could cancel its task would make the goal pass for complete without it.
    works_with = [[each for each in board_tools() if each.name != "task_close"], tools]
    turn = one_turn(f"{id}.turn", Agent[str](_WORKING, Said, works_with, timeout=TURN_SECONDS))
    reviewer = Agent[str](_LEADING, Said, leads_with, max_steps=64, timeout=TURN_SECONDS)
    step = Workflow[Progress, Progress](f"{id}.round", input=Progress, output=Progress)
    step.node(called, title="Deal the tasks to the workers")
    step.map(turn, collect=True, title="They work")(work)
    step.node(reported, title="Mail their reports to the lead")
    step.agent(reviewer, title="The lead reviews")(review)
    step.node(standing, title="Read the board")
    wf = Workflow[Goal, Outcome](id, input=Goal, output=Outcome, contract=Complete(), team=True)
    wf.node(setup, title="Settle the members and models")
    planner = Agent[str](_LEADING, Said, leads_with, check=_has_opened_a_task, timeout=TURN_SECONDS)
    wf.agent(planner, title="The lead splits the goal")(plan)
    wf.loop(step, _has_ended, ROUNDS_MAX, title="Work and review")(rounds)
    wf.node(outcome, title="Gather the tasks")
    return wf


def configured(config: Config) -> Workflow[Goal, Outcome]:
    return taskforce(*from_config(config))


def plan(setup: Progress) -> Brief[Leading]:
    return setup.brief("Open the tasks, then submit your plan in a few lines.")


async def _has_opened_a_task(ctx: Context[Any]) -> None:
    if not await team_tasks(ctx):
        raise Correctable("The board is empty. Open the tasks with task_open first.")


def rounds(setup: Progress) -> Progress:
    return setup


def _has_ended(progress: Progress) -> bool:
    return progress.answer is not None


async def called(requirement: Progress, ctx: Context[Any]) -> list[Turn]:
    """Workers that chose for themselves, side by side, would all go for the same task."""
    stopped = {each.name for each in await ctx.team.members() if each.status == "stopped"}
    to_do = [task for task in await unclosed_team_tasks(ctx) if task.status != "submitted"]
    able = [each for each in requirement.workers if each.name not in stopped]
    hands = {name: [task.id for task in to_do if task.claimant == name] for name in names_of(able)}
    failures = Counter(each.member for each in requirement.absent)
    for task in (task for task in to_do if task.claimant is None):
        if free := [name for name, hand in hands.items() if len(hand) < _TASKS_A_TURN_MAX]:
            hands[min(free, key=lambda name: (failures[name], len(hands[name])))].append(task.id)
    written_to = {each.to for each in await ctx.team.letters() if not each.read and each.origin != "node"}

    def cue(hand: list[int]) -> Cue:
        now = f"Round {requirement.round} of at most {requirement.rounds}. Your tasks: {_listed(hand)}."
        return Cue(topic=requirement.topic, now=now)

    return [
        Turn(speaker=each, cue=cue(hands[each.name])) for each in able if hands[each.name] or each.name in written_to
    ]


def _listed(ids: list[int]) -> str:
    return ", ".join(map(str, ids)) or "none"


def work(called: list[Turn]) -> list[Turn]:
    return called


def reported(called: list[Turn], work: list[Failed | str], ctx: Context[Any]) -> list[Absence]:
    speakers = [each.speaker for each in called]
    for name, result in zip(names_of(speakers), work, strict=True):
        if isinstance(result, str):
            ctx.post(LEAD, result, subject="report", sender=name)
        elif result.code == "E_AGENT_BLOCKED":
            # Its reason is the worker's own words, and must not pass for the node's.
            ctx.post(LEAD, result.message, subject="gave up", sender=name)
        else:
            ctx.post(LEAD, f"The turn of `{name}` failed with {result.code}: {result.message}", subject="failure")
    return absences(speakers, work)


async def review(requirement: Progress, ctx: Context[Any]) -> Brief[Leading]:
    submitted = [task.id for task in await unclosed_team_tasks(ctx) if task.status == "submitted"]
    return requirement.brief(
        f"Round {requirement.round} of at most {requirement.rounds} is over. Submitted tasks: {_listed(submitted)}. "
        "Give your verdicts, then submit the whole answer to the goal, as far as the accepted tasks give it."
    )


async def standing(requirement: Progress, reported: list[Absence], review: str, ctx: Context[Any]) -> Progress:
    is_over = requirement.round == requirement.rounds or not await unclosed_team_tasks(ctx)
    change = {"answer": review} if is_over else {"round": requirement.round + 1}
    return requirement.model_copy(update={**change, "absent": requirement.absent + reported})


async def outcome(rounds: Progress, ctx: Context[Any]) -> Outcome:
    tasks: list[TaskDetail] = await team_tasks(ctx)
    accepted = [task for task in tasks if task.status == "accepted"]
    return Outcome(
        answer=rounds.answer or "",
        complete=bool(accepted) and all(task.closed_at for task in tasks) and not any(e.blockers for e in accepted),
        rounds=rounds.round,
        absent=rounds.absent,
        scope=tasks[0].scope,
        tasks=[Job(id=task.id, title=task.title[:500], status=task.status, claimant=task.claimant) for task in tasks],
    )
