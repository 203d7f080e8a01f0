"""The work that every engine does, with the results that it must give."""

import random
import time
from collections.abc import Callable, Iterable, Iterator

NODES = 10
TEXT_BYTES = 100_000
RECORDS = 1_800

# How a trial counts or holds nodes without changing the workflow's code between two processes.
watchers: list[Callable[[int], None]] = []


def small(run: int) -> dict:
    return {"run": run, "step": 0, "total": run, "state": "new"}


def text(run: int) -> dict:
    draw = random.Random(run)
    words = [f"{draw.getrandbits(draw.randint(8, 32)):x}" for _ in range(2_000)]
    lines = (" ".join(draw.choices(words, k=12)) for _ in range(TEXT_BYTES // 50))
    return {**small(run), "text": "\n".join(lines)[:TEXT_BYTES]}


def records(run: int) -> dict:
    rows = [{"id": run + i, "name": f"item {i}", "price": i * 1.25, "ok": i % 3 > 0} for i in range(RECORDS)]
    return {**small(run), "rows": rows}


SHAPES = {"small": small, "text": text, "records": records}


def changed(value: dict) -> dict:
    step = value["step"] + 1
    result = {**value, "step": step, "total": (value["total"] * 31 + step) % 1_000_003, "state": f"step {step}"}
    # The bulk changes too, so no engine can store it once for the whole run.
    if "text" in value:
        result["text"] = f"{step:04}{value['text'][4:]}"
    if "rows" in value:
        result["rows"] = [{**value["rows"][0], "name": f"step {step}"}, *value["rows"][1:]]
    return result


def node(value: dict) -> dict:
    for watch in watchers:
        watch(value["step"])
    return changed(value)


def item(number: int) -> int:
    return (number * 31 + 7) % 1_000_003


def key(value: dict) -> str:
    return f"run-{value['run']}"


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise RuntimeError(problem)


def verify(values: Iterable[dict], results: Iterable[dict], nodes: int = NODES) -> None:
    for expected, result in zip(values, results, strict=True):
        for _ in range(nodes):
            expected = changed(expected)
        require(result == expected, f"{key(expected)} gave a wrong result")


class Laps:
    """Yields inputs, and times each until its result is handed to `finish`."""

    def __init__(self, values: Iterable[dict]) -> None:
        self.values = values
        self.seconds: list[float] = []

    def __iter__(self) -> Iterator[dict]:
        for value in self.values:
            self.value, self.began = value, time.perf_counter()
            yield value

    def finish(self, result: dict) -> None:
        self.seconds.append(time.perf_counter() - self.began)
        verify([self.value], [result])
