"""What `engineering` takes and gives, and the contract that says when a change is proved."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ....delivery.adapters import Committed, Edited, FileEdit, PullRequest, Pushed, RefName
from ....owner import OwnerContract, Repair, StageView, TaskView, Unmet
from ..binding import bind, fields, result_before
from ..investigation import Investigation, Words
from ..repositories import Repositories
from .checks import Verdict

_REPAIRABLE = (
    *("CHECK_FAILED", "SCENARIO_FAILED", "E_PATCH_REJECTED"),
    *("CLONE_GONE", "BRANCH_MOVED", "E_REF_MOVED", "E_REOPENED"),
)


class Setback(BaseModel):
    problem: str
    edits: list[FileEdit]
    results: list[Any]


class Job(BaseModel):
    model_config = ConfigDict(extra="forbid")

    goal: Words = Field(description="What must change.")
    repository: str = Field(description="Its name in remit.toml.")
    environment: str = Field(description="The UAT environment whose branch the change is for.")
    criteria: list[str] = Field(min_length=1, description="A list of acceptance items, each the name of a scenario.")
    branch: RefName | None = Field(default=None, description="The branch to work on. By default, a new one.")
    investigation: Investigation | None = None
    setbacks: list[Setback] = Field(default=[], description="Earlier tries, and why each failed.")


class Change(BaseModel):
    state: Literal["draft", "open"]
    pull: int
    url: str
    repository: str
    environment: str
    branch: str
    base: str = Field(description="The commit of the environment's branch that the candidate was merged with.")
    commit: str


def unproved(job: Job, edit: Edited, checks: Verdict, acceptance: Verdict) -> str | None:
    """Why these results do not allow the candidate to be committed."""
    if not checks.candidate == acceptance.candidate == edit.tree:
        return "the checks and the scenarios did not judge this candidate"
    if not (checks.passed and acceptance.passed) or acceptance.cleanup == "failed":
        return "a check, a scenario or the clean-up has failed"
    proved = {each.name for each in acceptance.results if each.passed and each.actual == each.expected}
    return next((f"no scenario proves {item!r}" for item in job.criteria if item not in proved), None)


class Delivered(OwnerContract):
    """A change is done when one candidate was checked, accepted, committed, pushed and proposed."""

    def __init__(self, repos: Repositories) -> None:
        self.repos = repos

    def bind_input(self, task: TaskView) -> Any:
        fixed: dict[str, Any] = {"investigation": result_before(task, "investigation") or None, "setbacks": []}
        # Accepting the stage proves these items, so each needs its scenario whatever the requirement lists.
        proves = task.current.proves if task.current else []
        if proves and not fields(task.requirement).get("criteria"):
            fixed["criteria"] = proves
        if not isinstance(job := bind(task, Job, self.repos, **fixed), Job):
            return job
        # A task's id is unique only in its ledger, and its branch outlives that.
        mark = hashlib.sha256(f"{task.title}\0{job.goal}".encode()).hexdigest()[:8]
        criteria = list(dict.fromkeys([*job.criteria, *proves]))
        return job.model_copy(update={"criteria": criteria, "branch": job.branch or f"remit/task-{task.id}-{mark}"})

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        edit: Edited = stage.output("edit")
        commit: Committed = stage.output("commit")
        push: Pushed = stage.output("push")
        pull: PullRequest = stage.output("pull")
        change: Change = stage.result
        if why := unproved(stage.requirement, edit, stage.output("checks"), stage.output("acceptance")):
            return Unmet(why)
        same = commit.tree == edit.tree and commit.commit == push.commit == change.commit and pull.number == change.pull
        return same or Unmet("the commit, the push and the pull request are not all of the candidate")

    def inspect_repair(self, stage: StageView) -> Repair | None:
        failure = stage.failure
        return Repair(f"{failure.code} goes back to the agent") if failure and failure.code in _REPAIRABLE else None

    def prepare_repair(self, stage: StageView, repair: Repair) -> Job:
        job: Job = stage.requirement
        failure, plan = stage.failure, stage.output("plan")
        results = [each for verdict in (failure.evidence if failure else []) for each in verdict.get("results", ())]
        setback = Setback(
            problem=f"{failure.message if failure else ''} {repair.note}".strip(),
            edits=plan.edits if plan else [],
            results=[each for each in results if not each["passed"]],
        )
        return job.model_copy(update={"setbacks": [*job.setbacks, setback]})
