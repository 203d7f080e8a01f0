"""The `engineering` workflow: from a goal to a pull request whose commit has been checked and accepted."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import BaseModel

from ....delivery.adapters import (
    Checkout,
    Clone,
    Committed,
    Copy,
    Edit,
    Edited,
    GitCommit,
    GitPush,
    NewCommit,
    NewPull,
    OpenPull,
    Patch,
    PullRequest,
    RefUpdate,
    Workspace,
    clone_folder,
    empty_clone,
)
from ....engine import Context, Failure, Retry, Transient, Workflow
from ...config import Config, unknown
from ..markdown import fenced
from ..needs import needs_environment, needs_github, needs_program
from ..repositories import Repositories, require_own_branch, unconfigured
from ..settings import Repository
from .agent import Brief, Plan, engineer
from .checks import Checks, Scenarios, Trial, Verdict
from .contract import Change, Delivered, Job, unproved

_SECTION_CHARS_MAX = 10_000
_ALWAYS_PROTECTED = ".github/*", ".gitmodules"
"""A push can make CI run what these name, with its secrets, before anyone has reviewed it."""


class Target(BaseModel):
    """Where the work starts and where it is going, frozen for one generation."""

    branch: str
    head: str | None
    into: str
    base: str


def make(config: Config) -> Workflow[Job, Change]:
    repos = Repositories.of(config, _needs)
    workflow = Workflow("engineering", input=Job, output=Change, contract=Delivered(repos))

    @workflow.node(title="Freeze the branch and its base")
    async def target(requirement: Job, ctx: Context) -> Target:
        name, branch = requirement.repository, requirement.branch or f"remit/{ctx.run_id}"
        into = repos.environment(name, requirement.environment).branch
        _require_allowed(repos.repository(name), requirement, branch)
        (head,) = await repos.remotes[name].tips(ctx, f"refs/heads/{branch}")
        return Target(branch=branch, head=head, into=into, base=await repos.tip(ctx, name, into))

    @workflow.effect(Workspace(repos.remotes.values()), title="Make a separate clone")
    def clone(requirement: Job, target: Target, ctx: Context) -> Checkout:
        remote = repos.remotes[requirement.repository].url
        return Checkout(remote=remote, name=ctx.run_id, start=target.head or target.base, target=target.base)

    @workflow.agent(engineer(repos), title="Plan the patch")
    def plan(requirement: Job, clone: Clone) -> Brief:
        repository = repos.repository(requirement.repository)
        return Brief(
            job=requirement,
            conflicts=clone.conflicts,
            protected=[*_ALWAYS_PROTECTED, *repository.protected],
            checks={name: each.run for name, each in repository.checks.items()},
            expected={name: each.expect for name, each in repository.scenarios.items() if name in requirement.criteria},
        )

    @workflow.effect(Edit(repos.remotes.values()), title="Edit the clone")
    def edit(requirement: Job, clone: Clone, plan: Plan, ctx: Context) -> Patch:
        return Patch(
            remote=repos.remotes[requirement.repository].url, name=ctx.run_id, tree=clone.tree, edits=plan.edits
        )

    @workflow.effect(Checks(repos), title="Run the build checks")
    def checks(requirement: Job, edit: Edited, ctx: Context) -> Trial:
        return _trial(requirement, edit, ctx, list(repos.repository(requirement.repository).checks))

    @workflow.effect(Scenarios(repos), title="Run the scenarios, and clean up")
    def acceptance(requirement: Job, edit: Edited, ctx: Context) -> Trial:
        return _trial(requirement, edit, ctx, requirement.criteria)

    @workflow.effect(GitCommit(repos.remotes.values()), title="Commit the candidate")
    def commit(
        requirement: Job, clone: Clone, plan: Plan, edit: Edited, checks: Verdict, acceptance: Verdict
    ) -> NewCommit:
        if why := unproved(requirement, edit, checks, acceptance):
            raise Failure("NOT_VERIFIED", f"Nothing is committed: {why}.")
        repository = repos.repository(requirement.repository)
        return NewCommit(
            remote=repository.remote,
            tree=edit.tree,
            parents=clone.parents,
            message=plan.subject,
            author=repository.author,
            email=repository.email,
            at=datetime.now(UTC),
        )

    @workflow.effect(GitPush(repos.remotes.values()), title="Push the branch")
    def push(requirement: Job, target: Target, commit: Committed) -> RefUpdate:
        remote = repos.remotes[requirement.repository].url
        return RefUpdate(remote=remote, ref=f"refs/heads/{target.branch}", commit=commit.commit, expected=target.head)

    @workflow.effect(OpenPull(repos.github.values()), title="Open the pull request")
    def pull(requirement: Job, target: Target, plan: Plan, checks: Verdict, acceptance: Verdict) -> NewPull:
        body = _description(requirement, plan, checks, acceptance)
        address = repos.github[requirement.repository].address
        return NewPull(repository=address, head=target.branch, base=target.into, title=plan.subject, body=body)

    @workflow.node(title="Read the pull request back", retry=Retry(attempts=8))
    async def change(requirement: Job, target: Target, commit: Committed, pull: PullRequest, ctx: Context) -> Change:
        name = requirement.repository
        now = await ctx.to_thread(repos.github[name].pull, pull.number)
        if now.state not in ("draft", "open") or (now.head, now.base) != (target.branch, target.into):
            raise Failure("PULL_CHANGED", f"{now.url} is {now.state}, from `{now.head}` into `{now.base}`.", now)
        if now.commit != commit.commit:
            if await repos.tip(ctx, name, target.branch) == commit.commit:
                raise Transient("GitHub does not show the push in the pull request yet.")
            raise Failure("BRANCH_MOVED", f"Someone has pushed to `{target.branch}` since it was checked.")
        await ctx.to_thread(Copy(repos.remotes[name], ctx.run_id).discard)
        await ctx.to_thread(empty_clone, clone_folder(repos.work, ctx.run_id))
        return Change(
            state=now.state,
            pull=now.number,
            url=now.url,
            repository=name,
            environment=requirement.environment,
            branch=target.branch,
            base=target.base,
            commit=now.commit,
        )

    return workflow


def _require_allowed(repository: Repository, job: Job, branch: str) -> None:
    require_own_branch(repository, branch)
    if problem := unknown(job.criteria, repository.scenarios, "scenario"):
        raise unconfigured(f"{problem} Each criterion needs one under [repositories.{job.repository}.scenarios].")


def _needs(repository: Repository) -> Iterator[str]:
    yield from needs_environment(repository)
    if not repository.checks:
        yield 'has no check. Add `checks.NAME.run = ["program", ...]`.'
    if not repository.scenarios:
        yield 'has no scenario. Add `scenarios."ITEM" = { run = ["program", ...], expect = "OUTPUT" }`.'
    for table, steps in {"checks": repository.checks, "scenarios": repository.scenarios}.items():
        for name, step in steps.items():
            yield from needs_program(f"{table}.{name}.run", step.run, repository.env)
    yield from needs_program("cleanup", repository.cleanup, repository.env)
    yield from needs_github(repository)


def _trial(job: Job, edit: Edited, ctx: Context, names: list[str]) -> Trial:
    return Trial(
        repository=job.repository, environment=job.environment, candidate=edit.tree, copy_name=ctx.run_id, names=names
    )


def _description(job: Job, plan: Plan, checks: Verdict, acceptance: Verdict) -> str:
    ran = [f"{each.name}: passed{f', skipping {each.skipped}' * bool(each.skipped)}" for each in checks.results]
    accepted = [f"{each.name}: {each.actual}" for each in acceptance.results]
    sections = {"Goal": job.goal, "Plan": plan.plan, "Checks": "\n".join(ran), "Acceptance": "\n".join(accepted)}
    parts = (f"## {title}\n\n{fenced(text[:_SECTION_CHARS_MAX])}" for title, text in sections.items())
    return "\n\n".join([*parts, f"Checked as tree {checks.candidate}. Clean-up: {acceptance.cleanup}."])
