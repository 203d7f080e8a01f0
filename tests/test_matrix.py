"""`acceptance/matrix.md` skips no rule, and names only tests that exist."""

import ast
import re
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent


@cache
def defined_in(path):
    body = ast.parse((ROOT / path).read_bytes()).body if (ROOT / path).is_file() else []
    return {node.name for node in body if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)}


def test_each_rule_in_turn_names_tests_that_exist():
    _, *groups = (ROOT / "acceptance" / "matrix.md").read_text().split("\n## ")
    assert groups
    missing = []
    for group in groups:
        _header, _ruler, *rows = (line.strip("| ").split(" | ") for line in group.splitlines() if line.startswith("|"))
        ids = [row[0] for row in rows]
        assert ids == [f"{ids[0][0]}{number}" for number in range(1, len(ids) + 1)]
        for id, _about, tests in rows:
            for test in tests.split("<br>"):
                named = re.fullmatch(r"`(tests/[\w/]+\.py)::(test_\w+)`", test)
                if not (named and named[2] in defined_in(named[1])):
                    missing.append(f"{id}: {test}")
    assert not missing, "Mend these rows of acceptance/matrix.md."
