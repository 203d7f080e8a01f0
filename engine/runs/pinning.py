"""A run that has used one machine's files stays on that machine. On SQLite there is only one."""

from ..errors import RemitError
from ..ledger.transaction import Transaction
from ..outcomes import Problem
from .children import relatives
from .draft import Draft
from .store import RunStore
from .transitions import wake


def machine_gone(machine: str, run_id: str) -> Problem:
    message = (
        f"This run has used the files of the machine {machine!r}, which has no worker for it. Start one there, or "
        f"with REMIT_MACHINE set to that name where the files now are. To go on without them: remit unpin {run_id}"
    )
    return Problem("E_MACHINE_GONE", message)


def is_elsewhere(draft: Draft, machine: str) -> bool:
    """Whether the run's node has used another machine than this."""
    run = draft.run
    return run.machine not in (None, machine) and draft.plan.node(run.node or "").local


def unpin(tx: Transaction, draft: Draft, by: str, store: RunStore) -> None:
    """With its descendants. Each is pinned anew by the next local node that it begins."""
    run = draft.run
    tx.lock(beneath := [number for number in relatives.descendants(tx, [run.number]) if number != run.number])
    pinned = [child for child in map(tx.run, beneath) if child.machine]
    if unsettled := [each for each in (run, *pinned) if each.unsettled]:
        message = f"Run {unsettled[0].id} has an action with no outcome, which another machine might take for not done."
        raise RemitError("E_STATUS", message, f"Settle it first: remit effects {unsettled[0].effect}")
    if not (run.machine or pinned):
        raise RemitError("E_STATUS", f"Run {run.id} is pinned to no machine.", f"See `remit show {run.id}`.")
    for each in draft, *(store.draft(tx, child) for child in pinned):
        each.emit("run.unpinned", machine=each.run.machine, by=by)
        each.run.machine = None
        wake(each, "machine")
        if each is not draft:
            store.save(tx, each)
