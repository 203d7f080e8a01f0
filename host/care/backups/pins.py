"""Pin the runs of a ledger that leaves SQLite, where there was one machine and so nothing was pinned."""

import sqlalchemy as sa

from ....engine.ledger.schema import definitions, runs, steps
from ....engine.ledger.snapshot import Snapshot
from ....engine.ledger.sql import Param, Statement, among
from ....engine.processes import machine_name
from ....engine.runs.definitions import Definitions
from ....engine.runs.store import RunStore
from ..tables import pages


def pin_here(tx: Snapshot) -> None:
    """Those that have begun a local node, and the children and stages that would have followed them."""
    store, machine, local = RunStore(Definitions()), machine_name(), list[str]()
    for (digest,) in (row for page in pages(tx, definitions, ("digest",)) for row in page):
        if nodes := [node.id for node in store.plan(tx, digest).nodes if node.local]:
            local.append(digest)
            tx.rows(_pin_begun, machine, digest, nodes)
    if local:
        tx.rows(_pin_stages, machine, local)
        while tx.rows(_pin_children, machine, local):
            pass


_OTHER = runs.alias("other")


def _pinning(machine: Param, *conditions: sa.ColumnElement[bool]) -> sa.Update:
    return runs.update().where(runs.c.machine.is_(None), *conditions).values(machine=machine)


@Statement
def _pin_begun(machine: Param, digest: Param, nodes: Param) -> sa.ClauseElement:
    past = sa.exists().where(steps.c.run == runs.c.number, among(steps.c.node, nodes))
    amid = among(runs.c.node, nodes) & runs.c.node_started_ms.is_not(None)
    return _pinning(machine, runs.c.digest == digest, past | amid)


@Statement
def _pin_stages(machine: Param, digests: Param) -> sa.ClauseElement:
    earlier = _OTHER.c.task == runs.c.task, _OTHER.c.number < runs.c.number, _OTHER.c.parent.is_(None)
    follows = sa.exists().where(*earlier, _OTHER.c.machine.is_not(None))
    return _pinning(machine, among(runs.c.digest, digests), runs.c.parent.is_(None), follows)


@Statement
def _pin_children(machine: Param, digests: Param) -> sa.ClauseElement:
    follows = sa.exists().where(_OTHER.c.number == runs.c.parent, _OTHER.c.machine.is_not(None))
    return _pinning(machine, among(runs.c.digest, digests), follows).returning(runs.c.number)
