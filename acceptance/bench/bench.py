"""Run trials for one engine in fresh processes that share one fresh folder."""

import contextlib
import json
import os
import signal
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path

TRIAL_SECONDS_MAX = 180
# Each of these could retune an engine, or make it report to a service.
SETTING_PREFIXES = ("REMIT_", "DBOS_", "LANGCHAIN_", "LANGGRAPH_", "LANGSMITH_", "RESTATE_")
# Restate's server asks GitHub for its latest release whatever its settings say, so it gets nothing but a loopback.
OWN_NETWORK = ["unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


class TrialFailed(Exception):
    pass


@dataclass(frozen=True)
class Bench:
    engine: str
    python: Path
    folder: Path
    threads: int | None = None

    def apart(self, name: str) -> "Bench":
        (self.folder / name).mkdir()
        return replace(self, folder=self.folder / name)

    def call(self, trial: str, **arguments: object) -> dict:
        spawned_at = time.time()
        self.spawn(trial, arguments, status=0)
        figures = json.loads((self.folder / "figures.json").read_text())
        # A trial reports a moment as `<name>_at`, and gets back the seconds from the start of its process.
        return figures | {
            name.removesuffix("_at"): at - spawned_at for name, at in figures.items() if name.endswith("_at")
        }

    def time(self, trial: str, **arguments: object) -> dict:
        return self.call(f"speed.{trial}", engine=self.engine, threads=self.threads, **arguments)

    def kill_midway(self, runs: int) -> None:
        self.spawn("speed.die_midway", {"engine": self.engine, "runs": runs}, status=-signal.SIGKILL)

    def ledger_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.folder.glob("ledger.db*"))

    def spawn(self, trial: str, arguments: dict, status: int) -> None:
        command = [self.python, Path(__file__).with_name("trial.py"), self.folder, trial, json.dumps(arguments)]
        command = OWN_NETWORK + command if self.engine == "restate" else command
        environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIXES)}
        log = self.folder / "output.log"
        with log.open("wb") as output:
            trial_process = subprocess.Popen(
                command, cwd=self.folder, env=environment, stdout=output, stderr=output, process_group=0
            )
        try:
            ended = trial_process.wait(TRIAL_SECONDS_MAX)
        except subprocess.TimeoutExpired:
            ended = f"a timeout after {TRIAL_SECONDS_MAX} s"
        finally:
            # With whatever it has started, which would slow every later trial.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(trial_process.pid, signal.SIGKILL)
            trial_process.wait()
        if ended != status:
            raise TrialFailed(f"{log.read_text(errors='replace')[-4000:]}\n{trial} ended with {ended}.")
