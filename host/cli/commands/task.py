"""Commands on owned tasks."""

import json
from collections.abc import Callable, Coroutine
from functools import partial
from shlex import quote
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from ....engine.codec import codec_of
from ....engine.errors import bad_input
from ....engine.runs.audit import actor
from ....engine.runs.caller_input import checked
from ....owner import (
    Advance,
    AskRequester,
    Block,
    Complete,
    RepairStage,
    RetryStage,
    Revise,
    Stage,
    Task,
    TaskState,
    Wait,
)
from ....owner.tasks.opening import Opening
from ....owner.tasks.record import MANUAL, RULES
from ...host import Host
from ...text.tasks import task_listing, task_report
from ..foreground import Foreground
from ..inputs import read_answer, read_input
from ..options import (
    AUDITED,
    COMMON,
    INPUT,
    Allowed,
    Answer,
    Audited,
    Common,
    Target,
    TaskId,
    read_pages,
    refuse_idle_allow,
)
from ..target import load
from ..terminal import DONE, Terminal

task = App(name="task", help="Open owned tasks, and see them through.")

Items = Annotated[tuple[str, ...], Parameter(help="An acceptance item. Repeatable.")]
Plan = Annotated[
    str | None,
    Parameter(help='JSON or `@FILE`: a list of workflow ids, or of `{"workflow", "proves", "confirm", "name"}`.'),
]
Revision = Annotated[int | None, Parameter(help="The revision that you saw. If it is out of date, nothing happens.")]


@task.command(name="open")
def open_task(
    target: Target,
    title: str,
    /,
    *,
    input: Annotated[str | None, INPUT] = None,
    accept: Items = (),
    plan: Plan = None,
    owner: str = RULES,
    key: str | None = None,
    new: bool = False,
    detach: bool = False,
    allow: Allowed = (),
    by: str | None = None,
    common: Common = COMMON,
) -> int:
    """Open a task, and drive it until it is closed or waits for someone.

    It picks up the task with that key or, with no key, an unclosed one with the same title and requirement. With no
    plan, the target's one workflow with a contract is the one stage, and proves every item.

    Parameters
    ----------
    title
        What the task is called.
    owner
        `rules`, `manual`, or the id of an owner workflow in the target.
    key
        Always gives the same task.
    new
        Open another task, though an unclosed one is the same.
    detach
        Only open the task, and leave it to a worker.
    by
        The name to record. By default, your user name.
    """
    refuse_idle_allow(allow, executes=not detach)
    requirement, stages = None if input is None else read_input(input), None if plan is None else _stages(plan)
    host = load(target, common.ledger)
    held = host.definitions.newest_held()
    usable = [workflow for workflow in held.values() if workflow.contract is not None]
    for id in [str(stage.workflow) for stage in stages or ()] + [owner] * (owner not in (RULES, MANUAL)):
        if id not in held and target.endswith(".toml"):
            load(f"{target}:{id}", common.ledger)  # Says why it is unavailable.
        host.definitions.require_held(id)
    if stages is None and len(usable or held) != 1:
        example = json.dumps([{"workflow": (usable or [*held.values()])[0].id, "proves": accept}], ensure_ascii=False)
        hint = f"Give a plan that says which stage proves each item, such as: --plan {quote(example)}"
        raise bad_input(f"{target} has several workflows.", hint)
    stages = [Stage((usable or [*held.values()])[0].id, accept)] if stages is None else stages
    stages = [Stage(held[str(each.workflow)], each.proves, each.confirm, each.name) for each in stages]
    given = title, requirement, accept, stages, key, held.get(owner, owner), usable, "owned", actor({"by": by})
    opening = Opening.of(host.definitions, *given, adopt=not new)
    host.settings.worker, host.settings.only_runs = not detach, frozenset()
    foreground = Foreground(host, allow)

    async def work() -> int:
        opened = await host.submit_task(opening)
        state = await (opened.state() if detach else foreground.drive_task(opened))
        Terminal.current.answer(state, *await task_report(host, state))
        return DONE if detach else foreground.status([state])

    return foreground.run(work)


@task.command(name="list")
def list_tasks(*, unclosed: bool = False, limit: int = 50, cursor: str | None = None, common: Common = COMMON) -> None:
    """List owned tasks, newest first.

    Parameters
    ----------
    unclosed
        Only those that are neither accepted nor cancelled.
    limit
        How many to list.
    cursor
        Go on from an earlier listing.
    """

    async def read(host: Host) -> list[TaskState]:
        return await read_pages(partial(host.tasks, closed=False if unclosed else None), limit, cursor)

    states = common.with_host(read)
    Terminal.current.answer(states, *task_listing(states))


@task.command
def show(task: TaskId, /, *, common: Common = COMMON) -> None:
    """Show the plan, each acceptance item with its evidence or what it lacks, and the next move."""
    _tell(common, task, Task.state)


@task.command
def confirm(task: TaskId, stage: str | None = None, /, *, revision: Revision = None, common: Audited = AUDITED) -> None:
    """Let the stage that waits for confirmation start. This approves none of its effects.

    Parameters
    ----------
    stage
        Its name. If another stage is the one that waits, nothing happens.
    """
    _tell(common, task, lambda task: task.confirm(stage, revision=revision, **common.audit))


@task.command
def answer(task: TaskId, answer: Answer, /, *, revision: Revision = None, common: Audited = AUDITED) -> None:
    """Answer the open question."""
    value = read_answer(answer)
    _tell(common, task, lambda task: task.answer(value, revision=revision, **common.audit))


@task.command
def amend(
    task: TaskId, /, *, input: Annotated[str | None, INPUT] = None, accept: Items = (), common: Audited = AUDITED
) -> None:
    """Replace the requirement, which has every stage done again, or the whole list of acceptance items."""
    requirement = ... if input is None else read_input(input)
    _tell(common, task, lambda task: task.amend(requirement, acceptance=accept or None, **common.audit))


@task.command
def decide(
    task: TaskId,
    decision: Literal["advance", "retry", "repair", "revise", "complete", "ask", "wait", "block"] | None = None,
    /,
    *,
    reason: str = "",
    plan: Plan = None,
    revision: Revision = None,
    common: Audited = AUDITED,
) -> None:
    """Decide in the owner's place. With no decision, take the one that the rules give.

    Parameters
    ----------
    decision
        `retry` and `repair` are for a stage that has stopped, and `revise` takes --plan.
    reason
        Why; or, for `ask`, the question.
    """
    if (decision == "revise") != (plan is not None):
        raise bad_input(
            "--plan goes with `revise`, and only with that.", "It lists the stages after the accepted ones."
        )
    proposal = (
        decision
        and {
            "advance": Advance(),
            "retry": RetryStage(reason),
            "repair": RepairStage(reason),
            "revise": Revise(_stages(plan or "[]"), reason),
            "complete": Complete(note=reason),
            "ask": AskRequester(reason),
            "wait": Wait(reason or "A person is waiting."),
            "block": Block(reason or "A person has blocked it."),
        }[decision]
    )
    _tell(common, task, lambda task: task.decide(proposal, revision=revision, **common.audit))


@task.command
def pause(task: TaskId, /, *, common: Audited = AUDITED) -> None:
    """Pause the task and its runs."""
    _tell(common, task, lambda task: task.pause(**common.audit))


@task.command
def resume(task: TaskId, /, *, common: Audited = AUDITED) -> None:
    """End a pause; or have the contract or the owner that stopped the task asked again."""
    _tell(common, task, lambda task: task.resume(**common.audit))


@task.command
def cancel(task: TaskId, /, *, no_cleanup: bool = False, common: Audited = AUDITED) -> None:
    """Cancel the task and its runs, and run their clean-up nodes.

    Parameters
    ----------
    no_cleanup
        Skip the clean-up nodes.
    """
    _tell(common, task, lambda task: task.cancel(cleanup=not no_cleanup, **common.audit))


@task.command
def reopen(task: TaskId, /, *, reason: str, stage: str | None = None, common: Audited = AUDITED) -> None:
    """Reject an accepted stage for its owner to mend.

    Parameters
    ----------
    reason
        What is wrong with it.
    stage
        Its name. By default the first with a late blocker, else the last.
    """
    _tell(common, task, lambda task: task.reopen(reason, stage, **common.audit))


def _stages(plan: str) -> list[Stage]:
    codec = codec_of(_PLAN)
    listed = codec.decode(
        checked("The plan", codec, read_input(plan, "plan", '["a", {"workflow": "b"}]'), "list of stages").body
    )
    return [Stage(each) if isinstance(each, str) else each for each in listed]


_PLAN = list[Stage | str]


def _tell(common: Common, id: int, command: Callable[[Task], Coroutine[Any, Any, TaskState]]) -> None:
    async def main(host: Host) -> None:
        state = await command(await host.task(id))
        Terminal.current.answer(state, *await task_report(host, state))

    common.with_host(main)
