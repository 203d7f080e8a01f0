"""Measure remit against DBOS, LangGraph and Absurd, and print the results as Markdown."""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import report
import server
from bench import Bench
from catalog import catalog
from measure import PEERS, Measure

# Not the system's temporary folder, which is often in memory, where an fsync costs nothing.
SCRATCH = Path(__file__).resolve().parents[2] / "build"


@dataclass(frozen=True)
class Benchmark:
    peers: Path
    quick: bool

    def once(self, take: Callable[[Bench], dict], engine: str, threads: int | None = None) -> dict:
        python = self.peers if engine in PEERS else Path(sys.executable)
        with tempfile.TemporaryDirectory(prefix="bench-", dir=SCRATCH) as folder:
            return take(Bench(engine, python, Path(folder), threads))

    def first_round(self, measure: Measure, engine: str) -> dict:
        choices = measure.peer_threads if engine in PEERS else (None,)
        tried = {threads: self.once(measure.take, engine, threads) for threads in choices}
        row = measure.rows[0]
        best = (max if row.more_is_better else min)(tried, key=lambda threads: tried[threads][row.figure])
        return {"threads": best, "rounds": [tried[best]]}

    def all_rounds(self, name: str, measure: Measure) -> dict:
        began = time.monotonic()
        taken = {engine: self.first_round(measure, engine) for engine in measure.engines}
        for _ in range(0 if self.quick else measure.rounds - 1):
            for engine, one in taken.items():
                one["rounds"].append(self.once(measure.take, engine, one["threads"]))
        print(f"Measured {name} in {time.monotonic() - began:.0f} s.", file=sys.stderr)
        return taken

    def versions(self, engine: str, *packages: str) -> dict:
        return self.once(lambda bench: bench.call("setting.versions", packages=packages), engine)

    def results(self, measures: dict[str, Measure]) -> dict:
        return {
            "quick": self.quick,
            "versions": [
                self.versions("remit", "remit"),
                self.versions("dbos", "dbos", "langgraph", "langgraph-checkpoint-sqlite", "absurd-sdk"),
            ],
            "hardware": self.once(lambda bench: bench.call("setting.hardware"), "remit"),
            "measures": {name: self.all_rounds(name, measure) for name, measure in measures.items()},
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, metavar="PYTHON", help="a Python with peers.txt installed")
    parser.add_argument("--only", nargs="+", action="extend", choices=catalog(quick=False), help="only these measures")
    parser.add_argument("--quick", action="store_true", help="one short round of each measure")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every round's figures there")
    options = parser.parse_args()
    if not options.peers.is_file():
        parser.error(f"--peers must be a Python interpreter, and {options.peers} is not a file")

    SCRATCH.mkdir(exist_ok=True)
    known = catalog(options.quick)
    measures = {name: known[name] for name in options.only or known}
    # Not `resolve`: following a virtual environment's link would leave that environment.
    with server.lifetime:
        results = Benchmark(options.peers.absolute(), options.quick).results(measures)
        results["versions"] += server.versions()
    print(report.markdown(measures, results))
    if options.json:
        options.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
