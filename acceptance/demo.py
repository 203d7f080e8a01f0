"""Summarise a text file, kill the worker partway, and let a second worker finish the run."""

import asyncio
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

from remit.engine import RemitError
from remit.host import Host
from remit.host.crashes import kill_at
from remit.workflows import evidence_summary

FOLDER = Path("build", "demo")
REMIT = Path(sys.executable).with_name("remit")


def doomed_worker(source: dict[str, str]) -> None:
    async def main() -> None:
        host = Host(workflows=[evidence_summary], create=True)
        kill_at(host, "after:rank")
        async with host:
            await (await host.start(evidence_summary, source, key="demo")).result()

    try:
        asyncio.run(main())
    except RemitError as error:
        sys.exit(str(error))


def remit(*arguments: str) -> dict | list:
    return json.loads(subprocess.run([REMIT, *arguments, "--json"], stdout=subprocess.PIPE, check=True).stdout)


def type_command(*arguments: str) -> None:
    print(f"\n$ remit {' '.join(arguments)}", flush=True)
    if status := subprocess.run([REMIT, *arguments], check=False).returncode:
        sys.exit(status)


def main(file: str) -> None:
    try:
        source = {"source_id": file, "text": Path(file).read_text("utf-8-sig")}
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"{file} cannot be read as UTF-8 text ({error}). Name another with FILE=.")
    shutil.rmtree(FOLDER, ignore_errors=True)
    os.environ["REMIT_LEDGER"] = str(FOLDER / "ledger.db")

    print(f"A worker starts `evidence-summary` on {file}, and gets SIGKILL in its third node.", flush=True)
    worker = multiprocessing.Process(target=doomed_worker, args=[source])
    worker.start()
    worker.join()
    if worker.exitcode > 0:
        sys.exit(worker.exitcode)
    (run,) = remit("runs")
    type_command("show", run["id"])

    print("\nA second worker takes the run over. The two finished nodes do not run again.")
    type_command("worker", "evidence-summary", "--until-idle")
    type_command("show", run["id"])
    print(f"\nThe ledger is {FOLDER}/ledger.db: try {REMIT} events {run['id']} --ledger {FOLDER}/ledger.db")


if __name__ == "__main__":
    main(sys.argv[1])
