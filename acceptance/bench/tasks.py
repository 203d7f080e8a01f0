"""Trials of owned tasks, under the rule-following owner."""

import asyncio
import statistics
import time
from pathlib import Path

import work
from with_remit import advance, chain

from remit.engine import Workflow
from remit.host import Host
from remit.owner import OwnerContract, Stage, StageView

STAGES = 3
IDLE_SECONDS = 2


class Advanced(OwnerContract):
    def validate_completion(self, stage: StageView) -> bool:
        return stage.result["step"] == stage.requirement["step"] + 1


step = Workflow("step", input=dict, output=dict, contract=Advanced())
step.node(advance)
ITEMS = [f"step {n}" for n in range(STAGES)]


async def finish(host: Host, number: int) -> None:
    task = await host.open_task("count", work.small(number), ITEMS, [Stage(step, [item]) for item in ITEMS])
    work.verify([work.small(number)], [await task.result()], STAGES)


def hand_over(path: Path, count: int) -> dict:
    """From one stage's node to the next one's, in turns with a whole run of ten nodes."""

    async def drive() -> dict:
        ten, gaps, runs, moments = chain(), [], [], []
        work.watchers.append(lambda _: moments.append(time.perf_counter()))
        async with Host(path, create=True) as host:
            for number in range(count):
                moments.clear()
                await finish(host, number)
                gaps += [moments[n + 1] - moments[n] for n in range(STAGES - 1)]
                began = time.perf_counter()
                await (await host.start(ten, work.small(number))).result()
                runs.append(time.perf_counter() - began)
        return {"ms": statistics.median(gaps) * 1000, "share": statistics.median(gaps) / statistics.median(runs)}

    return asyncio.run(drive())


def all_at_once(path: Path, count: int) -> dict:
    async def drive() -> float:
        async with Host(path, create=True) as host:
            await finish(host, count)
            began = time.perf_counter()
            await asyncio.gather(*(finish(host, number) for number in range(count)))
            return time.perf_counter() - began

    return {"s": asyncio.run(drive())}


async def idle() -> float:
    """This process's share of a core, in percent."""
    await asyncio.sleep(0.2)
    began = time.process_time()
    await asyncio.sleep(IDLE_SECONDS)
    return (time.process_time() - began) / IDLE_SECONDS * 100


def waiting(path: Path, count: int) -> dict:
    async def wait(host: Host, number: int) -> None:
        task = await host.open_task("wait", work.small(number), plan=[step, Stage(step, confirm=True)])
        work.require((await task.settled()).reason == "confirmation", "a task does not wait")

    async def drive() -> dict:
        async with Host(path, create=True) as host:
            await finish(host, count)
            before = await idle()
            await asyncio.gather(*(wait(host, number) for number in range(count)))
            return {"idle_before": before, "idle_after": await idle()}

    return asyncio.run(drive())
