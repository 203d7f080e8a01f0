"""Do the work on Restate: its server and the service are processes of their own, and this one is the client."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp
import restate
import work

LOOPBACK = "127.0.0.1"
# Its defaults, which are free, since the trial has a network of its own.
INGRESS_PORT, ADMIN_PORT, SERVICE_PORT = 8080, 9070, 9080
START_SECONDS = 60
WARM_UP_RUNS = 200

chain = restate.Service("chain")


# A plain `def` would cost Restate a thread for each step.
async def advance(value: dict) -> dict:
    return work.node(value)


@chain.handler()
async def run(ctx: restate.Context, value: dict) -> dict:
    for index in range(work.NODES):
        value = await ctx.run_typed(f"node{index}", advance, value=value)
    return value


class Engine:
    def __init__(self, loop: asyncio.Runner, client: aiohttp.ClientSession, url: str) -> None:
        self.loop, self.client, self.url = loop, client, url

    def one_by_one(self, laps: work.Laps) -> None:
        async def drive() -> None:
            for value in laps:
                laps.finish(await self.result(value))

        self.loop.run(drive())

    def all_at_once(self, values: list[dict]) -> list[dict]:
        async def drive() -> list[dict]:
            return await asyncio.gather(*map(self.result, values))

        return self.loop.run(drive())

    async def result(self, value: dict) -> dict:
        async with self.client.post(self.url, json=value) as answer:
            return await answer.json()


def server_program() -> Path:
    """Not npm's launcher, which would keep Node.js running beside it."""
    return next(Path(sys.prefix).glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))


def version(path: Path) -> dict:
    name, number = subprocess.check_output([server_program(), "--version"], text=True).split()
    return {name: number}


async def post_once_up(client: aiohttp.ClientSession, url: str, body: dict) -> None:
    deadline = time.monotonic() + START_SECONDS
    while True:
        try:
            async with client.post(url, json=body):
                return
        except aiohttp.ClientError:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.1)


@contextmanager
def opened(path: Path, threads: int | None) -> Iterator[Engine]:
    work.require([name for _, name in socket.if_nameindex()] == ["lo"], "Restate must be cut off from the network")
    settings = {
        "RESTATE_DISABLE_TELEMETRY": "true",
        "RESTATE_LISTEN_MODE": "tcp",
        "RESTATE_BIND_IP": LOOPBACK,
        "RESTATE_ADVERTISED_HOST": LOOPBACK,
        "RESTATE_LOG_FILTER": "warn",
    }

    async def connect() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), raise_for_status=True)

    with ExitStack() as stack:
        for command in [server_program(), "--no-logo"], [sys.executable, __file__]:
            process = stack.enter_context(subprocess.Popen(command, cwd=path.parent, env=os.environ | settings))
            stack.callback(process.kill)
        loop = stack.enter_context(asyncio.Runner())
        client = loop.run(connect())
        stack.callback(lambda: loop.run(client.close()))
        engine = Engine(loop, client, f"http://{LOOPBACK}:{INGRESS_PORT}/chain/run")
        deployment = {"uri": f"http://{LOOPBACK}:{SERVICE_PORT}"}
        loop.run(post_once_up(client, f"http://{LOOPBACK}:{ADMIN_PORT}/deployments", deployment))
        loop.run(post_once_up(client, engine.url, work.small(-1)))
        # Its partitions come up one by one, and none of that is to be timed.
        engine.all_at_once([work.small(-run) for run in range(WARM_UP_RUNS)])
        yield engine


if __name__ == "__main__":
    logging.disable(logging.INFO)  # Or it would write a line for each run.
    asyncio.run(restate.serve(restate.app([chain]), host=LOOPBACK, port=SERVICE_PORT))
