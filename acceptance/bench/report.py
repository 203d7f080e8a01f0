"""Write the benchmark's results as Markdown."""

import re

from measure import PEERS, Measure
from verdicts import Verdict, medians, verdicts

FAILED = "failed"


def markdown(known: dict[str, Measure], results: dict) -> str:
    judged = verdicts(known, results)
    compared = [peer_cells(each) for each in judged if each.row.peers]
    alone = [own_cells(each) for each in judged if not each.row.peers]
    parts = [
        f"Targets met: {sum(each.is_met for each in judged)} of {sum(bool(each.target) for each in judged)}.",
        table(
            "Against peers",
            ["Measure", "remit:", *(f"{n}:" for n in PEERS.values()), "Lead:", "Target", "Met"],
            compared,
        ),
        table("On its own", ["Measure", "remit:", "Target", "Met", "Detail"], alone),
        *(
            known[name].table(medians(taken["remit"]))
            for name, taken in results["measures"].items()
            if known[name].table
        ),
        "### Taken on\n\n" + "\n".join(notes(results)),
    ]
    return "\n\n".join(filter(None, parts))


def table(title: str, headings: list[str], rows: list[list[str]]) -> str:
    """A heading that ends in a colon is of figures."""
    head = [
        [each.removesuffix(":") for each in headings],
        ["---:" if each.endswith(":") else "---" for each in headings],
    ]
    return "\n".join([f"### {title}", "", *(f"| {' | '.join(line)} |" for line in head + rows)]) if rows else ""


def peer_cells(verdict: Verdict) -> list[str]:
    row, leads = verdict.row, verdict.leads.values()
    peers = [shown(verdict.of(peer), row.unit) if peer in row.peers else "" for peer in PEERS]
    return [
        row.label,
        shown(verdict.ours, row.unit),
        *peers,
        f"{min(leads):.2f}x" if leads else "",
        *judgement(verdict),
    ]


def own_cells(verdict: Verdict) -> list[str]:
    row = verdict.row
    detail = re.sub(r"<(\w+)>", lambda name: shown(verdict.figures[row.ours].get(name[1])), row.detail)
    return [row.label, shown(verdict.ours, row.unit), *judgement(verdict), detail if verdict.is_whole else ""]


def judgement(verdict: Verdict) -> list[str]:
    return [verdict.target, "yes" if verdict.is_met else "**no**" if verdict.target else ""]


def shown(figure: float | None, unit: str = "") -> str:
    if figure is None:
        return FAILED
    decimals = 0 if figure >= 100 or figure == int(figure) else 1 if figure >= 10 else 2
    return f"{figure:,.{decimals}f} {unit}".strip()


def notes(results: dict) -> list[str]:
    lines = ["- A quick run: one short round of each measure, too few to publish."] if results["quick"] else []
    for versions in filter(None, results["versions"].values()):
        lines.append("- " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    lines.append(
        "- {system}, {processor}, {cores} cores, {memory_gb:.0f} GB; a 4 KB append and fsync takes {fsync_ms:.2f} ms; "
        "load average {load:.1f} at the start.".format_map(results["hardware"])
    )
    for name, taken in results["measures"].items():
        if best := [f"{PEERS[engine]} {one['threads']}" for engine, one in taken.items() if one["threads"]]:
            lines.append(f"- Threads for {name}: {', '.join(best)}.")
    if results["again"]:
        lines.append(f"- Taken in a later run than the rest: {', '.join(results['again'])}.")
    return lines
