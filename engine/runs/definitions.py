"""The workflows that a host holds."""

import threading
from collections.abc import Iterator, Mapping

import sqlalchemy as sa

from ..definition.limit import Limit, require_agreement
from ..definition.plan import Plan
from ..definition.same_digest import differing_node
from ..definition.workflow import Workflow
from ..errors import RemitError, bad_definition
from ..ledger.schema import runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement


class Definitions:
    def __init__(self) -> None:
        self.workflows: Mapping[str, Workflow] = {}
        """By digest, the newest last. It is replaced and never changed, so any thread can read it."""
        self.target: str | None = None
        """The module that makes the host, where there is one: it knows the `deps`, as a workflow's module may not."""
        self.plans: dict[str, Plan] = {}
        """By digest: those of the workflows that it knows, and those that have been read from the ledger."""
        self._lock = threading.Lock()

    def know(self, workflow: Workflow) -> Workflow:
        """Freeze a workflow and learn its plan, without offering to execute it."""
        if not isinstance(workflow, Workflow):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"{workflow!r:.80} is not a Workflow.", "Pass the object that `Workflow(...)` made.")
        self.plans[workflow.digest] = workflow.plan
        for child in workflow.children:
            self.know(child)
        return workflow

    def hold(self, *workflows: Workflow, ledger: Snapshot | None = None) -> None:
        """Offer to execute them. One replaces a different twin only if `ledger` shows that no run is left to that."""
        new: dict[str, Workflow] = {}
        for workflow in workflows:
            self._gather(self.know(workflow), new, ledger)
        if new:
            with self._lock:
                require_agreement(_limits(held := {**self.workflows, **new}))
                self.workflows = held

    def newest_held(self) -> dict[str, Workflow]:
        return _newest(self.workflows)

    def require_held(self, id: str) -> Workflow:
        """The newest version of that workflow."""
        if id not in (held := self.newest_held()):
            message = f"This host has no workflow {id!r:.140}."
            raise RemitError("E_NOT_FOUND", message, f"It has {', '.join(held) or 'none'}.")
        return held[id]

    def _gather(self, workflow: Workflow, new: dict[str, Workflow], ledger: Snapshot | None) -> None:
        """Add to `new` the workflow and those of its descendants that are not held."""
        if (twin := new.get(workflow.digest) or self.workflows.get(workflow.digest)) is not workflow:
            node = twin and differing_node(twin, workflow)
            if node and (ledger is None or ledger.rows(_any_open, workflow.digest)):
                raise bad_definition(
                    f"Two workflows `{workflow.id}` have one digest, but their node `{node}` is bound to different "
                    "objects or targets. A run could not tell which is its own.",
                    "Give them different ids or `rules`, or pass live objects in `deps`.",
                )
            for child in workflow.children:
                self._gather(child, new, ledger)
            new[workflow.digest] = workflow


def _newest(held: Mapping[str, Workflow]) -> dict[str, Workflow]:
    return {workflow.id: workflow for workflow in held.values()}


def _limits(held: Mapping[str, Workflow]) -> Iterator[tuple[str, Limit]]:
    """Of the newest versions only, so that a deploy can change a limit and still hold the old code."""
    for workflow in _newest(held).values():
        yield from ((f"`{workflow.id}.{id}`", node.limit) for id, node in workflow.nodes.items() if node.limit)


@Statement
def _any_open(digest: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number).where(runs.c.digest == digest, runs.c.ended_ms.is_(None)).limit(1)
