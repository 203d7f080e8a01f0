"""How an output cites its evidence, and whether it does so truly."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, Field

from ..artifacts import as_text
from ..errors import Correctable
from ..runs.agents.conversation import CITED_CHARS, Evidence

# Latin, Greek and Cyrillic. Many other scripts do not set their words apart.
_LETTER = "[0-9A-Za-z\u00c0-\u052f]"
_MID_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]\d|(?<=\d[.,])\d")


class Citation(BaseModel):
    """A reference to a tool result."""

    model_config = ConfigDict(frozen=True)

    evidence: str = Field(description="The `evidence` id that came with the tool result.")


class Quote(Citation):
    """A passage of a tool result."""

    text: str = Field(description="Copied from that result, word for word.")


def cited_by(output: object, obtained: Mapping[str, Evidence]) -> list[Evidence]:
    """The evidence that the output cites. Raises `Correctable` for a false citation."""
    cited: dict[str, Evidence] = {}
    passages: dict[str, list[str]] = {}
    for citation in (leaf for leaf in _leaves(output) if isinstance(leaf, Citation)):
        found = cited[name] = find(name := citation.evidence, obtained)
        if isinstance(citation, Quote):
            if name not in passages:
                texts = [found.text, as_text(found.result), *(e for e in _leaves(found.result) if isinstance(e, str))]
                passages[name] = list(map(_spaced, texts))
            if not (text := _spaced(citation.text)) or not any(_occurs(text, passage) for passage in passages[name]):
                advice = "Copy it word for word, in whole words and numbers."
                raise Correctable(f"{citation.text!r:.200} does not occur in evidence {name}. {advice}")
    return list({each.artifact.ref: each for each in cited.values()}.values())


def find(name: str, obtained: Mapping[str, Evidence]) -> Evidence:
    if (found := obtained.get(name[:CITED_CHARS])) and found.artifact.ref.startswith(name):
        return found
    known = ", ".join(f"{id} ({each.tool})" for id, each in list(obtained.items())[-20:])
    raise Correctable(f"{name!r:.80} is not the `evidence` id of a tool result. You have {known or 'none yet'}.")


def _occurs(text: str, passage: str) -> bool:
    """A source that says "1250 cents" does not say "250 cents"."""
    at = passage.find(text)
    while at >= 0 and (_MID_WORD.match(passage, at) or _MID_WORD.match(passage, at + len(text))):
        at = passage.find(text, at + 1)
    return at >= 0


def _spaced(text: str) -> str:
    """A quote may be wrapped differently from its source."""
    return " ".join(text.split())


def _leaves(value: Any) -> Iterator[object]:
    inside: Any
    if isinstance(value, BaseModel):
        yield value
        inside = [member for _, member in value]
    elif dataclasses.is_dataclass(value):
        inside = [getattr(value, each.name) for each in dataclasses.fields(value)]
    elif isinstance(value, Mapping):
        inside = cast("Mapping[object, object]", value).values()
    elif isinstance(value, str | bytes) or not isinstance(value, Sequence | Set):
        yield value
        return
    else:
        inside = cast("Sequence[object]", value)
    for member in inside:
        yield from _leaves(member)
