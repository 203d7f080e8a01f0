"""Pay in an activity of Temporal."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from temporalio import activity, workflow
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    import payer

# An activity must have a timeout, and a dead worker is noticed only when it passes.
TIMEOUT = timedelta(seconds=10)


@activity.defn
def payment() -> str:
    return payer.act(activity.info().workflow_id)


@workflow.defn
class Refund:
    @workflow.run
    async def run(self) -> str:
        policy = RetryPolicy(maximum_attempts=1) if payer.WAY == "once" else None
        return await workflow.execute_activity(payment, start_to_close_timeout=TIMEOUT, retry_policy=policy)


async def main() -> None:
    client, id = await Client.connect(payer.TEMPORAL), Path.cwd().name
    threads = ThreadPoolExecutor(100)
    async with Worker(client, task_queue=id, workflows=[Refund], activities=[payment], activity_executor=threads):
        if payer.PHASE == "start":
            await client.start_workflow(Refund.run, id=id, task_queue=id)
        try:
            await client.get_workflow_handle(id).result()
            print("finishes")
        except WorkflowFailureError:
            print("fails")


if __name__ == "__main__":
    asyncio.run(main())
