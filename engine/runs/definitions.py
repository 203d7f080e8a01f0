"""The workflows that a host holds, and the plans that the ledger keeps of them and of every other."""

import threading
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby

import sqlalchemy as sa

from ..definition.limit import Limit, require_agreement
from ..definition.plan import Plan
from ..definition.same_digest import differing_node
from ..definition.workflow import Workflow
from ..errors import RemitError, bad_definition
from ..ledger.records import RunRow, Step
from ..ledger.schema import definitions, runs
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from ..observer import Observer
from . import lanes, pruned_keys
from .children import tending
from .children.fanout import family_of, fanout_of
from .draft import Draft
from .effect_hooks import EffectHooks
from .leases import Workers
from .task_hooks import TaskHooks, phase
from .versions.rebuild import WAITS

_PUT = insert(definitions, ("digest", "workflow", "plan", "target", "seen_ms"), on_conflict="replace")


class Definitions:
    effect_hooks: EffectHooks
    task_hooks: TaskHooks
    """The host sets both as it opens."""

    def __init__(self) -> None:
        self.workflows: Mapping[str, Workflow] = {}
        """By digest, the newest last. It is replaced and never changed, so any thread can read it."""
        self.target: str | None = None
        """The module that makes the host, where there is one: it knows the `deps`, as a workflow's module may not."""
        self.observer: Observer | None = None
        self._registered: Mapping[str, Workflow] = {}
        self._registering: tuple[Transaction, Mapping[str, Workflow]] | None = None
        self._plans: dict[str, Plan] = {}
        self._lock = threading.Lock()

    def know(self, workflow: Workflow) -> Workflow:
        """Freeze a workflow and learn its plan, without offering to execute it."""
        if not isinstance(workflow, Workflow):  # pyright: ignore[reportUnnecessaryIsInstance]
            raise bad_definition(f"{workflow!r:.80} is not a Workflow.", "Pass the object that `Workflow(...)` made.")
        self._plans[workflow.digest] = workflow.plan
        for child in workflow.children:
            self.know(child)
        return workflow

    def hold(self, *workflows: Workflow, ledger: Snapshot | None = None) -> None:
        """Offer to execute them. One replaces a different twin only if `ledger` shows that no run is left to that."""
        new: dict[str, Workflow] = {}

        def add(workflow: Workflow) -> None:
            if (twin := new.get(workflow.digest) or self.workflows.get(workflow.digest)) is not workflow:
                node = twin and differing_node(twin, workflow)
                if node and (ledger is None or ledger.rows(_any_open, workflow.digest)):
                    raise bad_definition(
                        f"Two workflows `{workflow.id}` have one digest, but their node `{node}` is bound to different "
                        "objects or targets. A run could not tell which is its own.",
                        "Give them different ids or `rules`, or pass live objects in `deps`.",
                    )
                for child in workflow.children:
                    add(child)
                new[workflow.digest] = workflow

        for workflow in workflows:
            add(self.know(workflow))
        if new:
            with self._lock:
                require_agreement(_limits(held := {**self.workflows, **new}))
                self.workflows = held

    def newest_held(self) -> dict[str, Workflow]:
        return {workflow.id: workflow for workflow in self.workflows.values()}

    def require_held(self, id: str) -> Workflow:
        """The newest version of that workflow."""
        if id not in (held := self.newest_held()):
            message = f"This host has no workflow {id!r:.140}."
            raise RemitError("E_NOT_FOUND", message, f"It has {', '.join(held) or 'none'}.")
        return held[id]

    def forget_ledger(self) -> None:
        self._registered, self._registering = {}, None

    def register(self, tx: Transaction) -> None:
        """Record the plans of the held workflows, so that their runs can be read and commanded without the code."""
        if (held := self.workflows) is self._registered or self._registering == (tx, held):
            return
        self._registering = tx, held
        for digest, workflow in held.items():
            if self._registered.get(digest) is not workflow:
                seen_ms = max(tx.wall_ms, tx.column(_last_seen, workflow.id)[0] or 0) + 1
                tx.queue(_PUT, (digest, workflow.id, workflow.plan.text(), self.target or workflow.target, seen_ms))

        def registered() -> None:
            self._registered, self._registering = held, None

        tx.after.append(registered)

    def plan(self, snapshot: Snapshot, digest: str) -> Plan:
        if (plan := self._plans.get(digest)) is None:
            plan = self._plans[digest] = Plan.parse(snapshot.column(_plan, digest)[0])
        return plan

    def draft(self, snapshot: Snapshot, run: RunRow, steps: Mapping[str, Step] | None = None) -> Draft:
        steps = snapshot.steps([run])[run.number] if steps is None else steps
        return Draft(run, steps, partial(self.plan, snapshot), partial(_has_members, snapshot), snapshot.now_ms)

    def current(self, snapshot: Snapshot, number: int) -> Draft:
        """A draft for a command, which does not wait for a worker that is gone."""
        draft = self.draft(snapshot, snapshot.run(number))
        if draft.run.worker:
            Workers(snapshot).take_back(draft)
        elif draft.run.ended_ms:
            pruned_keys.require_uncondemned(snapshot, family_of(draft.run))
        return draft

    def save(self, tx: Transaction, draft: Draft) -> None:
        run, before = draft.run, draft.before
        for effect_id in draft.dropped_effects:
            self.effect_hooks.drop(tx, draft, effect_id)
        if run.effect and run.unsettled and run.status == "waiting" and not run.reason:
            self.effect_hooks.lose(tx, draft, run.effect)
        tx.limits_changed |= before.limit_name is not None or run.limit_name is not None
        if run.lane:
            lanes.before_save(tx, self, draft)
        for artifact in draft.artifacts:
            tx.store(artifact)
        tx.save(run, draft.new_steps, draft.events)
        if self.observer:
            self.observer.saved(tx, draft)
        if run.parent or draft.plan.has_children or run.digest != before.digest:
            tending.after_save(tx, self, draft)
        if run.generation != before.generation and (draft.plan.team or not run.parent) and _starts_over(draft):
            from .agents.mail import disband

            disband(tx, run, same_input=run.input == before.input)
        if run.superseded or (run.ended_ms and run.parent and run.generation > 1):
            tx.gather("history", run, self._hand_down)
        if run.task and not run.parent and phase(run) != phase(before):
            tx.tell("task", run.task)

    def _hand_down(self, tx: Transaction, changed: list[RunRow]) -> None:
        for family, found in groupby(sorted((tx.run(run.number) for run in changed), key=family_of), family_of):
            members = list(found)
            self.effect_hooks.release(tx, family, [run.number for run in members if run.ended_ms])
            self.effect_hooks.spare(tx, family, [run.number for run in members if run.superseded])


def _limits(held: Mapping[str, Workflow]) -> Iterator[tuple[str, Limit]]:
    """Of the newest versions only, so that a deploy can change a limit and still hold the old code."""
    for workflow in {workflow.id: workflow for workflow in held.values()}.values():
        yield from ((f"`{workflow.id}.{id}`", node.limit) for id, node in workflow.nodes.items() if node.limit)


def _has_members(snapshot: Snapshot, run: int) -> bool:
    from .agents.team import roster

    return bool(roster(snapshot, run))


def _starts_over(draft: Draft) -> bool:
    """Whether no work of the generation before stands."""
    stands = (step.output and draft.plan.node(id).kind not in WAITS for id, step in draft.steps.items())
    return not (fanout_of(draft.run).node or any(stands))


@Statement
def newest_definition(workflow: Param) -> sa.ClauseElement:
    """The digest and the target of the version that a host took last."""
    newest_first = definitions.c.seen_ms.desc()
    chosen = sa.select(definitions.c.digest, definitions.c.target).where(definitions.c.workflow == workflow)
    return chosen.order_by(newest_first).limit(1)


@Statement
def _last_seen(workflow: Param) -> sa.ClauseElement:
    return sa.select(sa.func.max(definitions.c.seen_ms)).where(definitions.c.workflow == workflow)


@Statement
def _plan(digest: Param) -> sa.ClauseElement:
    return sa.select(definitions.c.plan).where(definitions.c.digest == digest)


@Statement
def _any_open(digest: Param) -> sa.ClauseElement:
    return sa.select(runs.c.number).where(runs.c.digest == digest, runs.c.ended_ms.is_(None)).limit(1)
