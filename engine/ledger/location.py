"""Where a ledger is."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import RemitError, bad_input

_DEFAULT = Path(".remit", "ledger.db")
_PROJECT_MARKS = ("pyproject.toml", ".git")
_POSTGRESQL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_HOST = r"(?:[\w.%-]*|\[[\w:.%]*\])(?::\d*)?"
_URL = re.compile(rf"postgresql://(?:([^:@/?]*)(?::[^@/]*)?@)?({_HOST}(?:,{_HOST})*(?:/[^?@]*)?)(?:\?(?![^=@]*@)(.*))?")


@dataclass(frozen=True)
class Location:
    """A SQLite file's absolute path, or a PostgreSQL URL. As text it has no password."""

    address: str = field(repr=False)
    named: bool

    @classmethod
    def find(cls, ledger: str | os.PathLike[str] | None) -> "Location":
        address = os.environ.get("REMIT_LEDGER") or None if ledger is None else os.fspath(ledger)
        if address is None:
            return cls(str(_default_path()), named=False)
        if _POSTGRESQL.match(address):
            if not _URL.fullmatch(address := _POSTGRESQL.sub("postgresql://", address, count=1)):
                raise unreadable_url()
            return cls(address, named=True)
        if "://" not in address and re.search(r":[^:/\\]*@", address):
            raise bad_input("The ledger looks like a mistyped URL.", "Give a `postgresql://` URL, or a file's path.")
        if "://" in address or address.strip() in ("", ":memory:") or "password=" in address or "\0" in address:
            shown = re.sub("(?s)(?<=://).*|password=.*", "…", address)
            raise bad_input(f"{shown!r} cannot be a ledger.", "Give a file's path, or a `postgresql://` URL.")
        return cls(str(Path(os.path.expanduser(address)).resolve()), named=True)  # noqa: PTH111

    @property
    def is_postgresql(self) -> bool:
        return self.address.startswith("postgresql://")

    def __str__(self) -> str:
        if not (url := _URL.fullmatch(self.address)):
            return self.address
        user, place, query = url.groups("")
        kept = "&".join(pair for pair in query.split("&") if not pair.partition("=")[0].endswith("password"))
        return f"postgresql://{user}{'@' * bool(user)}{place}{'?' * bool(kept)}{kept}"

    def option(self) -> str:
        """What a command typed in this folder and environment must add to reach this ledger."""
        try:
            if Location.find(None).address == self.address:
                return ""
        except (RemitError, OSError):
            pass
        return f" --ledger {shlex.quote(str(self) if self.is_postgresql else nearby(self.address))}"

    def missing(self) -> RemitError:
        hint = f"Check the name, or make it with `remit init{self.option()}` or `Host(create=True)`."
        if not self.named:
            hint = "Start a run or type `remit init` here first, or name a ledger with --ledger or REMIT_LEDGER."
        return RemitError("E_NO_LEDGER", f"There is no ledger at {self}.", hint)

    def not_a_ledger(self, why: str) -> RemitError:
        return RemitError("E_NOT_A_LEDGER", f"{self} is not a remit ledger: {why}.", "It is unchanged. Name another.")

    def wrong_format(self, found: object, known: int) -> RemitError:
        if not isinstance(found, int) or found < 1:
            return self.not_a_ledger("it does not say which format it has")
        if found < known:
            return RemitError(
                "E_SCHEMA_OUTDATED",
                f"The ledger {self} has format {found}, from an older remit; this one reads format {known}.",
                f"Stop its workers, then type: remit migrate{self.option()}",
            )
        return RemitError(
            "E_SCHEMA_NEWER",
            f"The ledger {self} has format {found}, from a newer remit; this one reads format {known}.",
            "Upgrade remit. The ledger is unchanged.",
        )


def unreadable_url() -> RemitError:
    """It quotes nothing, since there is no telling which part is the password."""
    hint = "Write it as postgresql://user:password@host:port/database, with special characters %-encoded."
    return bad_input("The ledger's PostgreSQL URL cannot be read.", hint)


def nearby(path: str) -> str:
    """The path as one would type it in the working folder."""
    try:
        return str(Path(path).relative_to(Path.cwd()))
    except (ValueError, OSError):
        return path


def _default_path() -> Path:
    here = Path.cwd()
    folders = [here, *here.parents]
    project = next((folder for folder in folders if any((folder / mark).exists() for mark in _PROJECT_MARKS)), here)
    within = folders[: folders.index(project) + 1]
    return (next((folder for folder in within if (folder / _DEFAULT).exists()), project) / _DEFAULT).resolve()
