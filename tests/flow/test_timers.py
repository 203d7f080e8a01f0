"""Sleep and signal nodes."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import BaseModel, field_validator

from remit.engine import RunFailed, Workflow
from support import Gate, kinds, refused, waiting_for

DAY = timedelta(days=1)


class Payment(BaseModel):
    cents: int

    @field_validator("cents")
    @classmethod
    def even(cls, cents):
        assert cents % 2 == 0
        return cents


def sleeper(days=3, first=1, calls=None):
    wf = Workflow("sleeper")
    wf.node(lambda: first, id="first")
    wf.sleep(lambda: (calls if calls is not None else []).append(1) or days * DAY, id="nap")
    wf.signal("end", when=lambda requirement: requirement == "hold")
    return wf


def paid(timeout=None, gate=None, first=1):
    wf = Workflow("paid")
    wf.node(lambda: gate.wait() if gate else first, id="first")
    wf.signal("paid", Payment, timeout=timeout)
    wf.signal("end", when=lambda requirement: requirement == "hold")
    return wf


async def test_sleep_outlasts_its_host_holds_no_slot_and_gives_the_time_that_it_woke(make_host, clock):
    calls = []
    async with make_host(concurrency=1) as host:
        runs = await host.start_many(wf := sleeper(calls=calls), [1, 2])
        states = [await waiting_for(run, "timer") for run in runs]
        assert (states[0].next, states[0].error, states[0].nodes[1].status) == (None, None, "waiting")
        assert abs(states[0].due_at - clock.now() - 3 * DAY) < timedelta(seconds=30)
        await host.work(until_idle=True)
    run = await (await make_host([wf])).run(runs[0].id)
    await clock.advance(2 * DAY)
    await run.pause()
    assert (await run.resume()).due_at == states[0].due_at
    await clock.advance(DAY)
    await run.result()
    assert timedelta(0) <= await run.output("nap") - states[0].due_at < timedelta(seconds=30)
    assert (calls, (await run.state()).nodes[1].attempts) == ([1, 1], 1)


@pytest.mark.parametrize(
    "when",
    [
        lambda: timedelta(0),
        lambda: -DAY,
        lambda: datetime(1, 1, 2, tzinfo=UTC),
        lambda: datetime.now(UTC) + DAY / 10**6,
    ],
)
async def test_short_or_past_sleep_needs_no_help(make_host, when):
    wf = Workflow("w")
    wf.sleep(when, id="nap")
    assert (await (await (await make_host()).start(wf)).result()).tzinfo


@pytest.mark.parametrize("when", [lambda: datetime(2030, 1, 1), lambda: None, lambda: "soon"])  # noqa: DTZ001
async def test_time_that_says_nothing_certain_is_refused(make_host, when):
    wf = Workflow("w")
    wf.sleep(when, id="nap")
    with pytest.raises(RunFailed, match="time to wake"):
        await (await (await make_host()).start(wf)).result()


@pytest.mark.parametrize(("new", "days"), [({}, 3), ({"first": 2}, 3), ({"days": 5}, 5)])
async def test_time_that_has_passed_counts_after_an_upgrade(make_host, clock, new, days):
    run = await (await make_host()).start(sleeper(), "hold")
    began = (await waiting_for(run, "timer")).due_at - 3 * DAY
    await clock.advance(2 * DAY)
    changed = sleeper(**new)
    changed.node(lambda: 1, id="more")
    await run.upgrade(changed)
    assert (await waiting_for(run, "timer")).due_at == began + days * DAY
    await clock.advance(4 * DAY)
    await waiting_for(run, "signal")
    await run.upgrade(sleeper(days=9, first=3))
    assert (await run.settled()).reason == "signal"
    await run.change_input("hold")
    await waiting_for(run, "timer")


async def test_signal_is_kept_until_its_wait_and_the_first_one_counts(make_host):
    gate = Gate()
    run = await (await make_host()).start(paid(gate=gate), "hold")
    for cents, key in (2, "a"), (4, "a"), (2, None), (6, "b"):
        await run.signal("paid", {"cents": cents}, key=key)
    gate.open()
    state = await run.settled()
    assert (await run.output("paid"), state.reason, state.next.split()[1:4]) == (
        Payment(cents=2),
        "signal",
        ["signal", run.id, "end"],
    )
    await run.signal("paid", Payment(cents=2))
    await run.signal("paid", Payment(cents=8), key="a")
    with refused("E_SIGNAL_LATE"):
        await run.signal("paid", Payment(cents=8))
    assert (await kinds(run)).count("signal.repeated") == 4
    await run.signal("end")
    assert await run.result() is None
    with refused("E_RUN_ENDED"):
        await run.signal("end")


async def test_wrong_signal_is_refused_with_or_without_the_code(make_host):
    run = await (await make_host()).start(paid())
    await run.settled()
    blind = await (await make_host(worker=False)).run(run.id)
    for sender in run, blind:
        with refused("E_INPUT", "cents"):
            await sender.signal("paid", {"cents": "many"})
        with refused("E_NOT_FOUND", "paid, end"):
            await sender.signal("first", 1)
    await blind.signal("paid", {"cents": 3})
    await blind.signal("paid", {"cents": 4})
    assert (await run.result(), (await kinds(run)).count("signal.refused")) == ({"cents": 4}, 1)


async def test_signal_times_out_as_none(make_host, clock):
    run = await (await make_host()).start(paid(timeout=DAY), "hold")
    assert (await run.settled()).due_at
    await clock.advance(DAY)
    assert (await run.settled()).nodes[1].status == "succeeded"
    with refused("E_SIGNAL_LATE"):
        await run.signal("paid", {"cents": 2})
    assert await run.output("paid") is None


async def test_signal_that_races_its_timeout_is_either_read_or_refused(make_host):
    host, sender = await make_host(), await make_host(worker=False)

    async def race(number):
        run = await host.start(paid(timeout=0.1))
        due_at = (await run.settled()).due_at or datetime.now(UTC)
        await asyncio.sleep((due_at - datetime.now(UTC)).total_seconds() + (number - 15) / 500)
        (answer,) = await asyncio.gather(
            (await sender.run(run.id)).signal("paid", {"cents": 2}), return_exceptions=True
        )
        return getattr(answer, "code", "taken"), str(await run.result())

    fates = set(await asyncio.gather(*map(race, range(30))))
    assert fates <= {("taken", "{'cents': 2}"), ("E_SIGNAL_LATE", "None"), ("E_RUN_ENDED", "None")}


async def test_signal_carries_over_an_upgrade_and_not_over_new_input(make_host):
    run = await (await make_host()).start(paid(), "hold")
    await run.signal("paid", {"cents": 2})
    await run.settled()
    await run.upgrade(paid(first=2))
    assert "end" in (await run.settled()).next.split()
    await run.change_input("other")
    assert "paid" in (await run.settled()).next.split()
    await run.signal("paid", {"cents": 2})
    assert await run.result() == {"cents": 2}
