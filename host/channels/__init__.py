"""The channels through which people ask in a chat, and are told what came of it."""

from ...workflows.intake.answering import Question
from ...workflows.intake.channel import Channel, Delivered, Grant
from ...workflows.intake.messages import Attachment, Button, Message, Notice, Origin
from .console import ConsoleChat
from .slack import Slack
from .webhook import Webhook

__all__ = [
    "Attachment",
    "Button",
    "Channel",
    "ConsoleChat",
    "Delivered",
    "Grant",
    "Message",
    "Notice",
    "Origin",
    "Question",
    "Slack",
    "Webhook",
]
