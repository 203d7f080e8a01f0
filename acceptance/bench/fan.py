"""The trial of one workflow that fans out to many one-node children, for any engine that can."""

import importlib
import time
from pathlib import Path

import work
from peak import peak


def out(engine: str, path: Path, threads: int | None, items: int) -> dict:
    with importlib.import_module(f"with_{engine}").opened(path, threads) as opened:
        opened.fan_out(5)
        began = time.perf_counter()
        results = opened.fan_out(items)
        seconds = time.perf_counter() - began
    work.require(results == [work.item(number) for number in range(items)], "a fan-out gave a wrong result")
    return {"s": seconds} | peak()
