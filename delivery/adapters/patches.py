"""Work out what a list of edits makes of a folder's files, without writing any."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from ...engine.errors import Failure

_NAME_BYTES_MAX = 255


class FileEdit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str = Field(max_length=1000, description="Relative to the repository's root, with `/` between its parts.")
    old: str = Field(default="", description="Text that occurs exactly once in the file. Empty for a new file.")
    new: str = Field(default="", description="What takes its place.")
    delete: bool = Field(default=False, description="Remove the file instead.")


def patched(folder: Path, edits: Iterable[FileEdit]) -> dict[str, str | None]:
    """The new text of each edited file, or None if it is deleted. Raises `Failure` if any edit does not apply."""
    texts: dict[str, str | None] = {}
    for edit in edits:
        try:
            file = _located(folder, edit.path)
            if not edit.delete:
                texts[edit.path] = _edited(texts[edit.path] if edit.path in texts else _read(file), edit)
            elif file.exists():
                texts[edit.path] = None
            else:
                raise rejected(f"there is no file {edit.path!r} to delete.")
        except OSError as error:
            raise rejected(f"{edit.path!r:.200} cannot be edited: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise rejected(f"{edit.path!r} is not UTF-8 text.") from None
    if nested := [path for path in texts if any(parent.as_posix() in texts for parent in Path(path).parents)]:
        raise rejected(f"{nested[0]!r} is under a path that is also edited as a file.")
    return texts


def rejected(why: str) -> Failure:
    return Failure("E_PATCH_REJECTED", f"The patch does not apply: {why}")


def _located(folder: Path, path: str) -> Path:
    parts = path.split("/")
    if not path.isprintable() or "\\" in path or {"", ".", ".."} & set(parts):
        raise rejected(f"{path!r:.200} is not a plain path inside the clone.")
    if any(len(part.encode()) > _NAME_BYTES_MAX for part in parts):
        raise rejected(f"a name in {path!r:.200} is too long.")
    # These are `.git` too, on some file systems.
    if any(part.casefold().partition(":")[0].rstrip(". ") in (".git", "git~1") for part in parts):
        raise rejected(f"{path!r} is git's own.")
    for part in parts:
        if (folder := folder / part).is_symlink():
            raise rejected(f"{path!r} is a link, or leads through one.")
    if folder.is_dir():
        raise rejected(f"{path!r} is a folder.")
    return folder


def _read(file: Path) -> str | None:
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None


def _edited(text: str | None, edit: FileEdit) -> str:
    old, new = edit.old, edit.new
    if not old:
        if text:
            raise rejected(f"{edit.path!r} exists. Give in `old` the text to replace.")
        return new
    if text is None:
        raise rejected(f"there is no file {edit.path!r}. To make one, leave `old` empty.")
    # The stock tools show every line ending as LF.
    if "\r\n" in text and (old not in text or text.count("\r\n") == text.count("\n")):
        old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
    if (at := text.find(old)) < 0:
        raise rejected(f"{edit.old!r:.200} does not occur in {edit.path!r}. Copy it exactly.")
    if text.find(old, at + 1) >= 0:
        raise rejected(f"{edit.old!r:.200} occurs more than once in {edit.path!r}. Add the lines around it.")
    return text.replace(old, new)
