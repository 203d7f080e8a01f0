"""What the benchmark measures; a new measure is a trial and one entry here."""

import server
import web_catalog
import work
from bench import Bench
from board import board
from measure import ON_POSTGRESQL, ON_SQLITE, Measure, Row
from speed import WARM_UP_RUNS


def catalog(quick: bool) -> dict[str, Measure]:
    threads = (2,) if quick else (1, 2, 8)
    return {
        "latency": latency("small", "One run", 20 if quick else 100, times_better=2),
        "throughput": throughput(100 if quick else 500, threads),
        "text": latency("text", "One run, 100 KB of text", 5 if quick else 30, times_better=1.5),
        "records": latency("records", "One run, 100 KB in 1,800 records", 5 if quick else 20, times_better=1.5),
        "recovery": recovery(40 if quick else 200, threads),
        "start": start(),
        "memory": memory(*((200, 2_000) if quick else (1_000, 100_000))),
        "size": size(200 if quick else 1_000),
        "board": board(quick),
        "commits": commits(),
        "approvals": approvals(*((100, 1_000) if quick else (1_000, 100_000))),
        "tasks": tasks(*((10, 100) if quick else (100, 1_000))),
        "map": fan_out(*((200, 2_000) if quick else (5_000, 50_000)), threads),
        "timers": timers(2_000 if quick else 100_000),
        "agent": agent(*((4, 40) if quick else (40, 400))),
        "history": history("SQLite", 1_000, 10_000 if quick else 1_000_000),
        "http-starts": web_catalog.starts(500 if quick else 5_000),
        "http-followers": web_catalog.followers(100, 100 if quick else 1_000),
        "http-pages": web_catalog.pages("SQLite", 10_000 if quick else 1_000_000),
        "postgresql-http-pages": web_catalog.pages("PostgreSQL", 10_000 if quick else 1_000_000),
        "chat": web_catalog.chat(100 if quick else 1_000, 100),
        "postgresql-latency": postgresql_latency(20 if quick else 100),
        "postgresql-throughput": postgresql_throughput(100 if quick else 500, (8,) if quick else (4, 8, 16)),
        "postgresql-history": history("PostgreSQL", 1_000, 10_000 if quick else 1_000_000),
    }


def latency(shape: str, label: str, runs: int, times_better: float) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.time("latency", shape=shape, runs=runs)

    row = Row(label, "ms", "ms", times_better)
    if shape != "small":
        return Measure(take, [row])
    blocking = Row(f"{label}, through `BlockingHost`", "ms", "ms", ours="blocking")
    effects = Row(f"{label}, each node an allowed effect", "ms", "ms", 1, ours="effects", against=("dbos",))
    return Measure(take, [row, blocking, effects], engines=("remit", "blocking", "effects", *ON_SQLITE))


def throughput(runs: int, threads: tuple[int, ...]) -> Measure:
    row = Row(f"{runs} runs at once", "nodes_per_s", "nodes/s", times_better=8, more_is_better=True)
    return Measure(lambda bench: bench.time("throughput", runs=runs), [row], peer_threads=threads)


def postgresql_latency(runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.time("latency", path=server.new_database(), shape="small", runs=runs)

    row = Row("PostgreSQL: one run", "ms", "ms", times_better=1, against=ON_POSTGRESQL)
    return Measure(take, [row], ("remit", *ON_POSTGRESQL))


def postgresql_throughput(runs: int, threads: tuple[int, ...]) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.time("throughput", path=server.new_database(), runs=runs)

    row = Row(
        f"PostgreSQL: {runs} runs at once", "nodes_per_s", "nodes/s", 3, more_is_better=True, against=ON_POSTGRESQL
    )
    return Measure(take, [row], ("remit", *ON_POSTGRESQL), peer_threads=threads)


def history(database: str, few: int, many: int) -> Measure:
    calls = {"claim": "a one-node run", "look": "a worker's look", "list": "eight listings", "show": "`show`"}

    def take(bench: Bench) -> dict:
        urls = [server.new_database() for _ in (few, many) if database == "PostgreSQL"]
        ms = bench.call("history.compare", sizes=[few, many], urls=urls)
        return ms | {"growth": max(ms[f"{call}_{many}"] / ms[f"{call}_{few}"] for call in calls)}

    rows = [
        Row(f"{database}: {label}, with {n:,} finished runs", f"{call}_{n}", "ms")
        for call, label in calls.items()
        for n in (few, many)
    ]
    return Measure(take, [*rows, Row("Largest growth of the four", "growth", "times", at_most=1.25)], ("remit",), 1)


def recovery(runs: int, threads: tuple[int, ...]) -> Measure:
    def take(bench: Bench) -> dict:
        bench.kill_midway(runs)
        moments = bench.time("recover", runs=runs)
        return {"whole": moments["finished"], "after_imports": moments["finished"] - moments["imported"]}

    rows = [
        Row(f"Finishing {runs} runs after a kill", "whole", "s", times_better=2),
        Row("The same, without start-up and imports", "after_imports", "s"),
    ]
    return Measure(take, rows, peer_threads=threads)


def start() -> Measure:
    row = Row("Import to first result", "finished", "s", times_better=1, against=("dbos",))
    return Measure(lambda bench: bench.time("first_result"), [row])


def memory(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = {}
        for runs in (few, many):
            part = bench.apart(str(runs))
            part.call("memory.enqueue", runs=runs)
            figures[f"queued_{runs}"] = part.call("memory.finish_queued")["mb"]
            figures[f"finished_{runs}"] = part.call("memory.read_finished", runs=runs)["mb"]
        growth = max(figures[f"{kind}_{many}"] - figures[f"{kind}_{few}"] for kind in ("queued", "finished"))
        return figures | {"growth": growth}

    rows = [
        *(Row(f"Peak memory, finishing {n:,} queued runs", f"queued_{n}", "MB", at_most=80) for n in (few, many)),
        *(Row(f"Peak memory, reading {n:,} finished runs", f"finished_{n}", "MB", at_most=80) for n in (few, many)),
        Row(f"Larger growth of the two, {few:,} to {many:,} runs", "growth", "MB", at_most=10),
    ]
    return Measure(take, rows, engines=("remit",), rounds=1)


def size(runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        bench.time("throughput", runs=runs)
        return {"bytes": bench.ledger_bytes() / ((runs + WARM_UP_RUNS) * work.NODES)}

    return Measure(take, [Row("Ledger size for each small node", "bytes", "B", at_most=600)], ("remit",), rounds=1)


def commits() -> Measure:
    row = Row("An allowed effect, beyond a code node", "extra", "commits", at_most=1)
    return Measure(lambda bench: bench.call("commits.extra_for_an_effect"), [row], ("remit",), rounds=1)


def approvals(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        ms = {str(n): bench.apart(str(n)).call("approvals.listing", settled=n)["ms"] for n in (few, many)}
        return ms | {"growth": ms[str(many)] / ms[str(few)]}

    rows = [Row(f"Listing 20 approvals among {n:,} settled effects", str(n), "ms") for n in (few, many)]
    return Measure(
        take, [*rows, Row("The second over the first", "growth", "times", at_most=1.25)], ("remit",), rounds=1
    )


def tasks(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = bench.apart("hand-over").call("tasks.hand_over", count=few // 2)
        figures |= {str(n): bench.apart(str(n)).call("tasks.all_at_once", count=n)["s"] for n in (few, many)}
        figures |= bench.apart("waiting").call("tasks.waiting", count=many)
        return figures | {"growth": figures[str(many)] / figures[str(few)]}

    rows = [
        Row("A stage hand-over", "ms", "ms"),
        Row("The same, over a run of ten code nodes", "share", "times", at_most=1),
        *(Row(f"{n:,} three-stage tasks at once", str(n), "s") for n in (few, many)),
        Row("The second over the first", "growth", "times", at_most=11),
        Row("An idle host's share of a core", "idle_before", "%"),
        Row(f"The same, with {many:,} waiting tasks", "idle_after", "%"),
    ]
    return Measure(take, rows, ("remit",))


def fan_out(few: int, many: int, threads: tuple[int, ...]) -> Measure:
    def take(bench: Bench) -> dict:
        figures = {}
        for items in (few, many) if bench.engine == "remit" else (few,):
            taken = bench.apart(str(items)).call("fan.out", engine=bench.engine, threads=bench.threads, items=items)
            figures |= {f"s_{items}": taken["s"], f"mb_{items}": taken["mb"]}
        if bench.engine == "remit":
            figures["growth"] = figures[f"s_{many}"] / figures[f"s_{few}"]
            figures["mb_more"] = figures[f"mb_{many}"] - figures[f"mb_{few}"]
        return figures

    rows = [
        Row(f"A map of {few:,} one-node children", f"s_{few}", "s", times_better=5, against=("dbos",)),
        Row(f"A map of {many:,}", f"s_{many}", "s"),
        Row("The second over the first", "growth", "times", at_most=11),
        Row(f"Peak memory, a map of {few:,}", f"mb_{few}", "MB"),
        Row(f"More for a map of {many:,}", "mb_more", "MB", at_most=10),
    ]
    return Measure(take, rows, ("remit", "dbos"), rounds=1, peer_threads=threads)


def timers(count: int) -> Measure:
    rows = [
        Row("An idle host's share of a core", "idle_before", "%"),
        Row(f"The same, with {count:,} sleeping runs", "idle_after", "%"),
        Row("From a timer to the next node, among those, p50", "p50", "ms"),
        Row("The same, the worst of 100", "worst", "ms", at_most=50),
    ]
    return Measure(lambda bench: bench.call("timers.sleepers", count=count, timers=100), rows, ("remit",), rounds=1)


def agent(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = {}
        for turns, runs in (few, 10), (many, 1):
            part = bench.apart(str(turns))
            figures[f"ms_{turns}"] = part.call("turns.cost", engine=bench.engine, turns=turns, runs=runs)["ms"]
            figures[f"bytes_{turns}"] = part.ledger_bytes() / (turns * runs)
        return figures | {"growth": figures[f"bytes_{many}"] / figures[f"bytes_{few}"]}

    rows = [
        *(Row(f"An agent's turn, of {n}", f"ms_{n}", "ms", 2, against=("langgraph",)) for n in (few, many)),
        *(Row(f"Ledger size for each turn, of {n}", f"bytes_{n}", "B") for n in (few, many)),
        Row("The second over the first", "growth", "times", at_most=1.1),
    ]
    return Measure(take, rows, ("remit", "langgraph"))
