"""Decide which paths under a folder a model may see."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from ..definition.wiring import is_async
from ..errors import Correctable, bad_definition
from ..worker.context import Context
from .secrets import without_secrets
from .stock import Authorize, StockTool

GivenRoot = str | os.PathLike[str] | Callable[[Context[Any]], str | os.PathLike[str]]

_PATH_CHARS_MAX = 4096
_NAMED_MAX = 20
_INTERNAL = (".git", ".remit")
_SECRET = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".htpasswd"),
    *(".ssh", ".aws", ".gnupg", ".kube", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.tfstate", "*.tfstate.*"),
    *("credentials.json", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
)


class Root:
    def __init__(self, given: GivenRoot, secrets: bool) -> None:
        if not given or is_async(given) or not (callable(given) or _is_path(given)):
            raise bad_definition(f"A root cannot be {given!r:.80}.", "Give a folder, or a plain function of `ctx`.")
        if not isinstance(secrets, bool):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"`secrets` cannot be {secrets!r:.80}.", "Give True to show every secret file.")
        self._given = given if callable(given) else Path(os.path.expanduser(given)).absolute()  # noqa: PTH111
        self._secrets = secrets
        self.hidden = _INTERNAL if secrets else _INTERNAL + _SECRET
        """Patterns for the name of a file or folder, in any letter case."""
        self._hidden = re.compile("|".join(map(fnmatch.translate, self.hidden)), re.IGNORECASE)

    def tools(self, functions: Sequence[Callable[..., Any]], prefix: str, authorize: Authorize) -> list[StockTool]:
        return [
            StockTool(fn, prefix + fn.__name__, authorize, fixed=self._secrets, bound=[self._given], local=True)
            for fn in functions
        ]

    def folder(self, ctx: Context[Any]) -> Path:
        """May block."""
        given = self._given(ctx) if callable(self._given) else self._given
        # An empty text would stand for the worker's own folder.
        if not given or not Path(given).is_dir():
            raise NotADirectoryError(f"The tools' root is not a folder: {str(given)!r}")
        return Path(given).resolve()

    def hides(self, name: str) -> bool:
        return bool(self._hidden.match(name))

    def shown(self, text: str) -> str:
        return text if self._secrets else without_secrets(text)

    def withheld(self, paths: Iterable[str]) -> str:
        """Names the secrets among the paths, so that a model takes none for absent or unchanged."""
        found: set[str] = set()
        for parts in (path.split("/") for path in paths):
            at = next((at for at, name in enumerate(parts) if self.hides(name)), None)
            if at is not None and parts[at].lower() not in _INTERNAL:
                found.add("/".join(parts[: at + 1]))
        more = f" and {len(found) - _NAMED_MAX:,} more" if len(found) > _NAMED_MAX else ""
        return f"Withheld as possible secrets: {', '.join(sorted(found)[:_NAMED_MAX])}{more}." if found else ""

    def checked(self, path: str) -> PurePosixPath:
        """Judges the path as it is written."""
        if len(path) > _PATH_CHARS_MAX or "\0" in path:
            raise Correctable(f"{path!r:.200} is not a path.")
        # Windows takes both slashes, and knows drives.
        strictly = PureWindowsPath(path)
        if path.startswith(("/", "\\")) or ".." in strictly.parts or Path(path).drive:
            raise Correctable(f"{path!r:.200} is outside the root. Give a relative path without `..`.")
        if any(map(self.hides, strictly.parts)):
            raise Correctable(f"{path!r:.200} is withheld, since it may hold secrets.")
        return PurePosixPath(path)

    def locate(self, folder: Path, path: str) -> Path:
        """Where the path really leads. Raises `OSError` if that is nowhere."""
        asked = folder / self.checked(path)
        real = Path(os.path.realpath(asked))
        if not real.is_relative_to(folder):
            raise Correctable(f"{path!r:.200} leads outside the root.")
        if any(map(self.hides, real.relative_to(folder).parts)):
            raise Correctable(f"{path!r:.200} is withheld, since it may hold secrets.")
        asked.stat()  # At a loop of links, `realpath` gives up and leaves the rest unresolved.
        return real


def _is_path(given: object) -> bool:
    return "\0" not in str(given) and isinstance(given, str | os.PathLike)
