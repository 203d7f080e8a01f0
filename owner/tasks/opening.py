"""Open an owned task, and find tasks again."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from ...engine import Page, RemitError, Workflow
from ...engine.artifacts import Artifact, canonical, parse
from ...engine.codec import Codec, codec_of
from ...engine.errors import bad_input, pruned
from ...engine.ledger.schema import definitions
from ...engine.ledger.snapshot import Snapshot
from ...engine.ledger.sql import Param, Statement, among
from ...engine.ledger.transaction import Transaction
from ...engine.limits import PAGE_MAX, checked_id, checked_int, checked_label
from ...engine.runs import keys
from ...engine.runs.catalog import cursor_number
from ...engine.runs.definitions import Definitions, newest_definition
from ...engine.runs.given import as_given, checked
from ...engine.runs.starting import new_id
from .. import work
from ..caller import Steward
from ..given import ID_MAX, checked_name, checked_task
from . import plans
from .case import Case
from .contract import OwnerContract
from .decisions import Stage
from .dispatcher import Dispatcher
from .dossier import MANUAL, RULES, Dossier, Notify, OwnedRow, owned, owned_rows
from .state import TaskState
from .viewer import TaskViewer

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

    dossier: Dossier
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
        workflows: Sequence[Named],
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
        dossier = Dossier(
            title=checked_label("a task's title", title),
            requirement=stored.ref,
            opened_with=[stored.ref, as_given(codec, requirement, stored) or stored.ref],
            items=items,
            opened_for=items,
            typed_by=first.id if first and codec is first.input else None,
            owner=held.know(owner).id if isinstance(owner, Workflow) else checked_id("an owner", owner),
            permitted=list(dict.fromkeys(checked_id("a workflow's id", each.workflow) for each in (*stages, *others))),
            notify=notify and _checked_notify(notify),
        )
        plans.set_terms(dossier, [*stages, *(each for each in workflows if isinstance(each, Stage))])
        given += [owner] if isinstance(owner, Workflow) else []
        key = None if key is None else checked_label("a key", key)
        return cls(dossier, stored, stages, given, key, checked_name("a scope", scope), by, adopt)

    def apply(self, dispatcher: Dispatcher, tx: Transaction) -> tuple[OwnedRow, bool]:
        """The task, and whether it is new."""
        held = dispatcher.site.definitions
        for workflow in self.workflows:
            held.hold(workflow, tx)
        held.register(tx)
        tx.exclude_others()
        for row in [OwnedRow(*row) for row in tx.rows(_by_key, self.key)] if self.key else ():
            if not self._matches(row.read_dossier()):
                message = f"The key {self.key!r} is that of task {row.number}, with another requirement or other items."
                raise RemitError("E_KEY_CONFLICT", message, f"Use another key, or `remit task amend {row.number}`.")
            return row, False
        _require_unspent(tx, self.key)
        for row in (
            [OwnedRow(*row) for row in tx.rows(_newest_of, ID_MAX, ID_MAX, False)]
            if self.adopt and not self.key
            else ()
        ):
            dossier = row.read_dossier()
            if dossier.title == self.dossier.title and self._matches(dossier):
                return row, False
        if (owner := self.dossier.owner) not in (RULES, MANUAL) and not tx.rows(newest_definition, owner):
            raise bad_input(f"There is no owner {owner!r}.", f'Give "{RULES}", "{MANUAL}" or a workflow.')
        if (notify := self.dossier.notify) and not tx.rows(newest_definition, notify.workflow):
            raise bad_input(f"There is no workflow {notify.workflow!r} to notify.", "Give it to the host too.")
        # From its text, because the transaction may be made again.
        row = OwnedRow(0, self.key, self.scope, dossier=canonical(self.dossier).decode())
        case = Case(tx, held, row, row.read_dossier())
        plans.check_stages(case, self.stages, 0)
        row.number = work.open_task(tx, Steward(self.scope, self.by, lead=True), case.dossier.title, None, None).id
        dispatcher.conclude(case, self._begin)
        return row, True

    def _matches(self, other: Dossier) -> bool:
        same = not set(self.dossier.opened_with).isdisjoint([*other.opened_with, other.requirement])
        return same and set(self.dossier.items) <= {*other.opened_for, *other.items}

    def _begin(self, case: Case) -> None:
        case.dossier.opened_ms = case.tx.now_ms
        case.dossier.seed = new_id(keys.ledger_identity(case.tx), keys.TASKS, self.key) if self.key else new_id()
        work.claim(case.tx, case.steward, case.id, case.steward.id)
        plans.extend(case, self.stages)
        case.emit("task.opened", by=self.by, requirement=case.tx.store(self.requirement))


def _checked_notify(notify: Notify) -> Notify:
    to = parse(checked("Whom to notify", codec_of(Any), notify.to).body)
    lane = None if notify.lane is None else checked_label("a lane", notify.lane)
    return Notify(checked_id("the id of the workflow to notify", notify.workflow), to, lane)


def find_owned(snapshot: Snapshot, id: int | str | None, key: str | None) -> OwnedRow:
    if id is not None:
        number = int(id) if isinstance(id, str) and id.isascii() and id.isdigit() and len(id) < 19 else id
        found = owned_rows(snapshot, [checked_task(number)])
    else:
        found = [OwnedRow(*row) for row in snapshot.rows(_by_key, checked_label("a task's key", key))]
    if not found:
        _require_unspent(snapshot, key)
        raise RemitError("E_NOT_FOUND", f"There is no owned task {id or key!r}.", "`remit task list` lists them.")
    return found[0]


def _require_unspent(snapshot: Snapshot, key: str | None) -> None:
    for task in keys.spent(snapshot, keys.TASKS, [key] if key else []):
        raise pruned(task.account)


def list_owned(
    snapshot: Snapshot, held: Definitions, closed: bool | None, limit: int, cursor: str | None
) -> Page[TaskState]:
    limit, before = checked_int("A page's limit", limit, 1, PAGE_MAX), cursor_number(cursor)
    statement, filters = (_newest, ()) if closed is None else (_newest_of, (bool(closed),))
    rows = [OwnedRow(*row) for row in snapshot.rows(statement, before, limit + 1, *filters)]
    states = [TaskViewer(snapshot, held, row).state() for row in rows[:limit]]
    return Page(states, str(rows[limit - 1].number) if len(rows) > limit else None)


def bound_tasks(snapshot: Snapshot, held: Definitions) -> list[tuple[int, str]]:
    """Each unclosed task whose current stage is bound to a version of a held workflow, with that version's digest."""
    return snapshot.rows(_bound, list(held.newest_held()))


@Statement
def _by_key(key: Param) -> sa.ClauseElement:
    return sa.select(owned).where(owned.c.key == key)


@Statement
def _newest(before: Param, limit: Param) -> sa.ClauseElement:
    return sa.select(owned).where(owned.c.number < before).order_by(owned.c.number.desc()).limit(limit)


@Statement
def _newest_of(before: Param, limit: Param, closed: Param) -> sa.ClauseElement:
    chosen = sa.select(owned).where(owned.c.closed == closed, owned.c.number < before)
    return chosen.order_by(owned.c.number.desc()).limit(limit)


@Statement
def _bound(workflows: Param) -> sa.ClauseElement:
    versions = sa.select(definitions.c.digest).where(among(definitions.c.workflow, workflows))
    return sa.select(owned.c.number, owned.c.digest).where(owned.c.digest.is_not(None), owned.c.digest.in_(versions))
