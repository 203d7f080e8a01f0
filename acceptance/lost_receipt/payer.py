"""The payment that every engine makes, and the arguments that its process was started with."""

import sys
import urllib.request

BANK, WAY, TEMPORAL, PHASE = sys.argv[1:]


def _ask(key: str, data: bytes | None) -> str:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{BANK}/{key}", data) as answer:
        return answer.read().decode()


def pay(key: str) -> str:
    return _ask(key, b"")


def find(key: str) -> str:
    return _ask(key, None)


def act(key: str) -> str:
    """The body of a peer's step. `key` is the same on each try."""
    return (WAY == "lookup" and find(key)) or pay(key)
