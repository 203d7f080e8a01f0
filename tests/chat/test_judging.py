"""A message's items are judged together, only the right people answer, and a seal stops just its echo."""

import asyncio
from datetime import timedelta

import pytest

from chats import Obliging, question, task, wanting
from remit.delivery import Allow, Ask, from_functions
from remit.engine import Workflow
from remit.host.channels import Grant
from remit.owner import AskRequester, CancelRun, Commands
from stages import stage
from support import until, waiting_for

WORK = stage("work")
UNSURE = stage("unsure", bind_input=lambda task: 1 if task.answers else AskRequester("Which one?"))


async def test_m2_items_are_judged_in_one_request_and_the_next_message_starts_afresh(open_room):
    chat = await open_room(Grant("*", "*", workflows=[WORK]))
    run = await chat.do(wanting(task("A", "work"), task("B", "work", requirement=2), task("C", "work", requirement=3)))
    (judge,) = await chat.host.runs(parent=run)
    assert (judge.usage.steps, [given.task is not None for given in await run.output("given")]) == (1, [True] * 3)
    await chat.do(wanting(task("D", "work", requirement=4)))
    assert [len(messages) for messages in chat.model.requests] == [1, 1]


@pytest.mark.parametrize("sender", ["ann", "boss"])
async def test_m10_requester_and_owner_each_answer_only_in_the_original_group(open_room, sender):
    grants = Grant("boss", "g", owner=True), Grant("boss", "other", owner=True), Grant("chief", "other", owner=True)
    chat = await open_room(Grant("*", "*", workflows=[UNSURE]), *grants)
    await chat.do(wanting(task("A", "unsure")))
    await chat.room.told("asks: Which one?")
    reply, asking = wanting({"intent": "reply", "work": "task 1", "answer": "That"}, then=[]), await chat.host.task(1)
    for who, group in (sender, "other"), ("chief", "other"), ("chief", "g"):
        await chat.do(reply, sender=who, group=group)
        assert ((state := await asking.state()).reason, state.answers) == ("input", [])
    await chat.do(reply, sender=sender)
    await asking.result()
    assert [each.by for each in (await asking.state()).answers] == [f"room:{sender}"]


class Hesitant(Obliging):
    """It stops short of its second reply in a conversation, with the first one paid for."""

    def __init__(self):
        super().__init__()
        self.stopped, self.go = 0, asyncio.Event()

    async def request(self, messages, *rest):
        if len(messages) > 1:
            self.stopped += 1
            try:
                await self.go.wait()
            finally:
                self.stopped -= 1
        return await super().request(messages, *rest)


async def test_m12_seal_keeps_what_was_spent_and_frees_only_the_echos_own_place(open_room, clock):
    chat = await open_room(Grant("*", "*"), model=Hesitant())
    chat.room.blind = True
    await chat.do(wanting(question()))
    (looking,) = await until(lambda: chat.host.runs(workflow="chat-read-back", reason="retry"))
    corrected = wanting(question(""), then=[])
    echo, elsewhere = await chat.say(corrected, id="post-0"), await chat.say(corrected, thread="elsewhere")
    behind_echo, behind_elsewhere = await chat.say("next"), await chat.say("next", thread="elsewhere")
    await until(lambda: chat.model.stopped == 2)

    chat.room.blind = False
    await clock.advance(timedelta(seconds=30))
    await (await chat.host.run(looking.id)).result()
    await behind_echo.result()
    (judge,) = await chat.host.runs(parent=echo)
    assert (judge.status, judge.usage.steps, judge.usage.input_tokens, chat.model.stopped) == ("cancelled", 1, 10, 1)
    assert ((await echo.state()).usage, (await behind_elsewhere.state()).behind) == (judge.usage, elsewhere.id)
    chat.model.go.set()
    await behind_elsewhere.result()
    assert (await elsewhere.state()).status == "succeeded"


async def test_m12_effect_that_is_not_even_approved_yet_bars_a_seal(make_host):
    asking, sealing = Workflow("asking"), Workflow("sealing")
    asking.effect(from_functions("pay", lambda request, key: 1), id="pay")(lambda: 1)
    sealing.effect(Commands(), id="seal")(lambda requirement: [CancelRun(run=requirement, unless_acted=True, by="x")])
    host = await make_host(authorize=lambda effect: Ask("why?") if effect.adapter == "pay" else Allow())
    await waiting_for(run := await host.start(asking), "approval")
    (receipt,) = await (await host.start(sealing, run.id)).result()
    assert (receipt.code, (await run.state()).reason) == ("E_STATUS", "approval")


async def test_v7_answer_that_is_worked_out_and_stored_is_not_yet_delivered(open_room, clock):
    chat = await open_room(Grant("*", "*"))
    chat.room.fate = "away"
    await chat.do(wanting(question()))
    (stored,) = await until(lambda: chat.host.runs(workflow="chat-notice", reason="retry"))
    notice = await chat.host.run(stored.id)
    assert (stored.input["text"], chat.room.texts) == ("Answer to Where is it?", [])
    assert [effect.state for effect in await chat.host.effects.list(run=notice)] == ["prepared"]
    chat.room.fate = "post"
    await clock.advance(timedelta(hours=1))
    await notice.result()
    assert ((await notice.output("sent")).id, chat.room.texts) == ("post-0", [stored.input["text"]])
