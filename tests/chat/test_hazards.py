"""What could act twice, act unseen, outlast a right, or silence a thread."""

import asyncio
import random
from datetime import timedelta

import pytest

from chats import Obliging, Room, message, question, task, wanting
from remit.delivery import from_functions
from remit.engine import Workflow, tool
from remit.host.care import prune
from remit.host.channels import Attachment, Grant
from remit.host.testing import Call, ScriptedModel, Submit
from remit.owner import Stage
from stages import contract, paying_stage, stage
from support import until

WORK, WAIT = stage("work"), Workflow("wait", input=int, contract=contract())
WAIT.signal("go")
YES = wanting({"intent": "confirm", "work": "task 1"}, then=[])


def everyone(*workflows, **options):
    return Grant("*", "*", workflows=workflows, **options)


def amend(requirement):
    return wanting({"intent": "amend", "work": "task 1", "requirement": requirement}, then=[])


async def state_of(chat, id=1):
    return await (await chat.host.task(id)).state()


async def bring_back(chat, clock):
    """Time passes only once nothing else is under way, so that it makes nothing overdue."""
    await until(lambda: chat.host.runs(workflow="chat-notice", reason="retry"))

    async def is_quiet():
        return all(each.ended_at or each.workflow == "chat-notice" or each.task_id for each in await chat.host.runs())

    await until(is_quiet)
    chat.room.fate = "post"
    await clock.advance(timedelta(hours=1))


def pay(request: dict, key: str) -> int:
    return 1


async def test_m2_edit_of_a_yes_does_not_confirm_the_next_stage(open_room):
    chat = await open_room(everyone(Stage(WORK, confirm=True)))
    await chat.do(wanting(task("A", "work", "work")))
    await chat.room.told("Do you confirm")
    await chat.do(YES, id="yes")
    await chat.room.told("Do you confirm", 2)
    await chat.do(f"Oh, {YES}", id="yes", version=1)
    assert [each.confirmed_by for each in (await state_of(chat)).stages] == ["room:ann", None]


async def test_m2_edit_of_a_cancel_does_not_cancel_another_task(open_room):
    chat = await open_room(everyone(WAIT))
    await chat.do(wanting(task("A", "wait")), thread="elsewhere")
    await chat.do(wanting(task("B", "wait", requirement=2)))
    await chat.do(wanting({"intent": "cancel", "candidates": ["task 3"]}), id="stop")
    await chat.do(wanting({"intent": "cancel", "candidates": ["task 1"]}, then=[]), id="stop", version=1)
    assert [each.title for each in await chat.host.tasks(closed=False)] == ["A"]


async def test_edit_of_a_message_that_was_only_turned_down_can_open_its_task(open_room):
    chat = await open_room(everyone(WAIT))
    await chat.do(wanting({"intent": "decline"}), id="m")
    await chat.do(wanting(task("A", "wait"), then=[]), id="m", version=1)
    assert [each.title for each in await chat.host.tasks()] == ["A"]


async def test_history_has_each_message_as_it_now_stands_however_long(open_room):
    chat, file = await open_room(everyone()), Attachment(name="a.txt", text="secret")
    await chat.do("my password", id="deleted", attachments=[file])
    await chat.do("", id="deleted", version=1)
    await chat.do("frist", id="edited")
    await chat.do("first", id="edited", version=1)
    await chat.do("x" * 30_000, attachments=[Attachment(name="b.txt", text="kept")])
    await chat.do("last")
    brief = chat.model.briefs[-1]
    assert ([each["text"][:5] for each in brief["history"]], [*brief["attachments"].values()]) == (
        ["first", "xxxxx"],
        ["b.txt"],
    )


async def test_yes_confirms_nothing_that_the_thread_has_not_been_shown(open_room, clock):
    chat = await open_room(everyone(Stage(WORK, confirm=True)))
    chat.room.fate = "away"
    await chat.do(wanting(task("A", "work")))
    await until(lambda: chat.host.runs(workflow="chat-news", status="succeeded"))
    await chat.do(YES)
    assert (await state_of(chat)).stages[0].confirmed_by is None
    await bring_back(chat, clock)
    await chat.room.told("Do you confirm")
    await chat.do(YES)
    await chat.room.told("is done")


async def test_m7_sender_who_has_lost_the_workflow_can_only_cancel(open_room):
    chat = await open_room(everyone(Stage(WORK, confirm=True), WAIT))
    await chat.do(wanting(task("A", "work"), task("B", "wait", requirement=2)))
    await chat.room.told("Do you confirm")
    chat.room.access = [everyone()]
    await chat.do(amend(5))
    await chat.do(YES)
    state = await state_of(chat)
    assert (state.requirement, state.stages[0].confirmed_by) == (1, None)
    await (await chat.host.task(1)).confirm()
    await (await chat.host.task(1)).result()
    await chat.do(wanting({"intent": "cancel", "candidates": ["task 3"]}))
    await chat.room.told("is cancelled")
    assert not [each for each in chat.room.texts if "is done" in each]


async def test_amendment_must_fit_and_cannot_replace_what_the_judge_has_not_seen(open_room):
    notes = Workflow("notes", input=str, contract=contract())
    notes.signal("go")
    chat = await open_room(everyone(notes))
    await chat.do(wanting(task("A", "notes", requirement="short")))
    await chat.do(amend(5))
    await chat.do(amend("x" * 20_000))
    await chat.do(amend("and more"))
    assert len(await chat.host.artifact((await state_of(chat)).requirement_ref)) == 20_000
    assert ("no input of `notes`" in chat.model.corrections[0], "too long" in chat.model.corrections[1]) == (True, True)


async def test_m4_goal_is_its_workflow_and_requirement_and_a_repeat_is_told_its_task(open_room):
    chat = await open_room(everyone(WAIT, WORK))
    await chat.do(wanting(task("A", "wait")))
    await chat.do(wanting(task("A again", "wait"), task("B", "work"), then=[]))
    assert [each.title for each in await chat.host.tasks()] == ["B", "A"]
    await chat.room.told("You have that under way already: task 1, “A”.")


async def test_m8_notification_that_is_not_read_back_silences_no_thread(open_room, clock):
    chat = await open_room(everyone())
    chat.room.blind = True
    await chat.do(wanting(question("one")))
    await chat.room.told("Answer to one")
    await chat.do(wanting(question("two"), words="You said: Answer to one"))
    await chat.room.told("Answer to two")

    async def are_over():
        return len(await chat.host.runs(workflow="chat-notice", status="succeeded")) == 2

    await until(are_over)

    async def failed():
        await clock.advance(timedelta(hours=1))
        return (found := await chat.host.runs(workflow="chat-read-back", status="failed"))[1:] and found

    assert ([each.error.code for each in await until(failed)], chat.room.sends) == (["E_NOT_READ_BACK"] * 2, 2)


async def test_pruning_holds_up_neither_a_topic_nor_its_notifications(open_room, clock, ledger):
    chat = await open_room(everyone(WORK))
    chat.room.fate = "away"
    await chat.do(wanting(question(), task("A", "work")))
    await until(lambda: chat.host.runs(workflow="chat-news", status="succeeded"))
    await until(lambda: chat.host.runs(workflow="chat-answer", status="succeeded"))
    await until(lambda: is_pruned(ledger, "runs", workflow="chat-answer"))
    await chat.do(wanting(question("next")))
    await until(lambda: is_pruned(ledger, "tasks"))
    await bring_back(chat, clock)
    await chat.room.told("Answer to next")
    await chat.room.told("is done")


async def is_pruned(ledger, what, **options):
    return getattr(await asyncio.to_thread(prune, timedelta(0), ledger, **options), what)


async def test_message_whose_commands_cannot_be_stored_is_told_so_and_holds_nothing_up(open_room):
    many = Workflow("many", contract=contract())
    many.signal("go")
    chat, file = await open_room(everyone(many)), Attachment(name="a.txt", text="x" * 10**6)
    await chat.do(wanting(task("A", "many", requirement=["attachment:1"] * 17)), attachments=[file])
    await chat.room.told("have done nothing")


@pytest.mark.parametrize("raises", [True, False])
async def test_asker_is_told_when_a_tool_breaks_or_the_agent_runs_out_of_steps(open_room, clock, raises):
    @tool
    def orders() -> str:
        """The orders."""
        return {}["orders"] if raises else "none"

    def script(brief):
        return [Call(orders)] * 40 if "objective" in brief else [Submit({"items": [question()]})]

    chat = await open_room(everyone(tools=[orders]), model=ScriptedModel(script))
    await chat.do("Where is it?")
    if not raises:
        await until(lambda: chat.host.runs(workflow="chat-answer", reason="budget"))
        await clock.advance(timedelta(minutes=10))
    await chat.room.told("I could not answer that.")


@pytest.mark.parametrize("button", [0, 1], ids=["approved", "denied"])
async def test_each_approval_of_a_tasks_children_is_asked_for_in_turn(open_room, button):
    each = Workflow("each", contract=contract())
    each.map(paying_stage(from_functions("bank.pay", pay)), id="all", collect=True)(lambda: [1, 2])
    chat = await open_room(everyone(each), Grant("cfo", "*", approve="*"))
    await chat.do(wanting(task("A", "each")))
    await chat.do((await chat.room.told('{"cents": 1}')).buttons[button].command, sender="cfo")
    await chat.do((await chat.room.told('{"cents": 2}')).buttons[0].command, sender="cfo")
    await chat.room.told("is done")


async def test_cancelled_task_asks_for_its_clean_up_and_is_called_cancelled_once(open_room):
    undo = Workflow("undo", input=int, contract=contract())
    undo.signal("go")
    undo.effect(from_functions("bank.pay", pay), id="back", on="always")(lambda: {"cents": 3})
    chat = await open_room(everyone(undo), Grant("cfo", "*", approve="*"))
    await chat.do(wanting(task("A", "undo")))
    await (await chat.host.task(1)).settled()
    await chat.do(wanting({"intent": "cancel", "candidates": ["task 1"]}))
    await chat.do((await chat.room.told('{"cents": 3}')).buttons[0].command, sender="cfo")
    await chat.room.told("is cancelled")
    await chat.idle()
    assert sum("is cancelled" in each for each in chat.room.texts) == 1


@pytest.mark.parametrize("seed", range(3))
async def test_deliveries_edits_and_repeats_in_any_order_open_one_task_for_each_message(make_host, seed):
    dice, room = random.Random(seed), Room(everyone(WAIT))
    hosts = [await make_host(channels=[room], model=Obliging()) for _ in "12"]
    versions = {id: dice.randint(1, 4) for id in range(8)}

    def written(id, version):
        text = wanting(task(f"{id}.{version}", "wait", requirement=10 * id + version), then=[])
        return message(text, id=str(id), thread=str(id % 3), version=version)

    async def deliver(id, version, host, delay):
        await asyncio.sleep(delay)
        return id, version, await host.receive("room", written(id, version))

    deliveries = [(id, n) for id, count in versions.items() for n in range(count) for _ in range(dice.randint(1, 3))]
    stored = await asyncio.gather(*(deliver(*each, dice.choice(hosts), dice.random() / 3) for each in deliveries))
    for id, version, run in stored:
        await run.result()
        assert (given := (await run.state()).input)["id"] == str(id)
        assert given["version"] >= version, "no delivery gives way to an older one"
    await room.told("Opened task", len(versions))
    tasks = await hosts[0].tasks()
    assert sorted(each.requirement // 10 for each in tasks) == [*versions]
    assert sorted((each.to.message, each.to.thread, each.text) for _, each in room.posts) == sorted(
        (each.title[0], str(int(each.title[0]) % 3), f"Opened task {each.id}, “{each.title}”: wait.") for each in tasks
    )
