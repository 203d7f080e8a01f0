"""The measures of the HTTP API, the console and the chat."""

import server
from bench import Bench
from measure import Measure, Row

WAYS = {1: "one at a time", 50: "50 at a time", "bulk": "in one call"}


def starts(count: int) -> Measure:
    rows = [
        Row(
            f"Starts over HTTP {way}, over those from Python",
            f"share_{name}",
            "times",
            at_least=0.5,
            detail=f"<http_{name}> and <python_{name}> a second",
        )
        for name, way in WAYS.items()
    ]
    return Measure(lambda bench: bench.call("web.starts", count=count, at_once=[1, 50]), rows)


def followers(count: int, runs: int) -> Measure:
    row = Row(f"A map's time with {count} followers, over its time with none", "slowdown", "times", at_most=1.1)
    return Measure(lambda bench: bench.call("web.followers", count=count, runs=runs), [row], rounds=1)


def pages(database: str, runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        ms = bench.call("web.pages", runs=runs, url=server.new_database() if database == "PostgreSQL" else None)
        return ms | {"slowest": max(ms.values())}

    detail = "A list of runs <lists> ms, a timeline <timelines> ms, another page <others> ms"
    row = Row(f"{database}: the slowest page, with {runs:,} runs", "slowest", "ms", at_most=50, detail=detail)
    return Measure(take, [row], rounds=1)


def chat(count: int, topics: int) -> Measure:
    def take(bench: Bench) -> dict:
        ways = {"burst": (count, 0, None), "tenth": (count // 10, 0, None), "paced": (count // 5, 1, 20)}
        figures = {}
        for name, (messages, seconds, per_second) in ways.items():
            given = {"count": messages, "topics": topics, "seconds": seconds, "per_second": per_second}
            figures |= {f"{name}_{key}": each for key, each in bench.apart(name).call("chat.traffic", **given).items()}
        return figures

    burst = f"{count // 10:,} take <tenth_s> s. Acknowledging one: p50 <burst_p50> ms, p95 <burst_p95> ms"
    paced = "Acknowledging one of 20 questions a second, with a slow model, p50"
    rows = [
        Row(f"Answering a burst of {count:,} questions over {topics} topics", "burst_s", "s", detail=burst),
        Row(paced, "paced_p50", "ms", at_most=5, detail="p95 <paced_p95> ms"),
    ]
    return Measure(take, rows, rounds=1)
