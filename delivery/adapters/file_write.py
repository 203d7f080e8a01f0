"""Write a text file under a root, whole or not at all."""

import contextlib
import errno
import hashlib
import os
import stat
from collections.abc import Generator
from pathlib import Path

from pydantic import ConfigDict

from ...engine.errors import Failure, Transient, bad_definition
from ...engine.runs.reading.state import View
from ..adapter import Adapter, Mismatch, NotApplied
from .settings import configure

_TEMPORARY = ".remit-tmp-"
_UNFIT_PATH = {
    errno.ELOOP: "leads through a link",
    errno.ENOTDIR: "leads through a link or a file",
    errno.ENAMETOOLONG: "has too long a name",
}


class FileText(View):
    """`path` is relative to the root, with `/` between its parts. `text` is written as UTF-8."""

    model_config = ConfigDict(extra="forbid")

    path: str
    text: str


class FileReceipt(View):
    path: str
    size: int
    sha256: str


class FileWrite(Adapter[FileText, FileReceipt]):
    """It follows no link below `root`.

    It is not `idempotent`: a sender that is still alive could land its text over a later one.
    """

    settle = 0.0
    repeatable = True

    def __init__(
        self, root: str | os.PathLike[str], *, name: str = "file.write", timeout: float = 60.0, local: bool = True
    ) -> None:
        if os.open not in os.supports_dir_fd:
            raise bad_definition("`FileWrite` needs directory descriptors.", "Run it on Linux or macOS.")
        try:
            self.root = Path(root).resolve()
        except (TypeError, ValueError, OSError, RuntimeError):
            raise bad_definition(f"{root!r:.80} cannot be a root.", "Give a folder's path.") from None
        if root == "" or self.root.is_file():
            raise bad_definition(f"The root {str(root)!r} is not a folder.", "Give a folder's path, such as `out`.")
        configure(self, name=name, timeout=timeout, target=str(self.root), local=local)

    def execute(self, request: FileText, key: str) -> FileReceipt:
        *folders, name = _parts(request.path)
        with contextlib.ExitStack() as stack:
            try:
                folder = stack.enter_context(self._opened(folders, create=True))
                temporary = _stage(request, folder, name, key)
            except OSError as error:
                if error.errno in _UNFIT_PATH:
                    raise _refusal(request.path, _UNFIT_PATH[error.errno]) from None
                raise Transient(f"{request.path!r:.200} was not written: {error.strerror}") from None
            try:
                os.replace(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
            except OSError:
                _remove(temporary, folder)
                raise
            os.fsync(folder)
        return _receipt(request)

    def reconcile(self, request: FileText, key: str) -> FileReceipt | NotApplied:
        """A file carries no key, so other text in it is taken for the version that the write was to replace."""
        try:
            *folders, name = _parts(request.path)
            with self._opened(folders, create=False) as folder:
                if _status(_temporary(key), folder) or not _holds(folder, name, receipt := _receipt(request)):
                    return NotApplied()
                os.fsync(folder)  # Its sender may have died between the rename and this.
                return receipt
        except Failure:
            return NotApplied()
        except OSError as error:
            if error.errno == errno.ENOENT or error.errno in _UNFIT_PATH:
                return NotApplied()
            raise

    @contextlib.contextmanager
    def _opened(self, folders: list[str], *, create: bool) -> Generator[int]:
        """Each folder is opened through the one before it, so a link swapped in meanwhile leads nowhere."""
        if create:
            self.root.mkdir(parents=True, exist_ok=True)
        folder = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in folders:
                if create and not _status(name, folder):
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=folder)
                    os.fsync(folder)
                parent, folder = folder, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
                os.close(parent)
            yield folder
        finally:
            os.close(folder)


def _parts(path: str) -> list[str]:
    parts = path.split("/")
    if path.startswith("/") or ".." in parts:
        raise _refusal(path, "is absolute or has `..` in it")
    if parts[-1] in ("", ".") or "\0" in path or parts[-1].startswith(_TEMPORARY):
        raise _refusal(path, "cannot be a file's name")
    return [part for part in parts if part not in ("", ".")]


def _stage(request: FileText, folder: int, name: str, key: str) -> str:
    """Put the text on disk beside its place, under the name that is returned."""
    old = _status(name, folder)
    if old and not stat.S_ISREG(old.st_mode):
        raise _refusal(request.path, "is a link, a folder or a device")
    mode = old.st_mode & 0o777 if old else 0o666
    _remove(temporary := _temporary(key), folder)
    try:
        with os.fdopen(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode, dir_fd=folder), "wb") as file:
            if old:
                os.fchmod(file.fileno(), mode)
            file.write(request.text.encode())
            file.flush()
            os.fsync(file.fileno())
        # Before the rename, since after it another run's write to this path would pass for a fault.
        if not _holds(folder, temporary, _receipt(request)):
            raise Mismatch(f"what was written for {request.path!r:.200} does not read back")
    except BaseException:
        _remove(temporary, folder)
        raise
    return temporary


def _holds(folder: int, name: str, receipt: FileReceipt) -> bool:
    status = _status(name, folder)
    if not status or not stat.S_ISREG(status.st_mode) or status.st_size != receipt.size:
        return False
    # Without O_NONBLOCK, a pipe put there since would block for ever.
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == receipt.sha256


def _receipt(request: FileText) -> FileReceipt:
    data = request.text.encode()
    return FileReceipt(path="/".join(_parts(request.path)), size=len(data), sha256=hashlib.sha256(data).hexdigest())


def _temporary(key: str) -> str:
    # The same for each try, so that a retry clears what a crash left.
    return _TEMPORARY + hashlib.sha256(key.encode()).hexdigest()[:32]


def _status(name: str, folder: int) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return None


def _remove(name: str, folder: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)


def _refusal(path: str, why: str) -> Failure:
    return Failure("E_REQUEST_REFUSED", f"The path {path!r:.200} {why}. Give a plain file's path under the root.")
