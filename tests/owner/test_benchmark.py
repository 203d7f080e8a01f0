"""The board's benchmark runs, and gives its figures. No time is judged here."""

import json
from pathlib import Path

BENCH = Path(__file__).parents[2] / "acceptance" / "bench"

TRIAL = """
    import json, sys
    sys.path.insert(0, sys.argv[1])
    import board, board_trials
    figures = board_trials.measure("ledger.db", [3], calls=2)
    rows = {row.label: [row.figure, row.detail] for row in board.board(False).rows}
    print(json.dumps([rows, figures, board_trials.FACTS_PER_TASK]))
"""


def test_benchmark_reports_bytes_queries_and_percentiles(bare_project):
    bare_project.write("run_it.py", TRIAL)
    rows, figures, facts = json.loads(bare_project.type(f"python run_it.py {BENCH}").stdout)
    assert facts == 8
    assert all(figures[name] > 0 for name in ("bytes_3", "queries_3", "page_3_p50", "page_3_p95"))
    for tasks in 1_000, 5_000:
        figure, detail = rows[f"Board page, {tasks:,} tasks, p50"]
        assert figure == f"page_{tasks}_p50"
        assert all(f"<{name}>" in detail for name in (f"page_{tasks}_p95", f"queries_{tasks}", f"bytes_{tasks}"))
