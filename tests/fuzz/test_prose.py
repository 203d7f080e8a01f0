"""Sentences in a text, quotes in evidence, and a model's replies."""

import json
from itertools import pairwise

from fuzz.fuzzing import any_texts, fuzz, json_of, made_of, texts
from hypothesis import example
from hypothesis import strategies as st
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from desk import Verdict, desk
from remit.engine import tool
from remit.engine.agent.citations import _occurs
from remit.host import BlockingHost
from remit.workflows.summary.salience import best_first
from remit.workflows.summary.sentences import sentence_spans
from remit.workflows.summary.words import plain

PROSE = "The cat sat", "it", "Dr", "e.g", ". ", "? ", "...", "。", "猫が座る", " ", "\n", "\n\n", '"', "(", ")", "2. "
MARKUP = "- ", "> ", "# ", "```", "`", "**", "[a](b)", "[", "|", "---", "    ", "<pre>", "<!--", "-->", "http://a.b"


@fuzz(made_of(*PROSE, *MARKUP, most=30) | texts)
def test_sentences_are_apart_in_order_and_can_be_ranked(text):
    spans = sentence_spans(text)
    assert all(0 <= start < end <= len(text) and text[start:end] == text[start:end].strip() for start, end in spans)
    assert all(before[1] <= after[0] for before, after in pairwise(spans))
    if spans:
        assert sorted(best_first([plain(text[start:end]) for start, end in spans])) == list(range(len(spans)))


@fuzz(made_of(*PROSE, *MARKUP, odd="", most=30))
def test_line_endings_change_no_sentence(text):
    def sentences(text):
        return [plain(text[start:end]) for start, end in sentence_spans(text)]

    assert sentences(text.replace("\n", "\r\n")) == sentences(text)


written = st.builds(
    "{} {}{}".format,
    st.sampled_from(["The cat", "It", "Dr. Who", "Version 2.5"]),
    st.sampled_from(["sat", "cost $3.50 a day", "calls `a. B`", "is\nwrapped here", "is small, e.g. Tiny ones"]),
    st.sampled_from(".!?"),
)
between = st.sampled_from([" ", "  ", "\n\n", "\n\n# A title.\n\n", "\n\n```\nCode. More code.\n```\n\n", "\n\n- "])


@fuzz(st.lists(st.tuples(written, between), max_size=6))
def test_sentences_that_were_joined_are_found_again(parts):
    text = "".join(sentence + gap for sentence, gap in parts)
    assert [text[start:end] for start, end in sentence_spans(text)] == [sentence for sentence, _ in parts]


tokens = st.lists(st.sampled_from(["a", "ab", "b", "1", "12", "1.2", "2", "1,2", "é", "-"]), min_size=1, max_size=6)


@fuzz(tokens, tokens.map(lambda quoted: quoted[:2]))
def test_quote_occurs_only_as_whole_words_and_numbers(source, quoted):
    is_there = any(source[at : at + len(quoted)] == quoted for at in range(len(source)))
    assert _occurs(" ".join(quoted), " ".join(source)) == is_there


@tool
def lookup(order: str) -> str:
    """Look an order up."""
    return order


names = st.sampled_from(["order", "cents", "because", "evidence", "text", "page", "reason", "value"]) | any_texts
given = st.dictionaries(names, json_of(names | st.integers() | st.floats() | st.none(), keys=names), max_size=2)
calls = st.builds(
    ToolCallPart,
    st.sampled_from(["lookup", "submit", "read_page"]) | any_texts,
    given | given.map(json.dumps) | made_of("{", "}", '"cents":', "1", "1e999", "[" * 3000, "\ud800") | st.none(),
    st.just("id") | any_texts,
)


@fuzz(st.lists(calls | any_texts.map(TextPart), max_size=3), cost=3)
@example([ToolCallPart("lookup", {"order": {"\ud800": None}})])
def test_whatever_a_model_replies_it_can_go_on_to_submit(tmp_path, parts):
    def reply(messages, info):
        submit = ToolCallPart(info.output_tools[0].name, {"cents": 1})
        return ModelResponse(parts if len(messages) == 1 else [submit], usage=RequestUsage(input_tokens=1))

    with BlockingHost(tmp_path / "ledger.db", create=True, model=FunctionModel(reply)) as host:
        run = host.start(desk(lookup))
        assert Verdict.model_validate(run.result())
        assert [message.model_dump_json() for message in run.conversation()]
