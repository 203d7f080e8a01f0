"""Whatever people do to a task, and when, it says what moves it, and is accepted only with proof."""

import asyncio
import os
import random

import pytest

from bank import Pay
from remit.delivery import allow
from remit.engine import RemitError
from remit.owner import Advance, AskRequester, Block, Caller, Complete, RepairStage, RetryStage, Revise, Stage, Wait
from stages import at_least, owner, paying_stage, stage
from support import PATIENCE

REFUSALS = {"E_STATUS", "E_RUN_ENDED", "E_TERMINAL", "E_DECISION_REFUSED", "E_OWNED", "E_INPUT", "E_BLOCKERS_OPEN"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
async def test_random_commands_leave_a_way_on_and_one_payment(make_host, bank, seed):
    draw = random.Random(seed)
    flaky = stage("a", lambda: 1 // (draw.random() < 0.7))
    pay = paying_stage(Pay(bank.url), bind_input=lambda task: 5)
    plan = [Stage(flaky, ["one"]), Stage(stage("b", **at_least(3)), confirm=True), Stage(pay, ["two"])]
    host = await make_host(authorize=allow("bank.pay"))
    deciding = ["rules", "manual", owner(lambda view: view.suggestion)][seed % 3]
    task = await host.open_task("t", 0, ["one", "two"], plan, owner=deciding)
    board = host.board(Caller("owned", "ann"))

    async def on_its_run(state):
        for each in [each for each in state.stages if each.run_id][-1:]:
            await getattr(await host.run(each.run_id), draw.choice(["pause", "resume", "cancel", "retry"]))()

    def revised(state):
        return Revise(plan[sum(each.status == "accepted" for each in state.stages) :])

    decisions = [Advance(), RetryStage(), RepairStage(), Complete(), Wait(), Block("no"), AskRequester("Well?")]
    commands = [
        lambda state: task.decide(draw.choice([*decisions, revised(state)])),
        lambda state: task.amend(draw.randrange(2)),
        lambda state: draw.choice([task.pause, task.resume, task.cancel])(),
        lambda state: task.reopen("again"),
        lambda state: board.fact(draw.choice([state, *state.stages]).id, "blocker", "stop"),
        on_its_run,
    ]

    async def follow(state):
        """Do what `next` says."""
        noun, verb, *rest = state.next.split()[1:]
        if (noun, verb) == ("board", "resolve"):
            await board.fact(int(rest[0]), "decision", "fine", resolves=int(rest[1]))
        elif noun != "task":
            await getattr(await host.run(verb), noun)()
        elif verb == "decide":
            await task.decide(RetryStage() if rest[1] == "retry" else None)
        else:
            await getattr(task, verb)(*["so"] * (verb in ("answer", "reopen")))

    for turn in range(400):
        state = await (task.settled(PATIENCE) if turn >= 40 or draw.random() < 0.6 else task.state())
        if state.status == "accepted":
            assert all(item.proved for item in state.acceptance)
            assert {each.status for each in state.stages} == {"accepted"}
        if turn < 40:
            try:
                await (follow if state.reason and draw.random() < 0.6 else draw.choice(commands))(state)
            except RemitError as error:
                assert error.code in REFUSALS  # noqa: PT017
            await asyncio.sleep(draw.random() / 500)
        elif state.status == "cancelled":
            await task.reopen("finish it")
        elif state.reason:
            await follow(state)
        else:
            break
    assert (state.status, state.reason, bank.paid) == ("accepted", None, [5])
