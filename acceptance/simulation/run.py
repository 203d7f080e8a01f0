"""Put remit through seeded schedules of faults and through real kills, and check its promises against the world."""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import guards
from forks import in_a_fork


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=seed_range, help="FIRST:END, without END. By default 0:1000, and 100 kills.")
    parser.add_argument("--kills", type=int, help="Kill real workers at least this often.")
    parser.add_argument("--replay", metavar="SCHEDULE", help="Run one schedule again, and print all that happens.")
    parser.add_argument("--postgresql", metavar="URL", help="Use a new schema on this server, and not SQLite.")
    parser.add_argument("--without", choices=guards.GUARDS, help="Remove a guard, and stop at the first violation.")
    given = parser.parse_args()
    if given.seeds is None and given.kills is None and given.replay is None:
        given.seeds, given.kills = range(1000), 100
    if given.without:
        guards.remove(given.without)

    import kills
    import ledgers
    import story
    import sweep

    os.chdir(Path(__file__).parent)  # The commands that remit prints name their target from here.
    story.listen_to_the_log()
    failed = 0
    with ledgers.ledger(given.postgresql) as empty:
        if given.replay:
            found = in_a_fork(lambda: sweep.replay(given.replay, empty))
            failed += len(found)
            print(*(f"FAILED {given.replay}: {each}" for each in found), sep="\n")
        if given.seeds:
            failed += _timed(lambda: _total(sweep.simulate(given.seeds, empty, stop_early=bool(given.without))))
        if given.kills:
            failed += _timed(lambda: kills.kill(given.kills, empty))
    if failed and not given.replay:
        print("To see a failed schedule again, give the same options with --replay and its name.")
    return int(bool(failed))


def seed_range(text: str) -> range:
    first, end = map(int, text.split(":"))
    return range(first, end)


def _total(stretches: Iterable[tuple[range, Counter[str]]]) -> Counter[str]:
    total = Counter[str]()
    for seeds, counts in stretches:
        total.update(counts)
        print(f"up to seed {seeds.stop}: {total['schedules']:,} schedules, {total['failed']} failed", flush=True)
    return total


def _timed(trials: Callable[[], Counter[str]]) -> int:
    """Prints their counts, and gives the number that failed."""
    began, used = time.monotonic(), sum(os.times()[2:4])
    counts = in_a_fork(trials)
    kinds = {name.removeprefix("commit of ") for name in counts if name.startswith("commit of ")}
    for name, count in sorted(counts.items()):
        if not name.startswith(("commit of ", "crash before ", "crash after ")):
            print(f"{count:>12,}  {name}")
    if kinds:
        missed = sorted(
            kind for kind in kinds if not counts[f"crash before {kind}"] or not counts[f"crash after {kind}"]
        )
        print(f"Of {len(kinds)} kinds of event, these lacked a crash before or after their commit: {missed}")
    print(f"It took {time.monotonic() - began:.0f} s, and {sum(os.times()[2:4]) - used:.0f} s of CPU.")
    return counts["failed"]


if __name__ == "__main__":
    if os.environ.get("PYTHONHASHSEED") != "0":  # The order of a set is part of a schedule.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    sys.exit(main())
