"""Kill each engine's process just after it has paid, start another, and count the payments in the bank's own books."""

import argparse
import contextlib
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from silent_bank import SilentBank

ENGINES = "remit", "DBOS", "LangGraph", "Temporal"
# Each case is how the payment is written, and how the bank behaves.
CASES = {
    "Written plainly": ("plain", {}),
    "Retries turned off": ("once", {}),
    "Looked up by its key": ("lookup", {}),
    "Looked up, and the bank books it 3 s late": ("lookup", {"late": 3}),
    "The bank honours the key": ("keyed", {"honours_keys": True}),
}
WITHOUT_SUCH_A_SETTING = {("remit", "once"), ("LangGraph", "once")}


def trial(python: str, engine: str, case: str, temporal: str = "") -> tuple[int, str]:
    """The number of payments, and what became of the run."""
    way, habits = CASES[case]
    with tempfile.TemporaryDirectory() as folder, SilentBank(**habits) as bank:
        command = [python, Path(__file__).with_name(f"with_{engine.lower()}.py"), bank.url, way, temporal]
        with subprocess.Popen([*command, "start"], cwd=folder, stdout=subprocess.DEVNULL) as doomed:
            try:
                if not bank.has_payment.wait(60):
                    sys.exit(f"{engine} made no payment.")
            finally:
                doomed.kill()
        bank.hang_up()
        ending = subprocess.check_output([*command, "resume"], cwd=folder, text=True, timeout=120)
    return len(bank.books), ending.splitlines()[-1]


@contextlib.contextmanager
def temporal_server(program: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "--log-level", "never"], stdout=subprocess.DEVNULL) as server:
        try:
            probe = [program, "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
            while subprocess.run(probe, capture_output=True, check=False).returncode:
                if server.poll() is not None:
                    sys.exit("Temporal's server did not start.")
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="A Python that has the peers.")
    parser.add_argument("--temporal", default="temporal", help="Temporal's command line program.")
    given = parser.parse_args()
    if not (program := shutil.which(given.temporal)):
        sys.exit("Temporal's program was not found. Install `temporalio-cli` from conda-forge, or give --temporal.")
    print(f"| The payment | {' | '.join(ENGINES)} |\n|{'---|' * (len(ENGINES) + 1)}")
    with temporal_server(program) as address:

        def cell(engine: str, case: str) -> str:
            if (engine, CASES[case][0]) in WITHOUT_SUCH_A_SETTING:
                return ""
            python = sys.executable if engine == "remit" else str(Path(given.peers).absolute())
            payments, ending = trial(python, engine, case, address)
            return f"{'**' * (payments != 1)}{payments} paid{'**' * (payments != 1)}, {ending}"

        for case in CASES:
            print(f"| {case} | {' | '.join(cell(engine, case) for engine in ENGINES)} |", flush=True)


if __name__ == "__main__":
    main()
