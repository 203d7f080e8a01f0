"""The only tools that write. Each is applied in the commit that records its result, so it happens exactly once."""

import contextlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import RemitError
from ..ledger.transaction import Transaction
from ..runs.agents import mail, team
from ..runs.agents.team import MemberRow
from ..runs.draft import Draft
from ..worker.context import Context
from .prompts import POST
from .schemas import object_of
from .tool import Toolset


@dataclass(frozen=True)
class ToolCaller:
    """Who calls a tool, and in which commit. Nothing that a model writes bears on it."""

    tx: Transaction
    draft: Draft
    member: MemberRow

    def post(self, to: str, text: object) -> dict[str, Any]:
        """`to` has a mailbox, and the caller has checked that this member may write to it."""
        letter = mail.Post.of(to, text, "member", self.member.name)
        boxes = team.locked(self.tx, self.member.run, letter.to)
        if boxes[to].stopped:
            raise team.stopped(to)
        mail.deliver(self.tx, self.draft, boxes, [letter])
        return {"posted_to": to, "unread": boxes[to].depth}


class WritingTool(Toolset):
    name: str
    description: str
    schema: dict[str, Any]

    @abstractmethod
    def apply(self, by: ToolCaller, given: Mapping[str, Any]) -> Any:
        """Its result, as JSON data. A `RemitError`, raised before any write, goes back to the model."""

    @property
    def names(self) -> Sequence[str]:
        return [self.name]

    @property
    def identity(self) -> object:
        return self.name, self.description

    @property
    def bindings(self) -> Sequence[object]:
        return ()

    def open(self, ctx: Context[Any]) -> contextlib.AbstractAsyncContextManager[Sequence["WritingTool"]]:
        return contextlib.nullcontext([self])


class PostLetter(WritingTool):
    name = POST
    description = "Mail another member, which reads the letter before its next step. This does not wait for a reply."

    def __init__(self, addressees: Sequence[str]) -> None:
        self.schema = object_of({"to": {"type": "string", "enum": list(addressees)}, "text": {"type": "string"}})

    def apply(self, by: ToolCaller, given: Mapping[str, Any]) -> Any:
        to, allowed = given.get("to"), by.member.addressees
        if not isinstance(to, str) or to not in allowed:
            raise RemitError("E_NOT_ALLOWED", f"You may not write to {to!r:.80}.", f"Write to {', '.join(allowed)}.")
        return by.post(to, given.get("text"))
