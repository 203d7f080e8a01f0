"""Put each step of a conversation on disk, with what it cost, before the next is taken."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from typing import Any

from ..artifacts import Artifact, CorruptArtifact
from ..budget import Budget
from ..ledger.transaction import Transaction
from ..outcomes import Outcome, Problem, Stopped, Wait
from ..redaction import storable
from ..runs.conversation import Conversation
from ..runs.draft import Draft
from ..runs.errands import Deferred
from ..runs.spending import Spent
from ..runs.transitions import conclude
from ..worker.attempt import Attempt, Concluded
from ..worker.rations import Ration
from .purse import Purse, Share

NOTHING = Spent()
_SLEEP_MS_MAX = 1000
"""For a longer wait for its limit's rate, an agent gives its slot up."""


class OutOfBudget(BaseException):
    """Not an `Exception`, so that it is never taken for an error of the user's code."""


class Journal:
    def __init__(self, attempt: Attempt, allowance: Budget) -> None:
        self.conversation = Conversation()
        self.spent = NOTHING
        self._attempt = attempt
        self._allowance = allowance
        self._charged_at = attempt.site.now()
        self._reserved = False
        self._shared: list[Share] = []

    async def open(self) -> None:
        attempt = self._attempt

        def recall(draft: Draft, tx: Transaction) -> tuple[Conversation, Purse, list[Share]]:
            purse = Purse(tx, attempt.site.definitions, draft, self._allowance)
            return Conversation.load(tx, draft.run, attempt.node.id), purse, purse.shared(tx)

        try:
            self.conversation, self._purse, shared = await asyncio.wrap_future(attempt.commit(recall))
        except CorruptArtifact as error:
            message = f"The conversation cannot be read; a retry begins a new one. {error.message}"
            raise Concluded(Wait("recovery", Problem(error.code, message, afresh=True))) from None
        self.spent = self._purse.own.spent
        self._bound_time(shared)

    def start_clock(self) -> None:
        self._charged_at = self._attempt.site.now()

    async def before_request(self) -> None:
        """Returns once the budgets and the node's limit allow a request. Otherwise it ends the attempt."""
        attempt, limit = self._attempt, self._attempt.node.limit
        if self._own().used_up:
            raise OutOfBudget
        if not (limit or self._purse.budgeted):
            return
        cost = self._with_time(NOTHING)

        def admit(draft: Draft, tx: Transaction) -> tuple[list[Share], int | None]:
            self._purse.charge(tx, cost, reserved=False)
            shared, delay_ms = self._purse.shared(tx), 0
            if any(share.used_up for share in shared):
                return shared, None
            if limit:
                ration = Ration(tx, limit)
                delay_ms = max(0, ration.due_ms - tx.now_ms)
                if delay_ms > _SLEEP_MS_MAX or not (draft.run.ration or ration.free > 0):
                    conclude(draft, Wait("limit", None))
                    draft.run.ration = limit.name if draft.run.reason == "limit" else None
                    return shared, None
                ration.hold(draft)
                ration.spend()
            self._purse.reserve_step(tx)
            tx.after.append(lambda: setattr(self, "_reserved", True))
            return shared, delay_ms

        self._shared, delay_ms = await asyncio.wrap_future(attempt.commit(admit))
        if delay_ms is None:
            raise OutOfBudget if any(each.used_up for each in self._shared) else Concluded(Stopped("it waits"))
        self._bound_time(self._shared)
        await asyncio.sleep(delay_ms / 1000)
        self.start_clock()

    async def record(self, kind: str, *artifacts: Artifact, cost: Spent = NOTHING, **data: Any) -> None:
        attempt, cost = self._attempt, self._with_time(cost)
        advances = kind != "agent.refused"

        def write(draft: Draft, tx: Transaction) -> None:
            for artifact in artifacts:
                draft.store(artifact)
            draft.emit_node(kind, **data)
            self._charge(tx, cost)
            if cost.steps:
                draft.run.ration = None
            if advances:  # Retries and crashes count against one step, and not against a long conversation.
                draft.run.retries = draft.run.interruptions = 0

        # Shielded, so that a shutdown does not drop a reply that has been paid for.
        await asyncio.shield(asyncio.wrap_future(attempt.commit(write)))
        attempt.retries = 0 if advances else attempt.retries
        self.conversation.add(kind, data, {artifact.ref: artifact for artifact in artifacts})

    def ending(self, decide: Callable[[Transaction, Draft], Outcome]) -> Deferred:
        """Conclude the attempt in a commit that also charges the last of its time."""
        attempt, cost = self._attempt, self._with_time(NOTHING)

        def charged(tx: Transaction, draft: Draft) -> Outcome | None:
            if attempt.holds(draft.run):
                self._charge(tx, cost)
            return attempt.deciding(decide).decide(tx, draft)

        return Deferred(charged)

    @property
    def is_last_step(self) -> bool:
        shared = (share._replace(spent=share.spent.plus(Spent(steps=1))) for share in self._shared)
        return any(share.used_up for share in (self._own(), *shared))

    @contextlib.asynccontextmanager
    async def on_the_clock(self) -> AsyncGenerator[None]:
        """Cut the block short when a budget's time is up. What it made after a stop is dropped."""
        left = self._seconds_max - self._own().spent.working_ms / 1000
        try:
            async with asyncio.timeout(left + 0.002) as timeout:
                yield
        except TimeoutError:
            if timeout.expired():  # pyright: ignore[reportPossiblyUnboundVariable]
                raise OutOfBudget from None
            raise
        if self._attempt.saw_stopping:
            raise Concluded(Stopped("asked to stop"))

    def out_of_budget(self) -> Deferred:
        own = self._own()

        def wait(tx: Transaction, draft: Draft) -> Outcome:
            # Read again, since a shared budget may have been topped up meanwhile.
            short = next((each for each in (own, *self._purse.shared(tx)) if each.used_up), None)
            if short is None:
                return Stopped("its budget has been raised")
            budget, allowance = short.budget.amounts(), short.allowance.amounts()
            lacks = {name: allowance[name] for name in short.used_up}
            draft.emit_node("budget.spent", account=[short.run, short.node], budget=budget, lacks=lacks)
            amounts = " and ".join(
                f"{budget[name]:,.10g} {name[: -1 if budget[name] == 1 else None]}" for name in lacks
            )
            message = f"The agent has used up {'its' if short is own else 'a shared budget of'} {amounts}."
            if words := self.conversation.last_words:
                message += f" Its last words: {words}"
            options = " ".join(f"--{name} {amount}" for name, amount in lacks.items())
            command = f"top-up {draft.run.id} {options} --revision {{revision}}"
            return Wait("budget", Problem("E_BUDGET", storable(message), next=command), for_person=True)

        return self.ending(wait)

    def _bound_time(self, shared: list[Share]) -> None:
        """How long the node may have worked when the first of its budgets runs out. `shared` has just been read."""
        shares = self._purse.own._replace(spent=self.spent), *shared
        left = min(each.budget.seconds - each.spent.working_ms / 1000 for each in shares if each.budget.seconds)
        self._seconds_max = self.spent.working_ms / 1000 + left

    def _own(self) -> Share:
        return self._purse.own._replace(spent=self.spent.plus(self._uncharged()))

    def _charge(self, tx: Transaction, cost: Spent) -> None:
        """A step that was reserved is now either spent or given back."""
        self._purse.charge(tx, cost, self._reserved)
        tx.after.append(lambda: setattr(self, "_reserved", False))

    def _uncharged(self) -> Spent:
        return Spent(working_ms=int((self._attempt.site.now() - self._charged_at) * 1000))

    def _with_time(self, cost: Spent) -> Spent:
        cost = cost.plus(time := self._uncharged())
        self._charged_at += time.working_ms / 1000
        self.spent = self.spent.plus(cost)
        return cost
