"""Read the history and the changes of the files under a root."""

from typing import Any

from ..errors import Correctable
from ..limits import PROCESS_OUTPUT_BYTES_MAX, checked_seconds
from ..supervisor import ProcessResult
from ..worker.context import Context
from .repository import Repository
from .root import GivenRoot, Root
from .stock import Authorize, StockTool
from .text import Position, Skip, decoded, noting, part, printable

COMMITS_MAX = 50
_ENTRY = "--format=%H%x00%<(100,trunc)%an%x00%aI%x00%<(200,trunc)%s"
_MESSAGE = ("--encoding=UTF-8", "--no-show-signature", "--no-notes", "--no-color")
# For the plumbing commands, which heed little configuration. `git diff` would also refresh the index.
_PATCH = ("--patch", "--stat=200", "-M", "--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")


def git_tools(
    root: GivenRoot, *, prefix: str = "", authorize: Authorize = None, secrets: bool = False, timeout: float = 30
) -> list[StockTool]:
    """`git_log`, `git_show` and `git_diff`. `secrets=True` shows files such as `.env` and keys too."""
    confined = Root(root, secrets)
    seconds = checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION")
    withheld = [f":(exclude,glob,icase)**/{name}{under}" for name in confined.hidden for under in ("", "/**")]

    async def opened(ctx: Context[Any], path: str) -> tuple[Repository, list[str]]:
        paths = ["--", f":(literal){confined.checked(path)}", *withheld]
        return Repository(ctx, await ctx.to_thread(confined.folder, ctx), seconds), paths

    async def git_log(ctx: Context[Any], revision: str = "HEAD", path: str = ".", skip: Skip = 0) -> dict[str, Any]:
        """List the commits up to `revision` that changed `path`, newest first. `main..topic` gives a range."""
        git, paths = await opened(ctx, path)
        since, dots, until = revision.rpartition("..")
        commits = [await git.commit(until or "HEAD"), *([f"^{await git.commit(since or 'HEAD')}"] if dots else [])]
        # Any path at all drops merges and empty commits from the list.
        paths = paths if git.is_subfolder or confined.checked(path).parts else ["--"]
        page = f"--skip={skip}", f"--max-count={COMMITS_MAX + 1}"
        result = await git.run("log", *_MESSAGE, _ENTRY, *page, *commits, *paths)
        rows = [row.split("\0") for row in decoded(result.stdout_bytes).split("\n") if row]
        found = [dict(zip(("commit", "author", "date", "subject"), map(_cell, row), strict=False)) for row in rows]
        more = f"There are more. Go on with skip={skip + COMMITS_MAX}." if len(found) > COMMITS_MAX else None
        return noting(more, commits=found[:COMMITS_MAX])

    async def git_show(
        ctx: Context[Any], revision: str = "HEAD", path: str = ".", line: Position = 1, column: Position = 1
    ) -> dict[str, Any]:
        """Show a commit's message, and what it changed under `path`. A long one comes in parts."""
        git, paths = await opened(ctx, path)
        commit = await git.commit(revision)
        # Without `--always`, a commit that changed nothing here shows nothing, not even its message.
        options = ["--root", "--diff-merges=first-parent", "--format=medium", *["--always"] * (not git.is_subfolder)]
        result = await git.run("diff-tree", *_PATCH, *_MESSAGE, *options, commit, *paths)
        if not result.stdout_bytes:
            raise Correctable(f"{revision!r} changed nothing that can be shown under {path!r:.200}.")
        return _part(result, line, column)

    async def git_diff(
        ctx: Context[Any],
        base: str = "HEAD",
        revision: str = "",
        path: str = ".",
        line: Position = 1,
        column: Position = 1,
    ) -> dict[str, Any]:
        """Show what changed under `path` from `base` to `revision`. A long diff comes in parts.

        Without a `revision`, it compares `base` with the tracked files as they are now.
        """
        git, paths = await opened(ctx, path)
        old = await git.commit(base)
        if revision:
            result = await git.run("diff-tree", *_PATCH, old, await git.commit(revision), *paths)
        else:
            result = await git.run("diff-index", *_PATCH, old, *paths, emptied=await git.filters())
        return _part(result, line, column)

    return confined.tools([git_log, git_show, git_diff], prefix, authorize)


def _cell(text: str) -> str:
    return printable(text.strip())


def _part(result: ProcessResult, line: int, column: int) -> dict[str, Any]:
    if not result.truncated:
        return part(decoded(result.stdout_bytes), line, column)
    start = result.stdout_bytes[: PROCESS_OUTPUT_BYTES_MAX // 2]  # What follows it is the end of the output.
    return part(decoded(start), line, column, "The rest is too long to show. Give a narrower `path`.")
