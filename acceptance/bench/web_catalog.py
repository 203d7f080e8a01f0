"""The measures of the HTTP API and the console."""

import server
from bench import Bench
from measure import Measure, Row

WAYS = {1: "one at a time", 50: "50 at a time", "bulk": "in one call"}


def starts(count: int) -> Measure:
    rows = [
        row
        for name, way in WAYS.items()
        for row in (
            Row(f"Starts from Python, {way}", f"python_{name}", "runs/s"),
            Row(f"Starts over HTTP, {way}", f"http_{name}", "runs/s"),
            Row("The second over the first", f"share_{name}", "times", at_least=0.5),
        )
    ]
    return Measure(lambda bench: bench.call("web.starts", count=count, at_once=[1, 50]), rows, ("remit",))


def followers(count: int, runs: int) -> Measure:
    row = Row(f"A map's time with {count} followers, over its time with none", "slowdown", "times", at_most=1.1)
    return Measure(lambda bench: bench.call("web.followers", count=count, runs=runs), [row], ("remit",), rounds=1)


def pages(database: str, runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.call("web.pages", runs=runs, url=server.new_database() if database == "PostgreSQL" else None)

    kinds = {"lists": "list of runs", "timelines": "timeline", "others": "other page"}
    rows = [
        Row(f"{database}: the slowest {kind}, with {runs:,} runs", name, "ms", at_most=50)
        for name, kind in kinds.items()
    ]
    return Measure(take, rows, ("remit",), rounds=1)
