"""Hold a request until what it waits for has come, or its time is up."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, TypeVar

from ..event_feeds import GATHER_SECONDS
from ..site import Call

T = TypeVar("T")

WAIT_SECONDS_MAX = 60


async def within(call: Call, seconds: float, waiting: Coroutine[Any, Any, T]) -> asyncio.Task[T] | None:
    """Its task, if that ends in time. A server that is stopping waits no longer."""
    task, deadline = asyncio.create_task(waiting), time.monotonic() + seconds
    try:
        while (left := deadline - time.monotonic()) > 0 and not call.site.feeds.closing:
            if (await asyncio.wait([task], timeout=min(left, GATHER_SECONDS)))[0]:
                return task
        return None
    finally:
        task.cancel()
