"""What is touched, swapped or pointed elsewhere voids a verification, and a host with no leave runs none."""

import pytest

from remit.host import Host
from remit.owner import Caller, Verification
from support import refused, sql


async def verified(team, command="true", files=("code.txt",)):
    id = await team.task("submitted", verification=Verification(command, files))
    return id, await team.ann.verify(id, command)


async def test_x4_host_that_was_given_no_authorizer_runs_nothing_and_leaves_no_receipt(team, ledger):
    id = await team.task("claimed", verification=Verification("touch ran", ["code.txt"]))
    async with Host(ledger, worker=False) as plain:
        with refused("E_VERIFICATION_CAPABILITY"):
            await plain.board(Caller("s", "ann")).verify(id, "touch ran")
    assert ((team.workspace / "ran").exists(), (await team.lead.detail(id)).receipts) == (False, [])


@pytest.fixture
def linked(team):
    """`link.txt` and `src/code.txt` both lead to `real/code.txt`, of which `twin/code.txt` is another name."""
    for folder in "real", "twin":
        (team.workspace / folder).mkdir()
    (team.workspace / "real/code.txt").write_text("one")
    (team.workspace / "twin/code.txt").hardlink_to(team.workspace / "real/code.txt")
    (team.workspace / "src").symlink_to("real")
    (team.workspace / "link.txt").symlink_to("real/code.txt")
    return ["link.txt", "src/code.txt"]


async def test_x10_each_mark_of_a_file_counts_though_its_text_is_the_same(team, linked):
    for command in [
        "touch -d 2001-01-01 real/code.txt",
        "chmod 600 real/code.txt; chmod 644 real/code.txt",
        "cp -p real/code.txt was; echo more >> real/code.txt; cp -p was real/code.txt",
        "ln -sf code.txt link.txt; ln -sf real/code.txt link.txt",
        "ln -sfn twin src",  # The same inode and times, by another real path.
    ]:
        _, receipt = await verified(team, command, files=linked)
        assert receipt.outcome == "changed", command
    _, receipt = await verified(team, "cat link.txt src/code.txt", files=linked)
    status, (mark, _) = (team.workspace / "link.txt").stat(), receipt.files
    assert (receipt.outcome, mark.size, mark.inode, mark.device) == ("passed", 3, status.st_ino, status.st_dev)


async def test_x11_file_that_is_redirected_within_the_workspace_is_refused(team, linked):
    id, _ = await verified(team, files=linked)
    (team.workspace / "src").unlink()
    (team.workspace / "src").symlink_to("twin")
    with refused("E_VERIFICATION_RECEIPT", "src/code.txt"):
        await team.lead.accept(id)


@pytest.mark.parametrize(("log", "other"), [("stdout", "stderr"), ("stderr", "stdout")])
async def test_x11_log_that_is_redirected_to_another_sound_one_is_refused(team, ledger, log, other):
    id, receipt = await verified(team, "echo one; echo two >&2")
    was, now = getattr(receipt, log).ref, getattr(receipt, other).ref
    sql(ledger, f"UPDATE remit_receipts SET {log} = replace({log}, '{was}', '{now}')")
    with refused("E_VERIFICATION_RECEIPT", log):
        await team.lead.accept(id)
