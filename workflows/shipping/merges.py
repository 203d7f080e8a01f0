"""The `uat-merge` and `main-merge` workflows. Each leaves its branch with exactly the files that were checked."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...delivery import Pending
from ...delivery.adapters import (
    GitPush,
    MergePull,
    NewPull,
    ObjectId,
    OpenPull,
    PullMerge,
    PullRequest,
    Pushed,
    RefUpdate,
)
from ...engine import Context, Failure, Retry, Workflow
from ...owner import OwnerContract, StageView, TaskView, Unmet
from ..config import Config
from .binding import bind, result_before
from .clearance import Clearance, cleared
from .markdown import fenced
from .needs import needs_environment, needs_github
from .repositories import Repositories, require_own_branch
from .settings import Repository

# A day, at the default `poll_seconds`.
_PATIENT = Retry(attempts=2880)
_COMMITS_SHOWN = 200


class InUat(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repository: str = Field(description="Its name in remit.toml.")
    environment: str = Field(description="The UAT environment.")
    commit: ObjectId = Field(description="The commit's full id.")


class Candidate(InUat):
    pull: int = Field(gt=0, description="The pull request's number.")
    base: ObjectId = Field(description="The commit of the environment's branch that it was checked against.")


class Merged(BaseModel):
    state: Literal["merged"] = "merged"
    into: str
    commit: str
    pull: int
    url: str
    repository: str
    environment: str


class FastForward(RefUpdate):
    candidate: Candidate


class MainMerge(PullMerge):
    source: InUat


class Landed(OwnerContract):
    """A merge is done when the commit that was cleared is the one that the stage was given."""

    def __init__(self, repos: Repositories, takes: type[InUat], *follows: str) -> None:
        self.repos, self.takes, self.follows = repos, takes, follows

    def bind_input(self, task: TaskView) -> Any:
        return bind(task, self.takes, self.repos, **result_before(task, *self.follows))

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        clearance: Clearance = stage.output("clearance")
        same = (clearance.commit, clearance.pull.number) == (stage.requirement.commit, stage.result.pull)
        return same or Unmet("what was merged is not what was cleared")


class _FastForward(GitPush):
    """An approval may come long after the clearance, so that is asked for again."""

    name = "git.fast-forward"

    def __init__(self, repos: Repositories) -> None:
        super().__init__(repos.remotes.values())
        self.repos = repos

    def types(self) -> tuple[type[FastForward], type[Pushed]]:
        return FastForward, Pushed

    async def execute(self, request: Any, key: str, ctx: Context) -> Pushed:
        await _clear_for_uat(self.repos, request.candidate, ctx)
        return await super().execute(request, key, ctx)


class _MainMerge(MergePull):
    """As above. GitHub cannot be told which base to expect, so the base is looked at last."""

    def __init__(self, repos: Repositories) -> None:
        super().__init__(repos.github.values())
        self.repos = repos

    def types(self) -> tuple[type[MainMerge], type[PullRequest]]:
        return MainMerge, PullRequest

    async def execute(self, request: Any, key: str, ctx: Context) -> PullRequest | Pending:
        if (await _clear_for_main(self.repos, request.source, request.number, ctx)).pull.state != "merged":
            await _require_same_files(self.repos, request.source, ctx)
        return await super().execute(request, key, ctx)


def make_uat(config: Config) -> Workflow[Candidate, Merged]:
    repos = Repositories.of(config, _needs)
    workflow = Workflow("uat-merge", input=Candidate, output=Merged, contract=Landed(repos, Candidate, "engineering"))

    @workflow.node(title="Wait for checks and approvals", retry=_PATIENT)
    async def clearance(requirement: Candidate, ctx: Context) -> Clearance:
        return await _clear_for_uat(repos, requirement, ctx)

    @workflow.effect(_FastForward(repos), title="Fast-forward the branch")
    def merge(requirement: Candidate, clearance: Clearance) -> FastForward:
        return FastForward(
            remote=repos.remotes[requirement.repository].url,
            ref=f"refs/heads/{clearance.pull.base}",
            commit=requirement.commit,
            expected=requirement.base,
            candidate=requirement,
        )

    @workflow.node(title="Name the merge")
    def merged(requirement: Candidate, clearance: Clearance, merge: Pushed) -> Merged:
        return _merged(requirement, clearance.pull, merge.commit)

    return workflow


def make_main(config: Config) -> Workflow[InUat, Merged]:
    repos = Repositories.of(config, _needs)
    contract = Landed(repos, InUat, "uat-merge", "uat-deploy")
    workflow = Workflow("main-merge", input=InUat, output=Merged, contract=contract)

    @workflow.node(title="List what main would gain")
    async def commits(requirement: InUat, ctx: Context) -> list[str]:
        await require_in_uat(repos, requirement, ctx)
        main = await _require_same_files(repos, requirement, ctx)
        shown = "--format=%h %<(100,trunc)%s", f"{main}..{requirement.commit}"
        found = (await repos.remotes[requirement.repository].git(ctx, "log", *shown)).stdout.splitlines()
        if not found:
            raise Failure("ALREADY_MERGED", f"Main has {requirement.commit:.12} already. Release its pull request.")
        more = [f"and {len(found) - _COMMITS_SHOWN:,} more"] * (len(found) > _COMMITS_SHOWN)
        return [*(line.rstrip() for line in found[:_COMMITS_SHOWN]), *more]

    # The UAT branch may move on, and GitHub may have deleted the change's own.
    @workflow.effect(GitPush(repos.remotes.values()), title="Push a branch at the commit")
    def push(requirement: InUat) -> RefUpdate:
        repository, branch = repos.repository(requirement.repository), f"remit/release-{requirement.commit:.12}"
        require_own_branch(repository, branch)
        return RefUpdate(remote=repository.remote, ref=f"refs/heads/{branch}", commit=requirement.commit)

    @workflow.effect(OpenPull(repos.github.values()), title="Open the pull request")
    def pull(requirement: InUat, commits: list[str], push: Pushed) -> NewPull:
        return NewPull(
            repository=repos.github[requirement.repository].address,
            head=push.ref.removeprefix("refs/heads/"),
            base=repos.repository(requirement.repository).main,
            title=f"Merge {requirement.environment} at {requirement.commit:.12}",
            body=fenced("\n".join(commits)),
        )

    @workflow.node(title="Wait for checks and approvals", retry=_PATIENT)
    async def clearance(requirement: InUat, pull: PullRequest, ctx: Context) -> Clearance:
        return await _clear_for_main(repos, requirement, pull.number, ctx)

    @workflow.effect(_MainMerge(repos), title="Merge it")
    def merge(requirement: InUat, clearance: Clearance) -> MainMerge:
        return MainMerge(
            repository=repos.github[requirement.repository].address,
            number=clearance.pull.number,
            commit=requirement.commit,
            method=repos.repository(requirement.repository).merge_method,
            source=requirement,
        )

    @workflow.node(title="Read the merge back")
    async def merged(requirement: InUat, merge: PullRequest, ctx: Context) -> Merged:
        remote, commit = repos.remotes[requirement.repository], merge.merge_commit or ""
        if await remote.tree(ctx, commit) != await remote.tree(ctx, requirement.commit):
            message = (
                f"`{merge.base}` moved during the merge, so {commit:.12} is not what was checked. Do not release it."
            )
            raise Failure("BASE_MOVED", message)
        return _merged(requirement, merge, commit)

    return workflow


async def require_in_uat(repos: Repositories, given: InUat, ctx: Context) -> None:
    branch = repos.environment(given.repository, given.environment).branch
    tip = await repos.tip(ctx, given.repository, branch)
    if not await repos.remotes[given.repository].contains(ctx, tip, given.commit):
        raise Failure("NOT_MERGED", f"{given.commit:.12} is not in `{branch}`. Merge it with `uat-merge` first.")


async def _clear_for_uat(repos: Repositories, given: Candidate, ctx: Context) -> Clearance:
    name, into = given.repository, repos.environment(given.repository, given.environment).branch
    tip = await repos.tip(ctx, name, into)
    if tip != given.base and not await repos.remotes[name].contains(ctx, tip, given.commit):
        message = f"`{into}` has moved from {given.base:.12} to {tip:.12} since the change was checked."
        raise Failure("BASE_MOVED", f"{message} {_again(ctx)}")
    return await ctx.to_thread(cleared, repos.github[name], repos.repository(name), given.pull, given.commit, into)


async def _clear_for_main(repos: Repositories, given: InUat, pull: int, ctx: Context) -> Clearance:
    rules = repos.repository(given.repository)
    return await ctx.to_thread(cleared, repos.github[given.repository], rules, pull, given.commit, rules.main)


async def _require_same_files(repos: Repositories, given: InUat, ctx: Context) -> str:
    """Gives the main branch's commit."""
    remote, main = repos.remotes[given.repository], repos.repository(given.repository).main
    tree, conflicts = await remote.merge(ctx, tip := await repos.tip(ctx, given.repository, main), given.commit)
    if conflicts or tree != await remote.tree(ctx, given.commit):
        clash = f", and they conflict in {', '.join(conflicts[:10])}" * bool(conflicts)
        message = f"`{main}` has changes that {given.commit:.12} was not checked with{clash}."
        raise Failure("BASE_MOVED", f"{message} Merge `{main}` into the branch of {given.environment}. {_again(ctx)}")
    return tip


def _again(ctx: Context) -> str:
    command = f'remit task reopen {ctx.task_id} --stage engineering --reason "the base moved"'
    return f"To check the change anew: {command}" if ctx.task_id else "Run `engineering` on the change's branch again."


def _merged(given: InUat, pull: PullRequest, commit: str) -> Merged:
    place = given.model_dump(include={"repository", "environment"})
    return Merged(into=pull.base, commit=commit, pull=pull.number, url=pull.url, **place)


def _needs(repository: Repository) -> Iterator[str]:
    yield from needs_environment(repository)
    yield from needs_github(repository)
