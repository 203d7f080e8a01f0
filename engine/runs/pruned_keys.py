"""What outlives a run's record, so that a start key means one run for good."""

from collections.abc import Sequence
from datetime import UTC, datetime
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from ..errors import pruned
from ..ledger.database import Database
from ..ledger.records import RunRow
from ..ledger.schema import condemned, formats, spent_keys
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, among

TASKS = ""
"""The workflow under which tasks' keys are kept."""

_identities = WeakKeyDictionary[Database, str]()


class Pruned(RunRow):
    """All that is left of a run or a task with a key."""

    @property
    def account(self) -> str:
        whose = (
            f"is that of task {self.id}" if self.workflow == TASKS else f"of `{self.workflow}` is that of run {self.id}"
        )
        day = datetime.fromtimestamp((self.ended_ms or 0) / 1000, UTC).date()
        return f"The key {self.key!r} {whose}, which ended as {self.status} on {day} and has been pruned."


def spent(snapshot: Snapshot, workflow: str, keys: Sequence[str]) -> list[Pruned]:
    rows = snapshot.rows(_spent, workflow, list(keys)) if keys else []
    return [
        Pruned(number, id, workflow, "", key, 0, first_input, ended_ms, input, status=status, ended_ms=ended_ms)
        for _, key, number, id, status, ended_ms, first_input, input in rows
    ]


def unpruned(run: RunRow) -> RunRow:
    if isinstance(run, Pruned):
        raise pruned(run.account)
    return run


def require_uncondemned(snapshot: Snapshot, family: int) -> None:
    """With part of its history gone, a retry or a fork could repeat an action."""
    if snapshot.database.rows(_condemned, family):
        raise pruned("That run or task has ended, and is being pruned.")


def ledger_identity(snapshot: Snapshot) -> str:
    """Only a restore changes it, and none is made into a ledger that has had a keyed run or task."""
    if (database := snapshot.database) not in _identities:
        _identities[database] = database.rows(_identity)[0][0]
    return _identities[database]


@Statement
def _spent(workflow: Param, keys: Param) -> sa.ClauseElement:
    return sa.select(spent_keys).where(spent_keys.c.workflow == workflow, among(spent_keys.c.key, keys))


@Statement
def _condemned(family: Param) -> sa.ClauseElement:
    return sa.select(condemned).where(condemned.c.family == family)


@Statement
def _identity() -> sa.ClauseElement:
    return sa.select(formats.c.identity)
