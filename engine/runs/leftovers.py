"""The supervised processes on a run's record. Those that an attempt leaves behind hold the run until they are dead."""

import msgspec

from ..artifacts import as_text
from ..ledger.records import RunRow
from ..outcomes import Problem
from ..processes import ProcessTree
from ..supervisor import ProcessResult
from ..threads import in_thread
from .draft import Draft


def process_trees(run: RunRow) -> list[ProcessTree]:
    return msgspec.json.decode(run.processes, type=list[ProcessTree]) if run.processes else []


def add_process(draft: Draft, tree: ProcessTree) -> None:
    draft.run.processes = as_text([*(each for each in process_trees(draft.run) if each.mark != tree.mark), tree])


def remove_process(draft: Draft, tree: ProcessTree, result: ProcessResult | None) -> None:
    others = [each for each in process_trees(draft.run) if each.mark != tree.mark]
    draft.run.processes = as_text(others) if others else None
    if result:
        # Only a failed process's last words: the arguments and the output may hold secrets that are not in URLs.
        said = result.last_words if result.returncode else None
        draft.emit_node("process.ended", program=tree.program, returncode=result.returncode, stderr=said or None)


async def end_leftovers(run: RunRow) -> list[tuple[ProcessTree, str]]:
    """Try to end the processes that an abandoned attempt left, and say what is known of each afterwards."""
    return [(tree, await in_thread(tree.end)) for tree in ([] if run.worker else process_trees(run))]


def wait_for_leftovers(draft: Draft) -> None:
    message = (
        f"An attempt has left {', '.join(map(str, process_trees(draft.run)))}, which may still be running. "
        "A worker on that machine will end it; if you know that it has ended, retry the run."
    )
    draft.wait("drain", Problem("E_UNDRAINED", message, draft.run.node))
