"""Read what Slack posts to an app, once its signature has been checked."""

from decimal import Decimal
from typing import Any
from urllib.parse import parse_qs

from ...workflows.intake.channel import Delivered
from ...workflows.intake.messages import TEXT_CHARS_MAX, Message
from ..json_text import parse_json
from .intake import as_message

_WRITTEN = None, "file_share", "thread_broadcast"


def read(body: bytes) -> Delivered:
    """An event that comes twice, as a retry or as both `message` and `app_mention`, gives the same message."""
    text = parse_qs(body.decode()).get("payload", [""])[0] if body.startswith(b"payload=") else body
    match parse_json("The body", text, "Send what Slack sends."):
        case {"type": "url_verification", "challenge": challenge}:
            return Delivered(answer={"challenge": challenge})
        case {"type": "event_callback", "event": {"type": "message" | "app_mention", "channel": group} as event}:
            return Delivered(_of_event(group, event))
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


def _of_event(group: str, event: dict[str, Any]) -> list[Message]:
    message, edited_at = event, event.get("edited", {}).get("ts", 0)
    if (subtype := event.get("subtype")) == "message_changed":
        # Unfurling a link changes a message too, and then it has no new `edited`.
        edited_at = (message := event["message"]).get("edited", {}).get("ts", 0)
    elif subtype == "message_deleted":
        message, edited_at = event.get("previous_message", {}) | {"text": "", "files": []}, event["ts"]
    # No bot is heard, so that two of them cannot keep each other talking.
    if message.get("subtype") not in _WRITTEN or "bot_id" in message or "user" not in message:
        return []
    text = message.get("text", "").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    files = [
        {"name": " ".join(each.get("name", "file").split())[:200] or "file", "source": each["id"]}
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
            given
            | {"text": text[:TEXT_CHARS_MAX], "version": int(Decimal(edited_at) * 10**6), "attachments": files[:10]}
        )
    ]
