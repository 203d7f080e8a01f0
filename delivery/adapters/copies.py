"""A copy of a tree's files for programs to run in, away from the worker's own files."""

import os
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import Any

from ...engine.worker.context import Context
from .remote import Remote, names


class Copy:
    """It is in the temporary folder, and has no `.git`. A note under the remote's folder says where.

    Programs look for settings, secrets and modules in the folders above their own, so it is outside the project.
    """

    def __init__(self, remote: Remote, name: str) -> None:
        self._remote = remote
        self._note = remote.folder / "copies" / name

    def find(self) -> Path | None:
        try:
            folder = Path(os.fsdecode(self._note.read_bytes()))
            # Once the system has cleared it away, any user may make a folder of that name.
            is_ours = folder.name == self._note.name and folder.parent.lstat().st_uid == self._note.stat().st_uid
        except FileNotFoundError:
            return None
        return folder if is_ours and folder.parent.name.startswith("remit-") else None

    async def make(self, ctx: Context[Any], tree: str) -> Path:
        """Nothing of an earlier copy of this name is in it."""
        await ctx.to_thread(self.discard)
        folder = Path(tempfile.gettempdir(), f"remit-{uuid.uuid4().hex}", self._note.name)
        self._note.parent.mkdir(parents=True, exist_ok=True)
        self._note.write_bytes(bytes(folder))
        folder.parent.mkdir(0o700)
        folder.mkdir()
        await self._remote.git(ctx, "read-tree", "-u", "--reset", tree, files=folder, index=_index(folder))
        return folder

    async def altered(self, ctx: Context[Any], tree: str, folder: Path) -> list[str]:
        """The tree's files that now differ in the folder that `make` gave."""
        # A file that was committed against its `text` attribute differs in line endings from the start.
        options = "--numstat", "-z", "--no-renames", "--ignore-cr-at-eol"
        rows = names(await self._remote.git(ctx, "diff", *options, tree, "--", files=folder, index=_index(folder)))
        return [row.split("\t", 2)[2] for row in rows]

    def discard(self) -> None:
        if folder := self.find():
            shutil.rmtree(folder.parent, ignore_errors=True)
        self._note.unlink(missing_ok=True)


def _index(folder: Path) -> Path:
    return folder.with_name(".index")
