"""The `uat-deploy` and `production-release` workflows, which build one commit and see it running."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...delivery import Pending
from ...delivery.adapters import (
    Build,
    BuildOrder,
    Deploy,
    GitPush,
    Image,
    ObjectId,
    RefName,
    RefUpdate,
    Rollout,
    Running,
)
from ...engine import Context, Failure, Transient, Workflow
from ...owner import AskRequester, OwnerContract, Repair, StageView, TaskView, Unmet
from ..config import Config
from .binding import bind, fields, result_before
from .merges import InUat, require_in_uat
from .needs import needs_github, needs_program, needs_variables
from .repositories import Repositories, service_name, unconfigured
from .settings import Deployment, Repository


class Release(BaseModel):
    model_config = ConfigDict(extra="forbid")

    repository: str = Field(description="Its name in remit.toml.")
    pull: int = Field(gt=0, description="The pull request that was merged into main.")
    commit: ObjectId = Field(description="The full id of its merge commit.")
    tag: RefName = Field(description="The release's tag, such as v1.2.0.")


class Order(BuildOrder):
    repository: str
    environment: str | None


class Deployed(BaseModel):
    state: Literal["deployed"] = "deployed"
    version: str
    commit: str
    image: str
    ready: bool
    endpoint: str
    repository: str
    environment: str | None = Field(description="None for production.")


class Live(OwnerContract):
    """A deploy is done when the service has said that it runs the image of the stage's commit."""

    max_repairs = 2

    def __init__(self, repos: Repositories, takes: type[BaseModel], follows: str) -> None:
        self.repos, self.takes, self.follows = repos, takes, follows

    def bind_input(self, task: TaskView) -> Any:
        return bind(task, self.takes, self.repos, **result_before(task, self.follows))

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        live: Deployed = stage.result
        same = (live.commit, live.image) == (stage.requirement.commit, stage.output("build").image)
        return (same and live.ready) or Unmet("the service does not run the build of this commit")

    def inspect_repair(self, stage: StageView) -> Repair | AskRequester | None:
        code = stage.failure and stage.failure.code
        if code == "E_REF_MOVED":
            question = f"The tag {stage.requirement.tag} is taken. Answer with a JSON object that has another `tag`."
            return Repair("use the new tag") if _retagged(stage) else AskRequester(question, ("tag",))
        return Repair("the build failed, so it is tried again") if code == "E_BUILD_FAILED" else None

    def prepare_repair(self, stage: StageView, repair: Repair) -> BaseModel:
        return (stage.failure and stage.failure.code == "E_REF_MOVED" and _retagged(stage)) or stage.requirement


def _retagged(stage: StageView) -> Release | None:
    release: Release = stage.requirement
    tag = fields(stage.task.answers[-1].value).get("tag") if stage.task.answers else None
    try:
        return None if tag == release.tag else Release.model_validate({**dict(release), "tag": tag})
    except ValidationError:
        return None


class _Rollout(Rollout):
    order: Order


class _Deploy(Deploy):
    """Another task may have deployed while this one waited for an approval, or for the service."""

    def __init__(self, repos: Repositories, name: str) -> None:
        super().__init__(repos.services.values(), name=name)
        self.repos = repos

    def types(self) -> tuple[type[_Rollout], type[Running]]:
        return _Rollout, Running

    async def execute(self, request: Any, key: str, ctx: Context) -> Running | Pending:
        await _require_nothing_newer(self.repos, request.order, ctx)
        return await super().execute(request, key, ctx)


def make_uat(config: Config) -> Workflow[InUat, Deployed]:
    repos = Repositories.of(config, _needs_uat)
    workflow = Workflow("uat-deploy", input=InUat, output=Deployed, contract=Live(repos, InUat, "uat-merge"))

    @workflow.node(title="Check the merge")
    async def order(requirement: InUat, ctx: Context) -> Order:
        name, environment = requirement.repository, requirement.environment
        if not repos.environment(name, environment).service:
            raise unconfigured(f"there is no [repositories.{name}.environments.{environment}.service]. Add it.")
        await require_in_uat(repos, requirement, ctx)
        return Order(**dict(requirement), service=service_name(name, environment), version=requirement.commit[:12])

    _add_rollout(workflow, repos, "uat")
    return workflow


def make_production(config: Config) -> Workflow[Release, Deployed]:
    repos = Repositories.of(config, _needs_production)
    contract = Live(repos, Release, "main-merge")
    workflow = Workflow("production-release", input=Release, output=Deployed, contract=contract)

    @workflow.node(title="Check the merge into main")
    async def order(requirement: Release, ctx: Context) -> Order:
        name, commit = requirement.repository, requirement.commit
        main = repos.repository(name).main
        pull = await ctx.to_thread(repos.github[name].pull, requirement.pull)
        is_merge = (pull.base, pull.merge_commit) == (main, commit)
        if not (is_merge and await repos.remotes[name].contains(ctx, await repos.tip(ctx, name, main), commit)):
            message = (
                f"{commit:.12} is not the merge of {pull.url} in `{main}`. That is {pull.state}, into `{pull.base}`."
            )
            raise Failure("NOT_MERGED", message, pull)
        service = service_name(name, None)
        found = Order(repository=name, environment=None, service=service, commit=commit, version=requirement.tag)
        await _require_nothing_newer(repos, found, ctx)
        return found

    @workflow.effect(GitPush(repos.remotes.values(), name="production.tag"), title="Tag the release")
    def tag(order: Order) -> RefUpdate:
        return RefUpdate(
            remote=repos.remotes[order.repository].url, ref=f"refs/tags/{order.version}", commit=order.commit
        )

    _add_rollout(workflow, repos, "production")
    return workflow


def _add_rollout(workflow: Workflow[Any, Deployed], repos: Repositories, kind: str) -> None:
    """The adapters are named for `kind`, so that allowing a UAT deploy allows no release."""

    @workflow.effect(Build(repos.services.values(), name=f"{kind}.build"), title="Build the commit")
    async def build(order: Order, ctx: Context) -> BuildOrder:
        await _require_nothing_newer(repos, order, ctx)
        return BuildOrder(service=order.service, commit=order.commit, version=order.version)

    @workflow.effect(_Deploy(repos, f"{kind}.deploy"), title="Deploy the image")
    def deploy(order: Order, build: Image) -> _Rollout:
        return _Rollout(
            **dict(build), service=order.service, endpoint=repos.services[order.service].endpoint, order=order
        )

    @workflow.node(title="Name what is running")
    def deployed(order: Order, deploy: Running) -> Deployed:
        endpoint = repos.services[order.service].endpoint
        return Deployed(**dict(deploy), endpoint=endpoint, repository=order.repository, environment=order.environment)


async def _require_nothing_newer(repos: Repositories, order: Order, ctx: Context) -> None:
    name, environment = order.repository, order.environment
    running = await ctx.to_thread(repos.services[order.service].running)
    if running and await repos.remotes[name].contains(ctx, order.commit, running.commit):
        return
    branch = repos.environment(name, environment).branch if environment else repos.repository(name).main
    is_newest = await repos.tip(ctx, name, branch) == order.commit
    # A UAT branch may have been reset. What production runs from outside main is a fix that must not be lost.
    if running and not (is_newest and environment):
        message = f"{order.service} runs {running.commit:.12}, which is not in the history of {order.commit:.12}."
        raise Failure("NEWER_RUNNING", f"{message} Deploy a commit that has both.", running)
    if not is_newest:
        raise Transient(f"{order.service} does not say what it runs, and `{branch}` has newer commits than this one.")


def _needs_uat(repository: Repository) -> Iterator[str]:
    services = {name: each.service for name, each in repository.environments.items() if each.service}
    if not services:
        yield "has no environment with a service. Add `environments.NAME.service`."
    for name, service in services.items():
        yield from _needs_service(f"environments.{name}.service", service)


def _needs_production(repository: Repository) -> Iterator[str]:
    yield from _needs_service("production", repository.production) if repository.production else ["lacks `production`."]
    yield from needs_github(repository)


def _needs_service(key: str, service: Deployment) -> Iterator[str]:
    for name, argv in {"build": service.build, "find_build": service.find_build, "deploy": service.deploy}.items():
        yield from needs_program(f"{key}.{name}", argv, service.env)
    yield from needs_variables([*service.pass_env, *filter(None, [service.deploy_token_env])])
