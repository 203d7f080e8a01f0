"""The manual's examples run as written, on this Python and on every copy that is installed outside the checkout.

A `python` block that opens with `# name.py` is saved under that name, and a `diff` block edits the file that it names.
Each `$` line of a `console` block is typed, and the lines under it must appear in its output, in order.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INSTALLED = [python for python in os.environ.get("REMIT_TEST_PYTHONS", "").split(os.pathsep) if python]
ID = r"\b[a-z2-7]{16}\b"
VARYING = r"\b\d[\d.]* m?s\b|\b[0-9a-f]{12}\b|\b\d{4}-\d\d-\d\d\b|\b\d\d:\d\d:\d\d\b|\.\.\.|…"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)


def find_line(expected, lines, ids):
    """Consume lines up to one like `expected`, and learn which real ids the page's ids stand for."""
    pattern = ""
    for part in re.split(f"({ID}|{VARYING})", " ".join(expected.split())):
        pattern += f"({ID})" if re.fullmatch(ID, part) else ".*?" if re.fullmatch(VARYING, part) else re.escape(part)
    for line in lines:
        if found := re.fullmatch(pattern, " ".join(line.split())):
            ids.update(zip(re.findall(ID, expected), found.groups(), strict=True))
            return True
    return False


def follow(page, project, python):
    ids = {}
    env = project.env | {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONUNBUFFERED": "1"}
    env.pop("REMIT_MODEL", None)  # An example would call that model instead of following its script.
    for language, text in blocks(page):
        if name := re.match(r"# (\S+\.py)\n", text):
            if language == "diff":
                old, new = ("\n".join(line[1:] for line in text.splitlines()[1:] if line[0] != drop) for drop in "+-")
                project.edit(name[1], old, new)
            else:
                project.write(name[1], text)
        for typed in re.split(r"^\$ ", text, flags=re.M)[1:] if language == "console" else ():
            command, *expected = typed.splitlines()
            command = re.sub(ID, lambda id: ids.get(id[0], id[0]), command)
            output = subprocess.run(
                command, shell=True, cwd=project.folder, env=env, text=True, timeout=60,
                stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            ).stdout  # fmt: skip
            lines = iter(output.splitlines())
            for line in filter(str.strip, expected):
                assert find_line(line, lines, ids), f"{command}\nlacks: {line}\nin:\n{output}"


@pytest.mark.parametrize("page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.name)
def test_page_runs_as_written(page, bare_project):
    (bare_project.folder / "docs").symlink_to(ROOT / "docs")
    follow(page, bare_project, sys.executable)


@pytest.mark.parametrize("python", INSTALLED)
def test_installed_copies_follow_the_tutorial(python, bare_project):
    follow(ROOT / "docs" / "tutorial.md", bare_project, python)
    assert (bare_project.folder / ".remit" / "ledger.db").exists()


def test_every_python_block_is_a_file_that_some_command_uses():
    for page in PAGES:
        for text in (text for language, text in blocks(page) if language == "python"):
            assert re.match(r"# \S+\.py\n", text), f"{page.name}: {text}"
            assert "```console" in page.read_text()


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall("^#+ (.*)", prose, re.M)}


def test_links_lead_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            assert not anchor or anchor in anchors(path), f"{page.name}: {target}#{anchor}"


def test_demo_tells_the_story_that_the_readme_shows(bare_project):
    said = bare_project.type(f"python {ROOT}/acceptance/demo.py {ROOT}/README.md").stdout
    _, _, killed, resumed, posted, reconciled, _ = said.split("\n== ")
    assert "signal 9" in killed
    assert re.search(r"^3 .* running", killed, re.M)
    assert re.findall(r"^(\d) .* succeeded +(\[2 attempts\])?", resumed, re.M) == [
        ("1", ""),
        ("2", ""),
        ("3", "[2 attempts]"),
        ("4", ""),
    ]
    assert "signal 9" in posted
    assert re.search(r"effect.unknown(.*\n)+.*effect.applied .* by=.reconcile", reconciled)
    assert re.findall(r"records hold (\d+)", posted + reconciled) == ["1", "1"]

    (shown,) = (text for language, text in blocks(ROOT / "README.md") if language == "text")
    lines = iter(said.splitlines())
    for line in shown.splitlines():
        assert find_line(line, lines, {}), f"The demo lacks: {line}\nin:\n{said}"
