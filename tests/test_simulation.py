"""A slice of `make acceptance`: the promises hold, a schedule replays, and the checks notice a missing guard."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[1] / "acceptance/simulation/run.py"


def simulate(*options, status=0):
    done = subprocess.run([sys.executable, RUN, *options], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (status, ""), done.stdout
    return done.stdout


def count(said, name):
    return int(re.search(rf"^ *(\d+)  {name}$", said, re.MULTILINE)[1])


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    if request.param == "sqlite":
        return []
    request.getfixturevalue("empty_postgresql")  # It says what becomes of a test with no server.
    return ["--postgresql", os.environ["REMIT_TEST_POSTGRESQL"]]


def test_promises_hold_and_a_schedule_replays_alone(database):
    said = simulate("--seeds", "1:9" if database else "1:61", *database)
    assert count(said, "faults: freeze") > 0
    trace, name = re.search(r"^trace (\S+) \w+$", said, re.MULTILINE).group(0, 1)
    assert trace in simulate("--replay", name, *database).splitlines()


def test_promises_hold_through_a_crash_at_each_commit():
    said = simulate("--seeds", "0:1")
    assert count(said, "swept crashes") == 2 * count(said, "swept commits") > 0


def test_promises_hold_through_real_kills(database):
    assert count(simulate("--kills", "3", *database), "kills") >= 3


@pytest.mark.parametrize(
    ("guard", "check"),
    [
        ("revision", "lost"),
        ("dispatched", "sent twice"),
        ("settle", "sent twice"),
        ("fence", "unauthorized"),
        ("evidence", "no evidence"),
    ],
)
def test_missing_guard_is_caught(guard, check):
    assert re.search(
        rf"^FAILED \S+: {check}: ", simulate("--without", guard, "--seeds", "1:1000", status=1), re.MULTILINE
    )
