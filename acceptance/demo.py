"""Kill a worker in the middle of a summary, and another right after a payment. Both runs finish."""

import asyncio
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

from remit.engine import RemitError
from remit.host.cli.loading import load, only_workflow
from remit.host.crashes import kill_at

FOLDER = Path("build", "demo").absolute()
DESK = Path(__file__).resolve().parents[1] / "docs" / "examples" / "refund_desk.py"
REMIT = Path(sys.executable).with_name("remit")


def doomed_worker(target: str, input: object, point: str) -> None:
    async def main() -> None:
        kill_at(host := load(target, None), point)
        async with host:
            await (await host.start(only_workflow(host, target), input)).result()

    try:
        asyncio.run(main())
    except RemitError as error:
        sys.exit(str(error))


def start_and_kill(target: str, input: object, point: str) -> str:
    """Gives the run's id."""
    worker = multiprocessing.Process(target=doomed_worker, args=[target, input, point])
    worker.start()
    worker.join()
    if worker.exitcode > 0:
        sys.exit(worker.exitcode)
    return json.loads(subprocess.check_output([REMIT, "runs", "--json"]))[0]["id"]


def say(text: str) -> None:
    print(f"\n{text}", flush=True)


def type_command(*arguments: str) -> None:
    say(f"$ remit {' '.join(arguments)}")
    if status := subprocess.run([REMIT, *arguments], check=False).returncode:
        sys.exit(status)


def summary(source: dict[str, str]) -> None:
    say(f"== A worker starts `evidence-summary` on {source['source_id']}, and gets SIGKILL in its third node.")
    run = start_and_kill("evidence-summary", source, "after:rank")
    type_command("show", run)
    say("A second worker takes the run over. The two finished nodes do not run again.")
    type_command("worker", "evidence-summary", "--until-idle")
    type_command("show", run)


def payment() -> None:
    def show_books() -> None:
        say(f"The bank's own books: {bank('SELECT order_id, cents FROM refunds')}")

    shutil.copy(DESK, ".")
    sys.path.insert(0, str(FOLDER))
    from refund_desk import bank

    say("== A worker pays a refund, and gets SIGKILL before it can store the receipt.")
    run = start_and_kill(DESK.name, {"order": "A17", "cents": 1250}, "before:effect.applied")
    show_books()
    type_command("effects")
    say("A second worker asks the bank what happened, and does not pay again.")
    type_command("worker", DESK.name, "--until-idle")
    type_command("events", run)
    type_command("show", run)
    show_books()


def main(file: str) -> None:
    try:
        source = {"source_id": file, "text": Path(file).read_text("utf-8-sig")}
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"{file} cannot be read as UTF-8 text ({error}). Name another with FILE=.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    os.chdir(FOLDER)
    os.environ["REMIT_LEDGER"] = "ledger.db"
    type_command("init")
    summary(source)
    payment()
    say(f"To look around: {REMIT} runs --ledger {FOLDER}/ledger.db")


if __name__ == "__main__":
    main(sys.argv[1])
