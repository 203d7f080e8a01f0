"""Where a run meets the ledger: load it as a draft, and save the draft with all that follows from it."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby

import sqlalchemy as sa

from ..definition.plan import Plan
from ..definition.workflow import Workflow
from ..ledger.records import RunRow, Step
from ..ledger.schema import definitions
from ..ledger.snapshot import Snapshot
from ..ledger.sql import Param, Statement, insert
from ..ledger.transaction import Transaction
from ..observer import Observer
from . import lanes, pruned_keys
from .children import tending
from .children.fanout import family_of, fanout_of
from .definitions import Definitions
from .draft import Draft
from .effect_hooks import EffectHooks
from .leases import Workers
from .task_hooks import TaskHooks, phase
from .versions.rebuild import WAITS

_PUT = insert(definitions, ("digest", "workflow", "plan", "target", "seen_ms"), on_conflict="replace")


class RunStore:
    effect_hooks: EffectHooks
    task_hooks: TaskHooks
    """The host sets both as it opens."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.observer: Observer | None = None
        self._registered: Mapping[str, Workflow] = {}
        self._registering: tuple[Transaction, Mapping[str, Workflow]] | None = None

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

    def forget_ledger(self) -> None:
        self._registered, self._registering = {}, None

    def register(self, tx: Transaction) -> None:
        """Record the plans of the held workflows, so that their runs can be read and commanded without the code."""
        if (held := self.definitions.workflows) is self._registered or self._registering == (tx, held):
            return
        self._registering = tx, held
        for digest, workflow in held.items():
            if self._registered.get(digest) is not workflow:
                target = self.definitions.target or workflow.target
                seen_ms = max(tx.wall_ms, tx.column(_last_seen, workflow.id)[0] or 0) + 1
                tx.queue(_PUT, (digest, workflow.id, workflow.plan.text(), target, seen_ms))

        def registered() -> None:
            self._registered, self._registering = held, None

        tx.after.append(registered)

    def plan(self, snapshot: Snapshot, digest: str) -> Plan:
        if (plan := self.definitions.plans.get(digest)) is None:
            plan = self.definitions.plans[digest] = Plan.parse(snapshot.column(_plan, digest)[0])
        return plan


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
