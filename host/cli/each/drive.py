"""Drive the rows' runs, with their progress, and sum them up."""

import asyncio
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from shlex import quote

from ....engine import RunState
from ....engine.ledger.snapshot import Snapshot
from ....engine.runs.pruned_keys import Pruned
from ....engine.runs.reading.viewer import Viewer
from ...host import Host
from ...text.runs import counted, standing
from ..foreground import PROGRESS_SECONDS, REFRESH_SECONDS, Foreground
from ..terminal import DONE, Terminal
from .results import entry, results
from .starts import Batch
from .window import Window

_STATES_AT_ONCE = 200


async def run_batch(
    foreground: Foreground, batch: Batch, target: str, out: Path | None, *, new: bool, detach: bool
) -> int:
    host, terminal = foreground.host, Terminal.current
    if not (runs := await batch.start(host, new=new)):
        with results(out):
            terminal.note("There are no rows.")
        return DONE
    if not detach:
        window = Window(host, runs, partial(foreground.offer_approval, ask=False))
        view = asyncio.ensure_future((_show_bar if sys.stderr.isatty() else _tell_progress)(window, len(runs)))
        try:
            await foreground.until_signal(window.drive())
        finally:
            view.cancel()
            await asyncio.gather(view, return_exceptions=True)
    tally, examples = Counter[str](), dict[str, RunState]()
    with results(out) as put:
        for first in range(0, len(runs), _STATES_AT_ONCE):
            page = partial(_states, host, batch, first)
            for at, state in enumerate(await (await host.ledger()).read(page), first):
                put(entry(batch.lines[at], state))
                if isinstance(state, Pruned):
                    tally["pruned"] += 1
                    continue
                tally[words := standing(state)] += 1
                examples.setdefault(words, state)
    counts = ", ".join(f"{count:,} {words}" for words, count in tally.most_common())
    terminal.note(f"{counted(len(runs), 'row')}: {counts}.")
    states, option = list(examples.values()), (await host.ledger()).location.option()
    if has_ended := all(state.ended_at for state in states):
        await batch.close(host)
    if detach:
        if not has_ended:
            terminal.note(f"Next: remit worker {quote(target)} --until-idle{option}")
        return DONE
    if not (batch.has_own_keys or has_ended):
        terminal.note("The same rows pick these runs up. To go on after editing a file, start it with --key-from.")
    elif not batch.has_own_keys and "failed" in tally:
        failed = f"remit retry --workflow {runs[0].workflow} --status failed --dry-run{option}"
        terminal.note(f"To retry the failed ones: {failed}")
    return foreground.status(states)


def _states(host: Host, batch: Batch, first: int, snapshot: Snapshot) -> list[RunState | Pruned]:
    rows = batch.runs(snapshot, first, _STATES_AT_ONCE)
    kept = iter(Viewer(snapshot, host.store, brief=False).states([r for r in rows if not isinstance(r, Pruned)]))
    return [row if isinstance(row, Pruned) else next(kept) for row in rows]


def _troubles(window: Window) -> str:
    return "".join(f", {count:,} {status}" for status, count in window.settled.items() if status != "succeeded")


async def _tell_progress(window: Window, total: int) -> None:
    told = 0
    while True:
        await asyncio.sleep(PROGRESS_SECONDS)
        if told != (told := window.settled.total()):
            Terminal.current.note(f"{told:,} of {total:,} rows{_troubles(window)}")


async def _show_bar(window: Window, total: int) -> None:
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    parts = BarColumn(), "{task.completed:,} of {task.total:,} rows{task.description}", TimeRemainingColumn()
    with Progress(*parts, console=Terminal.current.console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=total)
        while True:
            bar.update(task, completed=window.settled.total(), description=_troubles(window), refresh=True)
            await asyncio.sleep(REFRESH_SECONDS)
