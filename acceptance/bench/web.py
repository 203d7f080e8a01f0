"""Time the HTTP API and the console, with a real server on loopback and its clients in another process."""

import asyncio
import contextlib
import json
import socket
import statistics
import sys
import time
from pathlib import Path

import history
import work

from remit.engine import Workflow
from remit.host import Host
from remit.host.web import serving

ROUNDS = 20
CLIENT = Path(__file__).with_name("web_client.py")


@contextlib.asynccontextmanager
async def listening(host: Host):
    """Gives what a client needs to reach the host's server."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        token = await host.tokens.create(f"bench-{time.monotonic_ns()}", "operator")
        async with serving(host, listener):
            yield {"port": listener.getsockname()[1], "token": token}


@contextlib.asynccontextmanager
async def served(host: Host):
    """Gives a function that starts a client on one of its jobs."""

    def client(job: str, **arguments: object):
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        return asyncio.create_subprocess_exec(sys.executable, CLIENT, job, json.dumps(address | arguments), **pipes)

    async with listening(host) as address:
        yield client


async def said(started) -> object:
    return json.loads((await (await started).communicate())[0])


def starts(path: Path, count: int, at_once: list[int]) -> dict:
    """Starts a second, on a host at its default settings, which executes the runs meanwhile."""

    async def in_python(host: Host, callers: int) -> float:
        async def caller() -> None:
            for number in range(count // callers):
                await host.start(history.common, number)

        began = time.perf_counter()
        await asyncio.gather(*(caller() for _ in range(callers)))
        return count / (time.perf_counter() - began)

    async def in_bulk(host: Host) -> float:
        began = time.perf_counter()
        await host.start_many(history.common, range(count))
        return count / (time.perf_counter() - began)

    async def main() -> dict:
        figures = {}
        async with Host(path, create=True, workflows=[history.common]) as host, served(host) as client:
            await said(client("start", count=100, callers=1))
            for name in [*at_once, "bulk"]:
                figures[f"python_{name}"] = await (in_bulk(host) if name == "bulk" else in_python(host, name))
                await host.work(until_idle=True)
                job = (
                    client("start_many", count=count) if name == "bulk" else client("start", count=count, callers=name)
                )
                figures[f"http_{name}"] = await said(job)
                await host.work(until_idle=True)
                figures[f"share_{name}"] = figures[f"http_{name}"] / figures[f"python_{name}"]
        return figures

    return asyncio.run(main())


def chain(nodes: int) -> Workflow:
    wf = Workflow("chain", input=int)
    for number in range(nodes):
        wf.node(lambda requirement: work.item(requirement), id=f"node{number}")
    return wf


def pages(path: Path, runs: int, url: str | None) -> dict:
    """The slowest of each kind of page, by its median."""

    async def main() -> dict:
        await history.prepare(ledger := url or str(path), runs)
        async with Host(ledger, workflows=[history.common, wf := chain(10)]) as host, served(host) as client:
            for run in await host.start_many(wf, range(50)):
                await run.result()
            old = await host.run(workflow=history.common, key="key 500")
            filters = "", "?workflow=rare", "?status=failed", "?workflow=common&status=failed", "?reason=recovery"
            kinds = {
                "lists": [f"{root}{each}" for root in ("/runs", "/api/runs") for each in (*filters, "?search=key+5")],
                "timelines": [f"{root}/{each.id}" for root in ("/runs", "/api/runs") for each in (old, run)],
                "others": ["/", "/health", "/tasks", "/workflows/common", "/metrics"],
            }
            taken = {name: await said(client("get", paths=paths, rounds=ROUNDS)) for name, paths in kinds.items()}
            return {name: max(map(statistics.median, each.values())) for name, each in taken.items()}

    return asyncio.run(main())


def followers(path: Path, count: int, runs: int) -> dict:
    """A map's time with followers who read nothing, over its time with none."""
    parent = Workflow("parent", input=int)
    parent.signal("go")
    parent.map(chain(10), id="each")(lambda requirement: list(range(requirement)))

    async def main() -> dict:
        seconds = {0: [], count: []}
        async with Host(path, create=True) as host, served(host) as client:
            for following in [0, count] * 5:
                run = await host.start(parent, runs)
                process = await client("follow", path=f"/api/runs/{run.id}/events", count=following)
                await process.stdout.readline()
                began = time.perf_counter()
                await run.signal("go")
                await run.result()
                seconds[following].append(time.perf_counter() - began)
                await process.communicate(b"")
        return {"slowdown": statistics.median(seconds[count]) / statistics.median(seconds[0])}

    return asyncio.run(main())
