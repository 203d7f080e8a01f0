"""Play the same story with real worker processes, threads and time, and SIGKILL the workers again and again."""

import asyncio
import base64
import os
import pickle
import random
import select
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import app
import story
from forks import fork
from world import Note, Weather, world

import bank
from remit.engine.ledger.transaction import Transaction

PIECES, COMMANDS = 8, 40
ROUND_SECONDS_MAX = 600


class SharedRecord:
    """A file to which every process appends. A note that a kill has torn is a line that nobody can read."""

    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_APPEND)
        self._read = 0
        self._lock = threading.Lock()

    def append(self, note: Note) -> None:
        os.write(self._file, b"\n" + base64.b64encode(pickle.dumps(note)) + b".\n")

    def catch_up(self, learn: Callable[[Note], None]) -> None:
        with self._lock:
            whole, _, _ = os.pread(self._file, os.fstat(self._file).st_size - self._read, self._read).rpartition(b"\n")
            self._read += len(whole)
            for line in whole.split():
                if line.endswith(b"."):
                    learn(pickle.loads(base64.b64decode(line[:-1])))


def kill(times: int, empty: Callable[[], None]) -> Counter[str]:
    """Play rounds until workers have been killed that often. It prints each violation."""
    bank.Desk.timeout = 60  # A busy machine must not leave a living sender behind, unknown to a truthful person.
    world.begin(Weather(random.Random()))
    asyncio.run(_warm_up())
    counts = Counter[str]()
    while counts["kills"] < times:
        empty()
        with tempfile.NamedTemporaryFile() as record:
            found = _round(record.name, counts)
        counts.update(world.totals())
        counts.update(rounds=1, failed=int(bool(found)))
        if found:
            print("\n".join(world.lines()), f"FAILED round {counts['rounds']}: {found[0]}", sep="\n", flush=True)
    return counts


async def _warm_up() -> None:
    async with app.make_host(deployed=False):
        await story.play(partial(app.make_host, deployed=False, worker=False), PIECES, COMMANDS // 4)


def _round(record: str, counts: Counter[str]) -> list[str]:
    def join() -> None:
        world.begin(Weather(random.Random()), SharedRecord(record))

    def person() -> None:
        join()
        found = asyncio.run(story.play(partial(app.make_host, deployed=False, worker=False), PIECES, COMMANDS))
        world.note("verdict", found=found)

    def hire() -> None:
        side = world.draw.choice(["before a commit", "after a commit", "at a random instant", "at a random instant"])
        commits = world.draw.randint(1, 8)
        workers[fork(lambda: join() or asyncio.run(_work(side, commits, doom)))] = side

    join()
    doomed, doom = os.pipe()
    workers: dict[int, str] = {}
    client, deadline = fork(person), time.monotonic() + ROUND_SECONDS_MAX
    try:
        while not os.waitid(os.P_PID, client, os.WEXITED | os.WNOHANG | os.WNOWAIT) and time.monotonic() < deadline:
            while len(workers) < 3:
                hire()
            if select.select([doomed], [], [], 0.05)[0]:
                side = workers.pop(pid := int.from_bytes(os.read(doomed, 4)))
                time.sleep(world.draw.random() / 100)
                os.kill(pid, signal.SIGKILL)
                is_killed = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
                counts.update({"kills": is_killed, f"kills {side}": is_killed})
                world.note("fault", fault="kill", victim=pid, place=side)
    finally:
        for pid in client, *workers:
            os.kill(pid, signal.SIGKILL)
            if os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) > 0:
                world.note("verdict", found=[f"error: process {pid} has failed by itself"])
        os.close(doomed)
        os.close(doom)
    verdicts = world.all("verdict")
    return [each for verdict in verdicts for each in verdict.found] if verdicts else ["error: the round has no verdict"]


async def _work(side: str, commits: int, doom: int) -> None:
    """At its commit of that number it asks to be killed, and either stands still or works on until it is."""

    def probe(moment: str, tx: Transaction) -> None:
        nonlocal commits
        if tx.saved and (moment == "before") == side.startswith("before"):
            commits -= 1
            if commits == 0 and world.is_stormy:
                os.write(doom, os.getpid().to_bytes(4))
                if side.endswith("commit"):
                    time.sleep(ROUND_SECONDS_MAX)

    host = app.make_host(deployed=False)
    host.settings.probe = probe
    async with host:
        await host.work()
