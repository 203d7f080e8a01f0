"""A reassignment stays within its scope and its status, and a board that PostgreSQL cannot serve refuses."""

from remit.engine.ledger import postgresql
from remit.host import Host
from remit.owner import Caller
from support import refused


async def test_b8_no_lead_reassigns_in_another_scope_or_a_task_that_is_closed(team):
    id = await team.task("rejected")
    before = await team.lead.detail(id)
    with refused("E_CROSS_RUN"):
        await team.stranger.claim(id, to="bob")
    assert await team.lead.detail(id) == before
    for status in "accepted", "cancelled":
        with refused("E_TERMINAL"):
            await team.lead.claim(await team.task(status), to="bob")

    await team.lead.claim(id, to="bob")
    with refused("E_CROSS_RUN"):
        await team.host.board(Caller("other", "bob")).submit(id)
    assert (await team.bob.submit(id)).status == "submitted"


async def test_b30_lock_that_postgresql_cannot_give_is_a_refusal(empty_postgresql, monkeypatch):
    import psycopg

    monkeypatch.setattr(postgresql, "LOCK_WAIT_SECONDS", 0.05)
    async with Host(empty_postgresql, create=True, worker=False) as host:
        board = host.board(Caller("s", "ann"))
        with psycopg.connect(empty_postgresql) as holder:
            holder.execute("LOCK TABLE remit_tasks IN EXCLUSIVE MODE")
            with refused("E_STORE_BUSY"):
                await board.open("t")
        assert (await board.stats()).open_tasks == 0
        assert (await board.open("t")).status == "open"


async def test_b30_database_with_no_ledger_is_refused_before_any_board_is_had(empty_place):
    with refused("E_NO_LEDGER"):
        await Host(empty_place, worker=False).__aenter__()
