"""Find the module that an import names, without importing it."""

import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from . import sources
from .objects import attribute
from .project import Namespace, Project, file_of, project_of
from .scopes import Dotted, Import
from .sources import Source


def resolve(importer: Source, origin: Import, projects: Iterable[Project]) -> tuple[Source, Dotted] | None:
    """Give the project's module that `origin` leads to, with the name to look up there. A library gives none."""
    key = origin.level, origin.module
    if key not in importer.located:
        importer.located[key] = _locate(importer, *key)
    path = importer.located[key]
    top = None if origin.level else origin.module[0]
    if path is None or not any(project.owns(path, top) for project in projects):
        return None
    # What `from` has copied out of a module stays as it was when that module is reloaded.
    return descend(_linked(importer, path, live=not origin.attributes), origin.attributes)


def descend(source: Source, name: Dotted) -> tuple[Source, Dotted]:
    """Step from a package into the submodules that `name` starts with."""
    while name and source.path and source.path.stem == "__init__":
        if name[0] not in source.located:
            source.located[name[0]] = _on_disk(
                map(Path, source.namespace.get("__path__", [source.path.parent])), name[:1]
            )
        path = source.located[name[0]]
        bindings = source.outline.bindings.get(name[0], ())
        if path is None or not all(
            isinstance(each, Import) and _imports_child(each, name[0], path) for each in bindings
        ):
            break
        source, name = _linked(source, path, live=True), name[1:]
    return source, name


def _imports_child(origin: Import, child: str, path: Path) -> bool:
    """Tell `from . import rate`, which binds the submodule, from `from .rate import rate`, which hides it."""
    package = path.parents[path.stem == "__init__"].name
    return (package, *origin.module, *origin.attributes)[-2:] == (package, child)


def _linked(importer: Source, path: Path, *, live: bool) -> Source:
    """Give the source at `path` as `importer` first met it, for the file and `sys.modules` may both change."""
    source = importer.imported.get(path)
    if source is None:
        namespace = _loaded(path)
        source = sources.of_module(namespace) if namespace else sources.of_file(path)
    elif not source.namespace and (namespace := _loaded(path)):
        source = Source(namespace["__file__"], source.text, namespace, path)
        source = source if source.outline.statements else sources.of_module(namespace)
    elif live and source.reloaded and not importer.reloaded:
        source = sources.of_module(source.namespace)
    importer.imported[path] = source
    return source


def _loaded(path: Path) -> Namespace | None:
    last = path.parent.name if path.stem == "__init__" else path.name.partition(".")[0]
    namespaces = (_namespace(name) for name in list(sys.modules) if name.endswith(last))
    return next((namespace for namespace in namespaces if file_of(namespace) == path), None)


def _namespace(module: str) -> Namespace:
    return attribute(sys.modules.get(module), "__dict__") or {}


def _locate(importer: Source, level: int, module: Dotted) -> Path | None:
    beside = importer.path.parent if importer.path else Path.cwd()
    if level:
        return _on_disk([beside, *beside.parents][level - 1 : level], module)
    if path := file_of(_namespace(".".join(module))):
        return path
    try:
        spec = find_spec(module[0])
    except (ImportError, ValueError):
        return None
    if spec is None:
        # The project may join `sys.path` only later, or only when it is run in another way.
        path = _on_disk([beside, project_of({"__file__": str(beside / "_")}).folder.parent], module)
        return path if path and path.is_file() else None
    if spec.submodule_search_locations:
        return _on_disk(map(Path, spec.submodule_search_locations), module[1:])
    return file_of({"__file__": spec.origin}) if spec.has_location else None


def _on_disk(folders: Iterable[Path], module: Dotted) -> Path | None:
    """Find a module's file. A namespace package stands under the name of the `__init__.py` that it lacks."""
    places = [folder.joinpath(*module) for folder in folders]
    files = [file for place in places for file in (place / "__init__.py", Path(f"{place}.py"))[: 2 if module else 1]]
    found = [file for file in files if file.is_file()] or [place / "__init__.py" for place in places if place.is_dir()]
    return file_of({"__file__": str(found[0])}) if found else None
