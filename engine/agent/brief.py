"""A brief that also says who the agent is."""

from collections.abc import Collection
from dataclasses import dataclass
from types import UnionType
from typing import Any, Generic, Union, get_args, get_origin

from typing_extensions import TypeVar

from ..errors import bad_input
from ..limits import UNSTORABLE, checked_label
from ..runs.agents.team import checked_member, checked_members

In = TypeVar("In", default=Any)

ROLE_CHARS_MAX = 100_000


@dataclass(frozen=True)
class Brief(Generic[In]):
    """What an agent node's function may return in place of a plain brief, which is then `input`."""

    input: In
    model: str | None = None
    """A model's name. It comes before the agent's and the host's."""
    role: str = ""
    """Added to the agent's instructions. A member keeps the last that it was given."""
    member: str | None = None
    """Go on with this member's conversation, and read its mail."""
    writes_to: Collection[str] | None = None
    """The members that it may mail. None leaves them as they were, and at first there are none."""
    leads: Collection[str] = ()
    """The members that become its own."""

    def __post_init__(self) -> None:
        if self.model is not None:
            checked_label("a model's name", self.model)
        if type(self.role) is not str or len(self.role) > ROLE_CHARS_MAX or UNSTORABLE.search(self.role):
            hint = f"Give text of up to {ROLE_CHARS_MAX:,} characters, without NUL."
            raise bad_input(f"A role cannot be {self.role!r:.80}.", hint)
        if self.member is not None:
            checked_member(self.member)
        elif self.writes_to or self.leads:
            raise bad_input("Only a member writes to others or leads them.", 'Name it: `Brief(..., member="...")`.')
        object.__setattr__(self, "leads", checked_members(self.leads))
        if self.writes_to is not None:
            object.__setattr__(self, "writes_to", checked_members(self.writes_to))


def input_type(returns: Any) -> Any:
    """The type of what the model is given, from the return annotation of the node's function."""
    if get_origin(returns) in (Union, UnionType) and any(input_type(each) is not each for each in get_args(returns)):
        return Any
    return get_args(returns)[0] if get_origin(returns) is Brief else Any if returns is Brief else returns
