"""Commands around a send, and receipts across generations."""

import pytest

from bank import Pay, Payment, Slip, paying
from remit.delivery import Ask, allow
from remit.engine import Failure
from support import Gate, statuses, until, waiting_for


@pytest.fixture
async def host(make_host):
    return await make_host(authorize=allow("*"))


async def states(host):
    return [effect.state for effect in reversed(await host.effects.list())]


def stuck(ctx):
    if ctx.generation == 1:
        raise KeyError("bug")


def fails_once(ctx):
    if ctx.generation == 1:
        raise Failure("NO_STOCK")


COMMANDS = {
    "pause": lambda run, new: run.pause(),
    "cancel": lambda run, new: run.cancel(),
    "input": lambda run, new: run.change_input(7),
    "upgrade": lambda run, new: run.upgrade(new),
}


@pytest.mark.parametrize(
    ("moment", "command", "status", "paid"),
    [
        ("before", "pause", "paused", []),
        ("before", "cancel", "cancelled", []),
        ("before", "input", "succeeded", [7]),
        ("before", "upgrade", "succeeded", [5]),
        *(
            case
            for moment in ("during", "unknown", "after")
            for case in [
                (moment, "pause", "paused", [5]),
                (moment, "cancel", "cancelled", [5, -5]),
                (moment, "input", "waiting", [5]),
                (moment, "upgrade", "succeeded", [5]),
            ]
        ),
    ],
)
@pytest.mark.parametrize("commander", ["same host", "another host"])
async def test_command_bars_new_effects_first_and_then_drains(
    make_host, bank, clock, commander, moment, command, status, paid
):
    before, after = Gate(), Gate()
    if moment != "before":
        before.open()
    if moment != "after":
        after.open()
    bank.script = {"during": ["hold"], "unknown": ["lose answer"]}.get(moment, [])
    bank.lookups = "down"

    def authorize(effect):
        before.wait()
        return allow("*")(effect)

    def version(name):
        return paying(Pay(bank.url), refund=Pay(bank.url, name="bank.refund"), then=lambda: after.wait() or name)

    old, new = version("old"), version("new")
    run = await (await make_host([old, new], authorize=authorize)).start(old, 5)
    await until(
        lambda: {"before": before.arrivals, "during": bank.posts, "unknown": bank.looks, "after": after.arrivals}[
            moment
        ]
    )
    if commander == "another host":
        run = await (await make_host(worker=False)).run(run.id)
    await COMMANDS[command](run, new)
    state = await run.state()
    assert state.status in ("running", "waiting")
    assert state.generation == 1
    bank.lookups = "true"
    for gate in before.open, after.open, bank.gate.set:
        gate()
    await clock.advance(60)
    state = await run.settled()
    assert (state.status, bank.paid) == (status, paid)
    assert state.reason == ("approval" if status == "waiting" else None)
    if command == "upgrade":
        assert state.result == "new"


@pytest.mark.parametrize("command", ["cancel", "input"])
async def test_command_abandons_what_was_not_dispatched(make_host, bank, command):
    host = await make_host()
    run = await host.start(paying(Pay(bank.url), refund=Pay(bank.url)), 5)
    await run.settled()
    await COMMANDS[command](run, None)
    await run.settled()
    assert (await states(host), bank.posts) == (["abandoned", *["asking"] * (command == "input")], 0)


async def test_cancel_abandons_a_send_that_is_proved_not_to_have_landed(host, bank, clock):
    bank.script = ["lose request"]
    run = await host.start(paying(Pay(bank.url, settle=60), refund=Pay(bank.url)), 5)
    await waiting_for(run, "outcome")
    assert (await run.cancel(cleanup=False)).requested == ["cancel"]
    await clock.advance(61)
    assert ((await run.settled()).status, await states(host), bank.posts) == ("cancelled", ["abandoned"], 1)


async def test_equal_request_takes_over_the_receipt_in_every_later_generation(host, bank):
    run = await host.start(paying(Pay(bank.url), then=lambda ctx, pay: 1 / (ctx.generation // 3) and pay), 5)
    for _ in range(2):
        await run.settled()
        await run.change_input(5)
    assert (await run.result(), bank.posts, await states(host)) == ({"number": 1}, 1, ["applied"])


async def test_renamed_node_takes_over_the_receipt(host, bank):
    run = await host.start(paying(Pay(bank.url), then=stuck), 5)
    await run.settled()
    await run.upgrade(paying(Pay(bank.url), node="transfer", then=lambda transfer: transfer))
    assert (await run.result(), bank.posts) == ({"number": 1}, 1)


async def test_one_receipt_is_taken_over_only_once(host, bank):
    run = await host.start(paying(Pay(bank.url), then=stuck), 5)
    await run.settled()
    twice = paying(Pay(bank.url), node="first")
    twice.effect(Pay(bank.url), id="second")(lambda requirement: Payment(cents=requirement))
    await run.upgrade(twice)
    assert (await run.result(), bank.paid) == (Slip(number=2), [5, 5])


async def test_receipt_of_a_node_that_stands_is_not_taken_by_another(host, bank):
    def version(label):
        wf = paying(Pay(bank.url))
        wf.node(lambda: label, id="label")
        wf.node(stuck)
        wf.effect(Pay(bank.url), id="again")(lambda requirement: Payment(cents=requirement))
        return wf

    run = await host.start(version("old"), 5)
    await run.settled()
    await run.upgrade(version("new"))
    assert (await run.result(), bank.paid) == (Slip(number=2), [5, 5])


@pytest.mark.parametrize("change", ["request", "target", "adapter"])
async def test_different_request_needs_a_persons_approval_beside_the_earlier_one(host, bank, change):
    run = await host.start(paying(Pay(bank.url), then=stuck), 5)
    await run.settled()
    settings = {"target": {"target": "other"}, "adapter": {"name": "bank.card"}}.get(change, {})
    new = paying(Pay(bank.url, **settings), node="renamed")
    new.effect(Pay(bank.url, name="mail"), id="tell")(lambda: Payment(cents=0))
    await run.upgrade(new, input=7 if change == "request" else 5)
    effect = await host.effects.get((await waiting_for(run, "approval")).effect_id)
    assert (effect.earlier.request.cents, effect.earlier.receipt, bank.paid) == (5, Slip(number=1), [5])
    assert effect.earlier.id in effect.reason
    await host.effects.approve(effect.id)
    await run.result(timeout=10)
    assert bank.paid == [5, effect.request.cents, 0]


async def test_repeatable_adapter_simply_acts_anew(host, bank):
    run = await host.start(paying(Pay(bank.url, repeatable=True), then=stuck), 5)
    await run.settled()
    await run.change_input(5)
    await run.result()
    assert bank.paid == [5, 5]


async def test_charge_fail_refund_retry_charges_again_only_with_approval(host, bank):
    wf = paying(Pay(bank.url), refund=Pay(bank.url, name="bank.refund"), then=fails_once)
    run = await host.start(wf, 5)
    assert (statuses(await run.settled()), bank.paid) == (
        {"pay": "succeeded", "refund": "succeeded", "then": "failed"},
        [5, -5],
    )
    await run.retry()
    state = await waiting_for(run, "approval")
    assert (state.generation, bank.paid) == (2, [5, -5])
    await host.effects.approve(state.effect_id)
    await run.result()
    assert bank.paid == [5, -5, 5]
    assert len({entry["key"] for entry in bank.books}) == 3


async def test_second_refund_is_not_mistaken_for_the_first(host, bank):
    def fails():
        raise Failure("NO_STOCK")

    run = await host.start(paying(Pay(bank.url), refund=Pay(bank.url, name="bank.refund"), then=fails), 5)
    await run.settled()
    await run.retry()
    while (state := await run.settled()).reason == "approval":
        await host.effects.approve(state.effect_id)
    assert (state.status, bank.paid) == ("failed", [5, -5, 5, -5])


async def test_nothing_is_refunded_that_was_not_charged(host, bank):
    bank.script = ["refuse"]
    state = await (await host.start(paying(Pay(bank.url), refund=Pay(bank.url)), 5)).settled()
    assert (statuses(state), await states(host), bank.paid) == ({"pay": "failed", "refund": "skipped"}, ["failed"], [])


async def test_compensation_needs_authorization_too(make_host, bank):
    host = await make_host(authorize=lambda effect: Ask() if effect.request.cents < 0 else allow("*")(effect))
    run = await host.start(paying(Pay(bank.url), refund=Pay(bank.url), then=fails_once), 5)
    await host.effects.approve((await waiting_for(run, "approval")).effect_id)
    assert ((await run.settled()).error.code, bank.paid) == ("NO_STOCK", [5, -5])


async def test_key_follows_the_start_key_so_a_rebuilt_ledger_sends_the_same(tmp_path, bank):
    from remit.host import Host

    for name in "one.db", "two.db":
        async with Host(tmp_path / name, create=True, authorize=allow("*")) as host:
            for key in "order-1", None:
                await (await host.start(paying(Pay(bank.url)), 5, key=key)).result()
    keys = [entry["key"] for entry in bank.books]
    assert (keys[0] == keys[2], len(set(keys))) == (True, 3)
