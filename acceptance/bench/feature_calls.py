"""Each feature, as it is called through each interface that has it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import depot
from depot_agent import trace
from depot_ledger import SCOPE, Depot, older_hold

from remit.host import Host, care

APP, AGENT_APP = depot.__file__, Path(__file__).with_name("depot_agent.py")


@dataclass(frozen=True)
class Feature:
    """`{}` in the label is `count` times the scale. `subject` makes what one call acts on, and is not timed."""

    label: str
    count: int = 1
    subject: Callable[[Depot, int], object] = lambda _, count: count
    python: Callable[..., Awaitable[object]] | None = None
    cli: Callable[..., list[object]] | None = None
    http: Callable[..., tuple[str, object]] | None = None
    mcp: Callable[..., tuple[str, dict]] | None = None
    # It is timed until its work is done, and not only until it is on disk.
    executes: bool = False

    @property
    def name(self) -> str:
        return self.label.format(f"{self.count:,} → {self.count * 10:,}")


async def then(found: Awaitable[object], method: str, *arguments: object) -> object:
    return await getattr(await found, method)(*arguments)


async def events(host: Host, id: str) -> list[object]:
    return [event async for event in (await host.run(id)).events()]


async def upgrade(host: Host, ids: list[str]) -> object:
    return await asyncio.gather(*(then(host.run(id), "upgrade", depot.hold) for id in ids))


async def resumed(at: Depot, count: int) -> str:
    """A workflow's id, all of whose runs can be paused."""
    async with at.host(worker=False) as host:
        paused = await host.runs(workflow="hold", status="paused", limit=1000)
        await asyncio.gather(*(then(host.run(each.id), "resume") for each in paused))
    return "hold"


def features(at: Depot) -> list[Feature]:
    return [*reads(at), *ledger_care(at), *commands(at), *executions(at)]


def reads(at: Depot) -> list[Feature]:
    run, task = at.long_run, at.board_task
    return [
        Feature(
            "Show a run of {} nodes",
            10,
            python=lambda host, _: then(host.run(run), "state"),
            cli=lambda _: ["show", run],
            http=lambda _: (f"/api/runs/{run}", None),
        ),
        Feature(
            "Its events",
            python=lambda host, _: events(host, run),
            cli=lambda _: ["events", run],
            http=lambda _: (f"/api/runs/{run}/events", None),
        ),
        Feature(
            "List {} runs",
            20,
            python=lambda host, count: host.runs(workflow="ship", limit=count),
            cli=lambda count: ["runs", "--workflow", "ship", "--limit", count],
            http=lambda count: (f"/api/runs?workflow=ship&limit={count}", None),
        ),
        Feature(
            "List {} approvals",
            10,
            python=lambda host, count: host.effects.list(state="asking", limit=count),
            cli=lambda _: ["effects", "--state", "asking"],
            http=lambda count: (f"/api/effects?state=asking&limit={count}", None),
        ),
        Feature(
            "List {} tasks",
            10,
            python=lambda host, count: host.tasks(limit=count),
            cli=lambda count: ["task", "list", "--limit", count],
            http=lambda count: (f"/api/tasks?limit={count}", None),
        ),
        Feature(
            "A page of the board",
            python=lambda host, _: at.board(host).page(),
            cli=lambda _: ["board", "--scope", SCOPE],
            http=lambda _: (f"/api/board/tasks?scope={SCOPE}", None),
            mcp=lambda _: ("task_board", {}),
        ),
        Feature(
            "A task of the board",
            python=lambda host, _: at.board(host).detail(task),
            cli=lambda _: ["board", task],
            http=lambda _: (f"/api/board/tasks/{task}", None),
            mcp=lambda _: ("task_board", {"task_id": task}),
        ),
        Feature(
            "Check a deploy, with {} unfinished runs",
            30,
            python=lambda host, _: host.check(),
            cli=lambda _: ["check", APP],
            http=lambda _: ("/api/check", None),
        ),
    ]


def ledger_care(at: Depot) -> list[Feature]:
    return [
        Feature("Doctor", python=lambda *_: asyncio.to_thread(care.doctor, at.path), cli=lambda _: ["doctor"]),
        Feature(
            "Backup",
            subject=lambda at, _: at.new_file(),
            python=lambda _, file: asyncio.to_thread(care.backup, file, at.path),
            cli=lambda file: ["backup", file],
        ),
        Feature(
            "Restore",
            subject=lambda at, _: at.backup(),
            python=lambda _, file: asyncio.to_thread(care.restore, file, at.new_file()),
            cli=lambda file: ["restore", file, "--ledger", at.new_file()],
        ),
        Feature(
            "Prune all that has ended",
            subject=lambda at, _: at.backup(),
            python=lambda _, file: asyncio.to_thread(care.prune, timedelta(0), file),
            cli=lambda file: ["prune", "--older-than", "0s", "--ledger", file],
        ),
    ]


def commands(at: Depot) -> list[Feature]:
    fact = {"kind": "fact", "statement": "It is on the van to Łódź.", "evidence_path": "vans/7.csv"}
    return [
        Feature(
            "Pause {} runs by a filter",
            20,
            resumed,
            cli=lambda id: ["pause", "--workflow", id],
            http=lambda id: ("/api/runs/pause", {"workflow": id}),
        ),
        Feature(
            "Signal",
            subject=lambda at, _: at.settled(depot.hold),
            python=lambda host, ids: then(host.run(*ids), "signal", "collected", "Zoë"),
            cli=lambda ids: ["signal", *ids, "collected", '"Zoë"'],
            http=lambda ids: (f"/api/runs/{ids[0]}/signal", {"name": "collected", "value": "Zoë"}),
        ),
        Feature(
            "Cancel",
            subject=lambda at, _: at.settled(depot.hold),
            python=lambda host, ids: then(host.run(*ids), "cancel"),
            cli=lambda ids: ["cancel", *ids],
            http=lambda ids: (f"/api/runs/{ids[0]}/cancel", {}),
        ),
        Feature(
            "Approve",
            subject=lambda at, _: at.asking(),
            python=lambda host, id: host.effects.approve(id),
            cli=lambda id: ["approve", id],
            http=lambda id: (f"/api/effects/{id}/approve", {}),
        ),
        Feature(
            "File a fact",
            python=lambda host, _: at.board(host).fact(at.board_task, **fact),
            mcp=lambda _: ("task_fact", {"task_id": at.board_task, **fact}),
        ),
        Feature(
            "Upgrade {} runs",
            10,
            lambda at, count: at.settled(older_hold, count),
            python=upgrade,
            cli=lambda _: ["upgrade", APP, "--all"],
            http=lambda _: ("/api/runs/upgrade", {}),
        ),
    ]


def executions(at: Depot) -> list[Feature]:
    def whole_run(label: str, count: int, subject: Callable, workflow: object, target: str) -> Feature:
        return Feature(
            label,
            count,
            subject,
            python=lambda host, value: then(host.start(workflow, value), "result"),
            cli=lambda value: ["run", target, "--input", f"@{at.file_of([value])}"],
            http=lambda value: ("/api/runs", {"workflow": workflow.id, "input": value}),
            executes=True,
        )

    def task_of(at: Depot, stages: int) -> dict:
        return {"title": "Weigh it", "requirement": at.parcels(1)[0], "plan": ["weigh"] * stages}

    return [
        whole_run("Run a map of {} items", 50, Depot.parcels, depot.load, f"{APP}:load"),
        whole_run("Run an agent for {} turns", 5, lambda _, turns: list(range(turns)), trace, f"{AGENT_APP}:trace"),
        Feature(
            "Run a task of {} stages",
            3,
            task_of,
            python=lambda host, task: then(host.open_task(**task), "result"),
            cli=lambda task: [
                *("task", "open", APP, task["title"], "--input", json.dumps(task["requirement"])),
                *("--plan", json.dumps(task["plan"])),
            ],
            http=lambda task: ("/api/tasks", task),
            executes=True,
        ),
        # Last, since they leave runs in the queue.
        Feature(
            "Start",
            subject=lambda at, _: at.parcels(1)[0],
            python=lambda host, parcel: host.start(depot.weigh, parcel),
            cli=lambda parcel: ["run", f"{APP}:weigh", "--input", json.dumps(parcel), "--detach"],
            http=lambda parcel: ("/api/runs", {"workflow": "weigh", "input": parcel}),
        ),
        Feature(
            "Start {} runs in one call",
            200,
            Depot.parcels,
            python=lambda host, parcels: host.start_many(depot.weigh, parcels),
            cli=lambda parcels: ["run", f"{APP}:weigh", "--each", at.file_of(parcels), "--detach"],
            http=lambda parcels: ("/api/runs/many", {"workflow": "weigh", "inputs": parcels}),
        ),
    ]
