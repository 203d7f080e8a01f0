"""Record the state of the files that a verification vouches for."""

import hashlib
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ....engine.processes import machine_name
from ..arguments import Verification
from ..refusals import refusal
from ..views import Check, FileMark

FILE_BYTES_MAX = 256 * 1024 * 1024


class Survey(NamedTuple):
    """Every file's mark, or else what is wrong with the first that has none."""

    marks: list[FileMark]
    problem: str | None = None

    def sound(self) -> list[FileMark]:
        if self.problem:
            raise refusal("E_VERIFICATION_POLICY", f"{self.problem}.")
        return self.marks

    def difference(self, earlier: list[FileMark]) -> str | None:
        changed = (f"{mark.name!r:.200} has changed" for mark in self.marks if mark not in earlier)
        return self.problem or next(changed, None)


class _Unusable(Exception):
    pass


def fix_check(verification: Verification, workspace: str | os.PathLike[str] | None, pinned: bool) -> Check:
    """Bind a verification to the real path of its folder. It blocks."""
    try:
        folder = os.path.realpath(os.fsdecode(workspace or "."), strict=True)
        folder.encode()
    except (OSError, TypeError, ValueError):
        raise refusal("E_VERIFICATION_POLICY", f"The workspace {str(workspace or '.')!r} cannot be used.") from None
    check = Check(
        command=verification.command,
        files=list(verification.files),
        cwd=folder,
        machine=machine_name() if pinned else None,
    )
    survey(check).sound()
    return check


def survey(check: Check) -> Survey:
    """It blocks."""
    if check.machine not in (None, here := machine_name()):
        return Survey([], f"Its files are on the machine {check.machine!r}, and this is {here!r}")
    return _survey(check.cwd, dict.fromkeys(check.files))


def glance(cwd: str, earlier: list[FileMark]) -> Survey:
    """Like `survey`, but it opens no file, and takes each one's hash from its earlier mark."""
    return _survey(cwd, {mark.name: mark.sha256 for mark in earlier})


def _survey(cwd: str, hashes: Mapping[str, str | None]) -> Survey:
    marks: list[FileMark] = []
    for name, sha256 in hashes.items():
        try:
            marks.append(_mark(Path(cwd), name, sha256))
        except OSError as error:
            return Survey([], f"{name!r:.200} cannot be read in {cwd!r}: {error.strerror}")
        except _Unusable as why:
            return Survey([], f"{name!r:.200} {why}")
    return Survey(marks)


def _mark(folder: Path, name: str, sha256: str | None) -> FileMark:
    path = folder / name
    real = Path(os.path.realpath(path))
    if Path(name).is_absolute() or not real.is_relative_to(folder):
        raise _Unusable(f"is not a relative path that stays inside {str(folder)!r}")
    # Before it is opened, since opening a pipe or a device can block.
    if not stat.S_ISREG((found := path.stat()).st_mode):
        raise _Unusable("is not a regular file")
    if found.st_size > FILE_BYTES_MAX:
        raise _Unusable(f"has {found.st_size:,} bytes, and the most is {FILE_BYTES_MAX >> 20} MiB")
    if sha256 is None:
        with real.open("rb") as file:
            sha256, found = hashlib.file_digest(file, "sha256").hexdigest(), os.fstat(file.fileno())
    return FileMark(
        name=name,
        real_path=str(real).encode(errors="backslashreplace").decode(),
        sha256=sha256,
        size=found.st_size,
        inode=found.st_ino,
        device=found.st_dev,
        mtime_ns=found.st_mtime_ns,
        # The link's own too, or one that was pointed elsewhere and back would pass.
        ctime_ns=max(found.st_ctime_ns, path.lstat().st_ctime_ns),
    )
