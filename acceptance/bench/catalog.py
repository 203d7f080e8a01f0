"""What the benchmark measures; a new measure is a trial and one entry here."""

import server
import web_catalog
import work
from bench import Bench
from board import board
from feature_table import features
from measure import ON_POSTGRESQL, ON_SQLITE, Measure, Row
from speed import WARM_UP_RUNS

WITH_NONE = "With none, <idle_before> %"


def catalog(quick: bool) -> dict[str, Measure]:
    threads = (2,) if quick else (1, 2, 8)
    return {
        "latency": latency(20 if quick else 100),
        "throughput": throughput(100 if quick else 500, threads),
        "text": large("text", "100 KB of text", 5 if quick else 30),
        "records": large("records", "100 KB in 1,800 records", 5 if quick else 20),
        "recovery": recovery(40 if quick else 200, threads),
        "start": start(),
        "postgresql-latency": postgresql_latency(20 if quick else 100),
        "postgresql-throughput": postgresql_throughput(100 if quick else 500, (8,) if quick else (4, 8, 16)),
        "command": command(3 if quick else 15),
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
        "postgresql-history": history("PostgreSQL", 1_000, 10_000 if quick else 1_000_000),
        "http-starts": web_catalog.starts(500 if quick else 3_000),
        "http-followers": web_catalog.followers(100, 100 if quick else 1_000),
        "http-pages": web_catalog.pages("SQLite", 10_000 if quick else 1_000_000),
        "postgresql-http-pages": web_catalog.pages("PostgreSQL", 10_000 if quick else 1_000_000),
        "chat": web_catalog.chat(100 if quick else 1_000, 100),
        "features": features(3 if quick else 7),
    }


def latency(runs: int) -> Measure:
    rows = [
        Row("One run", "ms", "ms", ON_SQLITE, times_better=2),
        Row("One run, against a server", "ms", "ms", ("restate",)),
        Row("One run, through `BlockingHost`", "ms", "ms", ON_SQLITE, ours="blocking"),
        Row("One run, each node an allowed effect", "ms", "ms", ON_SQLITE, 1, against="dbos", ours="effects"),
    ]
    return Measure(lambda bench: bench.time("latency", shape="small", runs=runs), rows)


def large(shape: str, label: str, runs: int) -> Measure:
    row = Row(f"One run, {label}", "ms", "ms", ON_SQLITE, times_better=1.5)
    return Measure(lambda bench: bench.time("latency", shape=shape, runs=runs), [row])


def throughput(runs: int, threads: tuple[int, ...]) -> Measure:
    rows = [
        Row(f"{runs} runs at once", "nodes_per_s", "nodes/s", ON_SQLITE, times_better=10),
        Row(f"{runs} runs at once, against a server", "nodes_per_s", "nodes/s", ("restate",), times_better=2),
    ]
    return Measure(lambda bench: bench.time("throughput", runs=runs), rows, peer_threads=threads)


def postgresql_latency(runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.time("latency", path=server.new_database(), shape="small", runs=runs)

    return Measure(take, [Row("PostgreSQL: one run", "ms", "ms", ON_POSTGRESQL, times_better=1)])


def postgresql_throughput(runs: int, threads: tuple[int, ...]) -> Measure:
    def take(bench: Bench) -> dict:
        return bench.time("throughput", path=server.new_database(), runs=runs)

    row = Row(f"PostgreSQL: {runs} runs at once", "nodes_per_s", "nodes/s", ON_POSTGRESQL, times_better=3)
    return Measure(take, [row], peer_threads=threads)


def history(database: str, few: int, many: int) -> Measure:
    calls = {"claim": "a one-node run", "look": "a worker's look", "list": "eight listings", "show": "`show`"}

    def take(bench: Bench) -> dict:
        urls = [server.new_database() for _ in (few, many) if database == "PostgreSQL"]
        ms = bench.call("history.compare", sizes=[few, many], urls=urls)
        return ms | {"growth": max(ms[f"{call}_{many}"] / ms[f"{call}_{few}"] for call in calls)}

    label = f"{database}: from {few:,} to {many:,} finished runs, the largest growth"
    detail = "With the most: " + ", ".join(f"{words} <{call}_{many}> ms" for call, words in calls.items())
    return Measure(take, [Row(label, "growth", "times", at_most=1.25, detail=detail)], rounds=1)


def recovery(runs: int, threads: tuple[int, ...]) -> Measure:
    def take(bench: Bench) -> dict:
        bench.kill_midway(runs)
        return bench.time("recover", runs=runs)

    row = Row(f"Finishing {runs} runs after a kill", "finished", "s", ON_SQLITE, times_better=2)
    return Measure(take, [row], peer_threads=threads)


def start() -> Measure:
    row = Row("Import to first result", "finished", "s", ON_SQLITE, times_better=1, against="dbos")
    return Measure(lambda bench: bench.time("first_result"), [row], rounds=7)


def command(rounds: int) -> Measure:
    detail = "It takes <help> ms, and Python alone <python> ms"
    rows = [
        Row("`remit --help`: database and validation libraries loaded", "loaded", "", at_most=0, detail=detail),
        Row(
            "`remit runs`, over importing SQLAlchemy and pydantic",
            "share",
            "times",
            at_most=1.5,
            detail="<runs> ms and <imports> ms",
        ),
    ]
    return Measure(lambda bench: bench.call("command.start_up", rounds=rounds), rows, rounds=1)


def memory(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = {}
        for runs in (few, many):
            part = bench.apart(str(runs))
            part.call("memory.enqueue", runs=runs)
            figures[f"queued_{runs}"] = part.call("memory.finish_queued")["mb"]
            figures[f"finished_{runs}"] = part.call("memory.read_finished", runs=runs)["mb"]
        growth = max(figures[f"{kind}_{many}"] - figures[f"{kind}_{few}"] for kind in ("queued", "finished"))
        return figures | {"peak": max(figures.values()), "growth": growth}

    detail = f"Finishing them <queued_{many}> MB, reading them <finished_{many}> MB"
    rows = [
        Row(f"Peak memory, with up to {many:,} runs", "peak", "MB", at_most=80, detail=detail),
        Row(f"Peak memory, growth from {few:,} to {many:,} runs", "growth", "MB", at_most=10),
    ]
    return Measure(take, rows, rounds=1)


def size(runs: int) -> Measure:
    def take(bench: Bench) -> dict:
        bench.time("throughput", runs=runs)
        return {"bytes": bench.ledger_bytes() / ((runs + WARM_UP_RUNS) * work.NODES)}

    return Measure(take, [Row("Ledger size for each small node", "bytes", "B", at_most=600)], rounds=1)


def commits() -> Measure:
    row = Row("Commits for an allowed effect, beyond a code node's", "extra", "", at_most=1)
    return Measure(lambda bench: bench.call("commits.extra_for_an_effect"), [row], rounds=1)


def approvals(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        ms = {str(n): bench.apart(str(n)).call("approvals.listing", settled=n)["ms"] for n in (few, many)}
        return ms | {"growth": ms[str(many)] / ms[str(few)]}

    label = f"Listing 20 approvals, growth from {few:,} to {many:,} settled effects"
    return Measure(take, [Row(label, "growth", "times", at_most=1.25, detail=f"<{few}> ms and <{many}> ms")], rounds=1)


def tasks(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = bench.apart("hand-over").call("tasks.hand_over", count=few // 2)
        figures |= {str(n): bench.apart(str(n)).call("tasks.all_at_once", count=n)["s"] for n in (few, many)}
        figures |= bench.apart("waiting").call("tasks.waiting", count=many)
        return figures | {"growth": figures[str(many)] / figures[str(few)]}

    at_once = f"Three-stage tasks at once, growth from {few:,} to {many:,}"
    rows = [
        Row("A stage hand-over, over a run of ten code nodes", "share", "times", at_most=1, detail="It takes <ms> ms"),
        Row(at_once, "growth", "times", at_most=11, detail=f"<{few}> s and <{many}> s"),
        Row(f"An idle host's share of a core, with {many:,} waiting tasks", "idle_after", "%", detail=WITH_NONE),
    ]
    return Measure(take, rows)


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

    growth = f"growth from {few:,} to {many:,} items"
    rows = [
        Row(f"A map of {few:,} one-node children", f"s_{few}", "s", ("dbos",), times_better=5),
        Row("Peak memory in that map", f"mb_{few}", "MB", ("dbos",)),
        Row(f"A map's time, {growth}", "growth", "times", at_most=11, detail=f"The larger takes <s_{many}> s"),
        Row(f"A map's peak memory, {growth}", "mb_more", "MB", at_most=10),
    ]
    return Measure(take, rows, rounds=1, peer_threads=threads)


def timers(count: int) -> Measure:
    rows = [
        Row(f"An idle host's share of a core, with {count:,} sleeping runs", "idle_after", "%", detail=WITH_NONE),
        Row(
            "From a timer to the next node among those, worst of 100", "worst", "ms", at_most=50, detail="p50 <p50> ms"
        ),
    ]
    return Measure(lambda bench: bench.call("timers.sleepers", count=count, timers=100), rows, rounds=1)


def agent(few: int, many: int) -> Measure:
    def take(bench: Bench) -> dict:
        figures = {}
        for turns, runs in (few, 10), (many, 1):
            part = bench.apart(str(turns))
            figures[f"ms_{turns}"] = part.call("turns.cost", engine=bench.engine, turns=turns, runs=runs)["ms"]
            figures[f"bytes_{turns}"] = part.ledger_bytes() / (turns * runs)
        return figures | {"growth": figures[f"bytes_{many}"] / figures[f"bytes_{few}"]}

    rows = [
        *(Row(f"An agent's turn, of {n}", f"ms_{n}", "ms", ("langgraph",), times_better=2) for n in (few, many)),
        Row(f"Ledger size for each turn, of {few}", f"bytes_{few}", "B", ("langgraph",)),
        Row(f"Ledger size for each turn, growth from {few} to {many} turns", "growth", "times", at_most=1.1),
    ]
    return Measure(take, rows)
