"""Open an owned task."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from ...engine import RemitError, Workflow
from ...engine.artifacts import Artifact, canonical, parse
from ...engine.codec import Codec, codec_of
from ...engine.errors import bad_input
from ...engine.ledger.transaction import Transaction
from ...engine.limits import checked_id, checked_label
from ...engine.runs import pruned_keys
from ...engine.runs.caller_input import as_given, checked
from ...engine.runs.definitions import Definitions
from ...engine.runs.starting import new_id
from ...engine.runs.store import newest_definition
from ..board import work
from ..board.arguments import checked_name
from ..board.caller import DispatcherCaller
from . import lookup, plans
from .contracts.contract import OwnerContract
from .dispatcher import Dispatcher
from .draft import TaskDraft
from .owners.decisions import Stage
from .owners.rules import plan_gap
from .record import MANUAL, RULES, Notify, TaskRecord
from .table import OwnedRow

ITEMS_MAX = 100

Named = Workflow[Any, Any] | str


def checked_items(items: Sequence[str] | Mapping[str, str]) -> list[str]:
    if isinstance(items, str) or not isinstance(items, Collection) or len(items) > ITEMS_MAX:  # pyright: ignore[reportUnnecessaryIsInstance]
        raise bad_input(f"Acceptance takes a list of up to {ITEMS_MAX} texts.", 'Write ["tests pass"].')
    texts = items.values() if isinstance(items, Mapping) else items
    return list(dict.fromkeys(checked_label("an acceptance item", item) for item in texts))


def requirement_codec(first: Workflow[Any, Any] | None) -> Codec[Any]:
    """A requirement that is the first stage's input is checked as one."""
    return first.input if first and getattr(first.contract, "bind_input", None) is None else codec_of(Any)


def as_stages(plan: Sequence[Stage | Named]) -> list[Stage]:
    if isinstance(plan, str) or not isinstance(plan, Iterable):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise bad_input("A plan is a list of stages.", "Write `plan=[Stage(...)]`.")
    return [each if isinstance(each, Stage) else Stage(each) for each in plan]


def definitions_in(stages: Sequence[Stage]) -> list[Workflow[Any, Any]]:
    return [workflow for stage in stages if (workflow := vars(stage).get("definition"))]


@dataclass(frozen=True)
class Opening:
    """A checked request to open a task."""

    record: TaskRecord
    requirement: Artifact
    stages: list[Stage]
    workflows: list[Workflow[Any, Any]]
    key: str | None
    scope: str
    by: str
    adopt: bool
    """With no key, take an unclosed task with this title and requirement instead of opening another."""

    @classmethod
    def of(
        cls,
        held: Definitions,
        title: str,
        requirement: object,
        acceptance: Sequence[str],
        plan: Sequence[Stage | Named],
        key: str | None,
        owner: Named,
        workflows: Sequence[Stage | Named],
        scope: str,
        by: str,
        adopt: bool = False,
        notify: Notify | None = None,
    ) -> Self:
        stages, others, items = as_stages(plan), as_stages(workflows), checked_items(acceptance)
        given = definitions_in([*stages, *others])
        for workflow in given:
            if not isinstance(held.know(workflow).contract, OwnerContract):
                raise plans.no_contract(workflow.id)
        known = held.newest_held() | {workflow.id: workflow for workflow in given}
        first = known.get(str(stages[0].workflow)) if stages else None
        codec = requirement_codec(first)
        stored = checked("The requirement", codec, requirement)
        record = TaskRecord(
            title=checked_label("a task's title", title),
            requirement=stored.ref,
            opened_with=[stored.ref, as_given(codec, requirement, stored) or stored.ref],
            items=items,
            opened_for=items,
            typed_by=first.id if first and codec is first.input else None,
            owner=held.know(owner).id if isinstance(owner, Workflow) else checked_id("an owner", owner),
            notify=notify and _checked_notify(notify),
        )
        plans.set_terms(record, [*stages, *others])
        given += [owner] if isinstance(owner, Workflow) else []
        key = None if key is None else checked_label("a key", key)
        return cls(record, stored, stages, given, key, checked_name("a scope", scope), by, adopt)

    def apply(self, dispatcher: Dispatcher, tx: Transaction) -> tuple[OwnedRow, bool]:
        """The task, and whether it is new."""
        store = dispatcher.site.store
        store.definitions.hold(*self.workflows, ledger=tx)
        store.register(tx)
        tx.exclude_others()
        if self.key and (row := lookup.by_key(tx, self.key)):
            if not self._matches(row.read_record()):
                message = f"The key {self.key!r} is that of task {row.number}, with another requirement or other items."
                raise RemitError("E_KEY_CONFLICT", message, f"Use another key, or `remit task amend {row.number}`.")
            return row, False
        for row in lookup.unclosed(tx) if self.adopt and not self.key else ():
            record = row.read_record()
            if record.title == self.record.title and self._matches(record):
                return row, False
        if (owner := self.record.owner) not in (RULES, MANUAL) and not tx.rows(newest_definition, owner):
            raise bad_input(f"There is no owner {owner!r}.", f'Give "{RULES}", "{MANUAL}" or a workflow.')
        if (notify := self.record.notify) and not tx.rows(newest_definition, notify.workflow):
            raise bad_input(f"There is no workflow {notify.workflow!r} to notify.", "Give it to the host too.")
        # From its text, because the transaction may be made again.
        row = OwnedRow(0, self.key, self.scope, record=canonical(self.record).decode())
        task = TaskDraft(tx, store, row, row.read_record())
        plans.check_stages(task, self.stages, 0)
        if owner == RULES and (gap := plan_gap(self.record.items, self.stages)):
            hint = (
                "Plan a stage for each item, and name the item in its `proves`. To plan the rest later, "
                f'give the task the owner "{MANUAL}" or an owner workflow.'
            )
            raise bad_input(f"{gap} The rule-following owner could never complete this task.", hint)
        row.number = work.open_task(
            tx, DispatcherCaller(self.scope, self.by, lead=True), task.record.title, None, None
        ).id
        dispatcher.conclude(task, self._begin)
        return row, True

    def _matches(self, other: TaskRecord) -> bool:
        same = not set(self.record.opened_with).isdisjoint([*other.opened_with, other.requirement])
        return same and set(self.record.items) <= {*other.opened_for, *other.items}

    def _begin(self, task: TaskDraft) -> None:
        task.record.opened_ms = task.tx.now_ms
        task.record.seed = (
            new_id(pruned_keys.ledger_identity(task.tx), pruned_keys.TASKS, self.key) if self.key else new_id()
        )
        work.claim(task.tx, task.caller, task.id, task.caller.id)
        plans.extend(task, self.stages)
        task.emit("task.opened", by=self.by, requirement=task.tx.store(self.requirement))


def _checked_notify(notify: Notify) -> Notify:
    to = parse(checked("Whom to notify", codec_of(Any), notify.to).body)
    lane = None if notify.lane is None else checked_label("a lane", notify.lane)
    return Notify(checked_id("the id of the workflow to notify", notify.workflow), to, lane)
