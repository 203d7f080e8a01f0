"""The benchmark judges its figures rightly, outlives a failed trial, and rewrites only its part of the manual."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[1]

TRIAL = """
    import json, sys
    from pathlib import Path
    sys.path.insert(0, sys.argv[1])
    import publish, report, run
    from measure import Measure, Row

    def take(bench):
        if bench.engine == "absurd":
            bench.call("no_such.trial")
        return {"ms": {"remit": 2, "dbos": 5, "langgraph": 3}[bench.engine], "rate": 10 - len(bench.engine)}

    rows = [
        Row("best", "ms", "ms", ("dbos", "langgraph"), 2),
        Row("named", "ms", "ms", ("dbos", "langgraph"), 2, against="dbos"),
        Row("loss", "rate", "runs/s", ("dbos",), 1),
        Row("broken", "ms", "ms", ("absurd",), 1),
        Row("alone", "ms", "ms", at_most=2, detail="<rate> a second"),
    ]
    run.SCRATCH, known = Path.cwd(), {"one": Measure(take, rows)}
    benchmark = run.Benchmark(Path(sys.executable), quick=False)
    results = {"quick": False, "versions": {}, "again": []}
    results["measures"] = {"one": benchmark.all_rounds("one", known["one"])}
    results["hardware"] = benchmark.once(lambda bench: bench.call("setting.hardware"), "remit")
    print(json.dumps(publish.with_results(publish.PAGE.read_text(), report.markdown(known, results))))
"""


def test_results_replace_their_section_with_losses_and_failures_shown(bare_project):
    bare_project.write("run_it.py", TRIAL)
    page = json.loads(bare_project.type(f"python run_it.py {ROOT}/acceptance/bench").stdout)
    before, after = (ROOT / "docs" / "benchmarks.md").read_text().split("## Results\n")
    assert page.startswith(f"{before}## Results\n\nTargets met: 2 of 5.\n")
    assert page.endswith(after[after.index("\n## ") :])
    assert {
        "| best | 2 ms | 5 ms | 3 ms |  |  | 1.50x | 2x | **no** |",
        "| named | 2 ms | 5 ms | 3 ms |  |  | 1.50x | 2x DBOS | yes |",
        "| loss | 5 runs/s | 6 runs/s |  |  |  | 0.83x | 1x | **no** |",
        "| broken | 2 ms |  |  | failed |  |  | 1x | **no** |",
        "| alone | 2 ms | at most 2 ms | yes | 5 a second |",
    } <= set(page.splitlines())
