"""A git remote, and the local store of its objects."""

import contextlib
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field

from ...engine.errors import Failure, Transient, bad_definition
from ...engine.supervisor import ProcessResult
from ...engine.worker.context import Context
from ..adapter import Adapter
from .settings import configure, one_of

Request = TypeVar("Request")
Receipt = TypeVar("Receipt")

GIT_SECONDS = 600.0
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "core.fsyncMethod=batch",
    "protocol.version=2",  # Earlier ones serve only a commit that a ref points to.
    # A candidate that waits for approval is reached by no ref.
    "gc.auto=0",
    "maintenance.auto=false",
)
# As set in a hook, these would point git at the user's own repository.
_PLACES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|\w*OBJECT_DIRECTOR\w+|QUARANTINE_PATH)")
_REF_PART = r"\w(?:[\w+-]|\.(?=[\w+-]))*(?<!\.lock)"


def _ref_name(name: str) -> str:
    if len(name) > 200 or name == "HEAD" or not re.fullmatch(f"{_REF_PART}(/{_REF_PART})*", name):
        raise ValueError(
            f"{name!r:.80} cannot name a branch or a tag. Use letters and digits, with `/.-_+` between them"
        )
    return name


RefName = Annotated[str, AfterValidator(_ref_name)]
ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Remote:
    """Every run shares one bare repository under `folder`, so that an object is fetched once.

    Only a command that reaches the remote gets the user's git configuration and credentials.
    """

    def __init__(self, url: str, folder: str | os.PathLike[str]) -> None:
        if not url or url.startswith("-") or re.match(r"https?://[^/]*@|\w+://[^/@:]*:[^/@]*@", url):
            hint = "Give a URL or a path, and leave the login to ssh or git's credential helper."
            raise bad_definition("A remote is empty, begins with `-`, or has a login in it.", hint)
        self.url = url
        self.folder = Path(folder).absolute()
        self.store = self.folder / "git" / hashlib.sha256(url.encode()).hexdigest()[:16]

    async def tips(self, ctx: Context[Any], *refs: str) -> list[str | None]:
        """The commit that each full ref name has on the remote now."""
        listed = await self.git(ctx, "ls-remote", self.url, *refs, *(f"{ref}^{{}}" for ref in refs), online=True)
        found = {ref: commit for commit, ref in (line.split("\t") for line in listed.stdout.splitlines())}
        return [found.get(f"{ref}^{{}}") or found.get(ref) for ref in refs]

    async def fetch(self, ctx: Context[Any], *commits: str) -> None:
        # A ref is written after all that it reaches. Each fetch has its own, so that no lock of another's stops it.
        fetched = self.store / "refs" / "fetched"
        if wanted := {each for each in commits if not any((fetched / each).glob("*.done"))}:
            refs = (f"{each}:refs/fetched/{each}/{uuid.uuid4().hex}.done" for each in wanted)
            options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"
            result = await self.git(ctx, "fetch", *options, self.url, *refs, online=True)
            if "shallow roots" in result.stderr:  # Git only warns, and leaves the history out.
                raise Failure(
                    "E_PLATFORM_REFUSED", f"{self.url} is a shallow clone. Run `git fetch --unshallow` there."
                )

    async def contains(self, ctx: Context[Any], head: str, commit: str) -> bool:
        """Whether `commit` is `head` or in its history. It need not exist."""
        if head == commit:
            return True
        await self.fetch(ctx, head)
        return (await self.git(ctx, "merge-base", "--is-ancestor", commit, head, also=(1, 128))).returncode == 0

    async def tree(self, ctx: Context[Any], commit: str) -> str:
        await self.fetch(ctx, commit)
        return (await self.git(ctx, "rev-parse", "--verify", f"{commit}^{{tree}}")).stdout.strip()

    async def merge(self, ctx: Context[Any], ours: str, theirs: str) -> tuple[str, list[str]]:
        """The merged tree, and its files that conflict. Those have git's markers in them."""
        await self.fetch(ctx, ours, theirs)
        options = "--write-tree", "--name-only", "--no-messages", "-z"
        tree, *conflicts = names(await self.git(ctx, "merge-tree", *options, ours, theirs, also=(1,)))
        return tree, conflicts

    async def git(
        self,
        ctx: Context[Any],
        *arguments: str,
        online: bool = False,
        files: Path | None = None,
        index: Path | None = None,
        also: Iterable[int] = (),
        env: Mapping[str, str] | None = None,
    ) -> ProcessResult:
        """Run git on the store, with `files` as its working tree. An exit but 0 or `also` raises `Transient`."""
        if not self.store.exists():
            await self._create(ctx)
        own = {"GIT_DIR": str(self.store), **(env or {})}
        if files:
            own |= {"GIT_WORK_TREE": str(files), "GIT_INDEX_FILE": str(index or files / ".git" / "index")}
        return await run_git(ctx, *arguments, cwd=files or self.store, online=online, also=also, env=own)

    async def _create(self, ctx: Context[Any]) -> None:
        self.store.parent.mkdir(parents=True, exist_ok=True)
        draft = self.store.with_name(uuid.uuid4().hex)
        await run_git(ctx, "init", "--quiet", "--bare", "--template=", str(draft), cwd=self.store.parent)
        with contextlib.suppress(OSError):  # Another run has made it meanwhile.
            draft.rename(self.store)
        shutil.rmtree(draft, ignore_errors=True)


async def run_git(
    ctx: Context[Any],
    *arguments: str,
    cwd: Path,
    online: bool = False,
    also: Iterable[int] = (),
    env: Mapping[str, str] | None = None,
) -> ProcessResult:
    if online:
        given = {name: value for name, value in os.environ.items() if not _PLACES.fullmatch(name)}
    else:
        given = {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    argv = ["git", *(part for setting in _SETTINGS for part in ("-c", setting)), *arguments]
    own = {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", **(env or {})}
    result = await ctx.run_process(argv, cwd=cwd, timeout=GIT_SECONDS, env=given | own)
    if result.returncode not in (0, *also):
        too_old = " remit needs git 2.38 or later." * (result.returncode == 129)
        raise Transient(f"`git {arguments[0]}` failed: {result.last_words.strip()}{too_old}")
    return result


def names(result: ProcessResult) -> list[str]:
    """What a command listed with `-z`."""
    return [name for name in result.stdout_bytes.decode(errors="replace").split("\0") if name]


class OnRemotes(Adapter[Request, Receipt]):
    """A request names its remote, so that an approver sees it. It must be one of these."""

    timeout = 2 * GIT_SECONDS
    settle = 0.0
    repeatable = True
    local = True

    def __init__(self, remotes: Iterable[Remote], **settings: object) -> None:
        self._remotes = {remote.url: remote for remote in remotes}
        configure(self, **settings)

    def remote(self, url: str) -> Remote:
        return one_of(self, "remotes", self._remotes, url)
