"""The `evidence-summary` workflow, which summarises a text in sentences quoted from it."""

from itertools import islice

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ...engine import Failure, Workflow
from ...owner import OwnerContract, StageView, Unmet
from .salience import best_first, distinct
from .sentences import SENTENCE_CHARACTERS_MAX, Span, sentence_spans
from .words import plain

# These two keep the input and each node's output within the ledger's 16 MiB for one value.
TEXT_BYTES_MAX = 8_000_000
CANDIDATES_MAX = 500_000


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source_id: str = Field(max_length=2_000, description="What the text is cited as, such as a path or a URL.")
    text: str = Field(description=f"Markdown or plain text, at most {TEXT_BYTES_MAX:,} bytes in UTF-8.")
    sentences: int = Field(default=5, ge=1, le=100, description="The most sentences that the summary may have.")

    @field_validator("source_id", "text")
    @classmethod
    def not_blank(cls, value: str) -> str:
        if not value.removeprefix("\ufeff").strip():
            raise ValueError("must not be blank")
        return value

    @field_validator("text")
    @classmethod
    def not_too_long(cls, value: str) -> str:
        if (size := len(value.encode())) > TEXT_BYTES_MAX:
            raise ValueError(f"is {size:,} bytes and the limit is {TEXT_BYTES_MAX:,}; summarise it in parts")
        return value


class Candidates(BaseModel):
    count: int
    spans: list[Span]


class Sentence(BaseModel):
    text: str = Field(description="Exactly the source's `text[start:end]`, with its markup and line breaks.")
    start: int = Field(description="In characters, from 0.")
    end: int
    line: int = Field(description="The line that it starts on, from 1.")


class Summary(BaseModel):
    source_id: str
    summary: str = Field(description="The sentences for reading: one a line, without link targets or bold marks.")
    sentences: list[Sentence]


class Quoted(OwnerContract):
    """A summary is done when it cites its source, is no longer than was asked, and quotes nothing but that source."""

    def validate_completion(self, stage: StageView) -> bool | Unmet:
        source: Source = stage.requirement
        summary: Summary = stage.result
        if summary.source_id != source.source_id or not 0 < len(summary.sentences) <= source.sentences:
            return Unmet(f"it is not a summary of {source.source_id} in at most {source.sentences} sentences")
        return all(source.text[each.start : each.end] == each.text for each in summary.sentences)


evidence_summary = Workflow(
    "evidence-summary",
    version="1",
    input=Source,
    output=Summary,
    contract=Quoted(),
    description="Summarise a text in its own sentences, each located in the source and checked against it.",
)


@evidence_summary.node(title="Split the text into sentences")
def split(requirement: Source) -> Candidates:
    spans = sentence_spans(requirement.text)
    if not spans:
        raise Failure(
            "NO_SENTENCES",
            f"{requirement.source_id} has no sentence to quote. Headings, code, tables, links alone and "
            f"stretches of over {SENTENCE_CHARACTERS_MAX:,} characters with no full stop do not count.",
        )
    longest = sorted(spans, key=lambda span: span[0] - span[1])[:CANDIDATES_MAX]
    return Candidates(count=len(longest), spans=sorted(longest))


@evidence_summary.node(title="Rank the sentences")
def rank(requirement: Source, split: Candidates) -> Candidates:
    order = best_first([plain(requirement.text[start:end]) for start, end in split.spans])
    return Candidates(count=split.count, spans=[split.spans[index] for index in order])


@evidence_summary.node(title="Select the best, without repeats")
def select(requirement: Source, rank: Candidates) -> Summary:
    text = requirement.text
    best = islice(distinct(plain(text[start:end]) for start, end in rank.spans), requirement.sentences)
    sentences = [
        Sentence(text=text[start:end], start=start, end=end, line=line_at(text, start))
        for start, end in sorted(rank.spans[index] for index in best)
    ]
    return Summary(source_id=requirement.source_id, summary=for_reading(sentences), sentences=sentences)


@evidence_summary.node(title="Check each sentence against the source")
def verify(requirement: Source, select: Summary) -> Summary:
    source_id, text = requirement.source_id, requirement.text
    if select.source_id != source_id:
        raise Failure("NOT_IN_SOURCE", f"The summary cites {select.source_id}, not {source_id}.")
    for number, sentence in enumerate(select.sentences, 1):
        start, end = sentence.start, sentence.end
        verbatim = 0 <= start < end <= len(text) and text[start:end] == sentence.text
        if not verbatim or sentence.line != line_at(text, start):
            raise Failure(
                "NOT_IN_SOURCE",
                f"Sentence {number} is not in {source_id} at line {sentence.line}, characters {start} to {end}.",
                evidence={"source_id": source_id, "sentence": sentence.model_dump()},
            )
    if not select.sentences or select.summary != for_reading(select.sentences):
        raise Failure("NOT_IN_SOURCE", f"The summary is not made of sentences quoted from {source_id}.")
    return select


def line_at(text: str, offset: int) -> int:
    return 1 + text.count("\n", 0, offset) + text.count("\r", 0, offset) - text.count("\r\n", 0, offset)


def for_reading(sentences: list[Sentence]) -> str:
    return "\n".join(plain(sentence.text) for sentence in sentences)
