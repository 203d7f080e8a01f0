"""Schedules fire once, at the right times."""

from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from remit.engine import Schedule, Workflow
from remit.host import Host
from support import refused

HOUR = timedelta(hours=1)


def ticker(hold=False):
    wf = Workflow("tick", input=datetime)
    wf.signal("go", when=lambda: hold)
    return wf


def hourly(wf, **options):
    return Schedule(wf, "0 * * * *", **{"input": lambda time: time, **options})


async def fired(host):
    return sorted(datetime.fromisoformat(state.input) for state in await host.runs())


@pytest.fixture
async def half_past(clock, remit_kit):
    """So that the real time of day decides nothing."""
    now = clock.now()
    remit_kit.clock.ahead_ms += (now.replace(minute=30) + HOUR - now) // timedelta(milliseconds=1)
    return clock.now().replace(second=0, microsecond=0)


@pytest.mark.parametrize(
    ("cron", "start", "times"),
    [
        ("30 2 * * *", "2027-03-13T12:00Z", ["2027-03-14T07:00Z", "2027-03-15T06:30Z"]),
        ("30 1 * * *", "2027-11-06T12:00Z", ["2027-11-07T05:30Z", "2027-11-08T06:30Z"]),
    ],
)
async def test_change_of_the_clocks_fires_once(make_host, clock, remit_kit, cron, start, times):
    remit_kit.clock.ahead_ms = (datetime.fromisoformat(start) - datetime.now(UTC)) // timedelta(milliseconds=1)
    schedule = Schedule(ticker(), cron, tz="America/New_York", input=lambda time: time)
    host = await make_host(schedules=[schedule])
    await clock.advance(48 * HOUR)
    assert await fired(host) == list(map(datetime.fromisoformat, times))


def test_host_that_starts_inside_the_repeated_hour_does_not_fire_it_again():
    schedule = Schedule(ticker(), "30 1 * * *", tz="America/New_York")
    (following,) = islice(schedule.times_after(datetime.fromisoformat("2027-11-07T06:10Z")), 1)
    assert following == datetime.fromisoformat("2027-11-08T06:30Z")


async def test_three_hosts_fire_once(make_host, clock, half_past):
    hosts = [await make_host(schedules=[hourly(ticker())]) for _ in range(3)]
    await clock.advance(3 * HOUR)
    assert await fired(hosts[0]) == [half_past + HOUR * (n + 0.5) for n in range(3)]
    (state,) = await hosts[1].schedules()
    assert (state.next_at, state.last_status, state.overdue) == (half_past + 3.5 * HOUR, "succeeded", False)


@pytest.mark.parametrize(("catch_up", "hours", "count"), [(False, 24, 0), (True, 24, 24), (True, 130, 130)])
async def test_downtime_follows_catch_up(make_host, clock, half_past, catch_up, hours, count):
    schedule = hourly(ticker(), catch_up=catch_up)
    async with make_host(schedules=[schedule]):
        pass
    await clock.advance(hours * HOUR)
    assert [state.overdue for state in await (await make_host(worker=False)).schedules()] == [True]
    host = await make_host(schedules=[schedule])
    await host.work(until_idle=True)
    runs = (await host.runs(limit=1000))[::-1]
    assert [datetime.fromisoformat(run.input) for run in runs] == [half_past + HOUR * (n + 0.5) for n in range(count)]
    assert [run.ended_at for run in runs] == sorted(run.ended_at for run in runs)
    await clock.advance(HOUR)
    assert len(await host.runs(limit=1000)) == count + 1


@pytest.mark.parametrize(
    ("overlap", "reasons"), [("skip", ["signal"]), ("queue", ["limit", "limit", "signal"]), ("allow", ["signal"] * 3)]
)
async def test_overlap(make_host, clock, half_past, overlap, reasons):
    host = await make_host(schedules=[hourly(ticker(hold=True), overlap=overlap)])
    await clock.advance(3 * HOUR)
    assert [state.reason for state in await host.runs()] == reasons
    assert (await host.schedules())[0].skipped == 3 - len(reasons)


async def test_input_that_cannot_be_made_is_shown_and_tried_again(make_host, clock, half_past):
    inputs = [KeyError("bug"), "not a time"]

    async def input(time):
        given = inputs.pop(0) if inputs else time
        if isinstance(given, Exception):
            raise given
        return given

    host = await make_host(schedules=[hourly(ticker(), input=input)])
    await clock.advance(half_past + HOUR / 2 - clock.now() + timedelta(seconds=1))
    assert "KeyError" in (await host.schedules())[0].error
    await clock.advance(30)
    assert (await fired(host), (await host.schedules())[0].error) == ([half_past + HOUR / 2], None)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Schedule(ticker(), "every day"), "not a cron expression"),
        (lambda: Schedule(ticker(), "0 0 30 2 *"), "not a cron expression"),
        (lambda: Schedule(ticker(), "0 0 * * *", tz="Mars/Olympus"), "no time zone"),
        (lambda: Schedule(ticker(), "0 0 * * *", tz="../etc"), "no time zone"),
        (lambda: Schedule("tick", "0 0 * * *"), "not a Workflow"),
        (lambda: hourly(ticker(), overlap="cancel"), "overlap"),
        (lambda: Host(schedules=[hourly(ticker()), hourly(ticker())]), "name="),
        (lambda: Host(schedules=hourly(ticker())), "a list"),
    ],
    ids=range(8),
)
def test_bad_schedule_is_refused(make, words):
    with refused("E_DEFINITION", words):
        make()
