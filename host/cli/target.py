"""Import the user's code that a TARGET names, and find its host and workflows."""

import importlib
import importlib.util
import re
import sys
import traceback
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ...engine import RemitError, Workflow
from ...engine.definition.target import target_of
from ...engine.redaction import summary
from ..blocking import BlockingHost
from ..host import Host

_FORMS = "Give `app.py`, `package.module`, `remit.toml` or an id from `remit workflows`."


def load(target: str, ledger: str | None) -> Host:
    """The target's own host if it has one, else a new one, holding the workflows that the target names."""
    place, name = re.fullmatch(r"((?:[A-Za-z]:[\\/])?[^:]*):?(.*)", target, re.DOTALL).groups()  # pyright: ignore
    if not place.endswith(".py") and (workflows := _built_ins(target, place, name)):
        host, label = Host(), str(Path(place).absolute()) if place.endswith(".toml") else target
    else:
        module = _import(place)
        host, workflows = _choose(module, place, name)
        # The name is kept where the module alone would not give this host and these workflows.
        listed = host.definitions.workflows.values()
        needs_name = _host_of(getattr(module, name, None)) or (listed and any(each not in listed for each in workflows))
        label = f"{target_of(vars(module)) or place}{f':{name}' if needs_name else ''}"
    host.definitions.workflows, host.definitions.target = {}, label
    host.settings.schedules = [each for each in host.settings.schedules if each.workflow in workflows]
    host.definitions.hold(*workflows, *host.settings.own_workflows)
    host.settings.targeted = [workflow.id for workflow in workflows]
    if ledger is not None:
        host.settings.ledger = ledger
    return host


def only_workflow(host: Host, target: str) -> Workflow:
    """The one that the target names or, of those that it has, the one that works for no other."""
    held = host.definitions.newest_held()
    chosen = [held[id] for id in dict.fromkeys(host.settings.targeted)]
    serving = {each.id for workflow in chosen for each in workflow.children} | {
        getattr(host.settings.on_ask, "id", None)
    }
    serving |= {each.id for each in host.settings.intake.own} if host.settings.intake else set[str]()
    first, *others = [workflow for workflow in chosen if workflow.id not in serving] or chosen
    if others:
        ids = ", ".join(workflow.id for workflow in (first, *others))
        raise RemitError("E_TARGET", f"{target} has several workflows: {ids}.", f"Name one: {target}:{first.id}")
    return first


def _built_ins(target: str, place: str, name: str) -> list[Workflow]:
    """One by its id, or all that a `remit.toml` sets up."""
    from ...workflows.listing import built_in, built_ins, declared, lacks_model

    if place.endswith(".toml"):
        if found := [built_in(name, place)] if name else built_ins(place):
            return found
        raise RemitError("E_TARGET", f"{place} leaves no built-in to run.", "See `remit workflows`.")
    if target not in declared() or Path(f"{place}.py").exists() or Path(place, "__init__.py").exists():
        return []
    workflow = built_in(target)
    if obstacle := lacks_model(target):
        raise obstacle
    return [workflow]


def _choose(module: ModuleType, place: str, name: str) -> tuple[Host, list[Workflow]]:
    values = list(vars(module).values())
    named: Any = getattr(module, name, None)
    hosts = list(dict.fromkeys(host for value in ([named] if _host_of(named) else values) if (host := _host_of(value))))
    if len(hosts) > 1:
        names = [key for key, value in vars(module).items() if _host_of(value)]
        raise RemitError("E_TARGET", f"{place} has several hosts: {', '.join(names)}.", f"Name one: {place}:{names[0]}")
    host = hosts[0] if hosts else Host()
    held = list(host.definitions.workflows.values())
    defined: list[Workflow] = [value for value in values if isinstance(value, Workflow)]  # pyright: ignore
    workflows = held or defined
    if name and not _host_of(named):
        workflows = [each for each in defined if each is named] or [each for each in held + defined if each.id == name]
    if not workflows:
        ids = ", ".join(dict.fromkeys(each.id for each in held + defined))
        what = f"workflow or host called `{name}`" if name else "workflow"
        hint = f"It has {ids}." if ids else "Define one at its top level: `wf = Workflow(...)`."
        raise RemitError("E_TARGET", f"{place} has no {what}.", hint)
    return host, workflows


def _host_of(value: object) -> Host | None:
    return value.host if isinstance(value, BlockingHost) else value if isinstance(value, Host) else None


def _import(place: str) -> ModuleType:
    is_file = place.endswith(".py")
    if not (Path(place).is_file() if is_file else all(part.isidentifier() for part in place.split("."))):
        raise RemitError("E_TARGET", f"There is no {'file' if is_file else 'module or built-in'} {place}.", _FORMS)
    try:
        if is_file:
            return _import_file(Path(place).absolute())
        sys.path.insert(0, str(Path.cwd()))
        return importlib.import_module(place)
    except RemitError as error:
        raise RemitError(error.code, f"{_blame(error)}{error.message}", error.hint) from None
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{place}.".startswith(f"{error.name}."):
            raise RemitError("E_TARGET", f"There is no module or built-in {place}.", _FORMS) from None
        hint = 'Mend it. Code that only a script should run belongs under `if __name__ == "__main__":`.'
        raise RemitError("E_TARGET", f"{place} cannot be imported: {_blame(error)}{summary(error)}", hint) from None


def _import_file(path: Path) -> ModuleType:
    root = next(folder for folder in path.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(root))
    if root != path.parent:
        return importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__"))
    name = f"{path.stem}_target" if path.stem in sys.modules else path.stem
    loader = SourceFileLoader(name, str(path))
    module = sys.modules[name] = importlib.util.module_from_spec(importlib.util.spec_from_loader(name, loader))  # pyright: ignore
    # From source: cached bytecode is taken for fresh after a quick edit that keeps the file's size.
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    return module


def _blame(error: BaseException) -> str:
    """The user's last line on the way to the error."""
    ours = tuple(str(Path(__file__).parents[2] / folder) for folder in ("engine", "host", "delivery", "owner"))
    theirs = (*ours, "<", sys.base_prefix, sys.prefix)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(theirs)]
    return f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}: " if frames else ""
