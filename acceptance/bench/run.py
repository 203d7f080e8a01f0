"""Measure remit, alone and against DBOS, LangGraph, Absurd and Restate, and print the results as Markdown."""

import argparse
import json
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import report
import server
from bench import Bench, TrialFailed
from catalog import catalog
from measure import PEERS, THREADED, Measure
from publish import publish

# Not the system's temporary folder, which is often in memory, where an fsync costs nothing.
SCRATCH = Path(__file__).resolve().parents[2] / "build"
PEER_PACKAGES = "dbos", "langgraph", "langgraph-checkpoint-sqlite", "absurd-sdk", "restate-sdk"


@dataclass(frozen=True)
class Benchmark:
    peers: Path
    quick: bool

    def once(self, take: Callable[[Bench], dict], engine: str, threads: int | None = None) -> dict:
        python = self.peers if engine in PEERS else Path(sys.executable)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=SCRATCH) as folder:
            return take(Bench(engine, python, Path(folder), threads))

    def first_round(self, measure: Measure, engine: str) -> dict:
        choices = measure.peer_threads if engine in THREADED else (None,)
        tried = {threads: self.once(measure.take, engine, threads) for threads in choices}
        if len(tried) > 1:
            row = measure.rows[0]
            choices = sorted(tried, key=lambda threads: tried[threads][row.figure], reverse=row.more_is_better)
        return {"threads": choices[0], "rounds": [tried[choices[0]]]}

    def all_rounds(self, name: str, measure: Measure) -> dict:
        """An engine whose trial fails is left with no rounds, and the others go on."""
        began, taken = time.monotonic(), {}
        for _ in range(1 if self.quick else measure.rounds):
            for engine in measure.engines:
                try:
                    if engine not in taken:
                        taken[engine] = self.first_round(measure, engine)
                    elif rounds := taken[engine]["rounds"]:
                        rounds.append(self.once(measure.take, engine, taken[engine]["threads"]))
                except Exception as error:
                    print(*traceback.format_exception_only(error), f"{name} failed on {engine}.", file=sys.stderr)
                    taken[engine] = {"threads": None, "rounds": []}
        print(f"Measured {name} in {time.monotonic() - began:.0f} s.", file=sys.stderr)
        return taken

    def setting(self) -> dict:
        def ask(engine: str, trial: str, **arguments: object) -> dict:
            return self.once(lambda bench: bench.call(trial, **arguments), engine)

        versions = {
            "remit": ask("remit", "setting.versions", packages=["remit"]),
            "peers": ask("dbos", "with_restate.version") | ask("dbos", "setting.versions", packages=PEER_PACKAGES),
        }
        hardware = ask("remit", "setting.hardware")
        return {"quick": self.quick, "versions": versions, "hardware": hardware, "measures": {}, "again": []}


def parsed_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peers", type=Path, required=True, metavar="PYTHON", help="of the environment that `make bench` sets up")
    add("--only", nargs="+", action="extend", default=[], choices=catalog(quick=False), help="only these measures")
    add("--quick", action="store_true", help="one short round of each measure")
    add("--json", type=Path, metavar="FILE", help="keep every round's figures there, as each measure ends")
    add("--from", dest="kept", type=Path, metavar="FILE", help="use kept figures, and measure only what --only names")
    add("--publish", action="store_true", help="rewrite the results and the plot of docs/benchmarks.md")
    options = parser.parse_args()
    if not options.peers.is_file():
        parser.error(f"--peers must be a Python interpreter, and {options.peers} is not a file")
    if options.kept:
        try:
            options.kept = json.loads(options.kept.read_text())
            options.quick = options.kept["quick"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            parser.error(f"--from must be a file that --json wrote: {error!r}")
    known = catalog(options.quick)
    options.only = options.only or ([] if options.kept else list(known))
    lacking = set(known) - {*options.only, *(options.kept["measures"] if options.kept else ())}
    if options.publish and (options.quick or lacking):
        parser.error("--publish needs a whole run: every measure, and not --quick")
    return options


def main() -> None:
    options = parsed_options()
    SCRATCH.mkdir(exist_ok=True)
    # Not `resolve`: following a virtual environment's link would leave that environment.
    known, benchmark = catalog(options.quick), Benchmark(options.peers.absolute(), options.quick)
    results = options.kept or benchmark.setting()
    if options.kept:
        results["again"] = sorted({*results["again"], *options.only})
    with server.lifetime:
        for name in options.only:
            results["measures"][name] = benchmark.all_rounds(name, known[name])
            results["versions"] |= server.versions
            if options.json:
                options.json.write_text(json.dumps(results, indent=2) + "\n")
    print(report.markdown(known, results))
    if options.publish:
        benchmark.once(partial(publish, known, results), "dbos")
    if failed := [name for name, taken in results["measures"].items() if not all(e["rounds"] for e in taken.values())]:
        sys.exit(f"Failed: {', '.join(failed)}. The log above says why.")


if __name__ == "__main__":
    try:
        main()
    except TrialFailed as failure:  # Of reading the versions, or of drawing the plot.
        sys.exit(f"{failure} `make bench` installs all that it needs.")
