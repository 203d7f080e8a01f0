"""Write a private file that appears whole or not at all."""

import contextlib
import glob
import os
import tempfile
from collections.abc import Generator
from pathlib import Path

import psutil

from ....engine.errors import RemitError

_BESIDE = ("", "-lock", "-journal", "-wal", "-shm")


@contextlib.contextmanager
def drafted(path: Path, *, overwrite: bool) -> Generator[Path]:
    """An empty file of mode 0600, which becomes `path` unless the block raises."""
    if os.path.lexists(path) and not overwrite:
        raise _exists(path)
    try:
        _clear_leftovers(path)
        descriptor, name = tempfile.mkstemp(".part", f".{path.name}.{os.getpid()}.", path.parent)
        os.close(descriptor)
        try:
            yield Path(name)
            _publish(Path(name), path, overwrite)
        finally:
            for suffix in _BESIDE:
                Path(name + suffix).unlink(missing_ok=True)
    except OSError as error:
        hint = "Name a file in a folder that exists, that you may write to, and that has room."
        raise RemitError("E_STORAGE", f"{path} cannot be written: {error.strerror}.", hint) from None


def _publish(draft: Path, path: Path, overwrite: bool) -> None:
    _sync(draft)
    try:
        draft.replace(path) if overwrite else os.link(draft, path)
    except OSError:
        if overwrite:
            raise
        if os.path.lexists(path):
            raise _exists(path) from None
        draft.replace(path)  # A file system with no hard links.
    with contextlib.suppress(OSError):  # Not every system can open a folder.
        _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _clear_leftovers(path: Path) -> None:
    """Those of a writer that was killed."""
    for each in path.parent.glob(f".{glob.escape(path.name)}.*.*.part*"):
        pid = each.name.removeprefix(f".{path.name}.").partition(".")[0]
        if pid.isdecimal() and len(pid) < 10 and not psutil.pid_exists(int(pid)):
            each.unlink(missing_ok=True)


def _exists(path: Path) -> RemitError:
    return RemitError("E_FILE_EXISTS", f"{path} exists, and is unchanged.", "Name another file, or add --overwrite.")
