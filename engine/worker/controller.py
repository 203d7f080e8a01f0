"""The scheduler: in each of the writer's commits, it ends the attempts that are over and starts the next."""

import math
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ..ledger.records import RunRow
from ..ledger.transaction import Transaction
from ..log import logger
from ..outcomes import Failed, Interrupted, Outcome, Output, Stopped, Wait
from ..processes import KILL_SECONDS, TERMINATE_SECONDS, ProcessId, machine_name
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..runs.leases import Lease, Mode, give_up, mode_of
from ..runs.leftovers import process_trees
from ..runs.transitions import begin, conclude, drained
from .attempt import Attempt
from .claims import Claims, Place, undrained
from .site import Site
from .steering import DRAIN_NOTICE_SECONDS, steer, watch
from .upkeep import Survey, Upkeep, is_going_on

LOOK_SECONDS = 0.5
HAND_OVER_SECONDS = 3.0
RENEWALS_PER_LEASE = 6

_MODES = {
    "working": "maintenance is over",
    "draining": "the ledger is in maintenance: nothing starts until `remit maintenance resume`",
    "sealed": "this worker is sealed, and will start nothing again",
}


if TYPE_CHECKING:
    from .scheduling import Timetable


@dataclass
class Round:
    """What one transaction has decided. It takes effect in memory only after the commit."""

    ended: list[Attempt]
    begun: list[Attempt] = field(default_factory=list[Attempt])
    lease: Lease | None = None
    survey: Survey | None = None
    queued: set[str] = field(default_factory=set[str])
    parked: set[Place] = field(default_factory=set[Place])
    crowded: bool = False
    """Parked runs may have room in their limits, and lack only a slot."""
    due_ms: float = math.inf
    more: bool = False
    opened_at: float = 0


class Controller:
    """All of its state belongs to the writer's turn; outside one, a thread sets a flag and wakes the writer."""

    def __init__(self, site: Site, *, concurrency: int, lease_seconds: float) -> None:
        self.id = secrets.token_hex(6)
        self.only_runs: frozenset[int] | None = None
        self.active = site.active
        self._cut_short = False
        self.due_ms = math.inf
        self.hurried = False
        self._site = site
        self._ledger = site.ledger
        self._store = site.store
        self._concurrency = concurrency
        self._lease_seconds = lease_seconds
        self._process = ProcessId.of(os.getpid())
        self._drained: deque[Attempt] = deque()
        self._round = Round([])
        self._lease = Lease(self.id, self._process, {}, None, 0, machine_name())
        self._last = Round([])
        self.timetable: Timetable | None = None
        self._pins = site.ledger.location.is_postgresql
        self._ending_leftovers: set[int] = set()
        self._look_at = self._renew_at = 0.0
        self._noticed = self._left = False
        self._quiet = threading.Event()

    @property
    def _stopping(self) -> bool:
        """For good, or for maintenance."""
        return self._site.stopping.is_set() or (self._round.lease or self._lease).mode != "working"

    @property
    def is_firing(self) -> bool:
        return bool(self.timetable and self.timetable.firing)

    def idle_seconds(self) -> float:
        if self._left:
            return math.inf
        return (
            0
            if self._drained or self._noticed or self._last.more
            else min(self._look_at, self._renew_at) - self._site.now()
        )

    def notice(self) -> None:
        self._noticed = True

    def open_round(self) -> list[RunRow]:
        ended, last = [self._drained[n] for n in range(len(self._drained))], self._last
        self._round = Round(ended, queued=set(last.queued), parked=set(last.parked), crowded=last.crowded)
        self._round.opened_at = self._site.now()
        return [attempt.last_seen for attempt in self._round.ended]

    def work(self, tx: Transaction) -> None:
        if self._left:
            return
        round, now, lease = self._round, self._site.now(), self._lease
        if self._noticed:
            self._noticed, self._look_at = False, 0
        if self._site.loop.is_closed():
            self._site.stopping.set()
        offer_changed = lease.digests is not self._store.definitions.workflows or lease.only_runs is not self.only_runs
        if joining := tx.wall_ms > lease.until_ms - self._lease_seconds * 500:
            tx.exclude_others()  # A drain may not know of this worker yet, or any longer, and so would not wait for it.
        mode = mode_of(tx, self.id) if joining or offer_changed or now >= self._look_at else lease.mode
        offer_changed |= mode != lease.mode
        # A lease that may have lapsed is renewed before anything is claimed under it.
        if offer_changed or now >= self._renew_at or joining:
            lease = round.lease = self._renew(tx, mode)
        for attempt in round.ended:
            self._conclude(tx, attempt)
        if offer_changed or now >= self._look_at:
            settled = {attempt.run.number for attempt in (*round.ended, *round.begun)}
            watch(tx, self._site, lease, settled, stopping=self._stopping)
            # A draining worker still takes runs back from dead ones, and looks outcomes up.
            round.survey = (
                Survey() if self._site.stopping.is_set() or mode == "sealed" else Upkeep(tx, self._store, lease).run()
            )
            round.queued, round.parked = set(round.survey.queued), set(round.survey.parked)
            if not self._stopping:
                self._store.task_hooks.look(tx)
                if self.timetable:
                    self.timetable.look(tx)
        tx.catch_up()  # So that the runs which tasks and parents start are claimed in this commit.
        for run in tx.saved.values():
            if run.status == "queued" and lease.covers(run):
                round.queued.add(run.digest)
            elif run.limit_name and not run.worker and lease.covers(run):
                round.parked.add((run.digest, run.limit_name))
        unpark = bool(round.parked) and bool(round.survey or round.crowded or tx.limits_changed)
        if (round.queued or unpark) and not self._stopping:
            self._claim(tx, lease, unpark)
        self._load_inputs(tx)
        tx.after.append(lambda: self._committed(round, tx, now))

    def admit_run(self, number: int) -> None:
        """Execute this run too, if only some are executed."""
        if self.only_runs is not None and number not in self.only_runs:
            self.only_runs |= {number}
            self.notice()

    async def look(self) -> None:
        """Do a round of upkeep now."""
        await self._ledger.write(lambda _: self.notice())

    async def is_idle(self) -> bool:
        """True if no run of the held workflows is going on, here or elsewhere, or will by itself."""
        if self.active:
            return False
        await self.look()
        if self.active or self._ending_leftovers or self._cut_short or self.is_firing:
            return False
        if self._lease.mode != "working":
            return True
        store = self._store
        return not await self._ledger.read(
            lambda at: store.task_hooks.is_going_on(at) or is_going_on(at, store, self._lease)
        )

    def drain(self, grace_seconds: float) -> None:
        """Start nothing more, let the attempts in flight finish for that long, then halt them. It blocks."""
        self._site.stopping.set()
        self._wait_quiet(grace_seconds, lambda: self.hurried)
        attempts = list(self.active.values())
        for attempt in attempts:
            attempt.halt("shutdown")
        if attempts:
            patient = any(attempt.execution.can_be_ended for attempt in attempts)
            seconds = TERMINATE_SECONDS + KILL_SECONDS if patient else DRAIN_NOTICE_SECONDS
            self._wait_quiet(seconds, lambda: len(self._drained) >= len(self.active))

    def hand_over(self) -> None:
        """Give up the lease, with every attempt that is still in flight. It blocks."""

        def leave(tx: Transaction) -> None:
            for attempt in list(self._drained):
                self._conclude(tx, attempt)
            for attempt in self.active.values():
                if attempt.holds(run := tx.run(attempt.run.number)):
                    conclude(draft := self._store.draft(tx, run, attempt.steps), Stopped("shutdown"))
                    self._store.save(tx, draft)
            give_up(tx, self.id)
            self._left = True

        if not self._left and not self._ledger.writer.refusal:
            self._ledger.write_by(HAND_OVER_SECONDS, leave)

    def _wait_quiet(self, seconds: float, give_in: Callable[[], bool]) -> None:
        deadline = time.monotonic() + seconds
        self.notice()
        self._ledger.writer.wake()
        while not (self._ledger.writer.refusal or self._left or self._quiet.wait(0.02)):
            if give_in() or time.monotonic() > deadline:
                return

    def _renew(self, tx: Transaction, mode: Mode) -> Lease:
        held = self._store.definitions.workflows
        self._store.register(tx)
        until_ms = tx.wall_ms + round(self._lease_seconds * 1000)
        lease = replace(self._lease, digests=held, only_runs=self.only_runs, until_ms=until_ms, mode=mode)
        if mode != self._lease.mode:
            tx.announce = True
            tx.after.append(lambda: logger().info(_MODES[mode]))
        lease.put(tx)
        return lease

    def _conclude(self, tx: Transaction, attempt: Attempt) -> None:
        outcome = self._apply(tx, attempt)
        if observer := self._store.observer:
            tx.after.append(lambda: observer.concluded(attempt, outcome))

    def _apply(self, tx: Transaction, attempt: Attempt) -> Outcome | None:
        outcome = attempt.outcome()
        if not attempt.holds(run := tx.run(attempt.run.number)):
            if isinstance(outcome, Deferred):
                outcome.apply(self._store, run.number, tx)
            self._round.queued.add(attempt.run.digest)  # Its run was barred until now, and may be queued.
            return None
        draft = self._store.draft(tx, run, attempt.steps)
        draft.run.progress = attempt.progress_text()
        if isinstance(outcome, Deferred):
            outcome = outcome.decide(tx, draft) or Stopped("superseded")
        if attempt.over:
            draft.run.processes = None
        conclude(draft, outcome, attempt.evidence)
        if not isinstance(outcome, Output):
            tx.after.append(lambda: _report(attempt.run, outcome))
        # A run keeps its slot from one node to the next.
        going_on = (
            not isinstance(outcome, Interrupted)
            and not self._stopping
            and draft.run.digest in self._store.definitions.workflows
        )
        if draft.run.status == "queued" and going_on and not self._is_limited(draft.run):
            self._begin(draft, attempt.bodies | dict(draft.artifacts))
        self._store.save(tx, draft)
        return outcome

    def _is_limited(self, run: RunRow) -> bool:
        return self._store.definitions.workflows[run.digest].planned(run.node or "").limit is not None

    def _begin(self, draft: Draft, bodies: dict[str, bytes]) -> None:
        begin(draft, self.id)
        if self._pins and draft.plan.node(draft.run.node or "").local:
            draft.run.machine = self._lease.machine
        self._round.begun.append(Attempt(self._site, draft, bodies, self._on_drained))

    def _claim(self, tx: Transaction, lease: Lease, unpark: bool) -> None:
        round = self._round
        ended = set(round.ended)
        busy = [attempt.run for attempt in (*self.active.values(), *round.begun) if attempt not in ended]
        slots = self._concurrency - len(busy)
        round.crowded |= unpark and slots <= 0
        if slots <= 0:
            return
        claims = Claims(tx, self._store, lease, busy, slots, lambda draft: self._begin(draft, {}))
        if unpark:
            claims.take_parked(round.parked)
            round.crowded = not claims.slots
        if round.queued and claims.slots:
            claims.take_queued(round.queued)
        round.parked |= claims.parked
        round.due_ms = claims.due_ms
        round.more = bool(claims.parked and round.queued)  # Those that it parked have left their slots free.

    def _load_inputs(self, tx: Transaction) -> None:
        begun = self._round.begun
        wanted = [(each, ref) for each in begun for ref in each.refs.values() if ref and ref not in each.bodies]
        bodies = tx.bodies({ref for _, ref in wanted}) if wanted else {}
        for attempt, ref in wanted:
            if ref in bodies:
                attempt.unchecked[ref] = bodies[ref]

    def _committed(self, round: Round, tx: Transaction, began: float) -> None:
        if observer := self._store.observer:
            observer.committed(self._site.now() - round.opened_at)
        for attempt in round.ended:
            self._drained.popleft()
            del self.active[attempt.run.number]
            attempt.forget_outcome()
        self._last = Round([], queued=round.queued, parked=round.parked, crowded=round.crowded, more=round.more)
        if round.lease:
            self._lease, self._renew_at = round.lease, began + self._lease_seconds / RENEWALS_PER_LEASE
        if round.survey:
            self._cut_short, self._look_at, self.due_ms = round.survey.more, began + LOOK_SECONDS, round.survey.due_ms
            for run in round.survey.leftovers:
                self._end_leftovers(run)
        for run in tx.saved.values():
            if (attempt := self.active.get(run.number)) is not None:
                attempt.last_seen = run
                steer(attempt, run, stopping=self._stopping)
                self._plan_look(attempt)
            elif run.status == "waiting" and run.due_ms is not None and self._tends(run):
                self.due_ms = min(self.due_ms, run.due_ms)
        for attempt in round.begun:
            self.active[attempt.run.number] = undrained[attempt.run.id] = attempt
            attempt.launch()
        for attempt in self.active.values() if round.survey else round.begun:
            self._plan_look(attempt)
        self.due_ms = min(
            self.due_ms, round.due_ms, self.timetable.due_ms if self.timetable and not self._stopping else math.inf
        )
        self._look_at = min(self._look_at, began + (self.due_ms - tx.now_ms) / 1000)
        if self._site.stopping.is_set() and not self.active:
            self._quiet.set()

    def _tends(self, run: RunRow) -> bool:
        return self.only_runs is None or (run.root or run.number) in self.only_runs

    def _plan_look(self, attempt: Attempt) -> None:
        if not attempt.over and (not attempt.halted or attempt.execution.protected):
            self._look_at = min(self._look_at, attempt.deadline or math.inf)
        if attempt.halted and self._site.now() < attempt.halted_at + DRAIN_NOTICE_SECONDS:
            self._look_at = min(self._look_at, attempt.halted_at + DRAIN_NOTICE_SECONDS)

    def _on_drained(self, attempt: Attempt) -> None:
        undrained.pop(attempt.run.id, None)
        self._drained.append(attempt)
        self._ledger.writer.wake(here=attempt.is_alone)

    def _end_leftovers(self, run: RunRow) -> None:
        def note(tx: Transaction, dead: list[str]) -> None:
            drained(draft := self._store.draft(tx, tx.run(run.number)), dead)
            self._store.save(tx, draft)

        def end() -> None:
            try:
                if dead := [tree.mark for tree in process_trees(run) if tree.end() == "dead"]:
                    self._ledger.writer.submit(lambda tx: note(tx, dead), [run.number]).result()
            finally:
                self._ending_leftovers.discard(run.number)

        if run.number not in self._ending_leftovers:
            self._ending_leftovers.add(run.number)
            self._site.threads.submit(end)


def _report(run: RunRow, outcome: Outcome) -> None:
    if isinstance(outcome, Failed | Wait) and (problem := outcome.problem):
        log = logger(run=run.id, workflow=run.workflow, node=run.node, attempt=run.attempts)
        if isinstance(outcome, Failed):
            log.warning("node failed", code=problem.code, error=problem.message)
        elif outcome.reason == "retry":
            log.info("node will be retried", seconds=(outcome.delay_ms or 0) / 1000, error=problem.message)
        elif outcome.reason in ("recovery", "outcome"):
            log.warning(f"node waits for {outcome.reason}", code=problem.code, error=problem.message)
