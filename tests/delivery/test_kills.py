"""Real workers are killed and frozen around a send, and the bank's books show one payment."""

import signal
import subprocess

import pytest

from support import wait_until

APP = """
    import asyncio, os, signal, sys
    from bank import Pay, paying
    from remit.delivery import Allow, Ask
    from remit.host import Host
    from remit.host.crashes import kill_at

    point = os.environ.get("KILL", "")

    class Doomed(Pay):
        def execute(self, request, key):
            if point == "just before the send":
                os.kill(os.getpid(), signal.SIGKILL)
            slip = super().execute(request, key)
            if point == "just after the send":
                os.kill(os.getpid(), signal.SIGKILL)
            return slip

    wf = paying(Doomed(os.environ["BANK"], resources=lambda request: ["account"]), then=lambda pay: pay)
    host = Host(workflows=[wf], authorize=lambda _: Ask(), lease=float(os.environ.get("LEASE", 30)), grace=0.1)

    async def main():
        if ":" in point:
            kill_at(host, point)
        async with host:
            run = await host.start(wf, 5, key="k")
            while (state := await run.settled()).reason == "approval":
                await host.effects.approve(state.effect_id)
            print(state.status, state.result)

    if __name__ == "__main__":
        asyncio.run(main())
"""
DONE = "succeeded {'number': 1}\n"


@pytest.fixture
def desk(project, bank):
    project.write("app.py", APP)
    project.env["BANK"] = bank.url
    return project


def killed_at(desk, point):
    desk.env["KILL"] = point
    desk.type("python app.py", -signal.SIGKILL)
    del desk.env["KILL"]


# The commits: start, ask, approve, dispatch, receipt, end.
@pytest.mark.parametrize(
    "point",
    [f"{side}:#{n}" for n in range(1, 7) for side in ("before", "after")]
    + ["just before the send", "just after the send"],
)
def test_kill_at_any_point_leaves_exactly_one_payment(desk, bank, point):
    killed_at(desk, point)
    assert (desk.type("python app.py").stdout, bank.paid, bank.posts) == (DONE, [5], 1)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("just before the send", "before:effect.not_applied"),
        ("just before the send", "after:effect.not_applied"),
        ("just before the send", "just after the send"),
        ("just after the send", "after:effect.unknown"),
        ("just after the send", "before:effect.applied"),
    ],
)
def test_kill_while_reconciling_leaves_exactly_one_payment(desk, bank, first, second):
    killed_at(desk, first)
    killed_at(desk, second)
    assert (desk.type("python app.py").stdout, bank.paid) == (DONE, [5])


def held_send(desk, bank):
    desk.env["LEASE"], bank.script = "1", ["hold"]
    id = desk.json("remit run app.py --input 5 --key k --detach")["id"]
    sender = desk.spawn("remit worker app.py --allow 'bank.*'")
    wait_until(lambda: bank.posts)
    return id, sender


def test_send_that_outlasts_five_leases_is_left_alone_by_a_second_worker(desk, bank):
    held_send(desk, bank)
    second = desk.spawn("python app.py")
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(6)
    bank.gate.set()
    assert (desk.finish(second).stdout, bank.posts, bank.looks) == (DONE, 1, 0)


def test_lapsed_lease_proves_nothing_and_the_frozen_senders_receipt_settles_it(desk, bank):
    id, sender = held_send(desk, bank)
    second = desk.spawn("remit run app.py --input 5 --key k --allow 'bank.*'")

    def freeze_between_commits():
        sender.send_signal(signal.SIGSTOP)
        try:
            return second.wait(6)
        except subprocess.TimeoutExpired:  # It was frozen while it held a lock.
            return sender.send_signal(signal.SIGCONT)

    wait_until(freeze_between_commits)
    assert "its sender may still be at work" in desk.finish(second, 3).stdout
    assert (bank.posts, bank.paid) == (1, [])
    bank.gate.set()
    sender.send_signal(signal.SIGCONT)
    wait_until(lambda: desk.json(f"remit show {id}")["status"] == "succeeded")
    assert (bank.posts, bank.paid) == (1, [5])


def test_sigterm_during_a_send_leaves_it_to_be_reconciled(desk, bank):
    _, sender = held_send(desk, bank)
    sender.terminate()
    desk.finish(sender)
    assert desk.json("remit effects")[0]["state"] == "unknown"
    bank.gate.set()
    wait_until(lambda: bank.paid)
    assert (desk.type("python app.py").stdout, bank.posts) == (DONE, 1)


def test_run_behind_a_resource_of_a_crashed_run_says_what_to_type(desk, bank):
    killed_at(desk, "just after the send")
    state = desk.json("remit run app.py --input 7 --allow '*'", 3)
    assert state["reason"] == "resource"
    desk.type(f"{state['next']} --allow '*'")
    assert bank.paid == [5, 7]
