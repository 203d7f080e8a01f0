"""Put a run's tables and its plot into the manual."""

import re
from pathlib import Path

import report
from bench import Bench
from measure import PEERS, Measure
from verdicts import verdicts

PAGE = Path(__file__).resolve().parents[2] / "docs" / "benchmarks.md"
PICTURE = "How many times better remit is than each peer, on each measure of the first table"


def publish(known: dict[str, Measure], results: dict, plotter: Bench, page: Path = PAGE) -> None:
    rows = [
        {
            "label": each.row.label.replace("`", ""),
            "ours": report.shown(each.ours, each.row.unit),
            "leads": {PEERS[peer]: lead for peer, lead in each.leads.items()},
            "target": each.row.times_better,
        }
        for each in verdicts(known, results)
        if each.leads
    ]
    plot = page.with_suffix(".svg")
    plotter.call("plot.draw", path=str(plot), rows=rows, peers=list(PEERS.values()))
    page.write_text(with_results(page.read_text(), f"![{PICTURE}]({plot.name})\n\n{report.markdown(known, results)}"))


def with_results(page: str, results: str) -> str:
    before, _, after = re.split(r"(?<=\n## Results\n)(.*?)(?=\n## )", page, flags=re.S)
    return f"{before}\n{results}\n{after}"
