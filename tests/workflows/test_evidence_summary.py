"""`evidence-summary` quotes the prose of its source, and nothing else."""

import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from remit.engine import RunFailed, Workflow
from remit.host import BlockingHost, Host
from remit.workflows import Source, Summary, built_in, evidence_summary
from remit.workflows.summary.sentences import sentence_spans
from remit.workflows.summary.workflow import TEXT_BYTES_MAX, verify

README = """\
---
title: Larder. A guide.
---
# Larder keeps stock.

[![Build passes.](https://example.com/b.svg)](https://example.com/ci)
Larder tracks the stock of a small kitchen and warns before
food expires. It was first released as version 1.2.3, e.g. for **bakeries**.

<!--
Nobody should read this comment.
-->

Install it with:

```sh
echo "Fenced code is not prose."

echo "Nor is this."
```

    larder.scan()  # Indented code is not prose.

Setext heading
--------------

Shelf | Holds
----- | -----
Top   | Flour lives up here.

| A table row is not prose. |

- Scans barcodes with any phone camera
- Prints [shopping lists](https://example.com/lists) every
  Monday morning.

> Suppliers can send
> invoices by mail.

[ci]: https://example.com/ci
"""

README_PROSE = [
    "Larder tracks the stock of a small kitchen and warns before food expires.",
    "It was first released as version 1.2.3, e.g. for bakeries.",
    "Scans barcodes with any phone camera",
    "Prints shopping lists every Monday morning.",
    "Suppliers can send invoices by mail.",
]


@pytest.fixture
async def summarise(ledger):
    async with Host(ledger, workflows=[evidence_summary]) as host:

        async def call(text: str, sentences: int = 100) -> Summary:
            run = await host.start(evidence_summary, Source(source_id="notes.md", text=text, sentences=sentences))
            return await run.result(timeout=100)

        yield call


def test_it_is_a_described_built_in():
    assert built_in("evidence-summary") is evidence_summary
    assert evidence_summary.id == "evidence-summary"
    assert evidence_summary.description


async def test_only_the_prose_of_markdown_is_quoted_with_its_place(summarise):
    result = await summarise(README)

    assert result.source_id == "notes.md"
    assert result.summary.splitlines() == README_PROSE
    assert [README[s.start : s.end] for s in result.sentences] == [s.text for s in result.sentences]
    assert [s.line for s in result.sentences] == [7, 8, 33, 34, 37]


@pytest.mark.parametrize(("mark", "newline"), [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
async def test_a_windows_file_gives_the_same_sentences(summarise, mark, newline):
    clean = await summarise(README, 3)
    windows = await summarise(mark + README.replace("\n", newline), 3)

    assert windows.summary == clean.summary
    assert [s.line for s in windows.sentences] == [s.line for s in clean.sentences]


async def test_sentences_on_the_subject_are_chosen_and_keep_their_order(summarise):
    first = "The river flooded the valley town after three days of heavy rain."
    second = "Engineers say the river dam above the town held through the rain and the flood."
    text = f"{first} My aunt prefers green tea with lemon biscuits on Sundays. Who knew? {second} Nice weather."

    assert (await summarise(text, 2)).summary.splitlines() == [first, second]


async def test_near_duplicates_are_quoted_once(summarise):
    alike = [f"The nightly backup of the orders database finished without errors on day {n}." for n in range(300)]
    result = await summarise(" ".join([*alike, "Someone must replace the failing disk."]), 5)

    assert result.summary.splitlines() == [alike[0], "Someone must replace the failing disk."]


async def test_wrapped_chinese_is_read_without_added_spaces(summarise):
    result = await summarise("引擎把每个节点的输出\n写入账本。重启之后从断点继续。")

    assert result.summary.splitlines() == ["引擎把每个节点的输出写入账本。", "重启之后从断点继续。"]


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Lee met Mr. J. R. Smith at 5 p.m. on Jan. 3.¦ They talked.",
        "Use Python 3.11.7 or v2.0, i.e. Anything recent.¦ Pi is 3.14.¦ remit needs no more.",
        "The U.S. Army buys pens, ink, etc. in bulk.¦ So does Acme Inc.¦ The rest buy tea, jam, etc.¦ Prices rise.",
        "See Fig. 2 at example.com/a.html.¦ He said no.¦ Bob left.",
        '"Stop!" he said.¦ She asked, "Why?"¦ Wait... it works.',
        "Call `a. B()` first.¦ **Then rest.**¦ Done (at last).",
        "The count rose to\n12.¦ Then it fell.",
        "      A licence indents its prose\n      as deeply as code.",
        "今天下雨。¦你带伞了吗\uff1f¦他说“带了\uff01”¦很好。",
        "彼は「行きます。」と言った。¦版は3.5です。",
        "hello world",
    ],
)
def test_sentences_end_at_the_marks(marked):
    text = marked.replace("¦", "")

    assert [text[start:end] for start, end in sentence_spans(text)] == [part.strip() for part in marked.split("¦")]


async def test_a_plain_text_title_is_left_out(summarise):
    result = await summarise("Minutes\n\nBudget\nThe board approved the budget for the coming year.")

    assert result.summary == "The board approved the budget for the coming year."


@pytest.mark.parametrize(
    "text", ["# Only a heading", "```\nOnly code.\n```", "... 123 !?", "https://example.com/a", "word " * 500]
)
async def test_text_with_no_sentence_fails(summarise, text):
    with pytest.raises(RunFailed) as failed:
        await summarise(text)

    assert failed.value.state.error.code == "NO_SENTENCES"
    assert "notes.md has no sentence" in failed.value.state.error.message


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("source_id", " ", "must not be blank"),
        ("text", "\ufeff \r\n", "must not be blank"),
        ("text", "é" * (TEXT_BYTES_MAX // 2) + ".", "8,000,001 bytes and the limit is 8,000,000"),
        ("sentences", 0, "greater than or equal to 1"),
    ],
    ids=["blank id", "blank text", "long text", "no sentences"],
)
def test_bad_input_is_refused(field, value, message):
    with pytest.raises(ValidationError, match=message) as refused:
        Source(**{"source_id": "notes.md", "text": "Fine.", field: value})

    assert refused.value.errors()[0]["loc"] == (field,)


@pytest.mark.parametrize(
    ("in_summary", "in_sentence"),
    [
        ({"summary": "Dogs purr."}, {"text": "Dogs purr."}),
        ({}, {"start": 1}),
        ({}, {"end": 99}),
        ({}, {"line": 2}),
        ({"summary": "Cats purr. Dogs too."}, {}),
        ({"source_id": "other.md"}, {}),
    ],
)
async def test_the_last_node_refuses_what_the_source_does_not_say(ledger, in_summary, in_sentence):
    forged = Workflow("forged", input=Source, output=Summary)

    @forged.node
    def select() -> Summary:
        sentence = {"text": "Cats purr.", "start": 0, "end": 10, "line": 1} | in_sentence
        return Summary(**{"source_id": "notes.md", "summary": "Cats purr.", "sentences": [sentence]} | in_summary)

    @forged.node
    def check(requirement: Source, select: Summary) -> Summary:
        return verify(requirement, select)

    async with Host(ledger, workflows=[forged]) as host:
        run = await host.start(forged, Source(source_id="notes.md", text="Cats purr."))
        with pytest.raises(RunFailed) as failed:
            await run.result(timeout=10)

    assert failed.value.state.error.code == "NOT_IN_SOURCE"
    assert "notes.md" in failed.value.state.error.message


async def test_five_megabytes_are_summarised(summarise):
    text = "".join(
        f"Report {n} says that pump p{n % 977} moved {n * 7} litres to tank t{n % 89}.\n" for n in range(80_000)
    )
    assert len(text) > 5_000_000

    assert len((await summarise(text, 5)).sentences) == 5


@pytest.mark.parametrize("unit", [".", " ", "[", "[a](", "`", "a.", "-", "|-", "> ", "*", "<a", "。", "Dr. ", "\n"])
def test_a_long_row_of_one_thing_is_split_in_linear_time(unit):
    row = unit * (200_000 // len(unit))
    began = time.process_time()
    sentence_spans(f"{row}x\n\nWord {row}x")

    # A quadratic pattern takes minutes on this.
    assert time.process_time() - began < 10


PIECES = [
    ". ",
    "? ",
    "。",
    " ",
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "- ",
    "> ",
    "# ",
    "```",
    "`",
    "e.g.",
    "Cats purr",
    "[a](b)",
]


def test_every_sentence_is_the_source_at_its_offsets(ledger):
    with BlockingHost(ledger, workflows=[evidence_summary]) as host:

        @settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
        @given(st.lists(st.sampled_from(PIECES) | st.text(max_size=6), min_size=5, max_size=60), st.integers(1, 8))
        def holds(pieces, most):
            text = "One sentence is sure.\n\n" + "".join(pieces)
            result = host.start(evidence_summary, Source(source_id="s", text=text, sentences=most)).result(timeout=10)

            assert 1 <= len(result.sentences) <= most
            assert all(s.text == text[s.start : s.end] == s.text.strip() for s in result.sentences)
            offsets = [offset for s in result.sentences for offset in (s.start, s.end)]
            assert offsets == sorted(offsets)

        holds()
