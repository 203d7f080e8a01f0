"""What the built-in teams cost, on SQLite. Run it by itself: `python acceptance/bench/teams.py`.

The model follows a script and needs no correction, so a real one may take more requests for the same work.
Every statement has 1,000 characters.
"""

import asyncio
import contextlib
import logging
import sqlite3
import tempfile
import time
from pathlib import Path

from remit.host import Host
from remit.host.scripted import Call, ScriptedModel, Submit
from remit.workflows.teams import advisor, bulletin_rounds, taskforce, team_discussion

SLOW_SECONDS = 0.2
SIZES = (3, 2), (6, 4)


class Slow(ScriptedModel):
    seconds = 0.0

    async def request(self, *arguments):
        await asyncio.sleep(self.seconds)
        return await super().request(*arguments)


def words(*about: object) -> str:
    return (f"{about} " * 1000)[:1000]


def seats(members: int) -> list[str]:
    return [f"member{number}" for number in range(1, members + 1)]


def discussing(members: int, rounds: int, **terms: str) -> tuple:
    names = seats(members)
    scripts = {name: [Submit(words(name, round)) for round in range(rounds)] for name in names}
    chair = [Submit(words("chair"))]
    if terms.get("pattern") == "star":
        chair[:0] = [Submit({"speakers": names[:2], "question": "Why?"})] * rounds
    if terms.get("pattern") == "layered":
        scripts |= {f"group{n}.chair": [Submit(words(n, round)) for round in range(rounds + 1)] for n in (1, 2)}
    if "stop" in terms:
        chair[:0] = [Submit({"holds": False, "why": "Not yet."})] * (rounds - 1)
    if terms.get("finalizer") == "vote":
        for name in names:
            scripts[name].append(Submit({"winner": names[name == names[0]]}))
    scripts |= {"chair": chair, "verifier": [Submit({"passed": True, "objections": ""})]}
    return team_discussion(), {"members": [{}] * members, "rounds": rounds, **terms}, scripts


def pinning(members: int, rounds: int) -> tuple:
    scripts = {
        name: [Submit({"entries": [{"key": name, "text": words(name, round)}]}) for round in range(rounds)]
        for name in seats(members)
    }
    return bulletin_rounds(), {"members": [{}] * members, "rounds": rounds}, scripts | {"editor": [Submit(words())]}


def advising(_: int, rounds: int) -> tuple:
    worker = [Submit({"text": words(round), "done": round == rounds - 1}) for round in range(rounds)]
    advice = [Submit({"advice": words("advice", round)}) for round in range(rounds)]
    return advisor(), {"rounds": rounds}, {"worker": worker, "advisor": advice}


def tasking(members: int, rounds: int, *, singly: bool = False) -> tuple:
    """Each worker does one task in each round, and the lead reads and accepts each."""
    opening = [Call("task_open", title="A part")] * members
    scripts = {"lead": [opening, [Submit("A plan.")]], **{name: [] for name in seats(members)}}
    for round in range(rounds):
        tasks = range(1 + round * members, 1 + (round + 1) * members)
        for task, name in zip(tasks, seats(members), strict=True):
            fact = Call("task_fact", task_id=task, kind="fact", statement=words(task))
            scripts[name].append([Call("task_board", task_id=task), Call("task_claim", task_id=task)])
            scripts[name].append([fact, Call("task_submit", task_id=task), Submit("Done.")])
        reads, verdicts = ([Call(tool, task_id=task) for task in tasks] for tool in ("task_board", "task_accept"))
        scripts["lead"] += [reads, verdicts + opening * (round < rounds - 1), [Submit(words(round))]]
    if singly:
        scripts = {name: [call for reply in script for call in reply] for name, script in scripts.items()}
    return taskforce(), {"members": [{}] * members, "rounds": rounds}, scripts


async def trial(workflow, given: dict, scripts: dict, seconds: float = 0) -> dict:
    model = Slow(scripts)
    model.seconds = seconds
    with tempfile.TemporaryDirectory() as folder:
        async with Host(path := Path(folder, "ledger.db"), workflows=[workflow], create=True, model=model) as host:
            empty, began = size(path), time.perf_counter()
            run = await host.start(workflow, {"topic": "What should we do?", **given})
            result = await run.result()
            took = time.perf_counter() - began
            if getattr(result, "absent", None) or (await run.state()).usage.corrections:
                raise SystemExit(f"{workflow.id} did not follow its script")
            return {"requests": len(model.requests), "seconds": took, "KB": (size(path) - empty) / 1000}


def size(path: Path) -> int:
    with contextlib.closing(sqlite3.connect(path)) as ledger:
        return ledger.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]


async def main() -> None:
    cases = {
        "`ring`": lambda *size: discussing(*size),
        "`panel`": lambda *size: discussing(*size, pattern="panel"),
        "`star`, two picked a round": lambda *size: discussing(*size, pattern="star"),
        "`layered`, two groups": lambda *size: discussing(*size, pattern="layered"),
        "`ring`, testing for consensus": lambda *size: discussing(*size, stop="consensus"),
        "`ring`, then `vote`": lambda *size: discussing(*size, finalizer="vote"),
        "`ring`, then `verify`": lambda *size: discussing(*size, finalizer="verify"),
        "`bulletin-rounds`": pinning,
        "`advisor`": advising,
        "`taskforce`, a task for each worker in each round": tasking,
        "`taskforce`, if a reply makes only one call": lambda *size: tasking(*size, singly=True),
    }
    await trial(*discussing(1, 1))  # The first agent imports its client.
    print(f"| Team | Requests, 3 members and 2 rounds | 6 and 4 | Seconds for 6 and 4, at {SLOW_SECONDS} a request |")
    print("|---|---:|---:|---:|")
    for name, case in cases.items():
        small, large = await trial(*case(*SIZES[0])), await trial(*case(*SIZES[1]), SLOW_SECONDS)
        print(f"| {name} | {small['requests']} | {large['requests']} | {large['seconds']:.1f} |", flush=True)
    print("\n| `ring`, with a model that answers at once | Statements | Ledger, KB a statement | ms a statement |")
    print("|---|---:|---:|---:|")
    for members, rounds in (3, 2), (3, 20), (16, 20):
        found, said = await trial(*discussing(members, rounds)), members * rounds
        figures = f"{said} | {found['KB'] / said:.0f} | {found['seconds'] * 1000 / said:.0f}"
        print(f"| {members} members, {rounds} rounds | {figures} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    asyncio.run(main())
