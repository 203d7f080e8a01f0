"""What goes into a request or a command line, and what comes in from a server or a chat."""

import base64
import contextlib
import hmac
import json
import posixpath
import time
from urllib.parse import parse_qsl, quote, unquote

import h11
import httpx
from fuzz.fuzzing import REFUSED, any_texts, fuzz, json_of, json_values, made_of, or_refused, texts
from hypothesis import example
from hypothesis import strategies as st

from remit.delivery.adapters.command_line import CommandLine
from remit.delivery.adapters.github import _limited_for
from remit.engine.http_address import checked_base, find_escape, joined
from remit.engine.http_exchange import Answer, retry_after
from remit.engine.http_headers import checked_headers
from remit.engine.limits import SECONDS_MAX
from remit.engine.tools import Query, Resource
from remit.engine.tools.http import _redirected
from remit.host.channels import Webhook, slack_events

BASE = "https://api.example.com/v1"
paths = made_of("/", ".", "..", "%2e", "%2f", "%25", "%5c", "\\", "?", "#", ";", "@", ":", "a", " ", "&", "=")


def assert_under_the_base(text):
    """As the client sends it, and as a server that decodes it once or twice would route it."""
    url = httpx.URL(text)
    assert (url.scheme, url.host, url.port) == ("https", "api.example.com", None)
    for route in url.path, unquote(url.path):
        assert f"{posixpath.normpath(route.replace(chr(92), '/'))}/".startswith("/v1/")


@fuzz(paths)
def test_path_that_is_let_through_stays_under_the_base(path):
    if find_escape(path) is None:
        assert_under_the_base(joined(BASE, path))


@fuzz(st.sampled_from(["", "/v1/", "//", "https://", BASE]), paths)
def test_redirect_that_is_followed_stays_under_the_base(start, rest):
    if (target := or_refused(_redirected, BASE, f"{BASE}/a/b", start + rest)) is not REFUSED:
        assert_under_the_base(target)


@fuzz(made_of("a", ".", ":", "1", "99999", "/", "[", "]", "::1", "@", "?", "%", "xn--", "-", most=5))
@example("a..a")
def test_base_that_is_taken_has_a_host_that_a_socket_takes_and_no_secret(rest):
    if (base := or_refused(checked_base, f"https://{rest}")) is not REFUSED:
        with contextlib.suppress(httpx.InvalidURL):  # Raised before anything is sent.
            url = httpx.URL(joined(base, "a"))
            assert (bool(url.raw_host.decode().encode("idna")), url.userinfo, url.query) == (True, b"", b"")


@fuzz(paths | texts, paths | texts)
def test_arguments_of_a_resource_reach_the_server_as_they_are(id, word):
    resource = Resource("orders/{id}/lines?q={word}&all=1", "Lines.", id=str, word=str)
    if (path := or_refused(resource.path, {"id": id, "word": word})) is not REFUSED:
        assert_under_the_base(url := joined(BASE, path))
        route, _, query = httpx.URL(url).raw_path.decode().partition("?")
        assert list(map(unquote, route.split("/"))) == ["", "v1", "orders", id, "lines"]
        assert parse_qsl(query, keep_blank_values=True) == [("q", word), ("all", "1")]


@fuzz(made_of("{", "}", "{a}", ":a", ":", "\\", "a", "'", "?", "/", " ", "%(a)s", "__[POSTCOMPILE_a]", "ctx"))
def test_template_is_refused_or_has_just_its_parameters(text):
    for kind in Resource, Query:
        if (template := or_refused(kind, text, "It reads.", a=int)) is not REFUSED:
            assert list(template.signature.parameters) == ["a"]
            assert ("{a}" if kind is Resource else ":a") in text


@fuzz(st.just("X-A") | made_of("a", "-", ":", " ", most=3), made_of("a", "a b", " ", "\r\n", ":", most=3))
def test_header_that_is_taken_is_sent_as_it_is(name, value):
    if or_refused(checked_headers, {name: value}) is not REFUSED:
        request = h11.Request(method="GET", target="/", headers=[("Host", "h"), (name, value)])
        assert request.headers.raw_items()[1:] == [(name.encode(), value.encode())]


dates = made_of("Mon, ", "01 Jan ", "31 Dec ", "2030 ", "9999 ", "1 ", "23:59:59 ", "GMT", "-2359", "9" * 400, ".", ",")


@fuzz(dates, dates, dates | st.floats().map(str))
@example("", "", "soon")
def test_wait_that_a_server_asks_for_is_one_that_can_be_kept(after, now, reset):
    headers = {"Retry-After": after, "Date": now, "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
    seconds = retry_after(headers)
    assert seconds is None or 0 <= seconds <= SECONDS_MAX
    assert 0 <= _limited_for(Answer(429, seconds, None, headers)) <= SECONDS_MAX


@fuzz(json_values | made_of("-", "@", "{a}", "{key}", " ", "$(", "a"))
def test_request_fills_one_whole_argument_and_never_an_option(value):
    line = CommandLine("do", ["git", "tag", "{a}", "{key}"], ["a"])
    if (argv := or_refused(line.filled, {"a": value, "key": "forged"}, "k")) is not REFUSED:
        assert argv == ["git", "tag", value if isinstance(value, str) else json.dumps(value), "k"]
        assert not argv[2].startswith(("-", "@"))


def altered(sample):
    """The sample, with any of its parts left out or replaced."""
    stray = json_of(st.none() | st.integers() | any_texts | st.sampled_from(["NaN", "1e99", "-1", "tombstone"]))

    def within(part):
        if isinstance(part, dict):
            kept = st.fixed_dictionaries({key: within(each) for key, each in part.items()})
            kept = st.builds(lambda it, at: {k: v for n, (k, v) in enumerate(it.items()) if n != at}, kept, chance)
        else:
            kept = st.tuples(*map(within, part)).map(list) if isinstance(part, list) else st.just(part)
        return chance.flatmap(lambda n: stray if n == 7 else kept)

    chance = st.integers(0, 24).map(lambda n: 24 - n)
    return within(sample)


SAID = {"user": "U1", "ts": "1.5", "text": "a", "edited": {"ts": "2.5"}, "files": [{"id": "F1", "name": "a"}]}
EVENTS = [
    SAID,
    {"subtype": "message_changed", "message": SAID},
    {"subtype": "message_deleted", "ts": "3.5", "previous_message": SAID},
]
BODIES = [{"type": "event_callback", "event": {"type": "message", "channel": "C1", **each}} for each in EVENTS]
PRESS = {"user": {"id": "U1"}, "channel": {"id": "C1"}, "message": SAID, "actions": [{"action_ts": "1", "value": "a"}]}
BODIES.append({"type": "block_actions", **PRESS})


@fuzz(
    st.one_of(*map(altered, BODIES)).map(json.dumps).map(str.encode) | st.binary(), st.sampled_from([b"", b"payload="])
)
@example(b"\xff", b"payload=")
def test_whatever_slack_posts_gives_messages_that_can_be_stored_or_a_refusal(body, form):
    delivered = or_refused(slack_events.read, form + (quote(body).encode() if form and body.isascii() else body))
    assert delivered is REFUSED or all(each.model_dump_json() and each.sender for each in delivered.messages)


@fuzz(texts)
def test_text_from_slack_is_what_was_typed(text):
    sent = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    body = BODIES[0] | {"event": BODIES[0]["event"] | {"text": sent}}
    assert [each.text for each in slack_events.read(json.dumps(body).encode()).messages] == [text]


KEY = b"k" * 24
HOOK = {"id": "1", "group": "g", "thread": "t", "sender": "ann", "text": "a", "version": 1}


@fuzz(
    altered(HOOK).map(json.dumps).map(str.encode) | st.binary(),
    st.sampled_from([None, "webhook-id", "webhook-timestamp", "webhook-signature"]),
    made_of("1", "v1,", "=", "-", most=2),
)
def test_webhook_is_heard_only_as_it_was_signed(body, forged, more):
    channel, at = Webhook(BASE, secret=base64.b64encode(KEY).decode()), str(int(time.time()))
    signature = base64.b64encode(hmac.digest(KEY, f"m.{at}.".encode() + body, "sha256")).decode()
    headers = {"webhook-id": "m", "webhook-timestamp": at, "webhook-signature": f"v1,{signature}"}
    if forged:
        headers[forged] += f"0{more}"
    if (delivered := or_refused(channel.accept, headers, body)) is not REFUSED:
        assert (forged, [each.sender for each in delivered.messages]) == (None, [json.loads(body)["sender"]])
