"""Let requests that need the ledger at the same moment share one read."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Generic, TypeVar

from ...engine.ledger.ledger import Ledger
from ...engine.ledger.snapshot import Snapshot

Key = TypeVar("Key")
Value = TypeVar("Value")


class Together(Generic[Key, Value]):
    """It is no cache: the read begins after all who share it have asked."""

    def __init__(
        self,
        ledger: Callable[[], Awaitable[Ledger]],
        look: Callable[[Snapshot, Collection[Key]], Mapping[Key, Value]],
        gather_seconds: float = 0,
    ) -> None:
        self._ledger = ledger
        self._look = look
        self._gather_seconds = gather_seconds
        self._next: tuple[set[Key], asyncio.Task[Mapping[Key, Value]]] | None = None

    async def get(self, key: Key) -> Value | None:
        if self._next is None or self._next[1].done():
            keys = set[Key]()
            self._next = keys, asyncio.create_task(self._read(keys))
            # All who wait for it may have left by the time that it fails.
            self._next[1].add_done_callback(lambda read: read.cancelled() or read.exception())
        keys, read = self._next
        keys.add(key)
        return (await asyncio.shield(read)).get(key)

    async def _read(self, keys: set[Key]) -> Mapping[Key, Value]:
        if self._gather_seconds:
            await asyncio.sleep(self._gather_seconds)
        self._next = None
        return await (await self._ledger()).read(lambda snapshot: self._look(snapshot, keys))
