"""Import a package's public names on first use, so that a program pays only for what it uses."""

from collections.abc import Callable, Mapping
from importlib import import_module


def on_first_use(package: str | None, homes: Mapping[str, str]) -> Callable[[str], object]:
    """A module's `__getattr__`. `homes` gives, for each module of the package, the names that it holds."""
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{home_of[name]}", package), name)

    return find
