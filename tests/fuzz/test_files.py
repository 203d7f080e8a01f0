"""The files that a user writes for remit, and those that remit writes for a user."""

import csv
import io
import json
import unicodedata

from fuzz.fuzzing import REFUSED, any_texts, fuzz, json_of, json_values, made_of, or_refused, texts
from hypothesis import example
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from pydantic import BaseModel, TypeAdapter

from remit.host.cli.commands.task import _stages
from remit.host.cli.each.results import _file
from remit.host.cli.each.rows import Rows
from remit.host.cli.inputs import read_input
from remit.host.text.effects import exact
from remit.host.text.inert import as_json, one_line
from remit.workflows import catalog
from remit.workflows.shipping.markdown import escaped, fenced


class Item(BaseModel):
    a: int
    b: list[float] = []


def read(path, data, schema, key_from=None):
    path.write_bytes(data)
    rows = Rows(str(path), None, schema, key_from, ())
    return [rows.row(*record) for record in rows.records]


titles = made_of("a", "b", "é", " a", "_", "'", '"', "(", ",", ";", "|", odd="", most=4).map("c{}".format)
cells = made_of("a", " ", ",", ";", "\t", "|", '"', "'", "\r\n", "1").map("{}x".format)


@fuzz(
    st.lists(titles, min_size=2, max_size=4, unique=True),
    st.lists(st.lists(cells, min_size=4, max_size=4), max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.booleans(),
)
@example(['c";', "c"], [], ",", "utf-8", True)
def test_table_that_a_spreadsheet_writes_is_read_as_it_is(tmp_path, header, rows, delimiter, encoding, quoted):
    # With another delimiter bare in a title, there would be two ways to read the header.
    quoting = csv.QUOTE_ALL if quoted or set(",;|") & set("".join(header)) else csv.QUOTE_MINIMAL
    rows = [row[: len(header)] for row in rows]
    csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerows([header, *rows])
    found = read(tmp_path / "rows.csv", text.getvalue().encode(encoding), {"type": "object"})
    assert [row.value for row in found] == [dict(zip(header, row, strict=True)) for row in rows]


@fuzz(st.lists(json_values, max_size=3), st.sampled_from(["\n", "\r\n", "\n\n"]), st.sampled_from(["utf-8", "utf-16"]))
def test_json_lines_are_read_as_they_are(tmp_path, values, end, encoding):
    text = "".join(json.dumps(value, ensure_ascii=False) + end for value in values)
    found = read(tmp_path / "rows.jsonl", text.encode(encoding), {})
    assert [(row.line, row.value) for row in found] == [(1 + n * end.count("\n"), v) for n, v in enumerate(values)]


@fuzz(
    made_of("a,b\n", "a", "b", ",", ";", "\n", '"', "1", "1.000", "[1]", "{", '{"a":1}', " ").map(str.encode)
    | st.binary(),
    st.sampled_from([Item, int, dict[str, Item], list[str] | None]),
    st.sampled_from([None, "a"]),
)
def test_any_file_gives_rows_in_order_or_a_refusal(tmp_path, data, kind, key_from):
    found = or_refused(read, tmp_path / "rows", data, TypeAdapter(kind).json_schema(), key_from)
    lines = [] if found is REFUSED else [row.line for row in found]
    assert lines == sorted(set(lines))


@fuzz(made_of("~", "/", "a", ".", "a" * 300, "\udcff", odd="\n\xdf", most=4))
@example("~a")
def test_input_in_a_file_that_is_not_there_is_refused(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert or_refused(read_input, f"@{path.lstrip('/')}") is REFUSED


words = st.sampled_from(["workflow", "proves", "confirm", "name", "confrim", "a"])


options = {"confirm": st.booleans(), "proves": st.lists(words), "name": words}
stages = words | st.fixed_dictionaries({"workflow": words}, optional=options)


@fuzz(st.lists(stages, max_size=3), st.dictionaries(words, json_of(words | st.none() | st.just(2)), max_size=1))
def test_plan_is_refused_or_keeps_every_stage_and_confirmation(plan, stray):
    plan = [*plan, {"workflow": "a", **stray}]
    if (found := or_refused(_stages, json.dumps(plan))) is not REFUSED:
        assert [each.confirm for each in found] == [isinstance(s, dict) and s.get("confirm", False) for s in plan]
        assert not stray.keys() & {"confrim", "a"}


TABLES = "workflows", "shipping", "repositories", "repositories.a", "repositories.a.tests", "environments.a", "teams"
KEYS = "a", "evidence-summary", "remote", "branch", "folder", "model", "command", "repository", '""', "a.b", "url"
VALUES = "1", "true", '"a"', '""', '"a:b"', '"~a"', '"\\u0000"', "[]", '["a"]', "{}", "nan", "1979-05-27", "[{}]"
settings = st.builds("{} = {}".format, st.sampled_from(KEYS), st.sampled_from(VALUES))
tables = st.builds(lambda name, lines: "\n".join([f"[{name}]", *lines]), st.sampled_from(TABLES), st.lists(settings))


@fuzz(st.lists(tables | settings, max_size=3).map("\n".join) | texts, cost=2)
@example("a = " + "[" * 2000)
@example("a = " + "9" * 5000)
def test_any_settings_give_a_catalog_or_a_refusal(tmp_path, text):
    (file := tmp_path / "remit.toml").write_bytes(text.encode())
    found = or_refused(catalog, file)
    assert found is REFUSED or all(entry.workflow or entry.unavailable for entry in found)


def obeyed(text):
    """What a terminal would act on, by Unicode's own tables."""
    reordering = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")
    return [
        c
        for c in text
        if unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or unicodedata.bidirectional(c) in reordering
    ]


@fuzz(any_texts, json_values)
def test_terminal_gets_only_text_and_json_stays_json(text, value):
    assert obeyed(one_line(text) + as_json([text, value])) == []
    assert json.loads(as_json(value)) == value


@fuzz(texts)
def test_approver_sees_every_character_of_a_request(text):
    shown = exact(text)
    assert shown.isprintable()
    assert shown.encode("latin-1", "backslashreplace").decode("unicode_escape") == f'"{text}"'


@fuzz(made_of("=", "+", "-", "@", " ", '"', ",", "a", "1") | json_values, cost=2)
def test_result_in_a_spreadsheet_is_one_cell_and_no_formula(tmp_path, result):
    with _file(out := tmp_path / "out.csv") as put:
        put({"line": 1, "result": result, **dict.fromkeys(["key", "run_id", "status", "reason", "error", "next"])})
    (row,) = csv.DictReader(out.read_text(encoding="utf-8-sig").splitlines())
    assert isinstance(result, int | float) or not row["result"].lstrip().startswith(("=", "+", "-", "@"))
    assert isinstance(result, str) or json.loads(row["result"] or "null") == result


MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])
marks = made_of(*"\\`*_[]()<>#|~&-+=!.:1a \n", "```", "amp;", "    ")


@fuzz(marks)
@example("1.")
def test_text_in_markdown_stays_text(text):
    (block,) = MARKDOWN.parse(fenced(text))
    assert block.type == "fence"
    blocks = MARKDOWN.parse(escaped(text))
    assert [each.type for each in blocks] in ([], ["paragraph_open", "inline", "paragraph_close"])
    assert {part.type for each in blocks for part in each.children or ()} <= {"text"}
