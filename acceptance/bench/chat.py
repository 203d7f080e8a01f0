"""Time a chat: messages over many topics, each judged, answered and delivered."""

import asyncio
import json
import statistics
import time
from pathlib import Path

import work

from remit.host import Host
from remit.host.channels import Channel, Grant, Message
from remit.host.scripted import ScriptedModel, Submit


class Room(Channel):
    def __init__(self) -> None:
        super().__init__("room", [Grant("*", "*")])
        self.posts = {}

    def send(self, notice, key):
        self.posts[key] = notice

    def find(self, notice, key):
        return key if key in self.posts else None


class Model(ScriptedModel):
    """It takes `seconds` over each request, and never answers the question "slow"."""

    def __init__(self, seconds: float) -> None:
        super().__init__(self.script)
        self.seconds = seconds

    def script(self, brief: dict) -> list:
        self.requests.clear()
        return [Submit(brief.get("objective") or {"items": [{"intent": "question", "objective": brief["message"]}]})]

    async def request(self, messages, *rest):
        is_slow = json.loads(messages[0].parts[0].content).get("objective") == "slow"
        await asyncio.sleep(100 if is_slow else self.seconds)
        return await super().request(messages, *rest)


def message(id: object, topic: int, text: str) -> Message:
    return Message(id=str(id), group="g", thread=str(topic), sender="ann", text=text)


def traffic(path: Path, count: int, topics: int, seconds: float, per_second: float | None) -> dict:
    """With `per_second` the messages come at that pace. Without, each comes as soon as the last is acknowledged."""

    async def main() -> dict:
        room, acknowledged = Room(), []
        async with Host(path, create=True, channels=[room], model=Model(seconds), grace=0) as host:
            await (await host.receive("room", message("first", 0, "slow"))).result()
            began = time.perf_counter()
            for number in range(count):
                if per_second:
                    await asyncio.sleep(began + number / per_second - time.perf_counter())
                sent = time.perf_counter()
                await host.receive("room", message(number, number % topics, str(number)))
                acknowledged.append((time.perf_counter() - sent) * 1000)
            while len(room.posts) < count:
                await asyncio.sleep(0.01)
            whole = time.perf_counter() - began
            work.require(
                sorted(int(each.text) for each in room.posts.values()) == [*range(count)], "an answer is amiss"
            )
        return {"s": whole, "p50": statistics.median(acknowledged), "p95": statistics.quantiles(acknowledged, n=20)[-1]}

    return asyncio.run(main())
