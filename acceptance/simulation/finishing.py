"""Once the faults have stopped, type the commands that remit prints, and no others, until everything has ended."""

import contextlib
import io
import json
import shlex
from collections import Counter
from functools import cache
from unittest.mock import patch

from person import find_out, look
from workloads import PROVERS, Order
from world import world

from remit.delivery import NotApplied
from remit.engine import RunState
from remit.engine.threads import in_thread
from remit.host import Host, cli
from remit.owner import TaskState

LOOKS_MAX = 150
LOOKS_OF_PATIENCE = 4
"""A command that only hastens or shows is typed once it has stood for this many looks."""
_HASTENING = "reconcile", "worker", "show", "effects"

cli.build_app = cache(cli.build_app)


async def finish(host: Host) -> None:
    stood = Counter[str]()
    for _ in range(LOOKS_MAX):
        runs, tasks = await look(host)
        open_runs = [run for run in runs if not run.ended_at]
        open_tasks = [task for task in tasks if task.next or task.status not in ("accepted", "cancelled")]
        if not open_runs and not open_tasks:
            return
        printed = {each.next: each for each in (*open_runs, *open_tasks) if each.next}
        is_busy = any(run.status in ("queued", "running") for run in open_runs)
        stood = Counter({line: stood[line] + 1 for line in printed})
        for line, state in printed.items():
            is_needed = line.split()[1] not in _HASTENING and state.reason not in ("retry", None)
            if is_needed or stood[line] % LOOKS_OF_PATIENCE == 0:
                await follow(host, line, state)
                is_busy = True
        due = [run.due_at.timestamp() for run in open_runs if run.due_at]
        await world.weather.rest(min(due) if due and not is_busy else 0)
    stuck = [f"{each.id} is {each.status} ({each.reason}), next: {each.next}" for each in (*open_runs, *open_tasks)]
    world.note("stuck", what="; ".join(stuck))


async def follow(host: Host, line: str, state: RunState | TaskState) -> None:
    """Fill in what the line leaves to a person, and give it to the command line."""
    words = shlex.split(line)[1:]
    verb, subject, facts = words[0], words[1], {"value": None, "order": None, "items": None}
    match verb:
        case "approve" | "resolve":
            effect = facts["shown"] = await host.effects.get(subject)
            subject = effect.key
            if verb == "resolve":
                if (found := find_out(effect)) is None:
                    return
                words += ["--not-applied"] if found == NotApplied() else ["--receipt", found.model_dump_json()]
        case "signal":
            facts["value"] = len(world.notes)
        case "worker" if "--until-idle" not in words:
            words.append("--until-idle")  # This person has only one terminal.
        case "fence":
            verb, subject = "lift", words[-1]
        case "task" | "board":
            verb, subject = f"{verb} {words[1]}", int(words[2])
        case "upgrade":
            verb, subject = ("task upgrade", int(words[3])) if "--task" in words else (verb, words[2])
    blanks = {"JSON": str(facts["value"]), "TEXT": "it is in order"}
    if verb == "task amend":
        facts["order"] = Order(name=state.title, cents=len(world.notes) % 50 + 30)
        blanks["@FILE"] = facts["order"].model_dump_json()
    elif verb == "task decide":
        lacking = [item.text for item in state.acceptance if not item.proved] or ["audited"]
        blanks["@FILE"] = json.dumps([{"workflow": PROVERS[item], "proves": [item]} for item in lacking])
    command = world.note("command", verb=verb, subject=subject, line=line, **facts)
    status, said = await in_thread(lambda: _type([blanks.get(word, word) for word in words]))
    answer = json.loads(said or "null")
    if isinstance(answer, dict) and answer.get("ok") is False:
        world.note("refused", command=command.at, code=answer["code"], is_malformed=status == 2)
    else:
        world.note("answered", command=command.at, answer=None)


def _type(words: list[str]) -> tuple[int, str]:
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()),
        patch("signal.signal", lambda *_: None),  # This is not a main thread.
    ):
        return cli.main([*words, "--json"]), out.getvalue()
