"""A lead and two workers on one board, and a stranger from another scope."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from remit.delivery import allow
from remit.host import Host
from remit.owner import Board, Caller


@dataclass
class Team:
    host: Host
    workspace: Path
    lead: Board
    ann: Board
    bob: Board
    stranger: Board

    async def task(self, status="open", **opening):
        """A task that Ann has brought to this status, with one piece of evidence."""
        id = (await self.lead.open("a task", **opening)).id
        await self.ann.fact(id, "artifact", "made it", evidence_path="out.txt")
        if status != "open":
            await self.ann.claim(id)
        if status in ("submitted", "rejected", "accepted"):
            await self.ann.submit(id)
        if status == "rejected":
            await self.lead.reject(id, "not yet")
        if status == "accepted":
            await self.lead.accept(id)
        if status == "cancelled":
            await self.lead.cancel(id)
        return id


@pytest.fixture
async def team(ledger, tmp_path):
    (workspace := tmp_path / "workspace").mkdir()
    (workspace / "code.txt").write_text("one")
    async with Host(ledger, worker=False, authorize=allow("board.verify")) as host:
        callers = [Caller("s", "boss", lead=True, workspace=workspace), Caller("s", "ann"), Caller("s", "bob")]
        yield Team(host, workspace, *map(host.board, [*callers, Caller("other", "boss", lead=True)]))
