"""Execute runs in the foreground: show their progress, and stop well on a signal."""

import asyncio
import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from typing import Any

from rich.console import Group
from rich.live import Live

from ...delivery import Allow, allow
from ...delivery.authorization import allowing
from ...engine import RemitError, Run, RunState
from ...engine.ledger.snapshot import Snapshot
from ...engine.threads import in_thread
from ...owner import Task, TaskState
from ..host import Host
from ..text.effects import effect_detail
from ..text.runs import brief, how_far, local, progress_line
from ..text.tasks import task_progress_line
from .each.window import lane_head
from .terminal import DONE, REFUSED, WAITING, Terminal
from .timeline import timeline

REFRESH_SECONDS = 0.1
PROGRESS_SECONDS = 2.0
"""Between two lines of progress, where there is no terminal."""
_EXIT_SECONDS = 5.0


class Foreground:
    """On SIGTERM or Ctrl-C it hands the host's runs over and cancels the work. A second signal cuts the grace short."""

    def __init__(self, host: Host, allowed: Sequence[str]) -> None:
        self.host = host
        self._allowed, self._allows_some = allow(*allowed), bool(allowed)
        host.settings.authorize = allowing(allowed, host.settings.authorize)
        self.signal: int | None = None

    def run(self, work: Callable[[], Coroutine[Any, Any, int]]) -> int:
        return asyncio.run(self._main(work))

    async def until_signal(self, work: Coroutine[Any, Any, object]) -> None:
        task, stop = asyncio.ensure_future(work), asyncio.ensure_future(self._stopped.wait())
        await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        stop.cancel()
        task.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await task

    async def drive(self, runs: Sequence[Run]) -> list[RunState]:
        """Execute these runs and no others, until each has settled."""
        tellers = [] if len(runs) == 1 and sys.stderr.isatty() else [_Teller(run.events, progress_line) for run in runs]
        for teller in tellers:
            await teller.tell(follow=False, aloud=False)
        if controller := (await self.host.assembly()).controller:
            controller.only_runs = frozenset(run.root for run in runs)
            await controller.look()
        await self.until_signal(self._see_through(runs, tellers))
        return [await run.state() for run in runs]

    async def drive_task(self, task: Task) -> TaskState:
        """Execute this task's runs and chores, and no others, until it has settled."""
        await self.until_signal(self._see_task_through(task))
        return await task.state()

    def status(self, states: Sequence[RunState | TaskState]) -> int:
        found = {state.status for state in states}
        if found <= {"succeeded", "accepted"}:
            return DONE
        return REFUSED if found & {"failed", "cancelled"} else 128 + self.signal if self.signal else WAITING

    async def _see_task_through(self, task: Task) -> None:
        teller = _Teller(task.events, task_progress_line)
        await teller.tell(follow=False, aloud=False)
        await (await self.host.assembly()).dispatcher.take_on(task.id)
        while True:
            await _follow([task.settled()], [teller.tell(follow=True)], [teller])
            await self.host.work(until_idle=True)
            state = await task.state()
            stage = state.current
            if stage and state.reason == "confirmation":
                if not await _asked([f"Stage {stage.name} would start with {brief(stage.input, 2000)}"], "Confirm"):
                    return
                await task.confirm(stage)
            elif not (stage and stage.run_id and await self.offer_approval(await self.host.run(stage.run_id))):
                return

    async def _see_through(self, runs: Sequence[Run], tellers: Sequence["_Teller"]) -> None:
        while True:
            views = [each.tell(follow=True) for each in tellers] or [_show_live(runs[0])]
            views += [_tell_waits(run) for run in runs if tellers]
            await _follow([self._settled(run) for run in runs], views, tellers)
            await self.host.work(until_idle=True)  # Whoever is to be told of an approval.
            if not any([await self.offer_approval(run) for run in runs]):
                return

    async def _settled(self, run: Run) -> None:
        """A run also rests behind one in its lane that nobody is moving."""

        def is_let_in(snapshot: Snapshot) -> bool | None:
            row = snapshot.run(run.number)
            return True if not row.barred or row.paused else None if lane_head(snapshot, row.lane)[1] else False

        while (let_in := await (await self.host.ledger()).read(is_let_in)) is None:
            await asyncio.sleep(REFRESH_SECONDS)
        if let_in:
            await run.settled()

    async def offer_approval(self, run: Run, *, ask: bool = True) -> bool:
        """True if the run may have moved. Without `ask`, only --allow approves."""
        if not (ask or self._allows_some):
            return False
        state = await run.state(brief=True)
        if state.reason != "approval" or not state.effect_id:
            return False
        effect = await self.host.effects.get(state.effect_id)
        allowed = not effect.earlier and isinstance(self._allowed(effect), Allow)
        if not (allowed or (ask and await _asked(effect_detail(effect), "Approve"))):
            return False
        try:
            await self.host.effects.approve(effect.id, revision=effect.revision)
        except RemitError as error:  # Decided by another, or expired, meanwhile.
            Terminal.current.note(error.message)
        return True

    async def _main(self, work: Callable[[], Coroutine[Any, Any, int]]) -> int:
        self._loop, self._stopped = asyncio.get_running_loop(), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        if hasattr(os, "register_at_fork"):  # A node's pool of processes must still die when told to.
            os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        async with self.host:
            return await work()

    def _on_signal(self, number: int, _: object) -> None:
        assembly = self.host.opened
        if self.signal is None:
            self.signal = number
            threading.Thread(target=self._stop, name="remit-stop", daemon=True).start()
        elif assembly and assembly.controller:
            assembly.controller.hurried = True

    def _stop(self) -> None:
        """On a thread, because a node may be blocking the loop."""
        if (assembly := self.host.opened) and assembly.controller:
            if assembly.controller.active:
                grace = self.host.settings.grace
                Terminal.current.note(
                    f"Stopping: nodes in flight have {grace:g} s to finish. Signal again to skip that."
                )
            with contextlib.suppress(Exception):  # Closing the host tries again, and reports it.
                assembly.hand_over()
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._stopped.set)
        time.sleep(_EXIT_SECONDS)
        os._exit(128 + (self.signal or 0))


async def _asked(lines: Sequence[str], verb: str) -> bool:
    """Whether a person at a terminal says yes."""
    terminal = Terminal.current
    if terminal.as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    terminal.note("\n".join(lines))
    print(f"{verb} it? [y/N] ", end="", file=sys.stderr, flush=True)
    # Not `input`, whose lock on the stream would abort an exit that comes while it waits.
    return (await in_thread(lambda: os.read(sys.stdin.fileno(), 1024))).strip().lower() in (b"y", b"yes")


class _Teller:
    """Prints the events of a run or a task from now on."""

    def __init__(self, events: Callable[..., AsyncIterator[Any]], line: Callable[[Any], str | None]) -> None:
        self._events = events
        self._line = line
        self._seen = 0
        self._told = ""

    async def tell(self, *, follow: bool, aloud: bool = True) -> None:
        async for event in self._events(after=self._seen, follow=follow):
            self._seen = event.seq
            if aloud and (line := self._line(event)):
                # A node that has waited starts again in order to finish, which is no news.
                if not (event.kind == "node.started" and line.partition(" ")[2] == self._told):
                    Terminal.current.note(line)
                self._told = line.partition(" ")[2]


async def _follow(
    waits: Sequence[Awaitable[object]], views: Sequence[Coroutine[Any, Any, None]], tellers: Sequence[_Teller]
) -> None:
    tasks = [asyncio.ensure_future(view) for view in views]
    try:
        await asyncio.gather(*waits)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for teller in tellers:
        await teller.tell(follow=False)


async def _tell_waits(run: Run) -> None:
    """Tell what leaves no events in the run itself, when it changes."""
    told = None
    while True:
        await asyncio.sleep(PROGRESS_SECONDS)
        if told != (told := _wait_words(await run.state(brief=True))) and told:
            Terminal.current.note(f"{time.strftime('%H:%M:%S')} {told}")


def _wait_words(state: RunState) -> str | None:
    if state.reason == "limit" and state.behind:
        return f"waiting behind run {state.behind}, which has the lane"
    for node in (node for node in state.nodes if node.status in ("running", "waiting")):
        if state.reason == "timer" and state.due_at:
            return f"{node.id} sleeps until {local(state.due_at)}; after Ctrl-C, the same command goes on with it"
        return node.progress and f"{node.id} {how_far(node)}"
    return None


async def _show_live(run: Run) -> None:
    with Live(console=Terminal.current.console(stderr=True), transient=True, auto_refresh=False) as live:
        while True:
            live.update(Group(*timeline(await run.state(brief=True))), refresh=True)
            await asyncio.sleep(REFRESH_SECONDS)
