"""Every release opens the ledger in `tests/kept_ledger`, finds its work as it was left, and finishes it."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from kept_ledger import shop
from kept_ledger.world import Assessor, World

from remit.delivery import NotApplied
from remit.host import Host, care
from remit.owner import RepairStage
from support import PATIENCE, until, waiting_for

KEPT = Path(shop.__file__).parent
WAITS = ["retry", "timer", "children", "resource", "limit", "signal", "input", "approval", "outcome", "drain"]
WAITS += ["fence", "recovery", "budget", "version"]
IN_FLIGHT = ["running", "process", "holder", "conversation", "sent", "unsent"]
RUNS = {
    **{reason: ("waiting", reason) for reason in WAITS},
    **dict.fromkeys(IN_FLIGHT, ("running", None)),
    "upgrade": ("waiting", "version"),
    "paused": ("paused", None),
    "queued": ("queued", None),
    "succeeded": ("succeeded", None),
}
TASKS = {"confirmation": "confirmation", "answer": "input", "repair": "decision"}


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "kept.db")) as database:
        database.executescript((KEPT / "ledger.sql").read_text(encoding="utf-8"))
        database.execute("PRAGMA journal_mode = WAL")
    return path


@pytest.fixture(params=["sqlite", "postgresql"])
def kept(request, file):
    care.migrate(file)
    return str(file) if request.param == "sqlite" else request.getfixturevalue("empty_postgresql")


async def by_key(host):
    return {state.key: state for state in await host.runs() if state.key in RUNS}


async def assert_as_it_was_left(host):
    states = await by_key(host)
    assert {key: (state.status, state.reason) for key, state in states.items()} == RUNS
    assert {key for key, state in states.items() if state.worker_gone} == {*IN_FLIGHT, "drain"}
    digests = {(workflow.id, workflow.version): workflow.digest for workflow in (*shop.WORKFLOWS, shop.old)}
    for state in await host.runs():
        assert state.digest == digests[state.workflow, state.version], f"The digest of {state.workflow} has changed."
    assert (states["input"].question, states["conversation"].usage.calls) == ("Was it insured?", 1)
    assert "the tape has run out" in states["recovery"].error.traceback
    assert {effect.request["id"]: effect.state for effect in await host.effects.list()} == {
        "succeeded": "applied",
        "sent": "dispatched",
        "unsent": "dispatched",
        "outcome": "unknown",
        "resource": "prepared",
        "fence": "prepared",
        "approval": "asking",
    }
    assert {key: (await (await host.task(key=key)).state()).reason for key in TASKS} == TASKS


async def test_kept_ledger_is_opened_and_finished_with_nothing_done_twice(file, kept):
    if moved := kept != str(file):
        care.copy(kept, file)
    async with Host(kept, worker=False) as host:
        await assert_as_it_was_left(host)
        if moved:
            await host.effects.lift("*")

    world = World(**json.loads((KEPT / "world.json").read_text()))
    options = {"deps": world, "authorize": shop.authorize, "model": Assessor(world)}
    async with Host(kept, workflows=shop.WORKFLOWS, **options) as host:
        runs = {key: await host.run(state.id) for key, state in (await by_key(host)).items()}

        async def left_to_a_person(key, reason):
            async def look():
                state = await runs[key].settled(PATIENCE)
                return state if state.reason == reason else None

            return await until(look)

        for key in "retry", "timer", "children", "limit", "queued", "running", "holder", "conversation", "sent":
            await runs[key].result(PATIENCE)
        await runs["signal"].signal("released", datetime(2021, 1, 1, tzinfo=UTC))
        await runs["paused"].resume()
        await runs["input"].answer("Yes.")
        await runs["budget"].top_up()
        await runs["recovery"].retry()
        await runs["upgrade"].upgrade(shop.new)
        await host.effects.lift("post")
        await host.effects.approve((await left_to_a_person("approval", "approval")).effect_id)
        await host.effects.resolve((await left_to_a_person("outcome", "outcome")).effect_id, shop.Slip(order="outcome"))
        # Nothing here can prove that a process on another machine has ended.
        await host.effects.resolve((await left_to_a_person("unsent", "outcome")).effect_id, NotApplied())
        await waiting_for(runs["process"], "drain")
        await runs["process"].retry()

        confirmation, answer, repair = [await host.task(key=key) for key in TASKS]
        await confirmation.confirm()
        await answer.answer("To the harbour.")
        await repair.decide(RepairStage())
        for _ in "advance", "complete":
            assert (await repair.settled(PATIENCE)).reason == "decision"
            await repair.decide()
        sold = "confirmation", "answer", "repair wrapped"
        for task, order in zip((confirmation, answer, repair), sold, strict=True):
            assert await task.result(PATIENCE) == f"{order}: {shop.PLEASANTRY}"

        await left_to_a_person("version", "version")
        async with Host(kept, workflows=[shop.old], **options):
            await until(lambda: any(order == "version" for order, _ in world.sent))
            for key, run in runs.items():
                assert await run.result(PATIENCE) == f"{key}: {shop.PLEASANTRY}"
        assert {state.status for state in await host.runs()} == {"succeeded"}
        assert (await host.start(shop.plain, "succeeded", key="succeeded")).id == runs["succeeded"].id

    assert sorted(order for order, _ in world.sent) == sorted([*RUNS, *sold, "children 1", "children 2", "children 3"])
    assert sorted(world.done) == sorted(set(world.done))
    assert [finding.message for finding in care.doctor(kept).findings if finding.level == "damage"] == []


def test_kept_ledger_names_no_real_path_machine_or_day(file):
    data = file.read_bytes()
    assert re.findall(rb"""["'\s]/\w+/[\w/.-]*""", data) == []
    assert set(re.findall(rb'"name":"(\w+)","(?:namespace|serial)"', data)) == {b"till"}
    times_ms = re.findall(r"\b1\d{12}\b", (KEPT / "ledger.sql").read_text(encoding="utf-8"))
    assert {datetime.fromtimestamp(int(ms) / 1000, UTC).year for ms in times_ms} == {2020}
