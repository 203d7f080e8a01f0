"""A trial that counts the commits of one run, as code nodes and as allowed effects."""

import asyncio
from pathlib import Path

import with_effects
import with_remit
import work

from remit.delivery import allow
from remit.host import Host


def extra_for_an_effect(path: Path) -> dict:
    async def drive() -> dict:
        commits, counts = [], []
        host = Host(path, create=True, authorize=allow("nothing"))
        host.settings.probe = lambda moment, tx: commits.append(moment == "after" and bool(tx.saved))
        async with host:
            for workflow in with_remit.chain(), with_effects.chain():
                commits.clear()
                work.verify([work.small(0)], [await (await host.start(workflow, work.small(0))).result()])
                counts.append(sum(commits))
        return {"extra": (counts[1] - counts[0]) / work.NODES}

    return asyncio.run(drive())
