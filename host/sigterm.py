"""Where a program leaves SIGTERM at its default, let its hosts hand their runs over before the signal ends it."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable

_drains: list[Callable[[], None]] = []


def install() -> None:
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _handle)


def add(drain: Callable[[], None]) -> None:
    install()
    _drains.append(drain)


def remove(drain: Callable[[], None]) -> None:
    with contextlib.suppress(ValueError):
        _drains.remove(drain)
    uninstall()


def uninstall() -> None:
    on_main_thread = threading.current_thread() is threading.main_thread()
    if on_main_thread and not _drains and signal.getsignal(signal.SIGTERM) is _handle:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _handle(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # A second one ends the process at once.
    threading.Thread(target=_drain_and_die, name="remit-sigterm").start()


def _drain_and_die() -> None:
    threads = [threading.Thread(target=drain) for drain in _drains]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(1)
    os._exit(128 + signal.SIGTERM)  # As process 1 of a container, it ignores a signal that it does not handle.


def _forget() -> None:
    _drains.clear()
    uninstall()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
