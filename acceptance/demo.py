"""See a task through a crash, a repair, a confirmation, and a second crash just after its one action."""

import asyncio
import json
import multiprocessing
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from remit.host.cli.target import load
from remit.host.cli.terminal import DONE, WAITING
from remit.host.crashes import kill_at

FOLDER = Path("build", "demo").absolute()
EXAMPLES = Path(__file__).resolve().parents[1] / "docs" / "examples"
APP, PLAN = "release_note.py", "release_note_plan.json"
REMIT = Path(sys.executable).with_name("remit")


def doomed_worker(point: str) -> None:
    async def main() -> None:
        kill_at(host := load(APP, None), point)
        async with host:
            await host.work(until_idle=True)

    asyncio.run(main())


def work_until_killed(point: str) -> str:
    """Gives the id of the run that the worker died in."""
    worker = multiprocessing.Process(target=doomed_worker, args=[point])
    worker.start()
    worker.join()
    if worker.exitcode >= 0:
        type_command("task", "show", "1")
        sys.exit("The task stopped before the worker could be killed. Name another file with FILE=.")
    print(f"Process {worker.pid} died of signal {-worker.exitcode}.", flush=True)
    return json.loads(subprocess.check_output([REMIT, "runs", "--json"]))[0]["id"]


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def type_command(*arguments: str, expect: int = DONE) -> None:
    say(f"$ remit {shlex.join(arguments)}")
    # With no terminal to ask at, the confirmation is left to its own command.
    ended = subprocess.run([REMIT, *arguments], stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, check=False)
    if ended.returncode != expect:
        sys.exit(ended.returncode or 1)


def show_feed() -> None:
    with closing(sqlite3.connect("feed.db")) as feed:
        posts = [text for (text,) in feed.execute("SELECT text FROM posts")]
    say(f"The feed's own records hold {len(posts)} post{'s' * (len(posts) != 1)}: {' | '.join(posts)}")


def story(name: str) -> None:
    items = [item for stage in json.loads(Path(PLAN).read_text()) for item in stage["proves"]]
    opening = ["task", "open", APP, f"Announce {name}", "--input", "@source.json", "--plan", f"@{PLAN}"]
    opening += [word for item in items for word in ("--accept", item)]

    say(f"== 1. A task: summarise {name}, write a note from the summary, and publish it.")
    type_command(*opening, "--detach")

    say("== 2. A worker gets SIGKILL in the summary's third node.")
    summary = work_until_killed("after:rank")
    type_command("show", summary)

    say("== 3. Another process takes over. A contract rejects the first note, and has it repaired.")
    type_command(*opening, expect=WAITING)
    say("The two nodes that had finished did not run again:")
    type_command("show", summary)

    say("== 4. A person confirms. A worker posts the note, and gets SIGKILL before it can store the receipt.")
    type_command("task", "confirm", "1", "publish", "--by", "maria")
    print(flush=True)
    publish = work_until_killed("before:effect.applied")
    show_feed()

    say("== 5. The next worker asks the feed what happened, and does not post again.")
    type_command("worker", APP, "--until-idle")
    type_command("events", publish)
    show_feed()

    say("== 6. The task is accepted, item by item.")
    type_command("task", "show", "1")


def main(file: str) -> None:
    name = Path(file).name
    try:
        source = {"source_id": name, "text": Path(file).read_text("utf-8-sig")}
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"{file} cannot be read as UTF-8 text ({error}). Name another with FILE=.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    for example in (APP, PLAN):
        shutil.copy(EXAMPLES / example, example)
    Path("source.json").write_text(json.dumps(source))
    os.environ["REMIT_LEDGER"] = "ledger.db"
    type_command("init")
    story(name)
    say(f"To look around: {REMIT} runs --ledger {FOLDER}/ledger.db")


if __name__ == "__main__":
    main(sys.argv[1])
