"""Keep a run and its children in step, in the commit that changes either. It needs no code, only plans."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ...definition.plan import ChildPlan
from ...ledger.records import RunRow
from ...ledger.transaction import Transaction
from ...outcomes import Problem
from .. import commands
from ..draft import Draft
from ..starting import begin_run, new_id, new_run
from ..transitions import wake
from . import items, relatives
from .fanout import OVERDUE, Fanout, Order, family_of, fanout_of, set_fanout, shown_reason

if TYPE_CHECKING:
    from ..store import RunStore

BY_PARENT = "its parent"


class _News(NamedTuple):
    """What one save of a child changes in its parent's counts."""

    open: int
    blocked: int
    child: RunRow


def after_save(tx: Transaction, store: "RunStore", draft: Draft) -> None:
    run, before = draft.run, draft.before
    if run.parent:
        (was_open, was_blocked, why), (is_open, is_blocked, why_now) = _standing(before), _standing(run)
        if (was_open, was_blocked, why) != (is_open, is_blocked, why_now):
            _tell(tx, store, run.parent, _News(is_open - was_open, is_blocked - was_blocked, run))
    if not (draft.plan.has_children or draft.plans(before.digest).has_children):
        return
    fanout, was = fanout_of(run), fanout_of(before)
    if was.node and not fanout.node:
        clear_items(tx, store, run)
    if run.superseded and not before.superseded:
        disown(tx, store, run, ())
    elif run.generation != before.generation:
        disown(tx, store, run, {fanout.node, *draft.steps})
    for order in draft.orders if fanout.open else ():
        _pass_on(tx, store, run, order)
    if run.fanout and not draft.tended:
        _tell(tx, store, run.number, None)


def disown(tx: Transaction, store: "RunStore", run: RunRow, standing: Collection[str | None]) -> None:
    """Supersede the run's children, except those of the nodes that stand."""
    leaving = [child for child in relatives.current_children(tx, run.number) if child.parent_node not in standing]
    for child in leaving:
        (draft := store.draft(tx, child, {} if child.ended_ms else None)).run.superseded = True
        if child.ended_ms is None:
            commands.obey_parent(draft, BY_PARENT, Order("cancel"), None)
        store.save(tx, draft)


def clear_items(tx: Transaction, store: "RunStore", run: RunRow) -> None:
    if unused := items.clear(tx, run.number):
        store.effect_hooks.release(tx, family_of(run), unused)


def _standing(run: RunRow) -> tuple[bool, bool, object]:
    is_open = run.revision > 0 and run.ended_ms is None
    blocked = is_open and (run.for_person or run.status == "paused")
    return is_open, blocked, blocked and (run.status, shown_reason(run), run.problem)


def _tell(tx: Transaction, store: "RunStore", parent: int, news: _News | None) -> None:
    tx.gather("children", (parent, news), partial(_tend_all, store=store))


def _tend_all(tx: Transaction, told: list[tuple[int, _News | None]], store: "RunStore") -> None:
    by_parent = defaultdict[int, list[_News]](list)
    for parent, news in told:
        by_parent[parent] += [news] if news else []
    tx.lock(by_parent)  # In one order, so that two workers do not deadlock.
    steps = tx.steps(map(tx.run, by_parent))
    for parent, news in by_parent.items():
        # A parent that another has changed meanwhile is read again.
        draft = store.draft(tx, run := tx.run(parent), steps[parent] if run.parent not in by_parent else None)
        _tend(tx, store, draft, news)
        if draft.run != run or draft.orders:
            draft.tended = True
            store.save(tx, draft)


def _tend(tx: Transaction, store: "RunStore", draft: Draft, news: list[_News]) -> None:
    run, fanout = draft.run, fanout_of(draft.run)
    opened, blocked = sum(each.open for each in news), sum(each.blocked for each in news)
    fanout = set_fanout(run, fanout, open=fanout.open + opened, blocked=fanout.blocked + blocked)
    plan = draft.plan.node(fanout.node).child if fanout.node and fanout.live else None
    if plan and fanout.fault is None:
        if (fault := _fault(draft, fanout, plan, news)) is not None:
            fanout = set_fanout(run, fanout, fault=fault)
            draft.orders.append(Order("cancel"))
        elif not (run.paused or run.cancel or run.next_input or run.next_digest):
            fanout = _start_more(tx, store, draft, fanout, plan)
    if plan and not run.worker and draft.plan.node(fanout.node or "").kind == "map":
        run.progress = f'{{"done":{max(0, fanout.started - fanout.open)},"total":{fanout.total}}}'
    if run.reason == "children":
        _show_wait(tx, draft, fanout)


def _fault(draft: Draft, fanout: Fanout, plan: ChildPlan, news: list[_News]) -> int | None:
    for child in (each.child for each in news if not plan.collect and each.open < 0):
        if child.status != "succeeded" and child.parent_node == fanout.node and not child.superseded:
            return child.number
    overdue = fanout.deadline_ms is not None and draft.now_ms >= fanout.deadline_ms
    return OVERDUE if overdue and fanout.is_busy else None


def _start_more(tx: Transaction, store: "RunStore", draft: Draft, fanout: Fanout, plan: ChildPlan) -> Fanout:
    run, started, opened = draft.run, fanout.started, 0
    while started < fanout.total and (room := plan.concurrency - fanout.open - opened) > 0:
        for item in items.page(tx, run.number, started, room):
            started += 1
            stands = item.status == "succeeded" and (item.digest == plan.digest or fanout.keeps)
            if item.child is None:
                place = new_run(tx, plan.workflow, plan.digest, item.input, priority=run.priority, task=run.task)
                # The same after a restore from a backup, and so are its effects' keys.
                place.id = new_id(run.id, run.generation, fanout.node, fanout.round, item.position)
                child = begin_run(tx, store, _as_child(place, draft, fanout))
                items.put(tx, run.number, [(item.position, item.input, child.number)])
                opened += 1
            elif item.superseded or (item.status in ("succeeded", "failed", "cancelled") and not stands):
                _as_child((again := store.draft(tx, tx.run(item.child))).run, draft, fanout)
                commands.take_up(again, BY_PARENT, plan.digest, fanout.keeps)
                store.save(tx, again)
                opened += 1
    # The new children's own news comes next, and would otherwise be the second pass over this run in every commit.
    own = tx.withdraw("children", lambda told: told[0] == run.number and told[1] is not None and told[1].open > 0)
    opened, blocked = sum(news.open for _, news in own), sum(news.blocked for _, news in own)
    return set_fanout(run, fanout, started=started, open=fanout.open + opened, blocked=fanout.blocked + blocked)


def _as_child(child: RunRow, parent: Draft, fanout: Fanout) -> RunRow:
    run, node = parent.run, parent.plan.node(fanout.node or "")
    child.parent, child.parent_node, child.root = run.number, node.id, run.root or run.number
    child.expendable = (
        node.optional or bool(node.child and node.child.collect) or (run.expendable and node.on == "success")
    )
    child.machine = run.machine if parent.plans(node.child.digest if node.child else child.digest).local else None
    child.cleaning = run.cleaning or node.on != "success"
    _inherit_history(child, run)
    return child


def _inherit_history(child: RunRow, parent: RunRow) -> None:
    if parent.generation > 1 or parent.family or parent.task:
        child.family = family_of(parent)


def _show_wait(tx: Transaction, draft: Draft, fanout: Fanout) -> None:
    run = draft.run
    if not fanout.is_busy:
        set_fanout(run, fanout, behind=None)
        wake(draft, "children")
    elif run.status == "waiting":
        child = relatives.first_open_child(tx, run.number) if fanout.open == fanout.blocked else None
        set_fanout(run, fanout, behind=child and (shown_reason(child) if child.status == "waiting" else None))
        problem = Problem.parse(child.problem) if child and child.problem else None
        if child and problem:
            where = "" if child.reason == "children" else f"In run {child.id}: "  # A descendant's is named already.
            problem = replace(problem, message=where + problem.message, node=run.node, next=None)
        due_ms = fanout.deadline_ms if fanout.live and fanout.fault is None else None
        draft.wait("children", problem, due_ms and due_ms - draft.now_ms, for_person=child is not None)


def _pass_on(tx: Transaction, store: "RunStore", run: RunRow, order: Order) -> None:
    found = relatives.open_children(tx, run.number)
    steps = tx.steps(found)
    for child in found:
        draft = store.draft(tx, child, steps[child.number])
        commands.obey_parent(draft, BY_PARENT, order, fanout_of(run).node)
        _inherit_history(draft.run, run)
        if draft.run != child or draft.orders:
            store.save(tx, draft)
