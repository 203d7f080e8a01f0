"""A conversation, as its events tell it. A live one and a resumed one are built alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec
import sqlalchemy as sa

from ...artifacts import Artifact, canonical, parse
from ...ledger.records import RunRow
from ...ledger.schema import events
from ...ledger.snapshot import Snapshot
from ...ledger.sql import Param, Statement
from ..reading.state import Message

PAGE_CHARS = 16_000
CITED_CHARS = 12
"""A model cites an artifact by this much of its reference."""
READ_PAGE = "read_page"

IS_SAID = (sa.func.substr(events.c.kind, 1, 6) == "agent.") | (events.c.kind == "mail.read")

_REFERRING = ("brief", "role", "reply", "evidence", "answer")


class Call(NamedTuple):
    id: str
    tool: str
    arguments: Any
    """As the model wrote them: an object, or text that may not be JSON."""


class Result(NamedTuple):
    content: Any
    failed: bool = False


class Told(NamedTuple):
    """What a model is given unasked."""

    role: Literal["brief", "letter"]
    content: Any


@dataclass
class Turn:
    reply: bytes
    text: str
    calls: list[Call]
    cut_off: bool
    results: dict[int, Result] = field(default_factory=dict[int, Result])
    """By the call's position."""
    reminder: str | None = None
    """What a reply with no call was told."""

    @property
    def is_answered(self) -> bool:
        return len(self.results) == len(self.calls) if self.calls else self.reminder is not None


@dataclass
class Evidence:
    """A tool's result, with the call that gave it."""

    artifact: Artifact
    tool: str

    @cached_property
    def result(self) -> Any:
        return parse(self.artifact.body)["result"]

    @cached_property
    def text(self) -> str:
        return as_prose(self.result)

    @property
    def pages(self) -> int:
        return max(1, -(-len(self.text) // PAGE_CHARS))

    def shown(self, page: int) -> dict[str, Any]:
        """As JSON, so that nothing in a result can pass for its frame."""
        name = self.artifact.ref[:CITED_CHARS]
        if self.pages == 1:
            return {"evidence": name, "result": self.result}
        text = self.text[(page - 1) * PAGE_CHARS : page * PAGE_CHARS]
        return {"evidence": name, "page": page, "pages": self.pages, "text": text}


class Conversation:
    def __init__(self) -> None:
        self.model = ""
        self.by_name = False
        """Whether the model can be made again from its name."""
        self.began: Mapping[str, Any] = {}
        """The data of its latest `agent.started`. A member's conversation has one for each sitting."""
        self.brief: bytes | None = None
        self.role = ""
        self.turns: list[Turn] = []
        self.told: dict[int, list[Told]] = {}
        """By the number of turns that came before."""
        self.looked: dict[str, int] = {}
        """For each tool, the first turn since the latest brief to have called it."""
        self.evidence: dict[str, Evidence] = {}
        """By the name that the model cites."""
        self.has_pages = False
        self.gated = 0
        self.question: Mapping[str, Any] | None = None
        self.refusal: str | None = None
        """The code of the model's refusal to go on, if that was the last thing to happen."""

    @classmethod
    def load(cls, snapshot: Snapshot, run: RunRow, node: str) -> "Conversation":
        """The node's latest in the run's generation."""
        return cls.of(snapshot, entries(snapshot, run, node))

    @classmethod
    def of(cls, snapshot: Snapshot, told: Sequence[tuple[str, Mapping[str, Any]]]) -> "Conversation":
        refs = {data[name] for _, data in told for name in _REFERRING if name in data}
        refs |= {letter["ref"] for _, data in told for letter in data.get("letters", ())}
        bodies, conversation = snapshot.bodies(refs), cls()
        artifacts = {ref: Artifact.read(ref, bodies.get(ref)) for ref in refs}
        for kind, data in told:
            conversation.add(kind, data, artifacts)
        return conversation

    def add(self, kind: str, data: Mapping[str, Any], artifacts: Mapping[str, Artifact]) -> None:
        self.refusal = None
        match kind.removeprefix("agent."):
            case "started":
                self._close_turn()
                self.model, self.by_name, self.brief = data["model"], data["by_name"], artifacts[data["brief"]].body
                self.role = parse(artifacts[data["role"]].body) if data.get("role") else ""
                self.began, self.looked, self.gated, self.question = data, {}, 0, None
                self._tell("brief", parse(self.brief))
            case "mail.read":
                for letter in data["letters"]:
                    cover = {"from": letter["sender"], "sender_is": letter["origin"]}
                    cover |= {"subject": letter["subject"]} if "subject" in letter else {}
                    self._tell("letter", cover | {"untrusted_text": parse(artifacts[letter["ref"]].body)})
            case "submitted" if "member" in self.began:
                self._answer(data, "Handed in.")
            case "replied":
                self.turns.append(_turn(artifacts[data["reply"]].body))
            case "called":
                name = data["evidence"][:CITED_CHARS]
                if name not in self.evidence:
                    self.evidence[name] = Evidence(artifacts[data["evidence"]], data["tool"])
                self.looked.setdefault(data["tool"], len(self.turns))
                self.has_pages |= self.evidence[name].pages > 1
                self._answer(data, self.evidence[name].shown(data.get("page", 1)))
            case "corrected" if data.get("call") is None:
                self.turns[-1].reminder = data["message"]
            case "corrected" | "gated":
                self.gated += kind == "agent.gated"
                self._answer(data, data["message"], failed=True)
            case "asked":
                self.question = data
            case "answered":
                self.question = None
                self._answer(data, {"answer": parse(artifacts[data["answer"]].body)})
            case "blocked":
                self._answer(data, "Your report was recorded, and you are now asked to try again.")
            case "refused":
                self.refusal = data["code"]
            case _:
                pass

    @property
    def last_words(self) -> str:
        return next((turn.text for turn in reversed(self.turns) if turn.text), "")

    def messages(self, node: str) -> Iterator[Message]:
        yield from self._told_after(0, node)
        for step, turn in enumerate(self.turns, 1):
            if turn.text:
                yield Message(node=node, step=step, role="model", content=turn.text)
            for position, call in enumerate(turn.calls):
                yield Message(node=node, step=step, role="call", tool=call.tool, content=call.arguments)
                if result := turn.results.get(position):
                    role = "correction" if result.failed else "result"
                    yield Message(node=node, step=step, role=role, tool=call.tool, content=result.content)
            if turn.reminder:
                yield Message(node=node, step=step, role="correction", content=turn.reminder)
            yield from self._told_after(step, node)

    def _told_after(self, step: int, node: str) -> Iterator[Message]:
        return (Message(node=node, role=role, content=content) for role, content in self.told.get(step, ()))

    def _tell(self, role: Literal["brief", "letter"], content: Any) -> None:
        self.told.setdefault(len(self.turns), []).append(Told(role, content))

    def _close_turn(self) -> None:
        """A provider refuses a call that has no result, and a sitting may have ended with some."""
        for turn in self.turns[-1:]:
            turn.reminder = turn.reminder or ""
            for position in range(len(turn.calls)):
                turn.results.setdefault(position, Result("Not run: your turn had ended.", failed=True))

    def _answer(self, data: Mapping[str, Any], content: Any, failed: bool = False) -> None:
        self.turns[-1].results[data["call"]] = Result(content, failed)


def entries(snapshot: Snapshot, run: RunRow, node: str) -> list[tuple[str, dict[str, Any]]]:
    """The kind and data of each event of the node's latest conversation."""
    rows = snapshot.rows(_told, run.number, run.generation, node)
    start = max((number for number, (kind, _) in enumerate(rows) if kind == "agent.started"), default=0)
    return [(kind, parse(data)) for kind, data in rows[start:]]


def as_prose(value: Any) -> str:
    """A JSON value as a model reads it."""
    return value if isinstance(value, str) else msgspec.json.format(canonical(value), indent=0).decode()


def _turn(reply: bytes) -> Turn:
    """`reply` is in pydantic-ai's stored form, read here without it, so that `remit show` needs no extra."""
    parts = (data := parse(reply))["parts"]
    text = "\n".join(part["content"] for part in parts if part["part_kind"] == "text").strip()
    calls = [Call(p["tool_call_id"], p["tool_name"], p.get("args")) for p in parts if p["part_kind"] == "tool-call"]
    return Turn(reply, text, calls, data.get("finish_reason") == "length")


@Statement
def _told(run: Param, generation: Param, node: Param) -> sa.ClauseElement:
    its = events.c.run == run, events.c.generation == generation, events.c.node == node
    return sa.select(events.c.kind, events.c.data).where(*its, IS_SAID).order_by(events.c.seq)
