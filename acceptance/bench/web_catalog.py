"""The measures of the HTTP API, the console and the chat."""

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


def chat(count: int, topics: int) -> Measure:
    def take(bench: Bench) -> dict:
        ways = {"burst": (count, 0, None), "tenth": (count // 10, 0, None), "paced": (count // 5, 1, 20)}
        figures = {}
        for name, (messages, seconds, per_second) in ways.items():
            given = {"count": messages, "topics": topics, "seconds": seconds, "per_second": per_second}
            figures |= {f"{name}_{key}": each for key, each in bench.apart(name).call("chat.traffic", **given).items()}
        return figures

    rows = [
        Row(f"{count // 10:,} questions over {topics} topics, all answered", "tenth_s", "s"),
        Row(f"{count:,} questions over {topics} topics, all answered", "burst_s", "s"),
        Row("Acknowledging one of those, p50", "burst_p50", "ms"),
        Row("The same, p95", "burst_p95", "ms"),
        Row("Acknowledging one of 20 a second, with a slow model, p50", "paced_p50", "ms", at_most=5),
        Row("The same, p95", "paced_p95", "ms"),
    ]
    return Measure(take, rows, ("remit",), rounds=1)
