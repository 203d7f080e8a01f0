"""Values, JSON text, ids, cursors and the settings of time."""

import json
import math
import re
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import islice
from typing import Any

import pytest
from fuzz.fuzzing import REFUSED, any_texts, fuzz, json_of, json_values, made_of, numbers, or_refused, texts
from hypothesis import example
from hypothesis import strategies as st
from pydantic import BaseModel

from remit.engine import Retry, Schedule, Workflow
from remit.engine.codec import codec_of
from remit.engine.readback import Unfit, find_unstorable
from remit.host.cli.commands.care import _duration
from remit.host.json_text import parse_json
from remit.owner import Caller

echo = Workflow("echo")
echo.node(lambda requirement: requirement, id="echo")


def exactly(value):
    """Unlike `==`, this tells 1 from 1.0 and True, and 0.0 from -0.0."""
    return json.dumps(value, sort_keys=True)


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return list(map(reordered, value)) if isinstance(value, list) else value


@fuzz(json_values)
def test_stored_json_is_what_another_parser_reads_and_has_one_form(value):
    stored = codec_of(Any).encode(value)
    assert exactly(json.loads(stored.body)) == exactly(codec_of(Any).decode(stored.body)) == exactly(value)
    assert codec_of(Any).encode(reordered(value)) == stored


strangers = st.floats() | st.decimals() | st.binary() | st.dates() | st.frozensets(st.integers()) | any_texts


@fuzz(json_of(strangers | st.none(), keys=any_texts | st.integers() | st.booleans() | st.none()))
@example(Decimal("sNaN"))
def test_untyped_value_is_refused_unless_it_reads_back_the_same(value):
    try:
        body = codec_of(Any).encode(value).body
    except Unfit:
        return
    assert exactly(codec_of(Any).decode(body)) == exactly(value)


class Typed(BaseModel):
    price: Decimal
    at: datetime
    took: timedelta
    tags: set[str]
    by_day: dict[date, tuple[int, float]]


zones = st.integers(-1439, 1439).map(lambda minutes: timezone(timedelta(minutes=minutes)))
finite = st.floats(allow_nan=False, allow_infinity=False)


@fuzz(
    st.builds(
        Typed,
        price=st.decimals(allow_nan=False, allow_infinity=False),
        at=st.datetimes(datetime(2, 1, 1), datetime(9998, 1, 1), timezones=zones),  # noqa: DTZ001
        took=st.timedeltas(timedelta(days=-(10**8)), timedelta(days=10**8)),
        tags=st.sets(texts),
        by_day=st.dictionaries(st.dates(), st.tuples(st.integers(), finite)),
    ),
    cost=2,
)
def test_typed_value_reads_back_the_same(value):
    copy = codec_of(Typed).decode(codec_of(Typed).encode(value).body)
    assert (copy, str(copy.price), copy.at.utcoffset()) == (value, str(value.price), value.at.utcoffset())


@fuzz(json_values, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_json_that_a_person_writes_is_read_as_it_is(value, escaped, encoding):
    text = json.dumps(value, ensure_ascii=escaped, indent=1).encode(encoding)
    assert exactly(parse_json("It", text, "Mend it.")) == exactly(value)


JSON = "{", "}", "[", "]", ",", ":", '"a"', '"a":1', '"\\ud800"', "NaN", "1e999", "-0", "9" * 4300, "[" * 101, "]" * 101


@fuzz(made_of(*JSON) | st.binary())
@example("[" * 100_000)
def test_any_text_is_refused_as_json_or_can_be_stored(text):
    if (value := or_refused(parse_json, "It", text, "Mend it.")) is not REFUSED:
        assert json.loads(codec_of(Any).encode(value).body) == json.loads(text)


@fuzz(json_of(st.floats() | st.just(10**4299) | numbers | any_texts, keys=any_texts), st.sampled_from([0, 98, 99, 100]))
def test_json_is_refused_just_where_a_value_would_be(value, depth):
    text = "[" * depth + json.dumps(value) + "]" * depth
    assert (or_refused(parse_json, "It", text, "Mend it.") is REFUSED) == bool(find_unstorable(json.loads(text)))


@fuzz(json_values, texts.map("k{}".format) | any_texts, cost=5)
def test_value_and_key_survive_the_ledger(host, value, key):
    if (run := or_refused(host.start, echo, value, key)) is not REFUSED:
        assert exactly(run.result()) == exactly(value)
        assert (host.run(workflow="echo", key=key).id, run.state().key) == (run.id, key)


@fuzz(st.integers(0, 3), st.just("") | made_of("a", "b", "z", "2", "A", "%", "_", "\ud800", most=2), cost=3)
def test_prefix_finds_a_run_only_if_no_other_begins_so(host, length, more):
    ids = [state.id for state in host.runs()] or [run.id for run in host.start_many(echo, range(60))]
    prefix = ids[0][:length] + more
    matching = [id for id in ids if prefix and id.startswith(prefix)]
    found = or_refused(host.run, prefix)
    assert ([] if found is REFUSED else [found.id]) == (matching if len(matching) == 1 else [])


@fuzz(made_of("1", "0", "9" * 18, "-", "+", " ", ".", "e", "_", most=3), cost=3)
def test_any_cursor_gives_a_page_or_a_refusal(host, cursor):
    for listing in host.runs, host.effects.list, host.tasks:
        page = or_refused(listing, cursor=cursor)
        assert page == ([] if re.fullmatch("[0-9]{1,18}", cursor) else REFUSED)


@fuzz(st.integers(0, 22), st.integers(0, 2), made_of("1", "0", ".", "f", "9" * 19, most=2), cost=3)
def test_page_token_that_is_altered_is_refused(host, at, cut, put):
    board = host.board(Caller("s", "lead", lead=True))
    while not (first := board.page(limit=1).pagination).has_more:
        board.open("a task")
    token = first.page_token[:at] + put + first.page_token[at + cut :]
    page = or_refused(board.page, limit=1, cursor=first.next_cursor, page_token=token)
    assert (page is REFUSED) == (token != first.page_token)


amounts = st.integers(-1, 10**7).map(str) | made_of("1", "0", "-", ".", " ", "_", most=3)


@fuzz(st.builds(str.__add__, amounts, st.sampled_from([*"smhdwyM", "", "d\n"])))
def test_duration_is_refused_or_is_what_it_says(text):
    if (found := or_refused(_duration, "--older-than", text)) is not REFUSED:
        unit = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[text[-1]]
        assert found == timedelta(**{unit: int(text[:-1])})
        assert datetime.now(UTC) - found < datetime.now(UTC) + found + timedelta(1)


@fuzz(st.floats() | st.integers() | st.none() | texts)
@example(10**400)
def test_any_number_of_seconds_is_refused_or_usable(seconds):
    if (retry := or_refused(Retry, delay=seconds)) is not REFUSED:
        assert 0 <= retry.delay < math.inf


fields = st.sampled_from(["*", "*", "*", "2", "*/2", "1-3"])
odd_fields = made_of("*", "1", "0", "31", "/", "-", ",", "L", "W", "#", "mon", "feb", " ", odd="\0\xb2\u0663", most=3)
crons = st.builds(
    lambda usual, at, one: " ".join([*usual[:at], one, *usual[at:]]),
    st.lists(fields, min_size=4, max_size=4),
    st.integers(0, 4),
    fields | odd_fields,
)
names = made_of("Europe", "/", "Paris", "..", "UTC", "a" * 300, most=3)


@fuzz(crons, st.just("Australia/Lord_Howe") | names)
@example("\xb2 * * * *", "UTC")
def test_schedule_is_refused_or_goes_forward(cron, tz):
    if (schedule := or_refused(Schedule, echo, cron, tz)) is not REFUSED:
        # Just before the clocks go back there.
        moments = [start := datetime(2030, 4, 6, 14, 58, tzinfo=UTC), *islice(schedule.times_after(start), 5)]
        seconds = [moment.timestamp() for moment in moments]
        assert seconds == sorted(set(seconds))


@pytest.mark.parametrize("make", [Workflow, lambda id: Workflow("a").node(lambda: 1, id=id)], ids=["workflow", "node"])
@fuzz(made_of("a", "Z", "0", "_", ".", ":", "-", " ", "/", "a" * 127, most=3))
def test_id_is_taken_only_if_it_is_plain(make, id):
    is_plain = id.isascii() and id[:1].isalnum() and len(id) <= 128 and all(c.isalnum() or c in "_.:-" for c in id)
    assert (or_refused(make, id) is not REFUSED) == is_plain
