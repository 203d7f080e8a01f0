"""Open a ledger, and execute, command and read its runs."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .blocking import BlockingHost, BlockingRun
    from .host import Host

__all__ = ["BlockingHost", "BlockingRun", "Host"]


def __getattr__(name: str) -> object:
    # On first use, so that `remit --help` and the pytest plugin load no database or validation library.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".host" if name == "Host" else ".blocking", __name__), name)
