"""The pytest plugin. Installing remit makes its fixtures available."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from .adapter_checks import FakeAdapter, check_adapter
    from .scripted import Call, ScriptedModel, Submit
    from .testkit import Kit, KitClock, KitHost, PlannedCrash

__all__ = [
    "Call",
    "FakeAdapter",
    "ScriptedModel",
    "Submit",
    "check_adapter",
    "clock",
    "crash_at",
    "make_host",
    "remit_kit",
    "remit_ledger",
]


def __getattr__(name: str) -> object:
    # On first use, here and below, because pytest loads this module for every project.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = ".adapter_checks" if name in ("FakeAdapter", "check_adapter") else ".scripted"
    return getattr(import_module(home, __package__), name)


@pytest.fixture
def remit_ledger(tmp_path: Path) -> str:
    """The ledger that a test's hosts share. Override it to test on PostgreSQL."""
    return str(tmp_path / "ledger.db")


@pytest.fixture
def remit_kit(remit_ledger: str) -> "Iterator[Kit]":
    from .testkit import Kit

    kit = Kit(remit_ledger)
    yield kit
    kit.close()
    if missed := [crash.point for crash in kit.crashes if not crash.happened]:
        pytest.fail(f"No host reached the crash point {missed[0]!r}.", pytrace=False)


@pytest.fixture
def make_host(remit_kit: "Kit") -> "Callable[..., KitHost]":
    """`await make_host(workflows, deps=...)` gives an open host. It takes `Host`'s other options too."""
    return remit_kit.make_host


@pytest.fixture
def clock(remit_kit: "Kit") -> "KitClock":
    """`await clock.advance(timedelta(hours=1))` skips backoff and timeouts."""
    from .testkit import KitClock

    return KitClock(remit_kit)


@pytest.fixture
def crash_at(remit_kit: "Kit") -> "Callable[[str], PlannedCrash]":
    """`crash_at("after:pay")` stops the first host to get there as a kill would. The next `make_host` takes over."""
    return remit_kit.crash_at
