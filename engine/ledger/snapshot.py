"""Read the ledger as it stands at one moment."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from ..artifacts import Artifact
from ..errors import pruned
from .database import Database
from .records import RunRow, Step
from .schema import artifacts, runs, steps
from .sql import Param, Statement, among


class Snapshot:
    def __init__(self, database: Database, wall_ms: int, ahead_ms: int) -> None:
        self.database = database
        self.wall_ms = wall_ms
        """The database's own time, which leases follow."""
        self.now_ms = wall_ms + ahead_ms
        """The time that runs live in, which a test's clock can put forward."""

    def rows(self, statement: Statement, *arguments: object) -> list[Any]:
        return self.database.rows(statement, *arguments)

    def column(self, statement: Statement, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(statement, *arguments)]

    def runs(self, statement: Statement, *arguments: object) -> list[RunRow]:
        """The runs that a statement selects whole."""
        return [RunRow(*row) for row in self.rows(statement, *arguments)]

    def run(self, number: int) -> RunRow:
        for run in self.runs(runs_by_number, [number]):
            return run
        raise pruned()

    def steps(self, rows: Iterable[RunRow]) -> dict[int, dict[str, Step]]:
        """For each run's number, the steps of its current generation by node."""
        generations = {run.number: run.generation for run in rows}
        found: dict[int, dict[str, Step]] = {number: {} for number in generations}
        for step in map(Step._make, self.rows(_steps, list(generations)) if generations else ()):
            if step.generation == generations[step.run]:
                found[step.run][step.node] = step
        return found

    def bodies(self, refs: Collection[str]) -> dict[str, bytes]:
        """Artifacts as they are stored, unchecked."""
        return dict(self.rows(_bodies, list(refs))) if refs else {}

    def artifact(self, ref: str) -> Artifact:
        return Artifact.read(ref, self.bodies([ref]).get(ref))


# A cast, so that a body which a tool has rewritten as text still fails its check as bytes.
BODY = sa.cast(artifacts.c.body, sa.LargeBinary)


@Statement
def runs_by_number(numbers: Param) -> sa.ClauseElement:
    return sa.select(runs).where(among(runs.c.number, numbers))


@Statement
def _steps(numbers: Param) -> sa.ClauseElement:
    return sa.select(steps).where(among(steps.c.run, numbers))


@Statement
def _bodies(refs: Param) -> sa.ClauseElement:
    return sa.select(artifacts.c.ref, BODY).where(among(artifacts.c.ref, refs))
