"""Read what Slack posts to an app, once its signature has been checked."""

import re
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs

from ...engine.errors import bad_input
from ...workflows.intake.channel import Delivered
from ...workflows.intake.messages import TEXT_CHARS_MAX, Message
from ..json_text import parse_json
from .intake import as_message

_WRITTEN = None, "file_share", "thread_broadcast"
_TICK = Decimal("0.000001")
_HINT = "Send what Slack sends."


def read(body: bytes) -> Delivered:
    """An event that comes twice, as a retry or as both `message` and `app_mention`, gives the same message."""
    try:
        text = parse_qs(body.decode()).get("payload", [""])[0] if body.startswith(b"payload=") else body
        return _of_body(parse_json("The body", text, _HINT))
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
        raise bad_input(f"The body is no event of Slack's: {error!r:.200}.", _HINT) from None


def _of_body(body: Any) -> Delivered:
    match body:
        case {"type": "url_verification", "challenge": challenge}:
            return Delivered(answer={"challenge": challenge})
        case {"type": "event_callback", "event": {"type": "message" | "app_mention", "channel": group} as event}:
            bots = [each["user_id"] for each in body.get("authorizations", ()) if each.get("is_bot")]
            return Delivered(_of_event(group, event, bots))
        case {
            "type": "block_actions",
            "user": {"id": user},
            "channel": {"id": group},
            "message": shown,
            "actions": pressed,
        }:
            where = {"group": group, "thread": shown.get("thread_ts", shown["ts"]), "sender": user}
            said = [{"id": f"{user}-{each['action_ts']}", "text": each.get("value", "")} for each in pressed]
            return Delivered([as_message(where | each) for each in said])
        case _:
            return Delivered()


def _of_event(group: str, event: dict[str, Any], bots: list[str]) -> list[Message]:
    message, edited_at = event, _edited_at(event)
    if (subtype := event.get("subtype")) == "message_changed":
        # Unfurling a link changes a message too, and then it has no new `edited`.
        edited_at, before = _edited_at(message := event["message"]), event.get("previous_message", {})
        if edited_at and edited_at == _edited_at(before) and _content(message) != _content(before):
            # `edited` may count whole seconds. The event's time orders the edits within one.
            edited_at = min(max(Decimal(event["ts"]), edited_at + _TICK), int(edited_at) + 1 - _TICK)
    # A message that has replies is not deleted, but changed into a tombstone.
    if subtype == "message_deleted" or message.get("subtype") == "tombstone":
        message, edited_at = event.get("previous_message", {}) | {"text": "", "files": []}, Decimal(event["ts"])
    # No bot is heard, so that two of them cannot keep each other talking.
    if message.get("subtype") not in _WRITTEN or "bot_id" in message or "user" not in message:
        return []
    text = message.get("text", "")
    for bot in bots:  # With `app_mention` alone, even a command has to begin so.
        text = text.removeprefix(f"<@{bot}> ")
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    files = [
        {"name": re.sub(r"[\x00-\x20]+", " ", each.get("name") or "file")[:200], "source": each["id"]}
        for each in message.get("files", ())
    ]
    given = {
        "id": message["ts"],
        "group": group,
        "thread": message.get("thread_ts", message["ts"]),
        "sender": message["user"],
    }
    return [
        as_message(
            given | {"text": text[:TEXT_CHARS_MAX], "version": int(edited_at / _TICK), "attachments": files[:10]}
        )
    ]


def _edited_at(message: dict[str, Any]) -> Decimal:
    return Decimal(message.get("edited", {}).get("ts", 0))


def _content(message: dict[str, Any]) -> tuple[str, list[str]]:
    return message.get("text", ""), [each["id"] for each in message.get("files", ())]
