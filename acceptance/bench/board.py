"""What the benchmark measures of the task board."""

from measure import Measure, Row


def board(quick: bool) -> Measure:
    sizes = [200, 1_000] if quick else [1_000, 5_000, 50_000]
    few, many = sizes[0], sizes[-1]
    rows = [
        Row(
            f"Board page, {n:,} tasks, p{rank}",
            f"page_{n}_p{rank}",
            "ms",
            at_most=2 if (n, rank) == (few, 50) else None,
        )
        for n in sizes
        for rank in (50, 95)
    ]
    rows.append(Row(f"Board page, growth from {few:,} to {many:,} tasks", "growth", "times", at_most=1.5))
    for n in sizes:
        rows.append(Row(f"Board page, {n:,} tasks, size through MCP", f"bytes_{n}", "B", at_most=65_536))
        rows.append(Row(f"Board page, {n:,} tasks, cost", f"queries_{n}", "queries"))
    timings = {"mcp_page": "Board page through MCP", "fact": "Filing a fact", "mcp_fact": "Filing a fact through MCP"}
    rows += [
        Row(f"{label}, {n:,} tasks, p{rank}", f"{figure}_{n}_p{rank}", "ms")
        for figure, label in timings.items()
        for n in (few, many)
        for rank in (50, 95)
    ]
    rows.append(Row(f"Filing facts at once, {many:,} tasks", "facts_per_s", "facts/s", more_is_better=True))
    calls = 30 if quick else 200
    return Measure(
        lambda bench: bench.call("board_trials.measure", sizes=sizes, calls=calls), rows, ("remit",), rounds=1
    )
