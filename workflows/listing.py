"""The catalog: which built-ins there are, and what `remit.toml` makes of each."""

import os
import pkgutil
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from pydantic import BaseModel, Field, TypeAdapter

from ..engine import RemitError, Workflow
from .config import Config, unknown
from .declaration import BuiltIn, Unavailable

Source = Config | str | os.PathLike[str] | None


class CatalogEntry(BaseModel):
    id: str
    purpose: str
    use_when: str
    avoid_when: str
    cost: str
    input_schema: dict[str, Any]
    replaced_by: str | None
    unavailable: str | None
    """Why it cannot run, and the way out."""
    workflow: Any = Field(exclude=True)
    """None if it cannot be made."""


def catalog(config: Source = None, *, model: object = None) -> list[CatalogEntry]:
    """Every built-in. `model` is the host's, if it has one."""
    loaded = _checked(config)
    return [_entry(each, loaded, model) for each in declared().values()]


def built_in(id: str, config: Source = None) -> Workflow[Any, Any]:
    """That built-in, or what replaces it. Raises `Unavailable` if it is turned off or its settings are missing."""
    if problem := unknown([id], declared(), "built-in"):
        raise RemitError("E_NOT_FOUND", problem[0].upper() + problem[1:], "See `remit workflows`.")
    return _made(declared()[id], _checked(config))


def built_ins(config: Source = None) -> list[Workflow[Any, Any]]:
    """Those that are set up. A fault in the file is raised, and not taken for a built-in that is turned off."""
    loaded = _checked(config)
    found: list[Workflow[Any, Any]] = []
    for each in declared().values():
        try:
            found.append(_made(each, loaded))
        except Unavailable:
            continue
    return found


@cache
def declared() -> dict[str, BuiltIn]:
    return {each.id: each for family in _families() for each in getattr(family, "BUILT_INS", ())}


@cache
def _families() -> list[ModuleType]:
    """Those that need no settings come first."""
    names = [each.name for each in pkgutil.iter_modules([str(Path(__file__).parent)]) if each.ispkg]
    return sorted((import_module(f".{name}", __package__) for name in names), key=lambda each: hasattr(each, "TABLES"))


def _checked(source: Source) -> Config:
    config = source if isinstance(source, Config) else Config.load(source)
    tables = ["workflows", *(name for family in _families() for name in getattr(family, "TABLES", ()))]
    choices = config.tables.get("workflows", {})
    if problem := unknown(config.tables, tables, "table"):
        raise config.fault(problem)
    if not isinstance(choices, dict):
        raise config.fault("`workflows` is not a table. Write [workflows], and under it `id = false`.")
    if problem := unknown(cast("dict[str, Any]", choices), declared(), "built-in"):
        raise config.fault(f"In [workflows], {problem}")
    return config


def _choice(id: str, config: Config) -> bool | str:
    choice = config.tables.get("workflows", {}).get(id, True)
    if isinstance(choice, bool) or (isinstance(choice, str) and ":" in choice):
        return choice
    raise config.fault(f'`workflows.{id}` cannot be {choice!r:.80}. Give false, or your own as "module:name".')


def _made(declaration: BuiltIn, config: Config) -> Workflow[Any, Any]:
    id = declaration.id
    if (choice := _choice(id, config)) is False:
        raise Unavailable(f"`{id}` is turned off in {config.path}.", f"Remove `{id} = false` from [workflows].")
    found = pkgutil.resolve_name(declaration.make) if choice is True else _replacement(id, choice, config)
    made: Any = found(config) if callable(found) else found
    if not isinstance(made, Workflow) or made.id != id:
        raise config.fault(f'`workflows.{id}` names {made!r:.80}. Name a `Workflow("{id}")`, or a function for one.')
    return cast("Workflow[Any, Any]", made)


def _replacement(id: str, name: str, config: Config) -> Any:
    if str(config.folder) not in sys.path:
        sys.path.insert(0, str(config.folder))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise config.fault(f"`workflows.{id}` cannot be imported: {type(error).__name__}: {error}.") from None


def lacks_model(id: str, config: Source = None, model: object = None) -> Unavailable | None:
    if not declared()[id].needs_model or _choice(id, _checked(config)) is not True:
        return None
    if find_spec("pydantic_ai") is None:
        return Unavailable(f"`{id}` has an agent.", "Install remit with its `agents` extra.")
    if not (model or os.environ.get("REMIT_MODEL")):
        return Unavailable(f"`{id}` needs a model.", "Set REMIT_MODEL to a name like `anthropic:MODEL`.")
    return None


def _entry(declaration: BuiltIn, config: Config, model: object) -> CatalogEntry:
    choice, workflow = _choice(declaration.id, config), None
    try:
        workflow = _made(declaration, config)
        obstacle = lacks_model(declaration.id, config, model)
    except RemitError as error:
        obstacle = error
    replaced_by = choice if isinstance(choice, str) else None
    schema = (
        workflow.input.json_schema if workflow else TypeAdapter(pkgutil.resolve_name(declaration.input)).json_schema()
    )
    return CatalogEntry(
        id=declaration.id,
        purpose=(replaced_by and workflow and workflow.description) or declaration.purpose,
        use_when=declaration.use_when,
        avoid_when=declaration.avoid_when,
        cost=declaration.cost,
        input_schema=schema,
        replaced_by=replaced_by,
        unavailable=obstacle and f"{obstacle.message} {obstacle.hint}",
        workflow=workflow,
    )
