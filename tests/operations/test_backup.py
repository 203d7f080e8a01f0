"""A backup is whole and private, and a restored ledger sends nothing that the lost one had sent."""

import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from bank import Pay, paying
from kept import NOW, Killer, damage, dump, echo, fan, fill, finished
from remit.delivery import Allow, Ask, NotApplied, allow
from remit.engine import Retry, Schedule
from remit.host import Host, care
from stages import paying_stage, stage
from support import refused, sql, until, waiting_for

FENCING = ["fences", "restores", "workers"]


@pytest.fixture
def lost(tmp_path):
    care.migrate(path := str(tmp_path / "lost.db"), create=True)
    return path


@pytest.fixture
def file(tmp_path):
    (tmp_path / "backups").mkdir()
    return tmp_path / "backups" / "monday.db"


def sending(ledger, *workflows, **options):
    return Host(ledger, workflows=workflows, **{"authorize": allow("*"), **options})


async def test_every_row_survives_the_way_to_a_file_and_back(lost, empty_place, file, tmp_path):
    await fill(lost, tmp_path)
    rows = dump(lost, but=FENCING)
    assert care.backup(file, lost).runs == care.restore(file, empty_place).runs == len(rows["remit_runs"])
    assert dump(empty_place, but=FENCING) == rows
    care.backup(file, empty_place, overwrite=True)
    assert dump(file, but=FENCING) == rows
    assert (list(file.parent.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o600)
    assert damage(file) == damage(empty_place) == []
    async with Host(empty_place) as host:
        assert await (await host.open_task("new", 1, plan=[stage("new")])).result() == 2


async def test_backup_beside_a_busy_worker_is_of_one_moment(ledger, file):
    async with Host(ledger) as host:
        wf = fan()
        taking = asyncio.ensure_future(asyncio.to_thread(care.backup, file, ledger))
        for number in range(10_000):
            await (await host.start(wf, [number, -number])).result()
            if taking.done():
                break
        await taking
    assert damage(file) == []
    assert sql(str(file), "SELECT * FROM remit_workers") == []


async def test_nothing_is_written_over_unasked(ledger, lost, file):
    await finished(lost, echo(), [1])
    file.write_text("mine")
    with refused("E_FILE_EXISTS"):
        care.backup(file, lost)
    with refused("E_NOT_A_LEDGER"):
        care.restore(file, ledger)
    assert file.read_text() == "mine"
    with refused("E_INPUT"):
        care.backup(lost, lost, overwrite=True)
    with refused("E_STORAGE"):
        care.backup(file.parent / "absent" / "b.db", lost)
    with refused("E_NOT_FOUND"):
        care.restore(file.parent / "absent.db", ledger)

    care.backup(file, lost, overwrite=True)
    async with Host(ledger, workflows=[echo()]):
        with refused("E_WORKERS_ALIVE"):
            care.restore(file, ledger)
    care.restore(file, ledger)
    before = dump(ledger)
    with refused("E_NOT_EMPTY"):
        care.restore(file, ledger)
    assert dump(ledger) == before


async def test_numbers_of_pruned_runs_are_not_given_out_after_a_restore(lost, empty_place, file):
    (*_, last) = await finished(lost, echo(), range(5))
    care.prune(NOW, lost)
    care.backup(file, lost)
    care.restore(file, empty_place)
    care.backup(file, empty_place, overwrite=True)
    for ledger in empty_place, file:
        assert (await finished(ledger, echo(), [1]))[0].number > last.number


async def test_actions_sent_after_the_backup_are_found_and_not_sent_again(lost, empty_place, file, bank):
    pay = paying(Pay(bank.url), retry=Retry(attempts=0))
    many, plan = fan(pay), [stage("first"), paying_stage(Pay(bank.url))]

    async def start_with_keys(host):
        runs = [await host.start(pay, 10, key="k"), await host.start(many, [11, 12], key="k")]
        return [*runs, await host.open_task("keyed", 12, plan=plan, key="k")]

    async with Host(lost, worker=False) as host:
        ids = [(await host.start(pay, 1)).id, (await host.start(many, [2, 3])).id]
        task = (await host.open_task("t", 3, plan=plan)).id
        never_sent = await host.start(pay, 99)
        care.backup(file, lost)
        await never_sent.cancel()
    async with sending(lost, many, *plan) as host:
        work = [*[await host.run(id) for id in ids], await host.task(task), *await start_with_keys(host)]
        results = [await each.result() for each in work]
    assert sorted(bank.paid) == [1, 2, 3, 4, 10, 11, 12, 13]

    care.restore(file, empty_place)
    async with sending(empty_place, many, *plan) as host:
        work = [*[await host.run(id) for id in ids], await host.task(task), *await start_with_keys(host)]
        assert "restored from a backup taken at" in (await waiting_for(work[0], "fence")).error.message
        await host.effects.lift()
        for each in work:
            await until(lambda each=each: has_ended(each))
        assert [await each.result() for each in work] == results
        run = await host.run(never_sent.id)
        await until(lambda: has_ended(run))
        assert (await run.state()).nodes[0].attempts == 1
    assert sorted(bank.paid) == [1, 2, 3, 4, 10, 11, 12, 13, 99]


async def has_ended(work):
    return (await work.state()).status in ("succeeded", "accepted")


async def lose_a_send(lost, ledger, file, wf, **restoring):
    """The id of a run that the backup has queued, and that the lost ledger went on with."""
    async with Host(lost, worker=False) as host:
        id = (await host.start(wf, 5)).id
    care.backup(file, lost)
    async with sending(lost, wf) as host:
        await (await host.run(id)).result()
    care.restore(file, ledger, **restoring)
    async with Host(ledger, worker=False) as host:
        await host.effects.lift()
    return id


async def test_send_in_flight_as_the_backup_was_taken_is_found(lost, empty_place, file, bank):
    wf, bank.script = paying(Pay(bank.url)), ["hold"]
    async with sending(lost) as host:
        run = await host.start(wf, 5)
        await until(lambda: bank.posts)
        await asyncio.to_thread(care.backup, file, lost)
        bank.gate.set()
        slip = await run.result()
    care.restore(file, empty_place)
    async with sending(empty_place, wf) as host:
        assert await (await host.run(run.id)).result() == slip
    assert bank.posts == 1


async def test_adapter_that_cannot_look_goes_to_a_person(lost, empty_place, file, bank):
    wf = paying(Pay(bank.url, reconcile=None))
    id = await lose_a_send(lost, empty_place, file, wf)
    async with sending(empty_place, wf) as host:
        state = await (run := await host.run(id)).settled()
        assert (state.reason, state.error.code) == ("outcome", "E_RESTORED")
        assert state.next.startswith(f"remit resolve {state.effect_id}")
        await host.effects.resolve(state.effect_id, {"number": 1})
        await run.result()

        await (await host.start(wf, 6)).result()
        state = await (keyed := await host.start(wf, 7, key="new")).settled()
        assert state.error.code == "E_RESTORED"
        await host.effects.resolve(state.effect_id, NotApplied())
        await keyed.result()
        assert await asyncio.to_thread(care.end_caution, empty_place) == 1
        await (await host.start(wf, 8, key="newer")).result()
    assert bank.paid == [5, 6, 7, 8]


@pytest.mark.parametrize("trait", ["idempotent", "repeatable"])
async def test_adapter_that_may_repeat_sends_under_the_same_key(lost, tmp_path, file, bank, trait):
    wf = paying(Pay(bank.url, reconcile=None, **{trait: True}))
    id = await lose_a_send(lost, ledger := tmp_path / "new.db", file, wf)
    async with sending(ledger, wf) as host:
        await (await host.run(id)).result()
    first, second = bank.books
    assert first == second


async def test_lookup_comes_before_approval_and_waits_for_the_platform_to_settle(lost, ledger, file, bank, make_host):
    wf = paying(Pay(bank.url, settle=3600, idempotent=True))
    id = await lose_a_send(lost, ledger, file, wf)
    bank.lookups = "lagging"
    host = await make_host([wf], authorize=lambda _: Ask("large"))
    state = await waiting_for(run := await host.run(id), "outcome")
    await until(lambda: bank.looks > 1)
    bank.lookups = "true"
    await host.effects.reconcile(state.effect_id)
    await run.result()
    assert bank.posts == 1


async def test_caution_over_keys_ends_and_over_the_backups_runs_does_not(lost, ledger, file, bank, make_host, clock):
    wf = paying(Pay(bank.url))
    id = await lose_a_send(lost, ledger, file, wf, caution=timedelta(days=2))
    await clock.advance(timedelta(days=3))
    host = await make_host([wf], authorize=lambda _: Allow())
    await (await host.run(id)).result()
    looks = bank.looks
    await (await host.start(wf, 6, key="late")).result()
    assert (bank.paid, bank.looks) == ([5, 6], looks)


async def test_scheduled_times_are_in_doubt_up_to_the_lift(lost, ledger, file, bank, make_host, clock):
    wf = paying(Pay(bank.url))
    # Half a day from now, so that the test never straddles one of its times.
    daily = Schedule(wf, f"0 {(datetime.now(UTC).hour + 12) % 24} * * *", input=5, catch_up=True)
    async with Host(lost, schedules=[daily]) as host:
        await until(host.schedules)
    sql(lost, "UPDATE remit_schedules SET through_ms = through_ms - 86400000, next_ms = next_ms - 86400000")
    care.backup(file, lost)
    async with sending(lost, schedules=[daily]):
        await until(lambda: bank.paid)

    care.restore(file, ledger)
    await (await make_host(worker=False)).effects.lift()
    host = await make_host(schedules=[daily], authorize=allow("*"))
    await until(lambda: host.runs(status="succeeded"))
    assert (bank.paid, bank.looks) == ([5], 1)
    await clock.advance(timedelta(days=1))
    await until(lambda: len(bank.paid) == 2)
    assert bank.looks == 1


async def test_two_ledgers_share_no_key_of_a_stage_or_a_child(ledger, lost, bank):
    for each in ledger, lost:
        async with sending(each) as host:
            await (await host.open_task("t", 1, plan=[paying_stage(Pay(bank.url))], key="k")).result()
            await (await host.start(fan(paying(Pay(bank.url))), [2], key="k")).result()
    assert len({entry["key"] for entry in bank.books}) == 4


async def test_copy_leaves_one_ledger_that_acts(lost, empty_place, bank, tmp_path):
    wf = paying(Pay(bank.url, reconcile=None))
    async with Host(lost):
        with refused("E_WORKERS_ALIVE"):
            care.copy(empty_place, lost)
    async with Host(lost, worker=False) as host:
        id = (await host.start(wf, 5)).id
        await host.effects.fence(by="ann", reason="an audit")
    assert not care.copy(empty_place, lost).cautious
    assert dump(empty_place, but=FENCING) == dump(lost, but=FENCING)
    async with sending(lost, wf) as old, sending(empty_place, wf) as new:
        assert "has moved to" in (await waiting_for(await old.run(id), "fence")).error.message
        run = await new.run(id)
        assert "ann: an audit" in (await waiting_for(run, "fence")).error.message
        await new.effects.lift()
        await run.result()
    assert bank.paid == [5]
    assert care.copy(tmp_path / "second.db", lost).cautious


async def test_killed_backup_leaves_the_earlier_file(project, ledger, file):
    await finished(ledger, fan(), [[1, 2]])
    file.write_text("earlier")
    for _ in Killer(project).kills(f"care.backup({str(file)!r}, overwrite=True)", every=3 if "://" in ledger else 1):
        assert file.read_bytes() == b"earlier" or damage(file) == []
    assert dump(file, but=FENCING) == dump(ledger, but=FENCING)
    assert list(file.parent.iterdir()) == [file]


async def test_killed_restore_leaves_nothing_or_everything(bare_project, lost, empty_place, file):
    await finished(lost, fan(), [[1, 2]])
    care.backup(file, lost)
    call = f"care.restore({str(file)!r}, {empty_place!r})"
    tables = "pg_tables WHERE schemaname = current_schema()" if "://" in empty_place else "sqlite_master"
    for _ in Killer(bare_project).kills(call, every=3):
        if sql(empty_place, f"SELECT 1 FROM {tables}"):
            break
    assert dump(empty_place, but=FENCING) == dump(lost, but=FENCING)
    assert sql(empty_place, "SELECT raised_by FROM remit_fences WHERE lifted_ms IS NULL") == [("remit restore",)]


def test_commands_answer_in_json(bare_project, lost, empty_postgresql, file):
    assert bare_project.json(f"remit copy '{empty_postgresql}' --ledger {lost}")["next"].startswith(
        "remit fence --lift"
    )
    assert Path(bare_project.json(f"remit backup {file} --ledger '{empty_postgresql}'")["file"]) == file
    assert bare_project.json(f"remit restore {file} --caution soon", status=2)["code"] == "E_INPUT"


async def test_overwrite_replaces_a_backup_and_never_a_ledger(lost, file):
    care.backup(file, lost)
    await finished(lost, echo(), [1])
    before = dump(lost)
    with refused("E_INPUT", "not a backup"):
        care.backup(lost, file, overwrite=True)
    with refused("E_INPUT", "in use"):
        care.backup(f"{lost}-journal", lost)
    assert dump(lost) == before
    file.write_bytes(file.read_bytes()[:20_000])
    with refused("E_STORAGE", "The backup"):
        care.restore(file, file.with_name("new.db"))
    assert care.backup(file, lost, overwrite=True).runs == 1


def test_impossible_names_are_refused(lost, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with refused("E_STORAGE"):
        care.backup("x" * 300, lost)
    with refused("E_NOT_FOUND"):
        care.restore("x" * 300, "new.db")
    before = dump(lost)
    with refused("E_INPUT", "folder"):
        care.copy("nowhere/new.db", lost)
    with refused("E_INPUT", "mistyped URL") as refusal:
        care.copy("postgresql:/ann:hush@127.0.0.1/app", lost)
    assert ("hush" in str(refusal.value), dump(lost)) == (False, before)


def test_doctor_does_not_advise_lifting_the_fence_of_a_ledger_that_has_moved(lost, file):
    care.copy(file, lost)
    advice = [[each.next for each in care.doctor(place).findings if each.check == "fence"] for place in (lost, file)]
    assert (advice[0], "fence --lift" in advice[1][0]) == ([None], True)
