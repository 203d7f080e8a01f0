"""Find the processor time of each feature through each interface, on a ledger of one scale."""

import asyncio
import contextlib
import inspect
import itertools
import json
import os
import resource
import statistics
import subprocess
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import work
from command import REMIT
from depot_ledger import SCOPE, Depot
from feature_calls import Feature, features
from web import listening
from web_client import Connection

from remit.host import Host


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


async def median_ms(at: Depot, feature: Feature, call: Callable[[object], Awaitable[object]], calls: int) -> float:
    seconds = []
    for _ in range(calls):
        subject = feature.subject(at, feature.count * at.scale)
        subject = await subject if inspect.isawaitable(subject) else subject
        began = processor_seconds()
        await call(subject)
        seconds.append(processor_seconds() - began)
    return statistics.median_low(seconds) * 1000


async def by_command(at: Depot, feature: Feature, subject: object) -> None:
    command, environment = [REMIT, *map(str, feature.cli(subject))], os.environ | {"REMIT_LEDGER": str(at.path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    work.require(done.returncode == 0, f"{feature.label}: {done.stdout[-500:]}{done.stderr[-500:]}")


async def ask(address: dict, path: str, body: object) -> bytes:
    """On a new connection, as the server may have closed an idle one."""
    with contextlib.closing(await Connection(**address).open()) as connection:
        return await connection.ask(path, body)


async def over_http(host: Host, address: dict, feature: Feature, subject: object) -> None:
    path, body = feature.http(subject)
    answer = await ask(address, path, body)
    if feature.executes:
        made = json.loads(answer)["id"]
        await (await (host.task(made) if path == "/api/tasks" else host.run(made))).result()


async def over_mcp(address: dict, feature: Feature, subject: object) -> None:
    name, arguments = feature.mcp(subject)
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    answer = await ask(address, f"/mcp?scope={SCOPE}", request)
    work.require(b'"isError":false' in answer, f"{feature.label}: {answer[:500]}")


def costs(path: Path, scale: int, calls: int) -> dict:
    """In ms, by `label|interface`."""

    async def main() -> dict:
        await (at := Depot(path, scale)).fill()
        figures = {}
        # Features that execute nothing have a host that executes nothing, so that it adds no time to theirs.
        for executes, group in itertools.groupby(features(at), lambda each: each.executes):
            async with at.host(worker=executes) as host, listening(host) as address:
                for feature in (group := list(group)):
                    ways = {
                        "Python": feature.python and partial(feature.python, host),
                        "HTTP": feature.http and partial(over_http, host, address, feature),
                        "MCP": feature.mcp and partial(over_mcp, address, feature),
                    }
                    for interface, call in ways.items():
                        if call:
                            figures[f"{feature.name}|{interface}"] = await median_ms(at, feature, call, calls)
            for feature in (each for each in group if each.cli):
                figures[f"{feature.name}|CLI"] = await median_ms(
                    at, feature, partial(by_command, at, feature), calls // 3
                )
        return figures

    return asyncio.run(main())
