"""A channel, and who may do what in it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple, get_args

from ...engine import RemitError, Transient, Workflow
from ...owner import Stage
from .messages import Attachment, Kind, Message, Notice

ANYONE = "*"


@dataclass(frozen=True, eq=False)
class Grant:
    """What these senders may do in these groups. Each is a list of exact ids, or `"*"`. Any grant lets them ask.

    `tools` are for answers, and `workflows` for tasks: a `Stage` among them fixes what it proves, and whether it needs
    a confirmation. `approve` names adapters, in which `*` matches anything. An `owner` may also answer, confirm and
    amend the group's other tasks. `tell` is the kinds of notification that they get.
    """

    senders: Collection[str]
    groups: Collection[str]
    _: KW_ONLY
    tools: Iterable[Any] = ()
    workflows: Sequence[Workflow[Any, Any] | Stage] = ()
    approve: Collection[str] = ()
    owner: bool = False
    tell: Collection[Kind] = get_args(Kind)
    stages: Sequence[Stage] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        for name in "senders", "groups", "approve", "tell":
            given = getattr(self, name)
            object.__setattr__(self, name, frozenset([given] if isinstance(given, str) else given))
        if self.approve and ANYONE in self.senders:
            raise refusal("A grant lets anyone approve.", "Name each approver in `senders`.")
        if strays := set(self.tell) - set(get_args(Kind)):
            raise refusal(f"{min(strays)!r} is no kind of notification.", f"Use {', '.join(get_args(Kind))}.")
        object.__setattr__(
            self, "stages", [each if isinstance(each, Stage) else Stage(each) for each in self.workflows]
        )
        for stage in self.stages:
            if getattr(definition_of(stage), "contract", None) is None:
                raise refusal(
                    f"A grant's {stage.workflow!r:.140} is not a workflow with a contract.", "Give one that is."
                )

    def covers(self, sender: str, group: str) -> bool:
        return bool({sender, ANYONE} & set(self.senders) and {group, ANYONE} & set(self.groups))


class Delivered(NamedTuple):
    """What a request to a channel's URL holds, and the JSON to answer it with."""

    messages: Sequence[Message] = ()
    answer: Any = None


class Channel(ABC):
    """Its methods may block, and are called on threads. Nobody may do anything in it but what `access` grants."""

    settle = 30.0
    """How long after its sender has gone a notification can still land, or still be missing from `find`."""

    def __init__(self, name: str, access: Iterable[Grant]) -> None:
        if not re.fullmatch("[a-z][a-z0-9-]{0,39}", name):
            raise refusal(
                f"{name!r:.80} cannot be a channel's name.", "Use up to 40 lower-case letters, digits and `-`."
            )
        self.name = name
        self.access = [access] if isinstance(access, Grant) else list(access)
        if not all(isinstance(each, Grant) for each in self.access):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise refusal(f"The `access` of channel `{name}` is not a list of grants.", "Write `[Grant(...)]`.")

    @abstractmethod
    def send(self, notice: Notice, key: str) -> None:
        """Post it in its thread, marked with `key`. As for an adapter, `Transient` says that nothing was sent."""

    @abstractmethod
    def find(self, notice: Notice, key: str) -> str | None:
        """The id of the message with that mark, read from that group, or None if it surely has none."""

    def fetch(self, attachment: Attachment) -> str:
        """The text of one that came without it. `Transient` says that it is not ready."""
        raise Transient(f"the attachment {attachment.name!r} has not come yet")

    def accept(self, headers: Mapping[str, str], body: bytes) -> Delivered:
        """Check and read a POST to `/channels/NAME`. It must not block. Header names are in lower case."""
        raise RemitError("E_NOT_FOUND", f"Channel `{self.name}` takes no requests.", "Use `host.receive`.")


def definition_of(stage: Stage) -> Workflow[Any, Any]:
    return vars(stage).get("definition")  # pyright: ignore[reportReturnType]


def refusal(message: str, hint: str) -> RemitError:
    return RemitError("E_DEFINITION", message, hint)
