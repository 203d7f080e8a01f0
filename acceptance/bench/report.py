"""Write the benchmark's results as Markdown."""

import statistics

from measure import PEERS, Measure, Row

HEADINGS = ["Measure", "remit", *PEERS.values(), "Against the better peer", "Target", "Met"]


def markdown(measures: dict[str, Measure], results: dict) -> str:
    rows = [cells(row, results["measures"][name]) for name, measure in measures.items() for row in measure.rows]
    table = [
        f"| {' | '.join(line)} |" for line in [HEADINGS, ["---", *["---:"] * (len(PEERS) + 2), "---", "---"], *rows]
    ]
    return "\n".join([*table, "", *notes(results)])


def cells(row: Row, taken: dict) -> list[str]:
    engines = [engine for engine in taken if row.figure in taken[engine]["rounds"][0]]
    medians = {engine: statistics.median(one[row.figure] for one in taken[engine]["rounds"]) for engine in engines}
    ours = medians[row.ours]
    ratios = {peer: medians[peer] / ours for peer in PEERS if peer in medians}
    if row.more_is_better:
        ratios = {peer: 1 / ratio for peer, ratio in ratios.items()}
    figures = [shown(medians[engine], row.unit) if engine in medians else "" for engine in (row.ours, *PEERS)]
    return [row.label, *figures, f"{min(ratios.values()):.2f}x" if ratios else "", *verdict(row, ours, ratios)]


def verdict(row: Row, ours: float, ratios: dict[str, float]) -> tuple[str, str]:
    if row.at_most is not None:
        target, met = f"at most {row.at_most:g} {row.unit}", ours <= row.at_most
    elif row.at_least is not None:
        target, met = f"at least {row.at_least:g} {row.unit}", ours >= row.at_least
    elif row.times_better is not None:
        whom = f" {PEERS[row.against[0]]}" if len(row.against) == 1 else ""
        target, met = f"{row.times_better:g}x{whom}", min(ratios[peer] for peer in row.against) >= row.times_better
    else:
        return "", ""
    return target, "yes" if met else "no"


def shown(figure: float, unit: str) -> str:
    decimals = 0 if figure >= 100 else 1 if figure >= 10 else 2
    return f"{figure:,.{decimals}f} {unit}"


def notes(results: dict) -> list[str]:
    lines = ["- A quick run: one short round of each measure, too few to publish."] if results["quick"] else []
    for versions in results["versions"]:
        lines.append("- " + ", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
    lines.append(
        "- {system}, {processor}, {cores} cores, {memory_gb:.0f} GB; a 4 KB append and fsync takes {fsync_ms:.2f} ms; "
        "load average {load:.1f} at the start.".format_map(results["hardware"])
    )
    for name, taken in results["measures"].items():
        if best := [f"{PEERS[engine]} {one['threads']}" for engine, one in taken.items() if one["threads"]]:
            lines.append(f"- Threads for {name}: {', '.join(best)}.")
    return lines
