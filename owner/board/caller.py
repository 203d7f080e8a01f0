"""Who calls the board. The host says so; no argument that a model writes does."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from ...engine.errors import bad_input
from .arguments import checked_name
from .refusals import refusal


@dataclass(frozen=True)
class Caller:
    """Scopes and ids compare exactly, and only `lead=True` makes a lead.

    `workspace` is where the commands of the tasks that it opens will run: by default, the working folder.
    """

    scope: str
    id: str
    lead: bool = False
    workspace: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        for what, name in ("scope", self.scope), ("id", self.id):
            if not str(name or "").strip():
                raise refusal("E_NO_AGENT", f"The caller has no {what}.")
            checked_name(f"a caller's {what}", name)
        if type(self.lead) is not bool:
            raise bad_input(f"`lead` cannot be {self.lead!r:.80}.", "Give True or False.")

    @classmethod
    def in_tree(cls, id: str, parents: Mapping[str, str | None]) -> "Caller":
        """A member of a tree of agents. The root, whose parent is None, leads, and its id is everyone's scope."""
        root, seen = id, {id}
        while True:
            if root not in parents:
                raise refusal("E_BROKEN_CHAIN", f"The ancestry of {id!r:.80} breaks off at {root!r:.80}.")
            if (parent := parents[root]) is None:
                return cls(root, id, lead=root == id)
            if parent in seen:
                raise refusal("E_CYCLE", f"The ancestry of {id!r:.80} comes back to {parent!r:.80}.")
            seen.add(root := parent)


class DispatcherCaller(Caller):
    """The dispatcher, which alone moves owned tasks and their stages."""
