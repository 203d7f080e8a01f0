"""Time the task board's default page and its writes, directly and through MCP."""

import asyncio
import contextlib
import itertools
import json
import math
import random
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from unittest import mock

import work
from mcp import Client, StdioServerParameters

from remit.engine.ledger.sqlite import SQLite
from remit.engine.ledger.transaction import Transaction
from remit.host import Host
from remit.owner import Board, Caller
from remit.owner.board.arguments import NewFact
from remit.owner.board.draft import Draft

CALLER = Caller("bench", "worker")
FACTS_PER_TASK = 8
WARM_UP_CALLS = 5
FACT = NewFact("fact", "The rounding error comes from summing floats before they are converted to cents.", "src/pay.py")


def measure(path: Path, sizes: list[int], calls: int) -> dict:
    return asyncio.run(_measure(path, sizes, calls))


async def _measure(path: Path, sizes: list[int], calls: int) -> dict:
    async with contextlib.AsyncExitStack() as stack:
        boards, figures = {}, {}
        for size in sizes:
            host = await stack.enter_async_context(Host(f"{path}.{size}", create=True, worker=False))
            ledger = (await host.assembly()).ledger
            for first in range(0, size, 1000):
                await ledger.write(partial(seed, range(first, min(size, first + 1000))))
            boards[size] = board = host.board(CALLER)
            work.require((await board.stats()).facts.total == size * FACTS_PER_TASK, "the board was not filled")
        figures |= await timed({f"page_{size}": board.page for size, board in boards.items()}, calls)
        for size, board in boards.items():
            figures[f"queries_{size}"] = await queries(board)
        # Writes come after every read, since they add to the boards.
        clients = {size: await stack.enter_async_context(connect(f"{path}.{size}")) for size in sizes}
        figures |= await timed(
            {f"mcp_page_{n}": partial(tool, each, "task_board") for n, each in clients.items()}, calls
        )
        for size, client in clients.items():
            figures[f"bytes_{size}"] = len((await tool(client, "task_board")).encode())
        ids = itertools.cycle(range(1, min(sizes) + 1))
        fact = {"kind": FACT.kind, "statement": FACT.statement, "evidence_path": FACT.evidence_path}
        writes = {f"fact_{n}": lambda b=b: b.fact(next(ids), **fact) for n, b in boards.items()}
        writes |= {
            f"mcp_fact_{n}": lambda c=c: tool(c, "task_fact", task_id=next(ids), **fact) for n, c in clients.items()
        }
        figures |= await timed(writes, calls)
        board, began = boards[sizes[-1]], time.perf_counter()
        await asyncio.gather(*(board.fact(next(ids), **fact) for _ in range(10 * calls)))
        figures["facts_per_s"] = 10 * calls / (time.perf_counter() - began)
    return figures | {"growth": figures[f"page_{sizes[-1]}_p50"] / figures[f"page_{sizes[0]}_p50"]}


def seed(numbers: range, tx: Transaction) -> None:
    for number in numbers:
        draft = Draft.new(tx, CALLER, f"Find out why invoice {number} is a cent short", None, None)
        for _ in range(FACTS_PER_TASK):
            draft.file(FACT)
        draft.save()


async def timed(jobs: dict[str, Callable[[], Awaitable[object]]], calls: int) -> dict:
    """Nearest-rank percentiles. The jobs take turns in shuffled order, so that a busy moment slows all alike."""
    laps: dict[str, list[float]] = {name: [] for name in jobs}
    chance = random.Random(0)
    for _ in range(WARM_UP_CALLS + calls):
        for name, job in chance.sample(list(jobs.items()), len(jobs)):
            began = time.perf_counter()
            await job()
            laps[name].append((time.perf_counter() - began) * 1000)
    return {
        f"{name}_p{rank}": sorted(ms[WARM_UP_CALLS:])[math.ceil(calls * rank / 100) - 1]
        for name, ms in laps.items()
        for rank in (50, 95)
    }


async def queries(board: Board) -> int:
    with mock.patch.object(SQLite, "query", autospec=True, side_effect=SQLite.query) as query:
        await board.page()
    return sum(call.args[1].startswith("SELECT") for call in query.call_args_list)


def connect(ledger: str) -> Client:
    arguments = ["mcp", "--ledger", ledger, "--scope", CALLER.scope, "--caller", CALLER.id]
    return Client(StdioServerParameters(command=str(Path(sys.executable).with_name("remit")), args=arguments))


async def tool(client: Client, name: str, **arguments: object) -> str:
    text = (await client.call_tool(name, arguments)).content[0].text
    work.require(json.loads(text)["ok"], text)
    return text
