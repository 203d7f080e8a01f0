"""Decide, as a build system does, which finished nodes stand when a run's definition changes."""

from collections.abc import Collection, Mapping

from ...definition.plan import REQUIREMENT, RESULT, Plan
from ...ledger.records import Step
from ..draft import Draft
from ..inputs import basis, inputs, sources

WAITS = "sleep", "signal"


def rebuild(
    draft: Draft,
    new: Plan,
    cause: str,
    *,
    keep: bool = False,
    discard: Collection[str] = (),
    afresh: bool = False,
    drops_children: bool = False,
) -> None:
    """Move the run to `new`, with the finished nodes that may stand.

    Unless all of them stand, the run goes on in a new generation, so that what it had made stays on record.
    """
    run = draft.run
    done = {id: step for id, step in draft.steps.items() if step.status != "pending"}
    carried = _carried(draft, done, new, keep, discard)
    for node in new.nodes:
        if (step := carried.get(node.id)) is None or step.basis is None:
            continue
        providers = [id for id in sources(run, new, carried, node).values() if id not in (None, REQUIREMENT)]
        if all(id in carried and carried[id].finished for id in providers):
            if step.basis == basis(inputs(run, new, carried, node)):
                carried[node.id] = step._replace(basis=None)
            else:
                del carried[node.id]
    if not run.ending and _undone(new, done, carried):
        carried = {}
    if not run.ending and (drops_children or _speaks_again(draft.plan, done, carried)) and draft.heads_a_team(new):
        # What members have said and read cannot be taken back in part, so the team is formed anew.
        carried = {id: step for id, step in carried.items() if new.node(id).kind in WAITS}
    run.digest, draft.plan = new.digest, new
    if afresh or drops_children or carried != done:
        draft.new_generation(cause, carried.values())


def fates(before: Mapping[str, Step], draft: Draft) -> dict[str, list[str]]:
    """Of the nodes that had succeeded: those that stand, that run again, and that do if their inputs change."""
    found: dict[str, list[str]] = {"kept": [], "again": [], "perhaps": []}
    for node in draft.plan.nodes:
        if (was := before.get(node.id)) and was.status == "succeeded" and node.id != RESULT:
            step = None if draft.run.next_input else draft.steps.get(node.id)
            found["again" if not (step and step.output) else "perhaps" if step.basis else "kept"].append(node.id)
    return found


def _undone(new: Plan, done: Mapping[str, Step], carried: Mapping[str, Step]) -> bool:
    """Whether a node is to run before a clean-up that has already taken away what it may rely on."""
    runs_again = False
    for node in new.nodes:
        if node.on == "success":
            runs_again |= not (node.id in carried and carried[node.id].finished)
        elif runs_again and node.id in done and done[node.id].status == "succeeded":
            return True
    return False


def _speaks_again(old: Plan, done: Mapping[str, Step], carried: Mapping[str, Step]) -> bool:
    changed = (old.node(id) for id, step in done.items() if step.status != "skipped" and carried.get(id) != step)
    return any(node.kind == "agent" or node.child for node in changed)


def _carried(draft: Draft, done: dict[str, Step], new: Plan, keep: bool, discard: Collection[str]) -> dict[str, Step]:
    run, old = draft.run, draft.plan
    carried: dict[str, Step] = {}
    for node in new.nodes:
        if (step := done.get(node.id)) is None or node.id in discard:
            continue
        was = old.node(node.id)
        if run.ending:
            carried[node.id] = step  # Only clean-up is left, and it must see what really happened.
        elif step.status == "succeeded" and was.kind == node.kind and node.kind in WAITS:
            carried[node.id] = step  # The time has passed, and the signal will not come again.
        elif was.digest == node.digest:
            carried[node.id] = step._replace(basis=step.basis or basis(inputs(run, old, draft.steps, was)))
        elif keep and node.id != RESULT:
            carried[node.id] = step
    return carried
