"""A trial that times an agent whose model answers at once: each turn calls one tool, and a last reply ends it."""

import importlib
import statistics
import time
from pathlib import Path

import work

INSTRUCTIONS = "Look each order up, and say when you have done so."
WARM_UP_TURNS = 2

looked_up: list[int] = []


def lookup(order: int) -> str:
    """Look an order up."""
    looked_up.append(order)
    return f"Order {order}: a teapot for 1250 cents, which was sent on time and arrived broken."


def cost(path: Path, engine: str, turns: int, runs: int) -> dict:
    # No two runs look up one order, so no engine can store a turn once for all of them.
    conversations = [range(-WARM_UP_TURNS, 0), *(range(run * turns, (run + 1) * turns) for run in range(runs))]
    seconds = []
    with importlib.import_module(f"agent_{engine}").opened(path) as prepare:
        for orders in conversations:
            looked_up.clear()
            converse = prepare(orders)
            began = time.perf_counter()
            result = converse()
            seconds.append(time.perf_counter() - began)
            work.require((result, looked_up) == ("done", list(orders)), "the agent did not follow its script")
    return {"ms": statistics.median(seconds[1:]) / turns * 1000}
