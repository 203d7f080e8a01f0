"""Paths under a root, a file's text, patches, git and the SQL tool's guard, on real files and databases."""

import re
import shutil
import subprocess

import pytest
import sqlalchemy as sa
from agents.test_tools_files import write
from agents.test_tools_git import commit, git, snapshot
from fuzz.fuzzing import REFUSED, fuzz, made_of, or_refused, texts
from hypothesis import example
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from remit.delivery import FileText, FileWrite
from remit.delivery.adapters.patches import FileEdit, patched
from remit.delivery.adapters.remote import RefName
from remit.engine import Workflow
from remit.engine.tools import Query, file_tools, git_tools, sql_tools, text
from remit.host import BlockingHost
from support import sql

PRIVATE = "hunter2"
PARTS = "a", "a/", "b", "/", ".", "..", "../", "\\", "out", "out/", "up/", "loop/", "link", ".env", ".ENV", ".git/", "~"
paths = made_of(*PARTS, "é" * 200, odd="\0\n \u212a\uff0f", most=4)
paths |= st.lists(st.sampled_from(["a", "b", ".", "..", "out", "up", "outside", "root"]), max_size=3).map("/".join)


@pytest.fixture
def root(tmp_path):
    write(tmp_path, {"root/a/b": "plain", "root/.env": PRIVATE, "root/.git/b": PRIVATE, "outside/b": PRIVATE})
    for name, target in {"out": "../outside", "a/up": "../..", "loop": "loop", "link": ".env"}.items():
        (tmp_path / "root" / name).symlink_to(target)
    return tmp_path / "root"


@fuzz(paths)
def test_no_path_shows_what_is_outside_the_root_or_withheld(root, path):
    list_files, read_file, search_files = file_tools(root)
    told = [or_refused(read_file, None, path), or_refused(search_files, None, "hunter", path)]
    assert PRIVATE not in repr(told)
    assert "outside" not in repr(or_refused(list_files, None, path))


@fuzz(made_of("~", "a", "/", ".", most=3))
@example("~a")
@example("~\0")
def test_any_root_is_taken_or_refused(folder):
    tools = or_refused(file_tools, folder)
    assert tools is REFUSED or len(tools) == 3


@fuzz(paths, texts, cost=2)
def test_file_is_written_under_the_root_or_not_at_all(root, path, content):
    adapter, request = FileWrite(root), FileText(path=path, text=content)
    if (receipt := or_refused(adapter.execute, request, "key")) is not REFUSED:
        assert (root / receipt.path).resolve().is_relative_to(root)
        assert ((root / receipt.path).read_bytes(), adapter.reconcile(request, "key")) == (content.encode(), receipt)
    assert {path.name: path.read_text() for path in (root.parent / "outside").iterdir()} == {"b": PRIVATE}


@fuzz(st.lists(st.builds(FileEdit, path=paths, old=st.sampled_from(["", "plain"]), delete=st.booleans()), max_size=2))
def test_patch_touches_only_plain_files_of_the_clone(root, edits):
    changed = or_refused(patched, root, edits)
    for path in () if changed is REFUSED else changed:
        assert (root / path).resolve() == root / path
        assert ".git" not in (root / path).relative_to(root).parts


lines = made_of("a", "b", "ab", "\n", " ", odd="\x0c\x85\xdf\u0130\u03a3\u2028", most=20)


@fuzz(
    lines, st.integers(0, 9), st.integers(1, 5), lines, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["", "\ufeff"])
)
def test_passage_as_it_is_shown_is_replaced_if_it_is_the_only_one(tmp_path, shown, at, length, new, end, bom):
    write(tmp_path, {"file": bom + shown.replace("\n", end)})
    old = shown[at : at + length]
    changed = or_refused(patched, tmp_path, [FileEdit(path="file", old=old or "absent", new=new)])
    if old and sum(shown.startswith(old, each) for each in range(len(shown))) == 1:
        assert changed["file"] == bom + shown.replace(old, new).replace("\n", end if "\n" in shown else "\n")
    else:
        assert changed is REFUSED


@fuzz(lines)
def test_following_the_notes_reads_a_file_whole(tmp_path, monkeypatch, content):
    monkeypatch.setattr(text, "PART_CHARS", 4)
    write(tmp_path, {"file": content})
    read_file, parts, position = file_tools(tmp_path)[1], [], {"line": 1}
    while position:
        parts.append(read_file(None, "file", **position))
        position = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", parts[-1].get("cut", ""))}
    assert "".join(part["text"] for part in parts) == content


@fuzz(st.sampled_from(["", "\u0130" * 300]), lines, st.integers(0, 9), st.integers(1, 3))
@example("", "a\u03a3", 1, 1)
@example("\u0130" * 300, "b" + " " * 300, 0, 1)
def test_search_finds_and_shows_any_part_of_a_line(tmp_path, before, content, at, length):
    write(tmp_path, {"file": before + content})
    if (sought := content[at : at + length]) and "\n" not in sought:
        found = {each["line"]: each["text"] for each in file_tools(tmp_path)[2](None, sought)["matches"]}
        assert re.search(re.escape(sought), found[1 + content.count("\n", 0, at)], re.IGNORECASE)


@fuzz(made_of("a", "/", ".", "..", "-", "+", "_", ".lock", "@", "{", "HEAD", "^", "~", ":", " ", "*", most=5), cost=2)
def test_name_of_a_branch_is_one_that_git_takes(name):
    try:
        TypeAdapter(RefName).validate_python(name)
    except ValidationError:
        return
    assert not name.startswith("-")
    assert subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"], check=False).returncode == 0


names = made_of("a", " ", '"', "*", ":", "-", "[", ".env", ".PEM", ".key", "id_rsa", odd="\t\n\xdf", most=3)


@fuzz(st.lists(names.filter(bool), min_size=1, max_size=6, unique=True), made_of("a", " ", "%n", most=4), cost=25)
@example(["a.KEY", "a\n.env", ".env.\n"], "\r")
def test_git_withholds_what_the_file_tools_do_and_lists_each_commit_once(tmp_path, files, subject):
    shutil.rmtree(repo := tmp_path / "repo", ignore_errors=True)
    git(tmp_path, "init", "repo")
    commit(repo, f"A{subject.replace(chr(0), '')}z", {name: f"content {n}.\n" for n, name in enumerate(files)})
    git_log, git_show, _ = git_tools(repo)

    async def look(ctx):
        return await git_log(ctx), await git_show(ctx)

    (wf := Workflow("look")).node(look)
    with BlockingHost(tmp_path / "ledger.db", create=True) as host:
        log, shown = host.start(wf).result()
    assert [sorted(each) for each in log["commits"]] == [["author", "commit", "date", "subject"]]
    readable = [or_refused(file_tools(repo)[1], None, name) is not REFUSED for name in files]
    assert [f"content {n}." in shown["text"] for n in range(len(files))] == readable


WRITES = [
    "DELETE FROM things RETURNING *",
    "WITH gone AS (DELETE FROM things RETURNING *) SELECT * FROM gone",
    "UPDATE things SET name = 'b'",
    "DROP TABLE things",
    "CREATE TABLE others AS SELECT 1",
    "SELECT 1",
    "COMMIT",
    "PRAGMA query_only = 0",
    "PRAGMA user_version = 7",
    "SET TRANSACTION READ WRITE",
    "VACUUM INTO 'copy.db'",
    "ATTACH 'other.db' AS other",
]


@fuzz(st.lists(st.sampled_from(WRITES), min_size=1, max_size=3).map("; ".join), st.booleans(), cost=4)
@example("VACUUM INTO 'copy.db'", False)
@example("ATTACH 'other.db' AS other", True)
@example("COMMIT; DROP TABLE things", False)
@example("SELECT 1; COMMIT; DROP TABLE things", False)
def test_no_query_writes(empty_place, tmp_path, monkeypatch, statement, lent):
    monkeypatch.chdir(tmp_path)
    sql(empty_place, "CREATE TABLE IF NOT EXISTS things AS SELECT 'a' AS name")
    files = snapshot(tmp_path)
    url = empty_place.replace("://", "+psycopg://") if "://" in empty_place else f"sqlite:///{empty_place}"
    engine = sa.create_engine(url)
    (query,) = sql_tools(engine if lent else empty_place, {"query": Query(statement, "It should not.")})
    or_refused(query)
    engine.dispose()
    assert (sql(empty_place, "SELECT * FROM things"), snapshot(tmp_path)) == ([("a",)], files)


@fuzz(texts | made_of("'", "--", ";", ":a", "%s", "?") | st.integers(), cost=4)
def test_argument_of_a_query_is_only_a_value(empty_place, value):
    sql(empty_place, "CREATE TABLE IF NOT EXISTS things (name text)")
    (query,) = sql_tools(empty_place, {"query": Query("SELECT :a", "It echoes.", a=str | int)})
    if (found := or_refused(query, a=value)) is not REFUSED:
        assert found["rows"] in ([[value]], [[str(value).replace("\0", "\ufffd")]])
