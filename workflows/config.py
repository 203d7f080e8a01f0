"""Read `remit.toml`, the one trusted source of the built-ins' settings."""

import os
import re
import tomllib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError, model_validator

from ..engine import RemitError

T = TypeVar("T")

NAME = "remit.toml"
_PROBLEMS_SHOWN = 5


class Table(BaseModel):
    """A table of `remit.toml`. It refuses a key that it does not know, and names the nearest one."""

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (problem := unknown(cast("dict[str, Any]", given), cls.model_fields, "key")):
            raise ValueError(problem)
        return cast("Any", given)


@dataclass(frozen=True)
class Config:
    """`path` need not exist: then every table is empty. Relative paths in the file start from `folder`."""

    path: Path
    tables: dict[str, Any]

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Config":
        """The file that is given, else REMIT_CONFIG, else the nearest one at or above here, within the project."""
        named = path or os.environ.get("REMIT_CONFIG")
        file = Path(named).absolute() if named else _nearest()
        try:
            return cls(file, tomllib.loads(file.read_text(encoding="utf-8-sig")) if named or file.exists() else {})
        except OSError as error:
            raise RemitError("E_CONFIG", f"{file} cannot be read: {error.strerror}.", "Check the path.") from None
        except UnicodeDecodeError as error:
            raise RemitError("E_CONFIG", f"{file}: byte {error.start:,} is not UTF-8.", "Save it as UTF-8.") from None
        except RecursionError:
            raise RemitError("E_CONFIG", f"{file} is nested too deeply.", "Close each `[` and `{`.") from None
        except ValueError as error:
            raise RemitError("E_CONFIG", f"{file} is not valid TOML: {error}.", "Mend that line.") from None

    @property
    def folder(self) -> Path:
        return self.path.parent

    def table(self, name: str, kind: type[T]) -> T:
        """That table as a `Table`, or a dict of them. Validators find `folder` in their context."""
        try:
            return TypeAdapter(kind).validate_python(self.tables.get(name, {}), context={"folder": self.folder})
        except ValidationError as error:
            problems = [_problem(name, each["loc"], each["type"], each["msg"]) for each in error.errors()]
            raise self.fault(" ".join(problems[:_PROBLEMS_SHOWN])) from None

    def fault(self, problem: str) -> RemitError:
        return RemitError("E_CONFIG", f"{self.path}: {problem}", "Mend the file, and try again.")


def unknown(given: Iterable[str], known: Collection[str], what: str) -> str | None:
    """Names the first of `given` that is not known, and what to write instead."""
    for name in (name for name in given if name not in known):
        nearest = get_close_matches(name.lower(), known, 1)
        fix = f"Did you mean `{nearest[0]}`?" if nearest else f"Use one of: {', '.join(known) or '(there is none)'}."
        return f"there is no {what} {name!r:.80}. {fix}"
    return None


def _problem(table: str, place: tuple[int | str, ...], kind: str, message: str) -> str:
    keys = [key if re.fullmatch(r"[\w-]+", key) else f'"{key}"' for key in map(str, place) if key != "[key]"]
    if kind == "missing":
        return f"[{'.'.join((table, *keys[:-1]))}] lacks `{keys[-1]}`. Add `{keys[-1]} = ...` there."
    message = message.removeprefix("Value error, ")
    return f"In `{'.'.join((table, *keys))}`, {message[0].lower()}{message[1:]}{'.' * (message[-1] not in '.?')}"


def _nearest() -> Path:
    here = Path.cwd()
    found = None
    for folder in (here, *here.parents):
        found = found or (folder / NAME if (folder / NAME).exists() else None)
        if (folder / "pyproject.toml").exists() or (folder / ".git").exists():
            return found or folder / NAME
    # Outside a project, a file further up may be anybody's.
    return here / NAME
