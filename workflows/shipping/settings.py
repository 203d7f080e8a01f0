"""The tables of `remit.toml` that describe repositories, and where they run."""

# ruff: noqa: RUF012 (pydantic copies each default)

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from ...delivery import Http
from ...delivery.adapters import GitHub, RefName, Remote
from ...engine import RemitError
from ..config import Table


def _is_list(given: object) -> object:
    if isinstance(given, str) or given == []:
        raise ValueError('give a program and its arguments as a list, such as ["make", "test"]. No shell splits it')
    return given


def _placed(text: str, info: ValidationInfo) -> str:
    return text.replace("{here}", str(_folder(info)))


def _name(name: str) -> str:
    if len(name) > 64 or not re.fullmatch(r"\w+([.-]\w+)*", name, re.ASCII):
        raise ValueError("give a name of up to 64 ASCII letters and digits, with `_`, `-` or `.` between them")
    return name


def _url(url: str) -> str:
    try:
        Http(url)
    except RemitError:
        raise ValueError("give an http or https URL with no login and no query") from None
    return url


def _folder(info: ValidationInfo) -> Path:
    assert info.context
    return info.context["folder"]


Text = Annotated[str, Field(pattern=r"^[^\x00]*$"), AfterValidator(_placed)]
Argv = Annotated[list[Text], BeforeValidator(_is_list)]
Url = Annotated[str, AfterValidator(_url)]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
Name = Annotated[str, AfterValidator(_name)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]


class Check(Table):
    run: Argv
    timeout: Seconds = 600
    skips: str = ""


class Scenario(Table):
    run: Argv
    expect: str
    timeout: Seconds = 600

    @field_validator("expect")
    @classmethod
    def _proves_something(cls, expect: str) -> str:
        if re.fullmatch(r"|(HTTP\S* )?200( OK)?|ok|up|started|running", expect := expect.strip(), re.IGNORECASE):
            raise ValueError('a start or a status proves nothing. Have it print the outcome, such as "total=200"')
        return expect


class Deployment(Table):
    build: Argv
    find_build: Argv
    deploy: Argv | None = None
    deploy_url: Url | None = None
    deploy_token_env: Variable | None = None
    status_url: Url
    endpoint: Url
    env: dict[Variable, Text] = {}
    pass_env: list[Variable] = []
    timeout: Seconds = 1800
    rollout_seconds: Seconds = 300

    @field_validator("find_build", "deploy")
    @classmethod
    def _from_here(cls, argv: list[str], info: ValidationInfo) -> list[str]:
        # They run in this folder, so a program that is missing can be named before a tag is pushed.
        return [str(_folder(info) / argv[0]) if "/" in argv[0] else argv[0], *argv[1:]]

    @model_validator(mode="after")
    def _deploys_one_way(self) -> Self:
        if (self.deploy is None) == (self.deploy_url is None):
            raise ValueError('give either a command, as `deploy = ["program", ...]`, or a `deploy_url`')
        return self


class Environment(Table):
    branch: RefName
    database: Name | None = None
    env: dict[Variable, Text] = {}
    service: Deployment | None = None


class Repository(Table):
    remote: Text
    main: RefName = "main"
    branches: list[str] = ["remit/*"]
    protected: list[str] = []
    author: Text = "remit"
    email: Text = "remit@localhost"
    github: str | None = None
    github_api: Url = "https://api.github.com"
    token_env: Variable = "GITHUB_TOKEN"
    required_checks: list[str] | None = None
    approvals: int = Field(default=1, ge=0)
    merge_method: Literal["merge", "squash", "rebase"] = "merge"
    poll_seconds: Seconds = 30
    env: dict[Variable, Text] = {}
    checks: dict[str, Check] = {}
    scenarios: dict[str, Scenario] = {}
    cleanup: Argv | None = None
    environments: dict[Name, Environment] = {}
    production: Deployment | None = None

    @field_validator("remote")
    @classmethod
    def _from_here(cls, remote: str, info: ValidationInfo) -> str:
        # As git has it, a colon before any slash makes a URL.
        is_path = remote and not re.match(r"[^/]*:", remote)
        return str((_folder(info) / os.path.expanduser(remote)).resolve()) if is_path else remote  # noqa: PTH111

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        try:
            Remote(self.remote, ".")
            GitHub(self.github or "owner/name")
        except RemitError as error:
            raise ValueError(f"{error.message} {error.hint}") from None
        for name, environment in self.environments.items():
            if environment.branch == self.main:
                raise ValueError(f"the environment `{name}` is on `{self.main}`. Give it a branch of its own")
            if environment.database and self.scenarios and not self.cleanup:
                raise ValueError(f'`{name}` has a database. Add `cleanup = ["program", ...]` to clear scenarios\' data')
        return self


class Documents(Table):
    folder: Annotated[Text, AfterValidator(os.path.expanduser)] = Field(default="documents", min_length=1)
