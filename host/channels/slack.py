"""Slack, through its Events API and its Web API."""

import html
import re
import socket
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.error import URLError
from urllib.parse import urlsplit

from ...delivery.adapters.unclear import Unclear
from ...engine import Failure, RemitError, Transient
from ...engine.errors import bad_definition
from ...workflows.intake.channel import Channel, Delivered, Grant
from ...workflows.intake.messages import ATTACHMENT_CHARS_MAX, Attachment, Notice
from . import slack_events
from .webhook import unsigned

_MARK = "remit_notification"
_SECTION_CHARS_MAX = 3000
_SECONDS = 20
# Slack's word for these is that some of the work may have been done.
_DOUBTFUL = "fatal_error", "internal_error", "request_timeout", "service_unavailable"


class Slack(Channel):
    """Its senders are user ids, and its groups are the ids of conversations. `token` is a bot's.

    `user_token` reads threads back, where Slack does not let the bot's do so.
    """

    def __init__(
        self,
        *,
        token: str,
        signing_secret: str,
        user_token: str | None = None,
        access: Iterable[Grant] = (),
        name: str = "slack",
        base_url: str = "https://slack.com/api/",
    ) -> None:
        super().__init__(name, access)
        try:
            from slack_sdk import WebClient
            from slack_sdk.signature import SignatureVerifier
        except ImportError:
            hint = "Install remit with its `slack` extra, or run: pip install slack-sdk"
            raise RemitError("E_MISSING_EXTRA", "A Slack channel needs slack-sdk.", hint) from None
        if not (token.strip() and signing_secret.strip()):
            raise bad_definition(
                f"Channel `{name}` lacks its token or signing secret.", "The app's settings have both."
            )
        self._verifier = SignatureVerifier(signing_secret.strip())
        # By default the SDK sends a request again when its connection breaks, which would post twice.
        self._client: Any = WebClient(token, base_url, timeout=_SECONDS, retry_handlers=[])
        self._reader: Any = WebClient(user_token or token, base_url, timeout=_SECONDS, retry_handlers=[])

    def accept(self, headers: Mapping[str, str], body: bytes) -> Delivered:
        try:
            is_signed = self._verifier.is_valid_request(body, headers)
        except (ValueError, TypeError, OverflowError):  # The SDK takes the headers and the body to be well formed.
            is_signed = False
        if not is_signed:
            raise unsigned()
        return slack_events.read(body)

    def send(self, notice: Notice, key: str) -> None:
        text = f"Re “{notice.to.quote}”:\n{notice.text}"
        self._call(
            self._client.chat_postMessage,
            channel=notice.to.group,
            thread_ts=notice.to.thread,
            text=_escaped(text),
            blocks=_blocks(text, notice),
            metadata={"event_type": _MARK, "event_payload": {"key": key}},
            mrkdwn=False,
            parse="none",
            link_names=False,
            unfurl_links=False,
            unfurl_media=False,
        )

    def find(self, notice: Notice, key: str) -> str | None:
        cursor, thread = None, {"channel": notice.to.group, "ts": notice.to.thread, "include_all_metadata": True}
        # It is later than the message or the press of a button that it follows, whose id ends in its time.
        if written := re.search(r"[0-9]+\.[0-9]+$", notice.to.message):
            thread["oldest"] = written[0]
        while True:
            page = self._call(self._reader.conversations_replies, **thread, limit=200, cursor=cursor)
            for message in page["messages"]:
                match message:
                    case {"ts": str(ts), "metadata": {"event_payload": {"key": mark}}} if mark == key:
                        return ts
                    case _:
                        pass
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return None

    def fetch(self, attachment: Attachment) -> str:
        import httpx

        file = self._call(self._client.files_info, file=attachment.source)["file"]
        if not (url := file.get("url_private")):
            raise Transient(f"{attachment.name!r} is not ready")
        # The token goes to Slack alone: a linked file has another site's URL here.
        if urlsplit(url)[:2] not in (("https", "files.slack.com"), urlsplit(self._client.base_url)[:2]):
            raise Failure("E_ATTACHMENT", f"{attachment.name!r} is not kept by Slack.")
        if file.get("size", 0) > ATTACHMENT_CHARS_MAX:
            raise Failure("E_ATTACHMENT", f"{attachment.name!r} is larger than {ATTACHMENT_CHARS_MAX:,} bytes.")
        response = httpx.get(url, headers={"Authorization": f"Bearer {self._client.token}"}, timeout=_SECONDS)
        return response.raise_for_status().content.decode("utf-8-sig")

    def _call(self, method: Callable[..., Any], **arguments: object) -> Any:
        from slack_sdk.errors import SlackApiError

        from ...engine.http_exchange import retry_after

        try:
            return method(**arguments)
        except URLError as error:
            if isinstance(error.reason, ConnectionRefusedError | socket.gaierror):
                raise Transient(f"Slack cannot be reached: {error.reason}") from None
            raise
        except SlackApiError as error:
            response: Any = error.response  # pyright: ignore[reportUnknownMemberType]
            status, code = getattr(response, "status_code", 500), str(response.get("error"))[:200]
            if status == 429:
                raise Transient("Slack's rate limit is reached", retry_after(response.headers)) from None
            if status != 200 or code in _DOUBTFUL:
                raise Unclear(f"Slack answered {status}: {code}") from None
            raise Failure("E_PLATFORM_REFUSED", f"Slack refused: {code}.") from None


def _escaped(text: str) -> str:
    """Mentions and links are written between angle brackets, so with these three escaped there are none."""
    return html.escape(text, quote=False)


def _blocks(text: str, notice: Notice) -> list[dict[str, Any]] | None:
    if not notice.buttons:
        return None
    # Escaping makes a character five at most.
    size = len(text) if len(_escaped(text)) <= _SECTION_CHARS_MAX else _SECTION_CHARS_MAX // 5
    parts = [
        {"type": "plain_text", "text": _escaped(text[at : at + size]), "emoji": False}
        for at in range(0, len(text), size)
    ]
    buttons = [
        {
            "type": "button",
            "text": {"type": "plain_text", "text": each.label},
            "action_id": each.label,
            "value": each.command,
        }
        for each in notice.buttons
    ]
    return [*({"type": "section", "text": part} for part in parts), {"type": "actions", "elements": buttons}]
