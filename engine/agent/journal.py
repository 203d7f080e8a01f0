"""Put each step of a conversation on disk, with what it cost, before the next is taken."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from typing import Any

from ..artifacts import Artifact, CorruptArtifact
from ..ledger.transaction import Transaction
from ..outcomes import Outcome, Problem, Stopped, Wait
from ..redaction import storable
from ..runs.conversation import Conversation
from ..runs.draft import Draft
from ..runs.errands import Deferred
from ..runs.spending import Account, Budget, Spent, accounts_of, charge
from ..worker.attempt import Attempt, Concluded

NOTHING = Spent()


class OutOfBudget(BaseException):
    """Not an `Exception`, so that it is never taken for an error of the user's code."""


class Journal:
    def __init__(self, attempt: Attempt, allowance: Budget) -> None:
        self.conversation = Conversation()
        self.budget = self._allowance = allowance
        self.spent = NOTHING
        self._attempt = attempt
        self._charged_at = attempt.site.now()

    async def open(self) -> None:
        run, node = self._attempt.run, self._attempt.node.id

        def recall(_: Draft, tx: Transaction) -> tuple[Conversation, Account]:
            return Conversation.load(tx, run, node), accounts_of(tx, [run.number]).get((run.number, node), Account())

        try:
            self.conversation, account = await asyncio.wrap_future(self._attempt.commit(recall))
        except CorruptArtifact as error:
            message = f"The conversation cannot be read; a retry begins a new one. {error.message}"
            raise Concluded(Wait("recovery", Problem(error.code, message, afresh=True))) from None
        self.spent, self.budget = account.spent, self._allowance.at_least(account.ceiling)

    def start_clock(self) -> None:
        self._charged_at = self._attempt.site.now()

    async def record(self, kind: str, *artifacts: Artifact, cost: Spent = NOTHING, **data: Any) -> None:
        attempt, cost = self._attempt, self._with_time(cost)
        advances = kind != "agent.refused"

        def write(draft: Draft, tx: Transaction) -> None:
            for artifact in artifacts:
                draft.store(artifact)
            draft.emit_node(kind, **data)
            charge(tx, draft.run.number, attempt.node.id, cost)
            if advances:  # Retries and crashes count against one step, and not against a long conversation.
                draft.run.retries = draft.run.interruptions = 0

        # Shielded, so that a shutdown does not drop a reply that has been paid for.
        await asyncio.shield(asyncio.wrap_future(attempt.commit(write)))
        attempt.retries = 0 if advances else attempt.retries
        self.conversation.add(kind, data, {artifact.ref: artifact for artifact in artifacts})

    def ending(self, decide: Callable[[Transaction, Draft], Outcome]) -> Deferred:
        """Conclude the attempt in a commit that also charges the last of its time."""
        attempt, cost = self._attempt, self._with_time(NOTHING)

        def conclude(tx: Transaction, draft: Draft) -> Outcome | None:
            if not attempt.holds(draft.run):
                return None
            charge(tx, draft.run.number, attempt.node.id, cost)
            return attempt.stopped(draft.run) or decide(tx, draft)

        return Deferred(conclude)

    def require_budget(self) -> None:
        if self.spent.plus(self._uncharged()).used_up(self.budget):
            raise OutOfBudget

    @property
    def is_last_step(self) -> bool:
        return bool(self.spent.plus(self._uncharged()).used_up(self.budget))

    @contextlib.asynccontextmanager
    async def on_the_clock(self) -> AsyncGenerator[None]:
        """Cut the block short when the budget's time is up. What it made after a stop is dropped."""
        left = (self.budget.seconds or 0) - self.spent.plus(self._uncharged()).working_ms / 1000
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
        def wait(_: Transaction, draft: Draft) -> Outcome:
            budget, allowance = self.budget.amounts(), self._allowance.amounts()
            lacks = {name: allowance[name] for name in self.spent.used_up(self.budget) or ["seconds"]}
            draft.emit_node("budget.spent", budget=budget, lacks=lacks)
            message = f"The agent has used up its {' and '.join(f'{budget[name]:,.10g} {name}' for name in lacks)}."
            if words := self.conversation.last_words:
                message += f" Its last words: {words}"
            options = " ".join(f"--{name} {amount}" for name, amount in lacks.items())
            command = f"top-up {draft.run.id} {options} --revision {{revision}}"
            return Wait("budget", Problem("E_BUDGET", storable(message), next=command), for_person=True)

        return self.ending(wait)

    def _uncharged(self) -> Spent:
        return Spent(working_ms=int((self._attempt.site.now() - self._charged_at) * 1000))

    def _with_time(self, cost: Spent) -> Spent:
        cost = cost.plus(time := self._uncharged())
        self._charged_at += time.working_ms / 1000
        self.spent = self.spent.plus(cost)
        return cost
