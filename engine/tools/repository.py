"""Run git so that it only reads, and starts no program that a repository's configuration names."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import Correctable
from ..supervisor import ProcessResult, ProcessTimeout
from ..worker.context import Context
from .stock import unusable

# Without `:`, which reaches any file, and without `{`, which searches by a regular expression.
_REVISION = re.compile(r"(?!.*\.\.)[\w@][\w./@+~^-]{0,255}")
_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "SYSTEMROOT", "USERPROFILE")
_EMPTY = "REMIT_EMPTY"
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",  # For a git that is too old to know the one above.
    "LC_ALL": "C",
    _EMPTY: "",
}
_GIT = ("git", "--no-pager", "-c", f"core.hooksPath={os.devnull}", "-c", "core.quotePath=false")


class Repository:
    def __init__(self, ctx: Context[Any], folder: Path, seconds: float) -> None:
        self._ctx = ctx
        self._folder = folder
        self._seconds = seconds
        self.is_subfolder = True
        """Known once a commit has been looked up."""

    async def commit(self, revision: str) -> str:
        """The commit's id. Only this, and never the model's own text, goes on to other commands."""
        if not _REVISION.fullmatch(revision):
            raise Correctable(f"{revision!r:.80} is not one revision. Give a commit, a branch, a tag, or `HEAD~2`.")
        asked = ("--is-inside-work-tree", "--show-cdup", "--verify", "--quiet", f"{revision}^{{commit}}")
        result = await self.run("rev-parse", *asked, also=1)
        inside, way_up, commit, *_ = [*result.stdout.splitlines(), "", ""]
        if inside != "true":
            raise unusable(f"{self._folder} is not in a git working tree.", "Give a clone, or a folder in one.")
        if result.returncode:
            raise Correctable(f"There is no commit {revision!r}.")
        self.is_subfolder = bool(way_up)
        return commit

    async def filters(self) -> list[str]:
        """The settings that would pass the working tree's files through a program. No option turns them off."""
        found = await self.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", also=1)
        if found.truncated:
            raise unusable("The repository names too many filters.", "Remove them from its configuration.")
        return [os.fsdecode(name) for name in found.stdout_bytes.split(b"\0") if name]

    async def run(self, *arguments: str, also: int = 0, emptied: Sequence[str] = ()) -> ProcessResult:
        """`also` is an exit code that is no failure."""
        # Unlike `-c`, this takes a name with `=` in it.
        settings = [f"--config-env={name}={_EMPTY}" for name in ("core.fsmonitor", *emptied)]
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _ENVIRONMENT
        try:
            argv = [*_GIT, *settings, *arguments]
            result = await self._ctx.run_process(argv, cwd=self._folder, timeout=self._seconds, env=env)
        except ProcessTimeout:
            raise Correctable(f"git took more than {self._seconds:g} seconds. Give a narrower `path`.") from None
        if result.returncode not in (0, also):
            message = f"`git {arguments[0]}` failed in {self._folder}: {result.last_words.strip()}"
            raise unusable(message, "The tools need git 2.31 or later, and a clone that has its objects.")
        return result
