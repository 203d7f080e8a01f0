"""Decide, as a build system does, which finished nodes stand when a run's definition changes."""

from collections.abc import Collection

from ..definition.plan import REQUIREMENT, RESULT, Plan
from ..ledger.records import Step
from .draft import Draft
from .inputs import basis, inputs, sources


def rebuild(draft: Draft, new: Plan, *, keep: bool = False, discard: Collection[str] = ()) -> dict[str, list[str]]:
    """Move the run to `new`. Gives the finished nodes that stand, that run again, and that do if their inputs change.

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
    run.digest, draft.plan = new.digest, new
    if carried != done:
        draft.new_generation("damaged artifact" if discard else "upgrade", carried.values())
    ids = [node.id for node in new.nodes if node.id in done and node.id != RESULT]
    return {
        "kept": [id for id in ids if id in carried and carried[id].finished],
        "again": [id for id in ids if id not in carried],
        "perhaps": [id for id in ids if id in carried and not carried[id].finished],
    }


def _carried(draft: Draft, done: dict[str, Step], new: Plan, keep: bool, discard: Collection[str]) -> dict[str, Step]:
    run, old = draft.run, draft.plan
    carried: dict[str, Step] = {}
    for node in new.nodes:
        if (step := done.get(node.id)) is None or node.id in discard:
            continue
        was = old.node(node.id)
        if run.ending:
            carried[node.id] = step  # Only clean-up is left, and it must see what really happened.
        elif was.digest == node.digest:
            carried[node.id] = step._replace(basis=step.basis or basis(inputs(run, old, draft.steps, was)))
        elif keep and node.id != RESULT:
            carried[node.id] = step
    return carried
