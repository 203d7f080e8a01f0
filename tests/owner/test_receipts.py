"""A verified task is accepted only on what the host saw its command do."""

import asyncio
import hashlib
import os
import shutil
import signal
import time

import psutil
import pytest

from remit.delivery import Allow, Ask, Deny
from remit.engine import ProcessTimeout
from remit.engine.ledger.writer import Crash
from remit.engine.supervisor import Supervised
from remit.host import Host
from remit.owner import Caller, Verification
from support import refused, sql, until, wait_until

SLEEPER = "test -e pid || { sleep 60 & echo $! > new; mv new pid; wait; }"
GATED = "trap 'exit 1' TERM; touch began; until test -e go; do sleep 0.01; done"


async def claimed(team, command, files=("code.txt",)):
    return await team.task("claimed", verification=Verification(command, files))


async def verified(team, command="echo fine", **more):
    id = await claimed(team, command, **more)
    receipt = await team.ann.verify(id, command)
    await team.ann.submit(id)
    return id, receipt


async def sleeper(team):
    await until((team.workspace / "pid").exists)
    return psutil.Process(int((team.workspace / "pid").read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_only_the_lead_fixes_a_command_and_files_inside_the_workspace(team, tmp_path):
    with refused("E_NOT_LEAD"):
        await team.ann.open("t", verification=Verification("true", ["code.txt"]))
    (tmp_path / "outside").write_text("x")
    (team.workspace / "link").symlink_to(tmp_path / "outside")
    (team.workspace / "loop").symlink_to("loop")
    os.mkfifo(team.workspace / "pipe")
    with (team.workspace / "huge").open("wb") as huge:
        huge.truncate(256 * 2**20 + 1)
    names = "huge", "missing", ".", "../outside", "link", "loop", "pipe", str(team.workspace / "code.txt"), "a\0", 5
    bad = [{"files": [name]} for name in names] + [{"files": []}, {"files": "code.txt"}, {"cwd": "/"}]
    for wrong in [*bad, {"command": " "}, {"command": ["true"]}]:
        with refused("E_VERIFICATION_POLICY"):
            await team.lead.open("t", verification={"command": "true", "files": ["code.txt"]} | wrong)
    assert (await team.lead.stats()).open_tasks == 0


async def test_only_the_claimant_runs_exactly_the_fixed_command(team):
    id, leads = await claimed(team, "echo  a"), await team.task(verification=Verification("echo  a", ["code.txt"]))
    await team.lead.claim(leads)
    for board, task in (team.bob, id), (team.lead, id), (team.lead, leads):
        with refused("E_VERIFICATION_ROLE"):
            await board.verify(task, "echo  a")
    for command in "echo a", "echo  a ", None:
        with refused("E_VERIFICATION_COMMAND"):
            await team.ann.verify(id, command)
    for timeout in 0, 0.0009, 120.1, "5", float("nan"):
        with refused("E_INPUT"):
            await team.ann.verify(id, "echo  a", timeout)
    with refused("E_VERIFICATION_POLICY"):
        await team.ann.verify(await team.task("claimed"), "true")
    await team.ann.cancel(id)
    with refused("E_TERMINAL"):
        await team.ann.verify(id, "echo  a")
    assert (await team.lead.detail(id)).receipts == []


async def test_command_runs_only_on_the_authorizers_allow(team):
    id, asked = await claimed(team, "touch ran"), []

    async def later(effect):
        asked.append(effect)
        return Allow()

    refusing = [Host().settings.authorize, lambda _: Ask(), lambda _: Deny(), lambda _: True, lambda _: Allow]
    for team.host.settings.authorize in [*refusing, lambda _: 1 / 0]:
        with refused("E_VERIFICATION_CAPABILITY", "--allow board.verify"):
            await team.ann.verify(id, "touch ran")
    assert not (team.workspace / "ran").exists()
    team.host.settings.authorize = later
    assert (await team.ann.verify(id, "touch ran")).passed
    (effect,) = asked
    assert (effect.adapter, effect.task_id) == ("board.verify", id)
    assert {"command": "touch ran", "cwd": str(team.workspace), "timeout": 60}.items() <= effect.request.items()


async def test_receipt_holds_what_ran_and_is_enough_to_accept(team, monkeypatch):
    monkeypatch.setenv("API_KEY", "hush")
    command = 'cat code.txt; printf "[$API_KEY]\\0" >&2'
    id = (await team.lead.open("t", verification=Verification(command, ["code.txt"]))).id
    await team.ann.claim(id)
    given = await team.ann.verify(id, command, timeout=120)
    assert (given.passed, given.stdout_tail, given.stderr_tail) == (True, "one", "[]\0")
    (receipt,) = (await team.lead.detail(id)).receipts
    assert (receipt.by, receipt.generation, receipt.command, receipt.cwd) == ("ann", 1, command, str(team.workspace))
    assert receipt.started_at <= receipt.ended_at
    assert receipt.stdout.sha256 == receipt.files[0].sha256 == hashlib.sha256(b"one").hexdigest()
    assert (receipt.stderr.sha256, receipt.stderr.bytes) == (hashlib.sha256(b"[]\0").hexdigest(), 3)
    assert (receipt.stdout.bytes, await team.host.artifact(receipt.stdout.ref)) == (3, "one")
    await team.ann.submit(id)
    accepted = await team.lead.accept(id)
    assert (accepted.execution_verified, accepted.evidence_basis.receipt_id) == (True, receipt.id)
    assert (await team.lead.detail(id)).warnings == []


async def test_only_exit_zero_with_whole_output_and_untouched_files_passes(team):
    outcomes = {
        "exit 3": "failed",
        "kill -9 $$": "killed",
        "head -c 1100000 /dev/zero; head -c 1100000 /dev/zero >&2": "incomplete",
        r"head -c 800000 /dev/zero | LC_ALL=C tr '\0' '\377'": "incomplete",
        "cp -p code.txt was; echo two > code.txt; cp -p was code.txt": "changed",
        "cp -p code.txt twin; mv twin code.txt": "changed",
    }
    for command, outcome in outcomes.items():
        id, receipt = await verified(team, command)
        assert (receipt.outcome, receipt.passed) == (outcome, False)
        assert receipt.stdout.bytes + receipt.stderr.bytes <= 2 * 2**20
        with refused("E_VERIFICATION_RECEIPT", outcome):
            await team.lead.accept(id)
    id = await claimed(team, "sleep 60")
    assert (await team.ann.verify(id, "sleep 60", timeout=0.001)).outcome == "timeout"
    await team.ann.submit(id)
    with refused("E_VERIFICATION_RECEIPT", "timeout"):
        await team.lead.accept(id)


async def test_only_the_latest_receipt_of_this_generation_counts_and_no_fact_stands_in(team):
    command = "test ! -e broken"
    id = await claimed(team, command)
    await team.ann.fact(id, "artifact", "the tests pass", "log.txt", confidence="CONFIRMED")
    await team.ann.submit(id)
    with refused("E_VERIFICATION_RECEIPT", "not been verified"):
        await team.lead.accept(id)
    assert (await team.ann.verify(id, command)).passed
    (team.workspace / "broken").touch()
    await team.ann.verify(id, command)
    (team.workspace / "broken").unlink()
    with refused("E_VERIFICATION_RECEIPT", "failed"):
        await team.lead.accept(id)
    assert (await team.ann.verify(id, command)).passed
    await team.lead.reject(id, "again")
    await team.lead.claim(id, to="bob")
    await team.bob.submit(id)
    with refused("E_VERIFICATION_RECEIPT", "rejected since"):
        await team.lead.accept(id)
    with refused("E_VERIFICATION_ROLE"):
        await team.ann.verify(id, command)
    assert (await team.bob.verify(id, command)).generation == 2
    assert (await team.lead.accept(id)).execution_verified


async def test_accept_reads_the_files_again(team, tmp_path):
    code = team.workspace / "code.txt"

    def redirect():
        shutil.move(code, tmp_path / "moved")
        code.symlink_to(tmp_path / "moved")

    for change in lambda: code.write_text("two"), code.unlink, redirect:
        code.write_text("one")
        id, _ = await verified(team)
        change()
        with refused("E_VERIFICATION_RECEIPT", "code.txt"):
            await team.lead.accept(id)
    with refused("E_VERIFICATION_POLICY"):
        await team.ann.verify(id, "echo fine")


async def test_accept_reads_the_logs_and_the_receipt_again(team, ledger):
    damages = {
        "UPDATE remit_artifacts SET body = '\"forged\"'": "log",
        "DELETE FROM remit_artifacts": "log",
        "UPDATE remit_receipts SET stdout = stderr || ' ', author = 'bob'": "claimant",
        "UPDATE remit_receipts SET verification = replace(verification, 'fine', 'else')": "another command",
    }
    for damage, word in damages.items():
        id, _ = await verified(team)
        sql(ledger, damage)
        with refused("E_VERIFICATION_RECEIPT", word):
            await team.lead.accept(id)


async def test_receipt_that_lacks_a_field_cannot_be_stored_as_passed(team, ledger):
    await verified(team)
    for column in "stdout", "stderr", "exit_code", "ended_ms":
        with pytest.raises(Exception, match=r"passed_is_whole|ended_unless_pending"):
            sql(ledger, f"UPDATE remit_receipts SET {column} = NULL")


async def test_ledger_in_a_linked_folder_is_fine(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    (tmp_path / "code.txt").touch()
    async with Host(tmp_path / "alias" / "ledger.db", create=True, worker=False, authorize=lambda _: Allow()) as host:
        lead, ann = host.board(Caller("s", "boss", lead=True, workspace=tmp_path)), host.board(Caller("s", "ann"))
        id = (await lead.open("t", verification=Verification("echo fine", ["code.txt"]))).id
        await ann.claim(id)
        await ann.verify(id, "echo fine")
        await ann.submit(id)
        assert (await lead.accept(id)).execution_verified


async def test_command_does_not_start_unless_its_pending_receipt_is_stored(team, ledger):
    id = await claimed(team, "touch ran")
    sql(ledger, "ALTER TABLE remit_receipts RENAME COLUMN started_ms TO away")
    with pytest.raises(Exception, match="started_ms"):
        await team.ann.verify(id, "touch ran")
    assert not (team.workspace / "ran").exists()


async def test_linked_workspace_and_links_within_it_are_fine(team, tmp_path):
    (tmp_path / "alias").symlink_to(team.workspace)
    (team.workspace / "link").symlink_to("code.txt")
    team.lead = team.host.board(Caller("s", "boss", lead=True, workspace=bytes(tmp_path / "alias")))
    id, _ = await verified(team, files=["link"])
    assert (await team.lead.accept(id)).execution_verified


async def test_waiver_accepts_without_verifying_and_detail_keeps_the_last_ten(team):
    id = await claimed(team, "true")
    for number in range(11):
        await team.lead.reject(id, "again") if number else None
        await team.ann.claim(id)
        await team.ann.verify(id, "true")
        await team.ann.submit(id)
        assert not (await team.lead.accept(id, waiver=f"waiver {number}")).execution_verified
    task = await team.lead.detail(id)
    assert (len(task.receipts), len(task.waivers), task.waivers[0].reason) == (10, 10, "waiver 10")
    assert not task.execution_verified


async def test_receipt_is_pending_while_the_command_runs_and_a_cancel_ends_it(team):
    id = await claimed(team, SLEEPER)
    verifying = asyncio.create_task(team.ann.verify(id, SLEEPER))
    process = await sleeper(team)
    await team.ann.submit(id)
    with refused("E_VERIFICATION_RECEIPT", "pending"):
        await team.lead.accept(id)
    verifying.cancel()

    async def aborted():
        return (await team.lead.detail(id)).receipts[0].outcome == "aborted"

    await until(aborted)
    assert is_gone(process)
    with refused("E_VERIFICATION_RECEIPT", "aborted"):
        await team.lead.accept(id)


async def test_second_verification_aborts_the_first_however_it_exits(team):
    command = f"trap 'exit 0' TERM; {SLEEPER}"
    id = await claimed(team, command)
    first = asyncio.create_task(team.ann.verify(id, command))
    process = await sleeper(team)
    assert (await team.ann.verify(id, command)).passed
    assert is_gone(process)
    receipt = await first
    assert (receipt.outcome, receipt.passed) == ("aborted", False)
    await team.ann.submit(id)
    assert (await team.lead.accept(id)).execution_verified


async def test_refused_verification_leaves_the_running_one_alone(team, ledger):
    id, asked, answer = await claimed(team, GATED), asyncio.Event(), asyncio.Event()

    async def slowly(_):
        asked.set()
        await answer.wait()
        return Allow()

    async with Host(ledger, worker=False, authorize=slowly) as host:
        stale = asyncio.create_task(host.board(team.ann.caller).verify(id, GATED))
        await until(asked.is_set)
        await team.ann.submit(id)
        await team.lead.reject(id, "Bob's turn")
        await team.lead.claim(id, to="bob")
        running = asyncio.create_task(team.bob.verify(id, GATED))
        await until((team.workspace / "began").exists)
        answer.set()
        with refused("E_VERIFICATION_ROLE"):
            await stale
    (team.workspace / "code.txt").unlink()
    with refused("E_VERIFICATION_POLICY"):
        await team.bob.verify(id, GATED)
    (team.workspace / "go").touch()
    receipt = await running
    assert (receipt.outcome, receipt.exit_code) == ("changed", 0)


async def test_next_follows_what_became_of_the_task_meanwhile(team):
    id = await claimed(team, GATED)
    running = asyncio.create_task(team.ann.verify(id, GATED))
    await until((team.workspace / "began").exists)
    await team.lead.cancel(id)
    (team.workspace / "go").touch()
    assert "is now cancelled" in (await running).next


async def test_shell_that_cannot_start_leaves_an_unstarted_receipt(team, monkeypatch):
    monkeypatch.setenv("PATH", str(team.workspace))
    id, receipt = await verified(team)
    assert (receipt.outcome, receipt.exit_code) == ("unstarted", None)
    assert "FileNotFoundError" in receipt.stderr_tail
    with refused("E_VERIFICATION_RECEIPT", "unstarted"):
        await team.lead.accept(id)


async def test_accept_sees_a_change_made_while_it_waited_to_write(team):
    id, _ = await verified(team)
    writer = team.host.opened.ledger.writer
    submit = writer.submit

    def after_a_change(*arguments, **options):
        (team.workspace / "code.txt").write_text("two")
        return submit(*arguments, **options)

    writer.submit = after_a_change
    with refused("E_VERIFICATION_RECEIPT", "code.txt"):
        await team.lead.accept(id)


class SlowKeeper:
    """It enrols a process only once that has ended, and `seconds` more have passed."""

    def __init__(self, seconds=0):
        self.seconds = seconds

    def add_process(self, tree):
        if tree.leader:
            wait_until(lambda: tree.leader.state() == "dead")
            time.sleep(self.seconds)

    def remove_process(self, tree, result):
        pass

    def is_unwanted(self):
        return False


def test_deadline_holds_while_the_keeper_blocks_and_spares_a_command_that_met_it():
    with pytest.raises(ProcessTimeout):
        Supervised(["sh", "-c", "trap 'exit 0' TERM; sleep 60 & wait"], timeout=0.001).run(SlowKeeper())
    assert Supervised(["true"], timeout=0.5).run(SlowKeeper(0.5)).returncode == 0


async def test_receipt_stays_pending_if_its_result_cannot_be_stored(team, ledger):
    def crash(moment, tx):
        if tx.artifacts:
            raise Crash

    id = await claimed(team, "true")
    host = Host(ledger, worker=False, authorize=lambda _: Allow())
    host.settings.probe = crash
    async with host:
        with refused("E_CRASHED"):
            await host.board(team.ann.caller).verify(id, "true")
    assert [receipt.outcome for receipt in (await team.lead.detail(id)).receipts] == ["pending"]


@pytest.mark.parametrize("ending", ["kill", "terminate"])
async def test_host_that_dies_leaves_no_command_beside_a_later_one(team, project, ending):
    id, other = await claimed(team, SLEEPER), await claimed(team, "true")
    project.write(
        "verify.py",
        f"""
        import asyncio
        from remit.delivery import allow
        from remit.host import Host
        from remit.owner import Caller

        async def main():
            async with Host(worker=False, authorize=allow("board.verify")) as host:
                await host.board(Caller("s", "ann")).verify({id}, {SLEEPER!r})

        asyncio.run(main())
        """,
    )
    host = project.spawn("python verify.py")
    process = await sleeper(team)
    getattr(host, ending)()
    await until(lambda: host.poll() is not None)
    assert is_gone(process) == (ending == "terminate")
    assert (await team.ann.verify(other, "true")).passed
    assert is_gone(process)
    (receipt,) = (await team.lead.detail(id)).receipts
    assert receipt.outcome == ("pending" if ending == "kill" else "aborted")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
async def test_signal_to_a_blocking_host_aborts_its_command(team, project, ending):
    id = await claimed(team, SLEEPER)
    project.write(
        "verify.py",
        f"""
        import signal
        from remit.delivery import allow
        from remit.host import BlockingHost
        from remit.owner import Caller

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with BlockingHost(worker=False, authorize=allow("board.verify")) as host:
            host.board(Caller("s", "ann")).verify({id}, {SLEEPER!r})
        """,
    )
    host = project.spawn("python verify.py")
    process = await sleeper(team)
    host.send_signal(ending)
    await until(lambda: host.poll() is not None)
    assert is_gone(process)
    assert [receipt.outcome for receipt in (await team.lead.detail(id)).receipts] == ["aborted"]
