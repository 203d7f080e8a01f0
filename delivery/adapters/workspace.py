"""Make a separate clone to work in, and edit its files."""

import shutil
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import Field

from ...engine.errors import Failure
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import NotApplied
from .file_write import FileText, FileWrite
from .patches import FileEdit, patched, rejected
from .remote import ObjectId, OnRemotes, Remote, names, run_git

T = TypeVar("T", bound=View)

CloneName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$")]
_DIFF_CHARS_MAX = 200_000


class Checkout(View):
    """The files of `start`, merged with `target` if there is one."""

    remote: str
    name: CloneName
    start: ObjectId
    target: ObjectId | None = None


class Clone(View):
    clone: str
    """Its folder."""
    tree: str
    parents: list[str]
    """Those that a commit of this work needs, in order to descend from both `start` and `target`."""
    conflicts: list[str]


class Patch(View):
    """`edits` are made to `tree`, whatever the clone holds now."""

    remote: str
    name: CloneName
    tree: ObjectId
    edits: list[FileEdit]


class Edited(View):
    changed: list[str]
    tree: str
    diff: str


def clone_folder(folder: Path, name: str) -> Path:
    """`folder` is the remote's."""
    return folder / "clones" / name


def empty_clone(clone: Path) -> None:
    """Free the space of its files. `git checkout .` there brings them back."""
    for each in clone.glob("*"):
        if each.is_symlink() or not each.is_dir():
            each.unlink()
        elif each.name != ".git":
            shutil.rmtree(each, ignore_errors=True)


class Workspace(OnRemotes[Checkout, Clone]):
    """The clone borrows the store's objects, and has no remote to push to."""

    name = "workspace.prepare"

    async def execute(self, request: Checkout, key: str, ctx: Context[Any]) -> Clone:
        remote, start, target = self.remote(request.remote), request.start, request.target or request.start
        await remote.fetch(ctx, start, target)
        if await remote.contains(ctx, start, target):
            parents, tree, conflicts = [start], await remote.tree(ctx, start), list[str]()
        elif await remote.contains(ctx, target, start):
            parents, tree, conflicts = [target], await remote.tree(ctx, target), list[str]()
        else:
            parents, (tree, conflicts) = [start, target], await remote.merge(ctx, start, target)
        folder = clone_folder(remote.folder, request.name)
        _unlock(folder)
        await run_git(ctx, "init", "--quiet", "--template=", str(folder), cwd=remote.folder)
        (folder / ".git/objects/info/alternates").write_bytes(bytes(remote.store / "objects") + b"\n")
        (folder / ".git/HEAD").write_text(f"{parents[0]}\n")
        await _check_out(ctx, remote, tree, folder)
        return _noted(folder, key, Clone(clone=str(folder), tree=tree, parents=parents, conflicts=conflicts))

    def reconcile(self, request: Checkout, key: str) -> Clone | NotApplied:
        return _recalled(clone_folder(self.remote(request.remote).folder, request.name), key, Clone)


class Edit(OnRemotes[Patch, Edited]):
    """The receipt's `tree` freezes the result."""

    name = "workspace.edit"

    async def execute(self, request: Patch, key: str, ctx: Context[Any]) -> Edited:
        remote = self.remote(request.remote)
        folder = clone_folder(remote.folder, request.name)
        if not (folder / ".git").is_dir():
            raise Failure("E_PATCH_REJECTED", f"The clone {folder} is gone.")
        _unlock(folder)
        await _check_out(ctx, remote, request.tree, folder)
        paths = await ctx.to_thread(_write, folder, request.edits, key)
        added = await remote.git(ctx, "update-index", "--add", "--remove", "--", *paths, files=folder, also=(128,))
        if added.returncode:
            raise rejected(f"git cannot store it: {added.last_words.strip()}")
        tree = (await remote.git(ctx, "write-tree", files=folder)).stdout.strip()
        changed = names(await remote.git(ctx, "diff-tree", "-r", "-z", "--name-only", request.tree, tree))
        diff = (await remote.git(ctx, "diff-tree", "--patch", request.tree, tree)).stdout
        diff = diff if len(diff) <= _DIFF_CHARS_MAX else f"{diff[:_DIFF_CHARS_MAX]}\n[The rest is cut.]"
        return _noted(folder, key, Edited(changed=changed, tree=tree, diff=diff))

    def reconcile(self, request: Patch, key: str) -> Edited | NotApplied:
        return _recalled(clone_folder(self.remote(request.remote).folder, request.name), key, Edited)


def _unlock(clone: Path) -> None:
    # An earlier attempt's processes have all ended, so a lock is one that a kill left.
    for lock in (clone / ".git").glob("*.lock"):
        lock.unlink()


async def _check_out(ctx: Context[Any], remote: Remote, tree: str, clone: Path) -> None:
    await remote.git(ctx, "read-tree", "-u", "--reset", tree, files=clone)
    await remote.git(ctx, "clean", "--quiet", "-ffdx", files=clone)


def _write(folder: Path, edits: list[FileEdit], key: str) -> list[str]:
    texts, writer = patched(folder, edits), FileWrite(folder)
    for path, text in texts.items():
        if text is None:
            (folder / path).unlink(missing_ok=True)
        else:
            writer.execute(FileText(path=path, text=text), key)
    return list(texts)


def _noted(folder: Path, key: str, receipt: T) -> T:
    FileWrite(folder / ".git").execute(FileText(path=f"remit-{key}", text=receipt.model_dump_json()), key)
    return receipt


def _recalled(folder: Path, key: str, kind: type[T]) -> T | NotApplied:
    note = folder / ".git" / f"remit-{key}"
    return kind.model_validate_json(note.read_bytes()) if note.exists() else NotApplied()
