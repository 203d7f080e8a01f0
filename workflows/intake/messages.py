"""What comes in from a channel, and what goes out."""

import hashlib
import json
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MESSAGE, NOTICE, READ_BACK = "chat-message", "chat-notice", "chat-read-back"
TEXT_CHARS_MAX = 40_000
NOTICE_CHARS_MAX = 3500
ATTACHMENT_CHARS_MAX = 1_000_000
_QUOTE_CHARS = 80

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Kind = Literal["answer", "reply", "question", "approval", "block", "completion"]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Attachment(Data):
    name: Name
    text: str | None = Field(default=None, max_length=ATTACHMENT_CHARS_MAX)
    source: str | None = Field(default=None, max_length=2000)
    """Without `text`, what its channel needs in order to fetch it."""


class Message(Data):
    """An edit has the same `id` and a higher `version`. A `thread` is a topic, whose messages are handled in order."""

    id: Name
    group: Name
    thread: Name
    sender: Name
    text: str = Field(max_length=TEXT_CHARS_MAX)
    version: int = Field(default=0, ge=0, lt=2**63)
    attachments: list[Attachment] = Field(default=[], max_length=10)


class Origin(Data):
    """Who asked, where, and in which message. It comes from the channel, and never from a model."""

    channel: str
    group: str
    thread: str
    sender: str
    message: str
    quote: str

    @property
    def by(self) -> str:
        """The name in the audit trail."""
        return f"{self.channel}:{self.sender}"

    @property
    def scope(self) -> str:
        """That of the group's tasks."""
        return f"{self.channel}-{_digest(self.group)}"

    @property
    def lanes(self) -> tuple[str, str]:
        return lanes_of(self.channel, self.group, self.thread)


class Received(Message):
    channel: str
    acted: list[str] = []
    """The runs that have given commands for its earlier versions."""

    @property
    def origin(self) -> Origin:
        quote = cut(" ".join(self.text[: 10 * _QUOTE_CHARS].split()), _QUOTE_CHARS)
        return Origin(
            channel=self.channel, group=self.group, thread=self.thread, sender=self.sender, message=self.id, quote=quote
        )


class Button(Data):
    label: str
    command: str
    """What pressing it says, as a message from whoever pressed it."""


class Notice(Data):
    """`text` is plain text. A channel must not let anything in it become markup or a mention."""

    to: Origin
    kind: Kind
    text: str = Field(max_length=NOTICE_CHARS_MAX)
    buttons: list[Button] = []
    tools: list[str] = []
    """Those that its words may rest on. It is sent only while its reader may use them all."""
    workflows: list[str] = []
    """Likewise."""
    task: int | None = None
    rest: str | None = None
    """Of a task's news: it is dropped if the task has moved on."""


class Delivery(Data):
    id: str | None
    """The message that was read back from the thread. None if the platform has taken it, and does not show it yet."""


def key_of(channel: str, group: str, id: str) -> str:
    return f"{channel}-{_digest(group, id)}"


def lanes_of(channel: str, group: str, thread: str) -> tuple[str, str]:
    """A topic's messages have one lane and its notifications another, so a channel that is down holds up no work."""
    lane = f"{channel}-{_digest(group, thread)}"
    return lane, f"{lane}-out"


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _digest(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]
