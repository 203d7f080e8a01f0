"""remit's column of the manual's comparison with its peers."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/coming-from.md").read_text()


@pytest.mark.parametrize(
    ("case", "payments", "ending"), re.findall(r"^\| ([^|]*) \| (\d) paid, (.*?) \| ", MANUAL, re.M)
)
def test_kill_just_after_a_payment_ends_as_the_manual_says(monkeypatch, case, payments, ending):
    monkeypatch.syspath_prepend(folder := ROOT / "acceptance/lost_receipt")
    trial = runpy.run_path(str(folder / "run.py"))["trial"]
    assert trial(sys.executable, "remit", case) == (int(payments), ending)
