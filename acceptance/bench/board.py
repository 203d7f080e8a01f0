"""What the benchmark measures of the task board."""

from bench import Bench
from measure import Measure, Row


def board(quick: bool) -> Measure:
    sizes = [200, 1_000] if quick else [1_000, 5_000, 50_000]
    few, many = sizes[0], sizes[-1]

    def page(n: int) -> Row:
        detail = f"p95 <page_{n}_p95> ms; <queries_{n}> queries; <bytes_{n}> B through MCP"
        return Row(
            f"Board page, {n:,} tasks, p50", f"page_{n}_p50", "ms", at_most=2 if n == few else None, detail=detail
        )

    def take(bench: Bench) -> dict:
        figures = bench.call("board_trials.measure", sizes=sizes, calls=30 if quick else 200)
        return figures | {"bytes": max(figures[f"bytes_{n}"] for n in sizes)}

    rows = [
        *map(page, sizes[:-1]),
        Row(f"Board page, growth from {few:,} to {many:,} tasks", "growth", "times", at_most=1.5),
        Row("Board page, the largest through MCP", "bytes", "B", at_most=65_536),
        Row(
            f"Filing a fact, {many:,} tasks, p50",
            f"fact_{many}_p50",
            "ms",
            detail=f"<facts_per_s> a second at once. Through MCP on stdio, a fact takes <mcp_fact_{many}_p50> ms and "
            f"a page <mcp_page_{many}_p50> ms",
        ),
    ]
    return Measure(take, rows, rounds=1)
