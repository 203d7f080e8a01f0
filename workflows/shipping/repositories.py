"""The repositories and services that `remit.toml` describes."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from ...delivery import Http
from ...delivery.adapters import GitHub, Program, Remote, Service, clone_folder
from ...engine import Context, Failure
from ..config import Config, unknown
from ..declaration import Unavailable
from .needs import Needs
from .settings import Deployment, Environment, Name, Repository


@dataclass
class Repositories:
    """It is not frozen, so that no digest covers it: a setting can be mended while a run waits."""

    folder: Path
    settings: dict[str, Repository]
    needs: Needs = field(compare=False)

    @classmethod
    def of(cls, config: Config, needs: Needs) -> "Repositories":
        """Raises `Unavailable` unless some repository has all that is needed."""
        repos = cls(config.folder, config.table("repositories", dict[Name, Repository]), needs)
        if not shutil.which("git"):
            raise Unavailable("git is not installed.", "Install git 2.38 or later.")
        if not repos.settings:
            raise Unavailable(f"{config.path} has no repository.", 'Add [repositories.NAME] with `remote = "URL"`.')
        if all(lacks := [repos._lack(name) for name in repos.settings]):
            raise Unavailable(f"No repository in {config.path} is set up for it.", lacks[0] or "")
        return repos

    @property
    def work(self) -> Path:
        return self.folder / ".remit"

    def clone(self, ctx: Context) -> Path:
        if not (folder := clone_folder(self.work, ctx.run_id)).is_dir():
            raise Failure("CLONE_GONE", f"There is no clone at {folder}. Fork the run at `clone`, or start it again.")
        return folder

    def repository(self, name: str) -> Repository:
        if problem := unknown([name], self.settings, "repository") or self._lack(name):
            raise unconfigured(problem)
        return self.settings[name]

    def environment(self, repository: str, name: str) -> Environment:
        environments = self.repository(repository).environments
        if problem := unknown([name], environments, "environment"):
            raise unconfigured(problem)
        return environments[name]

    def unknowns(self, given: Mapping[str, object]) -> dict[str, str]:
        """What to choose from, for a `repository` or an `environment` that is missing or is not in the file."""
        if (repository := self.settings.get(str(given.get("repository")))) is None:
            return {"repository": f"one of {', '.join(self.settings)}"}
        if str(given.get("environment")) not in repository.environments:
            return {"environment": f"one of {', '.join(repository.environments)}"}
        return {}

    async def tip(self, ctx: Context, repository: str, branch: str) -> str:
        (found,) = await self.remotes[repository].tips(ctx, f"refs/heads/{branch}")
        if found is None:
            raise Failure("NO_SUCH_BRANCH", f"{repository} has no branch `{branch}`. Push it, or mend remit.toml.")
        return found

    @cached_property
    def remotes(self) -> dict[str, Remote]:
        return {name: Remote(each.remote, self.work) for name, each in self.settings.items()}

    @cached_property
    def github(self) -> dict[str, GitHub]:
        found = self.settings.items()
        return {name: GitHub(each.github, each.github_api, each.token_env) for name, each in found if each.github}

    @cached_property
    def services(self) -> dict[str, Service]:
        found: list[Service] = []
        for name, repository in self.settings.items():
            found += [self._service(name, None, repository.production, [])] if repository.production else []
            for key, each in repository.environments.items():
                found += [self._service(name, key, each.service, database_of(each))] if each.service else []
        return {each.name: each for each in found}

    def _service(self, repository: str, environment: str | None, given: Deployment, resources: list[str]) -> Service:
        def program(argv: list[str]) -> Program:
            return Program(argv, given.env, given.pass_env, given.timeout)

        def headers() -> dict[str, str]:
            name = given.deploy_token_env
            return {"Authorization": f"Bearer {os.environ[name].strip()}"} if name else {}

        return Service(
            name=service_name(repository, environment),
            remote=self.remotes[repository],
            folder=self.folder,
            build=program(given.build),
            find_build=program(given.find_build),
            deploy=program(given.deploy) if given.deploy else Http(given.deploy_url or "", headers=headers),
            status_url=given.status_url,
            endpoint=given.endpoint,
            rollout_seconds=given.rollout_seconds,
            resources=resources,
        )

    def _lack(self, name: str) -> str | None:
        return next((f"[repositories.{name}] {lack}" for lack in self.needs(self.settings[name])), None)


def service_name(repository: str, environment: str | None) -> str:
    return f"{repository}/{environment}" if environment else repository


def database_of(environment: Environment) -> list[str]:
    """As a resource. Environments that name one database take turns with it."""
    return [f"db:{environment.database.lower()}"] if environment.database else []


def require_own_branch(repository: Repository, branch: str) -> None:
    """A push to any other would go round the checks and approvals of a merge."""
    reserved = {repository.main, *(each.branch for each in repository.environments.values())}
    if branch in reserved or not any(fnmatchcase(branch, pattern) for pattern in repository.branches):
        allowed = ", ".join(repository.branches)
        raise unconfigured(f"`branches` ({allowed}) must match `{branch}`, and it cannot be main or an environment's.")


def unconfigured(problem: str) -> Failure:
    return Failure("NOT_CONFIGURED", f"In remit.toml, {problem}")
