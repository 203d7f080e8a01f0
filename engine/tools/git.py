"""Read the history and the changes of the files under a root."""

from collections.abc import Sequence
from pathlib import PurePosixPath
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
_DIFF = ("--relative", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty")
_PATCH = (*_DIFF, "--patch", "--stat=200", "-M")
# Unlike `--name-only`, this leaves out a file of which only the timestamp has changed.
_NAMES = (*_DIFF, "--numstat", "-z", "--no-renames")


def git_tools(
    root: GivenRoot, *, prefix: str = "", authorize: Authorize = None, secrets: bool = False, timeout: float = 30
) -> list[StockTool]:
    """`git_log`, `git_show` and `git_diff`. `secrets=True` shows keys, tokens and files such as `.env`."""
    confined = Root(root, secrets)
    seconds = checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION")
    hidden = [f"**/{name}{under}" for name in confined.hidden for under in ("", "/**")]

    async def opened(ctx: Context[Any], path: str) -> tuple[Repository, list[str]]:
        paths = ["--", f":(literal){confined.checked(path)}", *(f":(exclude,glob,icase){each}" for each in hidden)]
        return Repository(ctx, await ctx.to_thread(confined.folder, ctx), seconds), paths

    async def withheld(git: Repository, path: str, command: str, *compared: str, emptied: Sequence[str] = ()) -> str:
        paths = (f":(glob,icase){each}" for each in hidden)
        result = await git.run(command, *_NAMES, *compared, "--", *paths, emptied=emptied)
        names = (row.split("\t", 2)[-1] for row in decoded(result.stdout_bytes).split("\0"))
        return confined.withheld(name for name in names if PurePosixPath(name).is_relative_to(path))

    async def git_log(ctx: Context[Any], revision: str = "HEAD", path: str = ".", skip: Skip = 0) -> dict[str, Any]:
        """List the commits up to `revision` that changed `path`, newest first. `main..topic` gives a range."""
        git, paths = await opened(ctx, path)
        since, dots, until = revision.rpartition("..")
        commits = [await git.commit(until or "HEAD"), *([f"^{await git.commit(since or 'HEAD')}"] if dots else [])]
        # Any path at all drops merges and empty commits from the list.
        paths = paths if git.is_subfolder or confined.checked(path).parts else ["--"]
        page = f"--skip={skip}", f"--max-count={COMMITS_MAX + 1}"
        result = await git.run("log", *_MESSAGE, _ENTRY, *page, *commits, *paths)
        rows = [row.split("\0") for row in confined.shown(decoded(result.stdout_bytes)).split("\n") if row]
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
        options = ["--format=medium", *["--always"] * (not git.is_subfolder)]
        compared = "--root", "--diff-merges=first-parent", commit
        result = await git.run("diff-tree", *_PATCH, *_MESSAGE, *options, *compared, *paths)
        note = await withheld(git, path, "diff-tree", "--no-commit-id", *compared)
        if not (result.stdout_bytes or note):
            raise Correctable(f"{revision!r} changed nothing under {path!r:.200}.")
        return _part(confined, result, line, column, note)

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
        compared = [await git.commit(each) for each in ([base, revision] if revision else [base])]
        command, emptied = ("diff-tree", []) if revision else ("diff-index", await git.filters())
        result = await git.run(command, *_PATCH, *compared, *paths, emptied=emptied)
        return _part(confined, result, line, column, await withheld(git, path, command, *compared, emptied=emptied))

    return confined.tools([git_log, git_show, git_diff], prefix, authorize)


def _cell(text: str) -> str:
    return printable(text.strip())


def _part(root: Root, result: ProcessResult, line: int, column: int, note: str) -> dict[str, Any]:
    output, beyond = result.stdout_bytes, None
    if result.truncated:  # What follows the first half is the end of the output.
        output = output[: PROCESS_OUTPUT_BYTES_MAX // 2]
        beyond = "The rest is too long to show. Give a narrower `path`."
    shown = part(root.shown(decoded(output)), line, column, beyond)
    return noting(f"{shown.pop('cut', '')} {note}", **shown)
