"""Draw remit's lead over each peer, or its loss. It runs in the peers' environment, which has matplotlib."""

import matplotlib.pyplot as plt

# Told apart by shape as well as by colour.
MARKS = [("o", "#0072b2"), ("s", "#009e73"), ("D", "#cc79a7"), ("^", "#e69f00")]
TICKS = [0.25, 0.5, 1, 2, 5, 10, 20, 50, 100]


def draw(path: str, rows: list[dict], peers: list[str]) -> dict:
    # Text stays text, and ids are the same each time, so that the file is small and changes only with the figures.
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "remit", "font.size": 9, "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8.4, 0.27 * len(rows) + 1.2), layout="constrained")
    leads = [lead for row in rows for lead in row["leads"].values()]
    left, right = min(0.45, min(leads) / 1.3), max(12, max(leads) * 1.3)
    axes.axvspan(left, 1, color="#fbe3dc", linewidth=0)
    axes.axvline(1, color="#555555", linewidth=0.8)
    for peer, (marker, colour) in zip(peers, MARKS, strict=True):
        places = [place for place, row in enumerate(rows) if peer in row["leads"]]
        leads = [rows[place]["leads"][peer] for place in places]
        axes.scatter(leads, places, marker=marker, color=colour, edgecolor="white", s=48, label=peer, zorder=3)
    aimed = {place: row["target"] for place, row in enumerate(rows) if row["target"]}
    axes.scatter(list(aimed.values()), list(aimed), marker="|", color="black", s=170, label="target", zorder=2)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
    axes.set_yticks(range(len(rows)), [row["label"] for row in rows])
    axes.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.5))
    axes.set_xlabel("How many times better remit is. In the shade, the peer is better.")
    axes.minorticks_off()
    axes.grid(color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)
    ours = axes.secondary_yaxis("right")
    ours.set_yticks(range(len(rows)), [row["ours"] for row in rows])
    axes.text(1.01, 1.01, "remit", transform=axes.transAxes, fontweight="bold")
    for each in axes, ours:
        each.tick_params(length=0)
        each.spines[:].set_visible(False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5, frameon=False, handletextpad=0, columnspacing=1)
    # On a ground of its own, so that it reads the same on a dark page.
    figure.savefig(path, facecolor="white", metadata={"Date": None, "Creator": None})
    return {}
