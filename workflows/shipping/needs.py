"""What a repository's settings may lack for a workflow, each with its fix."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from .settings import Repository

Needs = Callable[[Repository], Iterator[str]]
"""Gives what a repository lacks for one workflow, each with its fix."""


def needs_github(repository: Repository) -> Iterator[str]:
    if not repository.github:
        yield 'lacks `github = "owner/name"`.'
    yield from needs_variables([repository.token_env])


def needs_environment(repository: Repository) -> Iterator[str]:
    if not repository.environments:
        yield 'has no environment. Add `environments.NAME.branch = "BRANCH"`.'


def needs_variables(names: list[str]) -> Iterator[str]:
    return (f"needs the variable {name}. Set it for the worker." for name in names if not os.environ.get(name))


def needs_program(key: str, argv: list[str] | None, env: Mapping[str, str]) -> Iterator[str]:
    # One with a relative path is looked for only where it runs.
    is_sought = argv and ("/" not in argv[0] or Path(argv[0]).is_absolute())
    if argv and is_sought and not shutil.which(argv[0], path=env.get("PATH")):
        yield f"names the program {argv[0]!r} in `{key}`, which is not found. Install it, or give its path."
