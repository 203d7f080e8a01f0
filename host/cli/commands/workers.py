"""Commands on a ledger's workers."""

from typing import Literal

from ....engine import Maintenance
from ...host import Host
from ...text.inert import one_line
from ...text.runs import columns, local
from ..options import AUDITED, COMMON, Audited, Common
from ..terminal import DONE, WAITING, Terminal


def workers(*, common: Common = COMMON) -> None:
    """List the ledger's workers, with the versions that each holds."""
    found = common.with_host(lambda host: host.workers())
    rows = [
        (
            each.id,
            one_line(each.machine),
            str(each.pid),
            each.state + ("" if each.only_runs is None else ", its own runs only"),
            str(each.running),
            " ".join(each.workflows),
        )
        for each in found
    ]
    table = columns([("WORKER", "MACHINE", "PID", "STATE", "NODES", "HOLDS"), *rows]) if rows else ["No workers."]
    Terminal.current.answer(found, *table)


def maintenance(
    step: Literal["drain", "seal", "resume"] | None = None, /, *, timeout: float = 60, common: Audited = AUDITED
) -> int:
    """Bring every worker to rest, prove that they are, and go on. With no step, say how things stand.

    Parameters
    ----------
    step
        `drain` starts no further node, and waits for those in flight. `seal` needs that done, and stops today's
        workers for good. `resume` lets the others, and new ones, work.
    timeout
        How many seconds `drain` waits. It then exits 3, and the drain goes on.
    """

    async def take(host: Host) -> Maintenance:
        return await host.maintenance(step, timeout=timeout, by=common.by)

    now = common.with_host(take)
    since = f" since {local(now.since)}, by {one_line(now.by or '')}" if now.since and now.state != "off" else ""
    lines = [f"Maintenance: {now.state}{since}."]
    if now.state != "off":
        lines += [f"Worker {id} has not seen the drain yet." for id in now.unaware]
        lines += [f"Run {each.run_id} has node `{each.node}` in flight." for each in now.undrained]
        lines += [f"Actions with no outcome yet: {now.unsettled:,}. They outlast a restart."] * bool(now.unsettled)
    lines += [f"Worker {id} is sealed, and will do no more work. Stop it." for id in now.sealed]
    Terminal.current.answer(now, *lines)
    return WAITING if step == "drain" and now.state == "draining" else DONE
