"""Slack, webhooks and the console's chat, over real HTTP."""

import contextlib
import json
import socket
import time
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from chats import Obliging, question, task, wanting
from platforms import FakeReceiver, FakeSlack
from remit.delivery import from_functions
from remit.host import Host
from remit.host.channels import ConsoleChat, Grant, Slack, Webhook
from remit.workflows.intake.messages import MESSAGE
from served import answer, refusal, serve
from stages import paying_stage
from support import refused, until

LOUD = "<!channel> @channel <@U1> <http://x.test|bank> *&amp;*"


@contextlib.asynccontextmanager
async def served(tmp_path, channel):
    case = SimpleNamespace(host=lambda ledger, **options: Host(ledger, channels=[channel], model=Obliging(), **options))
    async with serve(case, tmp_path / "ledger.db") as site:
        site.idle = lambda: site.host.work(until_idle=True)
        yield site


async def skip(host, **time):
    host.settings.clock.ahead_ms += timedelta(**time) // timedelta(milliseconds=1)
    await host.opened.controller.look()


@pytest.fixture
async def slack(tmp_path):
    def pay(request: dict, key: str) -> int:
        return 1

    with FakeSlack() as platform:
        access = (
            Grant("*", "C1", workflows=[paying_stage(from_functions("bank.pay", pay))]),
            Grant("U9", "C1", approve="*"),
        )
        channel = Slack(
            token=platform.TOKEN,
            user_token=platform.USER_TOKEN,
            signing_secret=platform.SECRET,
            base_url=f"{platform.url}/api/",
            access=access,
        )
        async with served(tmp_path, channel) as site:

            async def deliver(**event):
                event = (
                    {"type": "message", "channel": "C1"}
                    | ({} if "subtype" in event else {"user": "U1", "ts": "100.000001"})
                    | event
                )
                body = json.dumps(
                    {"type": "event_callback", "event": event, "authorizations": [{"user_id": "UBOT", "is_bot": True}]}
                )
                return answer(await site.stranger.post("/channels/slack", **platform.signed(body)))["runs"]

            site.platform, site.deliver = platform, deliver
            yield site


async def test_slack_event_is_heard_once_and_its_answer_pings_nobody(slack):
    text = wanting(question(LOUD)).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    runs = [await slack.deliver(text=text, type=kind) for kind in ("message", "message", "app_mention")]
    await slack.idle()
    (post,) = slack.platform.posts
    assert runs == [runs[0]] * 3
    assert post["text"].endswith(
        "Answer to &lt;!channel&gt; @channel &lt;@U1&gt; &lt;http://x.test|bank&gt; *&amp;amp;*"
    )
    assert "<" not in post["text"]
    assert [post[name] for name in ("channel", "thread_ts", "mrkdwn", "link_names", "parse")] == [
        "C1",
        "100.000001",
        False,
        False,
        "none",
    ]
    assert await slack.deliver(**post | {"user": "UBOT"}) == []
    assert await slack.deliver(subtype="channel_join", user="U2", ts="101.0", text="joined") == []


async def test_slack_edit_and_deletion_are_versions_and_an_unfurl_is_neither(slack):
    (first,), written = await slack.deliver(text="hello"), {"user": "U1", "ts": "100.000001", "text": "hello"}
    await slack.idle()
    assert await slack.deliver(subtype="message_changed", ts="102.0", message=written) == [first]
    edited = written | {"text": wanting(question("the edit")), "edited": {"ts": "103.000002"}}
    await slack.deliver(subtype="message_changed", ts="103.000002", message=edited)
    await slack.idle()
    (last,) = await slack.deliver(subtype="message_deleted", ts="104.0", previous_message=written)
    assert await (await slack.host.run(last)).result() == "It is empty, or has been deleted."
    assert [each["text"].split("\n")[-1] for each in slack.platform.posts] == ["Answer to the edit"]


async def test_slack_edits_within_one_second_are_each_heard_and_the_last_stands(slack):
    async def change(at, before, text, edited_at="103.000000"):
        message = {"user": "U1", "ts": "100.000001", "text": text, "edited": {"ts": edited_at}}
        (run,) = await slack.deliver(subtype="message_changed", ts=at, message=message, previous_message=before)
        await slack.idle()
        return message, (await (await slack.host.run(run)).state()).input["text"]

    await slack.deliver(text="none")
    first, _ = await change("103.000100", {"text": "none"}, "first")
    second, heard = await change("103.000200", first, "second")
    third, heard_late = await change("104.000300", second, "third")
    assert (heard, heard_late) == ("second", "third")
    runs = len(await slack.host.runs(workflow=MESSAGE))
    assert [(await change(*again))[1] for again in [("103.000200", first, "second"), ("105.0", third, "third")]] == [
        "third"
    ] * 2
    assert len(await slack.host.runs(workflow=MESSAGE)) == runs
    assert (await change("104.000400", third, "fourth", "104.000000"))[1] == "fourth"


async def test_slack_request_that_is_forged_or_replayed_late_is_refused(slack):
    body, platform = json.dumps({"type": "url_verification", "challenge": "c"}), slack.platform
    assert answer(await slack.stranger.post("/channels/slack", **platform.signed(body))) == {"challenge": "c"}
    for request in (
        {"content": body},
        platform.signed(body, secret="other"),
        platform.signed(body, time.time() - 400),
        platform.signed(body) | {"content": body + " "},
    ):
        refusal(await slack.stranger.post("/channels/slack", **request), 401, "E_UNAUTHENTICATED")
    refusal(await slack.stranger.post("/channels/teams", content=body), 404, "E_NOT_FOUND")
    refusal(await slack.stranger.post("/channels/slack", content=" " * (2 * 2**20 + 1)), 413, "E_TOO_LARGE")


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Slack-Request-Timestamp": "soon"},
        {"X-Slack-Signature": b"v0=\xe9"},
        {"X-Slack-Request-Timestamp": "9" * 400},
        {},
    ],
)
async def test_slack_request_that_cannot_be_checked_is_unsigned(slack, headers):
    given = {"content": "{}" if headers else b"\xff", "headers": slack.platform.signed("{}")["headers"] | headers}
    refusal(await slack.stranger.post("/channels/slack", **given), 401, "E_UNAUTHENTICATED")


async def test_slack_event_of_an_odd_shape_is_refused_or_passed_over(slack):
    written = {"type": "message", "channel": "C1", "user": "U1", "ts": "1.0", "text": "a\0b"}
    odd = [{"ts": None}, {"text": 5}, {"edited": {"ts": "x"}}, {"files": [{}]}, {"subtype": "message_changed"}]
    bodies = [{"type": "event_callback", "event": written | each} for each in odd]
    bodies += [{"type": "block_actions", "user": {"id": "U"}, "channel": {"id": "C"}, "message": {}, "actions": [{}]}]
    for body in bodies:
        refusal(await slack.stranger.post("/channels/slack", **slack.platform.signed(json.dumps(body))), 422, "E_INPUT")
    (run,) = await slack.deliver(**written | {"files": [{"id": "F1", "name": "a\0\x1bb"}, {"id": "F2", "name": None}]})
    state = await (await slack.host.run(run)).settled()
    assert (state.status, [each["name"] for each in state.input["attachments"]]) == ("succeeded", ["a b", "file"])


async def test_slack_head_of_a_thread_is_deleted_by_a_tombstone(slack):
    await slack.deliver(text="hello")
    written = {"user": "U1", "ts": "100.000001", "thread_ts": "100.000001", "text": "hello"}
    stone = written | {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
    (run,) = await slack.deliver(subtype="message_changed", ts="104.0", message=stone, previous_message=written)
    assert await (await slack.host.run(run)).result() == "It is empty, or has been deleted."


async def test_slack_command_may_begin_by_naming_the_bot_and_nobody_else(slack):
    for number, (named, heard) in enumerate([("UBOT", "!approve"), ("U7", "<@U7> !approve")]):
        (run,) = await slack.deliver(type="app_mention", text=f"<@{named}> !approve", ts=f"10{number}.0")
        assert (await (await slack.host.run(run)).state()).input["text"] == heard


async def test_slack_thread_is_read_back_only_from_the_message_on(slack):
    slack.platform.posts += [{"channel": "C1", "thread_ts": "1.0", "ts": f"{n}.0"} for n in range(2, 12)]
    await slack.deliver(text=wanting(question()), thread_ts="1.0")
    await until(lambda: slack.host.runs(workflow="chat-notice", status="succeeded"))
    assert slack.platform.calls == ["/api/chat.postMessage", "/api/conversations.replies"]


async def test_slack_post_is_never_doubled_whatever_becomes_of_its_answer(slack):
    slack.platform.script = ["hang up", "fatal", "gateway", "limit"]
    for number in range(4):
        await slack.deliver(text=wanting(question(str(number))), ts=f"100.1{number}", thread_ts="100.000001")
        await until(lambda number=number: len(slack.platform.script) == 3 - number)
    waiting = await slack.host.run((await until(lambda: slack.host.runs(reason="retry")))[0].id)
    state = await waiting.state()
    assert state.due_at - state.created_at >= timedelta(seconds=30)
    await skip(slack.host, seconds=31)
    await waiting.result()
    assert [each["text"][-1] for each in slack.platform.posts] == list("0123")
    assert (await waiting.output("sent")).id == "203.000100"
    slack.platform.script = ["refuse"]
    await slack.deliver(text=wanting(question()), ts="105.0")
    (failed,) = await until(lambda: slack.host.runs(status="failed"))
    assert failed.error.message == "Slack refused: not_in_channel."


async def test_slack_that_cannot_be_reached_is_tried_again(tmp_path):
    async with contextlib.AsyncExitStack() as stack:
        (deaf := stack.enter_context(socket.socket())).bind(("127.0.0.1", 0))  # Held, so no other server takes it.
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/api/"
        channel = Slack(token="t", signing_secret="s", base_url=url, access=[Grant("*", "*")])
        site = await stack.enter_async_context(served(tmp_path, channel))
        await site.host.receive(
            "slack", {"id": "1", "group": "C", "thread": "1", "sender": "U", "text": wanting(question())}
        )
        (state,) = await until(lambda: site.host.runs(reason="retry"))
        assert "cannot be reached" in state.error.message


async def test_slack_button_approves_for_the_named_approver_alone(slack):
    await slack.deliver(text=wanting(task("A", "pay", requirement=900)))
    (asked,) = await until(lambda: [each for each in slack.platform.posts if each.get("blocks")])
    assert (asked["blocks"][0]["text"]["type"], '{"cents": 900}' in asked["blocks"][0]["text"]["text"]) == (
        "plain_text",
        True,
    )
    for user, state in ("U1", "asking"), ("U9", "applied"):
        action = asked["blocks"][-1]["elements"][0] | {"action_ts": "150.1"}
        payload = {
            "type": "block_actions",
            "user": {"id": user},
            "channel": {"id": "C1"},
            "message": asked,
            "actions": [action],
        }
        answer(
            await slack.stranger.post(
                "/channels/slack", **slack.platform.signed(urlencode({"payload": json.dumps(payload)}))
            )
        )
        await slack.idle()
        assert [each.state for each in await slack.host.effects.list() if each.task_id] == [state]


async def test_slack_file_is_fetched_from_slack_and_from_nowhere_else(slack):
    for number in 1, 2:
        shared = {
            "subtype": "file_share",
            "user": "U1",
            "ts": f"10{number}.0",
            "files": [{"id": f"F{number}", "name": "log"}],
        }
        await slack.deliver(**shared, text=wanting(question("this", materials=["attachment:1"])))
        await slack.idle()
    first, second = (each["text"].split("\n")[-1] for each in slack.platform.posts)
    assert (first, second[:30]) == ("Answer to this the log says no", "I could not read an attachment")
    assert "/files/F2" not in slack.platform.calls


async def test_webhook_is_signed_both_ways_and_read_back_from_its_group(tmp_path):
    with FakeReceiver() as platform:
        async with served(
            tmp_path, Webhook(f"{platform.url}/out", secret=platform.SECRET, access=[Grant("ann", "g")])
        ) as site:
            message = {"id": "1", "group": "g", "thread": "t", "sender": "ann", "text": wanting(question(LOUD))}
            platform.script = ["hang up", "misplace"]
            for request in (
                platform.signed(message, time.time() - 400),
                platform.signed(message) | {"content": b"{}"},
                {},
            ):
                refusal(await site.stranger.post("/channels/webhook", **request), 401, "E_UNAUTHENTICATED")
            first, replayed = [
                answer(await site.stranger.post("/channels/webhook", **platform.signed(message))) for _ in "12"
            ]
            await until(lambda: site.host.runs(workflow="chat-notice", status="succeeded"))
            (post,) = platform.posts
            assert (first, post["text"], post["thread"], post["reply_to"]) == (replayed, f"Answer to {LOUD}", "t", "1")
            assert (
                await (await site.host.run((await site.host.runs(workflow="chat-notice"))[0].id)).output("sent")
            ).id == "p0"
            assert "`id`" in refusal(
                await site.stranger.post("/channels/webhook", **platform.signed(post)), 422, "E_INPUT"
            )
            answer(await site.stranger.post("/channels/webhook", **platform.signed(message | {"id": "2"})))
            await until(lambda: len(platform.posts) == 2)
            (looking,) = await until(lambda: site.host.runs(workflow="chat-read-back", reason="retry"))
            assert "no `id` of a message in that `group`" in looking.error.message
    with refused("E_DEFINITION", "24 bytes"):
        Webhook("http://127.0.0.1:1", secret="short")


async def test_console_chat_is_each_senders_own(tmp_path):
    async with served(tmp_path, ConsoleChat([Grant(["abe", "vera"], "console")])) as site:
        said = {"text": wanting(question("<b>this</b>")), "id": "1"}
        (id,) = {answer(await site.approver.post("/api/messages", json=said), 201)["id"] for _ in "12"}
        for caller in site.viewer, site.operator:
            refusal(await caller.post("/api/messages", json=said), 403, "E_FORBIDDEN")
        refusal(await site.approver.post("/api/messages", json={"text": "x" * 40_001}), 422, "E_INPUT")
        await site.idle()
        lines = answer(await site.approver.get("/api/messages"))
        assert [(each["sender"], each["text"]) for each in lines] == [
            ("abe", said["text"]),
            (None, "Answer to <b>this</b>"),
        ]
        assert (lines[0]["run_id"], answer(await site.operator.get("/api/messages"))) == (id, [])
        assert "<b>this" not in (await site.approver.get("/chat")).text
