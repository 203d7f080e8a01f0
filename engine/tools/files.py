"""List, read and search the files under a root."""

import contextlib
import os
import re
import stat
import time
from collections.abc import Generator, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ..errors import Correctable
from ..limits import checked_seconds
from ..worker.context import Context
from .root import GivenRoot, Root
from .stock import Authorize, StockTool
from .text import Position, Skip, decoded, noting, part, printable

ENTRIES_MAX = 200
MATCHES_MAX = 50
FILE_BYTES_MAX = 16 * 1024 * 1024
_EXCERPT_CHARS = 240
_SNIFFED_BYTES = 8000
_TOO_LARGE = f"Only the first {FILE_BYTES_MAX >> 20} MiB of the file can be read."
# In case a link or a FIFO takes the file's place after it was judged.
_WARY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)

Pattern = Annotated[str, Field(max_length=200)]
Sought = Annotated[str, Field(min_length=1, max_length=200)]


def file_tools(
    root: GivenRoot, *, prefix: str = "", authorize: Authorize = None, secrets: bool = False, timeout: float = 10
) -> list[StockTool]:
    """`list_files`, `read_file` and `search_files`. `secrets=True` shows keys, tokens and files such as `.env`."""
    confined = Root(root, secrets)
    seconds = checked_seconds("A tool's `timeout`", timeout, 0.001, "E_DEFINITION")

    def list_files(ctx: Context[Any], path: str = ".", pattern: Pattern = "", skip: Skip = 0) -> dict[str, Any]:
        """List a folder; folders end in `/`. With a `pattern` such as `*.py`, find files at any depth under it."""
        walk = _Walk(confined, ctx, seconds)
        with _mendable(path):
            found = (name for name, _ in walk.files(path, pattern)) if pattern else walk.names(path)
            return walk.page("entries", map(printable, found), skip, ENTRIES_MAX)

    def read_file(ctx: Context[Any], path: str, line: Position = 1, column: Position = 1) -> dict[str, Any]:
        """Read a text file, from `line` on. A long one comes in parts."""
        folder = confined.folder(ctx)
        with _mendable(path):
            text, whole = _read(confined.locate(folder, path), path)
        return part(confined.shown(text), line, column, None if whole else _TOO_LARGE)

    def search_files(
        ctx: Context[Any], text: Sought, path: str = ".", pattern: Pattern = "", skip: Skip = 0
    ) -> dict[str, Any]:
        """Find the lines that hold `text`, literally and in any letter case, in a file or under a folder.

        A `pattern` such as `*.py` chooses the files.
        """
        if "\n" in text:
            raise Correctable("`text` must be within one line.")
        walk = _Walk(confined, ctx, seconds)
        with _mendable(path):
            return walk.page("matches", walk.matches(path, pattern, text), skip, MATCHES_MAX)

    return confined.tools([list_files, read_file, search_files], prefix, authorize)


class _Walk:
    """One look through the root, in the order of names, for a limited time."""

    def __init__(self, root: Root, ctx: Context[Any], seconds: float) -> None:
        self._root = root
        self._folder = root.folder(ctx)
        self._deadline = time.monotonic() + seconds
        self._notes: list[str] = []
        self._hidden: list[str] = []
        self._stopped = False

    def page(self, name: str, found: Iterator[Any], skip: int, most: int) -> dict[str, Any]:
        items = list(islice(found, skip, skip + most + 1))
        notes = self._notes[:5]
        if len(self._notes) > 5:
            notes.append(f"{len(self._notes) - 5} more were not read in full.")
        if len(items) > most:
            notes.append(f"There are more. Go on with skip={skip + most}.")
        elif self._stopped:
            notes.append("Time ran out before the end. Give a narrower `path`.")
        notes.append(self._root.withheld(self._hidden))
        return noting(" ".join(notes), **{name: items[:most]})

    def names(self, path: str) -> Iterator[str]:
        start = self._root.locate(self._folder, path)
        return (f"{self._name(entry)}{'/' * real.is_dir()}" for entry, real in self._entries(start))

    def files(self, path: str, pattern: str) -> Iterator[tuple[str, Path]]:
        """The name and the real place of each."""
        start, pattern = self._root.locate(self._folder, path), pattern.replace("**/", "*") or "*"
        pending = [(start, start)]
        while pending and not self._is_late():
            entry, real = pending.pop()
            if not real.is_dir():
                names = (entry.name, self._name(entry), entry.relative_to(start).as_posix())
                if any(fnmatchcase(name, pattern) for name in names):
                    yield self._name(entry), real
            elif entry == real:  # A linked folder is met under its own name, and may be an ancestor.
                with self._passing_over(self._name(entry)):
                    pending += reversed(list(self._entries(real)))

    def matches(self, path: str, pattern: str, sought: str) -> Iterator[dict[str, Any]]:
        # Folding rules a file or a line out quickly, but can change its length.
        folded, exactly = sought.casefold(), re.compile(re.escape(sought), re.IGNORECASE)
        for name, real in self.files(path, pattern):
            text, whole = "", True
            with contextlib.suppress(Correctable), self._passing_over(name):
                text, whole = _read(real, name)
            if not whole:
                self._notes.append(f"Only the first {FILE_BYTES_MAX >> 20} MiB of {name} were searched.")
            for number, line in enumerate(text.split("\n") if folded in text.casefold() else (), 1):
                if folded in line.casefold() and (found := exactly.search(line := self._root.shown(line))):
                    start = max(0, min(found.start() - (_EXCERPT_CHARS - len(sought)) // 2, len(line) - _EXCERPT_CHARS))
                    excerpt = printable(line[start : start + _EXCERPT_CHARS])
                    yield {"path": printable(name), "line": number, "text": excerpt}
                    if self._is_late():
                        return

    def _entries(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        with os.scandir(folder) as listing:
            found = sorted(listing, key=lambda entry: entry.name)
        for each in found:
            if self._is_late():
                return
            entry = real = folder / each.name
            if self._root.hides(each.name):
                self._hidden.append(self._name(entry))
                continue
            with contextlib.suppress(Correctable, OSError):
                if each.is_symlink():
                    real = self._root.locate(self._folder, self._name(entry))
                if real.is_file() or real.is_dir():
                    yield entry, real

    @contextlib.contextmanager
    def _passing_over(self, name: str) -> Generator[None]:
        try:
            yield
        except OSError as error:
            self._notes.append(f"{name} was not read: {error.strerror}.")

    def _name(self, entry: Path) -> str:
        return entry.relative_to(self._folder).as_posix()

    def _is_late(self) -> bool:
        self._stopped = self._stopped or time.monotonic() > self._deadline
        return self._stopped


def _read(real: Path, name: str) -> tuple[str, bool]:
    """The file's text, and whether that is all of it."""
    if not stat.S_ISREG(mode := real.stat().st_mode):
        raise Correctable(f"{name!r:.200} is {'a folder' if stat.S_ISDIR(mode) else 'not a regular file'}.")
    with open(real, "rb", opener=lambda path, flags: os.open(path, flags | _WARY)) as file:
        if b"\0" in (start := file.read(_SNIFFED_BYTES) or b""):
            raise Correctable(f"{name!r:.200} is binary, or is text in UTF-16, and cannot be read.")
        return decoded(start + (file.read(FILE_BYTES_MAX - len(start)) or b"")), not file.read(1)


@contextlib.contextmanager
def _mendable(path: str) -> Generator[None]:
    try:
        yield
    except OSError as error:
        raise Correctable(f"{path!r:.200} cannot be read: {error.strerror}.") from None
