"""The supervised processes on a run's record. Those that an attempt leaves behind hold the run until they are dead."""

import msgspec

from ..artifacts import as_text
from ..ledger.records import RunRow
from ..outcomes import Problem
from ..processes import Family
from ..supervisor import ProcessResult
from ..threads import in_thread
from .draft import Draft


def families(run: RunRow) -> list[Family]:
    return msgspec.json.decode(run.processes, type=list[Family]) if run.processes else []


def enrol(draft: Draft, family: Family) -> None:
    draft.run.processes = as_text([*(each for each in families(draft.run) if each.mark != family.mark), family])


def strike_off(draft: Draft, family: Family, result: ProcessResult | None) -> None:
    others = [each for each in families(draft.run) if each.mark != family.mark]
    draft.run.processes = as_text(others) if others else None
    if result:
        # Only a failed process's last words: the arguments and the output may hold secrets that are not in URLs.
        said = result.last_words if result.returncode else None
        draft.emit_node("process.ended", program=family.program, returncode=result.returncode, stderr=said or None)


async def end_leftovers(run: RunRow) -> list[tuple[Family, str]]:
    """Try to end the processes that an abandoned attempt left, and say what is known of each afterwards."""
    return [(family, await in_thread(family.end)) for family in ([] if run.worker else families(run))]


def wait_for_leftovers(draft: Draft) -> None:
    message = (
        f"An attempt has left {', '.join(map(str, families(draft.run)))}, which may still be running. "
        "A worker on that machine will end it; if you know that it has ended, retry the run."
    )
    draft.wait("drain", Problem("E_UNDRAINED", message, draft.run.node))
