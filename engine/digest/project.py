"""Tell a project's own files from those of its libraries."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

Namespace = dict[str, Any]


@dataclass(frozen=True)
class Project:
    """A top-level package, or the folder of a lone module."""

    folder: Path
    is_package: bool
    namespace_package: str | None = None
    distribution: Path | None = None

    def owns(self, file: Path, top: str | None) -> bool:
        """Judge a file that is imported under the top-level name `top`, or else by a relative import."""
        return _owns(self, file, top)


def project_of(namespace: Namespace) -> Project:
    file = file_of(namespace)
    return _project(file, str(namespace.get("__package__") or "")) if file else Project(Path.cwd(), is_package=False)


def file_of(namespace: Namespace) -> Path | None:
    file = namespace.get("__file__")
    if not isinstance(file, str) or file.startswith("<"):
        return None
    # A script imports from beside the file that it links to.
    is_script = namespace.get("__name__") == "__main__" and not namespace.get("__spec__")
    return _real(file if Path(file).is_absolute() else str(Path.cwd() / file), is_script)


def top_of(namespace: Namespace) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


@cache
def _real(file: str, follow: bool) -> Path:
    return Path(file).resolve() if follow else Path(file).parent.resolve() / Path(file).name


@cache
def _project(file: Path, package: str) -> Project:
    # Each folder of remit is a project of its own.
    folder, names = file.parent, package.removeprefix("remit.").split(".")

    def is_package(folder: Path, name: list[str]) -> bool:
        return bool(folder.name) and ((folder / "__init__.py").is_file() or name == [folder.name])

    if not is_package(folder, names[-1:]):
        return Project(folder, is_package=False, distribution=_distributions(folder).get(file.name))
    while is_package(folder.parent, names[-2:-1]):
        folder, names = folder.parent, names[:-1]
    return Project(
        folder, is_package=True, namespace_package=None if (folder / "__init__.py").is_file() else folder.name
    )


@lru_cache(maxsize=4096)
def _owns(project: Project, file: Path, top: str | None) -> bool:
    if top and top == project.namespace_package:
        return True
    if not file.is_relative_to(project.folder):
        return False
    *folders, name = file.relative_to(project.folder).parts
    # No import reaches through `.venv` or `site-packages`.
    if not all(folder.isidentifier() for folder in folders):
        return False
    if project.is_package:
        return True
    is_beside = not folders or top in (None, folders[0], project.folder.name)
    return is_beside and _distributions(project.folder).get([*folders, name][0]) == project.distribution


@cache
def _distributions(folder: Path) -> dict[str, Path]:
    """Map each module and package that was installed into `folder` to the record of its distribution."""
    return {
        line.partition(",")[0].partition("/")[0]: record
        for record in sorted(folder.glob("*.dist-info/RECORD"))
        for line in record.read_text(encoding="utf-8", errors="replace").splitlines()
    }
