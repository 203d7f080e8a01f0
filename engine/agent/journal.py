"""Put each step of a conversation on disk, with what it cost, before the next is taken."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..artifacts import Artifact, CorruptArtifact
from ..budget import Budget
from ..ledger.transaction import Transaction
from ..outcomes import Failed, Outcome, Problem, Stopped, Wait
from ..redaction import storable
from ..runs.agents import mail, sittings, team
from ..runs.agents.conversation import Conversation, entries
from ..runs.agents.spending import Spent
from ..runs.agents.team import MemberRow
from ..runs.deferred import Deferred
from ..runs.draft import Draft
from ..runs.transitions import conclude
from ..worker.attempt import Attempt, Concluded
from ..worker.node_limits import Quota
from .budgets import Balance, Budgets

NOTHING = Spent()
_SLEEP_MS_MAX = 1000
"""For a longer wait for its limit's rate, an agent gives its slot up."""


class OutOfBudget(BaseException):
    """Not an `Exception`, so that it is never taken for an error of the user's code."""


class Entry(NamedTuple):
    """One step of a conversation: an event, the artifacts that it names, and what it cost."""

    kind: str
    data: Mapping[str, Any]
    artifacts: Sequence[Artifact] = ()
    cost: Spent = NOTHING


class Journal:
    def __init__(self, attempt: Attempt, allowance: Budget) -> None:
        self.conversation = Conversation()
        self.member: MemberRow | None = None
        """As the last commit saw it."""
        self.has_begun = False
        """Whether the node has been briefed in this generation."""
        self.spent = NOTHING
        self._attempt = attempt
        self._allowance = allowance
        self._charged_at = attempt.site.now()
        self._reserved = False
        self._shared: list[Balance] = []

    async def open(self) -> None:
        attempt = self._attempt

        def recall(draft: Draft, tx: Transaction) -> tuple[Conversation | CorruptArtifact, Budgets, list[Balance]]:
            budgets = Budgets(tx, attempt.site.store, draft, self._allowance)
            told = entries(tx, draft.run, attempt.node.id)
            tx.after.append(lambda: setattr(self, "has_begun", bool(told)))
            return self._resumed(tx, draft, told), budgets, budgets.shared(tx)

        found, self._budgets, shared = await asyncio.wrap_future(attempt.commit(recall))
        self._take_up(found)
        self.spent = self._budgets.own.spent
        self._bound_time(shared)

    async def begin(self, make: Callable[[Draft, Transaction], tuple[Entry, MemberRow | None]]) -> None:
        """Record a brief. It opens a conversation, or goes on with that of the member whom `make` has seated."""
        found: Conversation | CorruptArtifact = Conversation()

        def briefed(draft: Draft, tx: Transaction) -> Entry:
            nonlocal found
            entry, member = make(draft, tx)
            if member:
                found = _recalled(tx, member)
                tx.after.append(lambda: setattr(self, "member", member))
            return entry

        self.member = None
        self.start_clock()
        entry = await self._commit(briefed, unless_stopped=True)
        self._take_up(found)
        self._add(entry)

    async def read_mail(self) -> None:
        """The commit that empties the mailbox also puts its letters in the conversation."""
        if not (member := self.member) or not member.depth or self._own().used_up:
            return

        def read(_: Draft, tx: Transaction) -> Entry:
            if (now := team.current(tx, member)).stopped:
                raise team.stopped(now.name)
            letters = mail.take(tx, now)
            bodies = tx.bodies(refs := {letter["ref"] for letter in letters})
            texts = [Artifact.read(ref, bodies.get(ref)) for ref in refs]
            return Entry("mail.read", {"member": member.name, "letters": letters, "depth": 0}, texts)

        await self.write(read)

    def start_clock(self) -> None:
        self._charged_at = self._attempt.site.now()

    async def before_request(self) -> None:
        """Returns once the budgets and the node's limit allow a request. Otherwise it ends the attempt."""
        attempt, limit = self._attempt, self._attempt.node.limit
        if self._own().used_up:
            raise OutOfBudget
        if not (limit or self._budgets.budgeted):
            return
        cost = self._with_time(NOTHING)

        def admit(draft: Draft, tx: Transaction) -> tuple[list[Balance], int | None]:
            self._budgets.charge(tx, cost, reserved=False)
            self._charge_member(tx, cost)
            shared, delay_ms = self._budgets.shared(tx), 0
            if any(balance.used_up for balance in shared):
                return shared, None
            if limit:
                quota = Quota(tx, limit)
                delay_ms = max(0, quota.due_ms - tx.now_ms)
                if delay_ms > _SLEEP_MS_MAX or not (draft.run.limit_name or quota.free > 0):
                    conclude(draft, Wait("limit", None))
                    draft.run.limit_name = limit.name if draft.run.reason == "limit" else None
                    return shared, None
                quota.hold(draft)
                quota.spend()
            self._budgets.reserve_step(tx)
            tx.after.append(lambda: setattr(self, "_reserved", True))
            return shared, delay_ms

        self._shared, delay_ms = await asyncio.wrap_future(attempt.commit(admit))
        if delay_ms is None:
            raise OutOfBudget if any(each.used_up for each in self._shared) else Concluded(Stopped("it waits"))
        self._bound_time(self._shared)
        await asyncio.sleep(delay_ms / 1000)
        self.start_clock()

    async def record(self, kind: str, *artifacts: Artifact, cost: Spent = NOTHING, **data: Any) -> None:
        await self.enter(Entry(kind, data, artifacts, cost))

    async def enter(self, entry: Entry) -> None:
        self._add(await self._commit(lambda _draft, _tx: entry, unless_stopped=False))

    async def write(self, make: Callable[[Draft, Transaction], Entry]) -> None:
        """For a step that changes what the team shares, which a node that has been stopped no longer may."""
        self._add(await self._commit(make, unless_stopped=True))

    def entries(self, tx: Transaction, draft: Draft) -> list[tuple[str, dict[str, Any]]]:
        """The conversation as the ledger has it."""
        return sittings.entries_of(tx, self.member) if self.member else entries(tx, draft.run, self._attempt.node.id)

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
        shared = (balance._replace(spent=balance.spent.plus(Spent(steps=1))) for balance in self._shared)
        return any(balance.used_up for balance in (self._own(), *shared))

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
            short = next((each for each in (own, *self._budgets.shared(tx)) if each.used_up), None)
            if short is None:
                return Stopped("its budget has been raised")
            if short is own and self.member and (draft.run.expendable or self._attempt.node.optional):
                message = f"Member `{self.member.name}` used up its {short.used_up[0]} without submitting."
                return Failed(Problem("E_BUDGET", message))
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

    async def _commit(self, make: Callable[[Draft, Transaction], Entry], *, unless_stopped: bool) -> Entry:
        attempt, time = self._attempt, self._with_time(NOTHING)

        def write(draft: Draft, tx: Transaction) -> Entry | Outcome:
            if unless_stopped and (stop := attempt.stopped(draft.run)):
                return stop
            entry = make(draft, tx)
            for artifact in entry.artifacts if entry.kind != "mail.read" else ():
                draft.store(artifact)
            draft.emit_node(entry.kind, **entry.data)
            self._charge(tx, entry.cost.plus(time))
            if entry.cost.steps:
                draft.run.limit_name = None
            # Retries and crashes count against one step, and not against a long conversation.
            if entry.kind != "agent.refused":
                draft.run.retries = draft.run.interruptions = 0
                tx.after.append(lambda: setattr(attempt, "retries", 0))
            return entry

        # Shielded, so that a shutdown does not drop a reply that has been paid for.
        made: Entry | Outcome = await asyncio.shield(asyncio.wrap_future(attempt.commit(write)))
        if not isinstance(made, Entry):
            raise Concluded(made)
        self.spent = self.spent.plus(made.cost)
        return made

    def _add(self, entry: Entry) -> None:
        self.conversation.add(entry.kind, entry.data, {artifact.ref: artifact for artifact in entry.artifacts})

    def _resumed(
        self, tx: Transaction, draft: Draft, told: list[tuple[str, dict[str, Any]]]
    ) -> Conversation | CorruptArtifact:
        began = told[0][1] if told else {}
        if "member" not in began:
            try:
                return Conversation.of(tx, told)
            except CorruptArtifact as error:
                return error
        member = team.locked(tx, began["team"], [began["member"]]).get(began["member"])
        if member is None or member.sittings != began["sitting"]:
            return Conversation()  # The member has spoken elsewhere since, so the node is briefed again.
        if not team.head_to_act_in(tx, self._attempt.site.store, draft.run):
            return Conversation()  # The new brief is refused.
        tx.after.append(lambda: setattr(self, "member", member))
        return _recalled(tx, member)

    def _take_up(self, found: Conversation | CorruptArtifact) -> None:
        if isinstance(found, CorruptArtifact):
            message = f"The conversation cannot be read; a retry begins a new one. {found.message}"
            raise Concluded(Wait("recovery", Problem(found.code, message, afresh=True)))
        self.conversation = found

    def _bound_time(self, shared: list[Balance]) -> None:
        """How long the node may have worked when the first of its budgets runs out. `shared` has just been read."""
        balances = self._budgets.own._replace(spent=self.spent), *shared
        left = min(each.budget.seconds - each.spent.working_ms / 1000 for each in balances if each.budget.seconds)
        self._seconds_max = self.spent.working_ms / 1000 + left

    def _own(self) -> Balance:
        return self._budgets.own._replace(spent=self.spent.plus(self._uncharged()))

    def _charge(self, tx: Transaction, cost: Spent) -> None:
        """A step that was reserved is now either spent or given back."""
        self._budgets.charge(tx, cost, self._reserved)
        self._charge_member(tx, cost)
        tx.after.append(lambda: setattr(self, "_reserved", False))

    def _charge_member(self, tx: Transaction, cost: Spent) -> None:
        if self.member:
            now = team.charge(tx, self.member, cost)
            tx.after.append(lambda: setattr(self, "member", now))

    def _uncharged(self) -> Spent:
        return Spent(working_ms=int((self._attempt.site.now() - self._charged_at) * 1000))

    def _with_time(self, cost: Spent) -> Spent:
        cost = cost.plus(time := self._uncharged())
        self._charged_at += time.working_ms / 1000
        self.spent = self.spent.plus(cost)
        return cost


def _recalled(tx: Transaction, member: MemberRow) -> Conversation | CorruptArtifact:
    """A member whose conversation cannot be read begins a new one with its next sitting."""
    try:
        return Conversation.of(tx, sittings.entries_of(tx, member))
    except CorruptArtifact as error:
        member.since = member.sittings + 1
        team.save(tx, member)
        return error
