"""Keys for rows that have none of their own: from what the rows hold, how often they have been run, and position."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from ....engine.ledger.schema import commands, runs
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, insert
from ....engine.ledger.transaction import Transaction
from ....engine.limits import PAGE_MAX
from ....engine.runs.starting import by_keys

_PREFIX = "each:"
_CLOSE = insert(commands, ("id", "content", "answer"), on_conflict="keep")


@dataclass(frozen=True)
class Round:
    """One running of some rows. Two commands that start together choose the same, and so share their runs."""

    workflow: str
    digest: str
    number: int
    is_new: bool = False
    """It is yet to start."""

    @classmethod
    def choose(cls, snapshot: Snapshot, workflow: str, refs: Sequence[str], *, new: bool) -> "Round":
        last = cls(workflow, hashlib.sha256("".join(refs).encode()).hexdigest()[:20], 0)
        while by_keys(snapshot, workflow, (following := replace(last, number=last.number + 1)).keys([0])):
            last = following
        if last.number and not (new or last._is_over(snapshot, len(refs))):
            return last
        return replace(following, is_new=True)

    def keys(self, positions: Sequence[int]) -> list[str]:
        return [f"{_PREFIX}{self.digest}:{self.number}:{position + 1}" for position in positions]

    def close(self, tx: Transaction) -> None:
        """Until then, a call may be that of someone who was cut off before the results, and must repeat nothing."""
        tx.queue(_CLOSE, (self._command_id, self.digest, "null"))

    @property
    def _command_id(self) -> str:
        return f"each:{self.workflow}:{self.digest}:{self.number}"

    def _is_over(self, snapshot: Snapshot, count: int) -> bool:
        pages = (self.keys(range(first, min(count, first + PAGE_MAX))) for first in range(0, count, PAGE_MAX))
        found = (run for page in pages for run in by_keys(snapshot, self.workflow, page).values())
        return bool(snapshot.rows(_closed, self._command_id)) and all(run.ended_ms for run in found)


def earlier_runs(snapshot: Snapshot, workflow: str, inputs: Sequence[str]) -> dict[str, str]:
    """For each of these inputs that a row of any round has had, that row's run. It reads all the workflow's runs."""
    wanted = set(inputs)
    return {input: id for input, id in snapshot.rows(_of_rounds, workflow) if input in wanted}


@Statement
def _of_rounds(workflow: Param) -> sa.ClauseElement:
    of_a_round = sa.func.substr(runs.c.key, 1, len(_PREFIX)) == _PREFIX
    return sa.select(runs.c.input, runs.c.id).where(runs.c.workflow == workflow, of_a_round).order_by(runs.c.number)


@Statement
def _closed(id: Param) -> sa.ClauseElement:
    return sa.select(commands.c.id).where(commands.c.id == id)
