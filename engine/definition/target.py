"""Name a module as the command line does, so that a run can say what to type."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def target_of(module_globals: Mapping[str, Any]) -> str | None:
    """`package.module`, or the absolute path of a lone module."""
    if module_globals.get("__package__") and (spec := module_globals.get("__spec__")):
        return spec.name
    file = module_globals.get("__file__")
    return str(Path(file).absolute()) if file and file.endswith(".py") else None
