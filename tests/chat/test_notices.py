"""A notification is sent once, read back, and never a reason to do anything again."""

import signal
from datetime import timedelta

import pytest

from chats import Obliging, Room, question, task, wanting
from remit.delivery import allow
from remit.engine import Context, Failure, Workflow, tool
from remit.host import Host
from remit.host.channels import Grant
from remit.owner import CancelRun, Commands, Notify, Stage, StartRun, TaskState
from stages import stage
from support import until, waiting_for


@tool
def orders() -> str:
    """The orders."""
    return "none"


async def notice_run(host):
    return await host.run((await until(lambda: host.runs(workflow="chat-notice")))[-1].id)


async def test_m6_answer_that_is_stored_is_not_worked_out_again(open_room, crash_at):
    room, model, crash = Room(Grant("*", "*")), Obliging(), crash_at("after:answer")
    await (await open_room(room=room, model=model)).say(wanting(question()))
    await crash
    await (await open_room(room=room, model=model)).idle()
    assert (room.texts, len(model.requests)) == (["Answer to Where is it?"], 2)


async def test_m7_reply_cites_its_message_and_its_receipt_is_what_was_read_back(open_room):
    chat = await open_room(Grant("*", "*"))
    await chat.do(wanting(question(), words="Hello\n there "), id="m9", thread="t4")
    run = await notice_run(chat.host)
    await run.result()
    to = chat.room.posts[0][1].to
    assert (to.message, to.thread, to.quote[:11], (await run.output("sent")).id) == (
        "m9",
        "t4",
        "Hello there",
        "post-0",
    )


async def test_m7_rights_and_policy_at_the_moment_of_sending_decide(open_room, clock):
    chat = await open_room(Grant("*", "*", tools=[orders]))
    chat.room.fate = "away"
    await chat.do(wanting(question("orders¦secret")))
    await waiting_for(run := await notice_run(chat.host), "retry")
    chat.room.access, chat.room.fate = [Grant("*", "*", tell=["answer"])], "post"
    await clock.advance(timedelta(hours=1))
    assert (await run.settled()).error.code == "E_DENIED"
    await chat.do(wanting({"intent": "decline"}, question("plain")))
    await chat.idle()
    assert chat.room.texts == ["Answer to plain"]


async def test_m8_channel_that_is_down_for_an_hour_gets_what_is_still_news_once_and_in_order(open_room, clock):
    worked = []
    work = stage("work", lambda requirement: worked.append(requirement) or 5)
    chat = await open_room(Grant("*", "*", workflows=[Stage(work, confirm=True)]))
    chat.room.fate = "down"
    await chat.do(wanting(task("A", "work")))
    await (opened := await chat.host.task(1)).settled()
    await until(lambda: chat.host.runs(workflow="chat-news", status="succeeded"))
    await opened.confirm()
    await opened.result()
    run = await notice_run(chat.host)
    for _ in range(60):
        sends = chat.room.sends
        await waiting_for(run, "retry")
        await clock.advance(timedelta(minutes=1))
        await until(lambda sends=sends: chat.room.sends > sends)
    await waiting_for(run, "retry")
    chat.room.fate = "post"
    await clock.advance(timedelta(minutes=1))
    await chat.room.told("is done")
    assert (chat.room.texts, worked) == (["Opened task 1, “A”: work.", "Task 1, “A”, is done.\n5"], [1])


async def test_m8_lost_answer_is_looked_up_and_a_refusal_is_retried_as_the_same(open_room, clock):
    chat = await open_room(Grant("*", "*"))
    chat.room.fate, chat.room.blind = "lose answer", True
    await chat.do(wanting(question("one")))
    await waiting_for(first := await notice_run(chat.host), "outcome")
    chat.room.fate, chat.room.blind = Failure("GONE", "not in the channel"), False
    await clock.advance(timedelta(minutes=10))
    await first.result()
    await chat.do(wanting(question("two")))
    (failed,) = await until(lambda: chat.host.runs(status="failed"))
    chat.room.fate = "post"
    await (again := await chat.host.run(failed.id)).retry()
    await again.result()
    assert (chat.room.texts, len(chat.model.requests)) == (["Answer to one", "Answer to two"], 4)


async def test_m11_only_a_read_back_from_that_group_makes_an_echo(open_room):
    chat = await open_room(Grant("*", "*"))
    await chat.do(wanting(question()))
    await (await notice_run(chat.host)).result()
    text, requests = wanting(question("again")), len(chat.model.requests)
    assert await (await chat.say(text, id="post-0", sender="bot")).result() == "It is the echo of a notification."
    assert len(chat.model.requests) == requests
    await chat.do(text, id="post-0", group="other")
    await chat.do(chat.room.texts[0])
    await chat.room.told("Answer to again")
    assert chat.model.briefs[-1]["history"] or chat.model.briefs[-2]["history"]


async def test_m11_m12_echo_that_comes_before_the_read_back_is_sealed_only_by_it(open_room, clock):
    chat = await open_room(Grant("*", "*"))
    chat.room.blind = True
    await chat.do(wanting(question()))
    (looking,) = await until(lambda: chat.host.runs(workflow="chat-read-back", reason="retry"))
    chat.model.held.add("reworded")
    echo = await chat.say("reworded", id="post-0")
    after = await chat.say("next")
    await until(lambda: chat.model.waiting)
    assert (await echo.state()).ended_at is None, "an acknowledged send seals nothing"
    chat.room.blind = False
    await clock.advance(timedelta(seconds=30))
    await (await chat.host.run(looking.id)).result()
    assert (await echo.settled()).status == "cancelled"
    await after.result()
    (judge,) = await chat.host.runs(parent=echo)
    assert (judge.status, chat.model.waiting, len(chat.room.posts)) == ("cancelled", 0, 1)
    assert judge.usage.working_ms > 0


async def test_m12_run_that_has_acted_is_not_sealed(make_host):
    idle, acting, sealing = Workflow("idle"), Workflow("acting"), Workflow("sealing")
    acting.effect(Commands(), id="start")(lambda: [StartRun(workflow="idle")])
    for wf in idle, acting:
        wf.signal("end")
    sealing.effect(Commands(), id="seal")(
        lambda requirement: [CancelRun(run=id, unless_acted=True, by="x") for id in requirement]
    )
    host = await make_host([idle, acting], authorize=allow("remit.*"))
    await waiting_for(acted := await host.start(acting), "signal")
    (started,) = await acted.output("start")
    receipts = await (await host.start(sealing, [acted.id, started.run, "nosuchrun"])).result()
    assert [each.code for each in receipts] == ["E_STATUS", None, "E_NOT_FOUND"]
    assert (await acted.state()).reason == "signal"


async def test_commands_ask_for_approval_like_any_effect_outside_the_intake(open_room):
    own = Workflow("own")
    own.effect(Commands(), id="start")(lambda: [StartRun(workflow="own")])
    chat = await open_room(Grant("*", "*"))
    assert (await (await chat.host.start(own)).settled()).reason == "approval"


async def test_task_tells_of_each_rest_once_even_from_a_process_without_its_code(make_host, ledger):
    told, heed = [], Workflow("heed", input=TaskState)

    @heed.node
    async def note(requirement: TaskState, ctx: Context):
        now = await ctx.ledger.task(requirement.id)
        told.append((requirement.notify.to, requirement.reason or requirement.status, now.title))

    host = await make_host([heed])
    opened = await host.open_task("T", 1, plan=[stage("work")], owner="manual", notify=Notify("heed", {"n": 1}, "lane"))
    await opened.settled()
    await opened.decide()
    await opened.settled()
    async with Host(ledger, worker=False) as bare:
        await (await bare.task(opened.id)).cancel()
    await until(lambda: len(told) == 3)
    await host.work(until_idle=True)
    assert told == [({"n": 1}, each, "T") for each in ("decision", "decision", "cancelled")]


APP = """
    import asyncio, os, signal
    from pathlib import Path
    from chats import Obliging, message, task, wanting
    from remit.host import Host
    from remit.host.channels import Channel, Grant
    from remit.host.crashes import kill_at
    from stages import stage

    point, posts = os.environ.get("KILL", ""), Path("posts")

    def die(moment):
        if point == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    class File(Channel):
        settle = 0

        def send(self, notice, key):
            die("before the send")
            with posts.open("a") as file:
                print(key, notice.kind, file=file)
            die("after the send")

        def find(self, notice, key):
            return key if posts.exists() and key in posts.read_text() else None

    host = Host(channels=[File("file", [Grant("*", "*", workflows=[stage("work")])])], model=Obliging())

    async def main():
        if ":" in point:
            kill_at(host, point)
        async with host:
            await host.receive("file", message(wanting(task("A", "work")), id="m"))
            await host.work(until_idle=True)
            print([each.status for each in await host.tasks()])

    asyncio.run(main())
"""


@pytest.mark.parametrize(
    "points", [["before the send", "after the send"], ["before:given", "before:replied", "before:handed"]]
)
def test_m8_kills_around_commands_and_sends_leave_one_task_and_one_of_each_notification(project, points):
    project.write("app.py", APP)
    for project.env["KILL"] in points:
        project.type("python app.py", -signal.SIGKILL)
    del project.env["KILL"]
    assert project.type("python app.py").stdout == "['accepted']\n"
    assert [line.split()[1] for line in project.lines("posts")] == ["reply", "completion"]
