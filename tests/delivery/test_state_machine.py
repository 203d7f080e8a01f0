"""Under any mix of faults, commands and crashes, nothing is sent unauthorized or twice, and every stop can be moved."""

import asyncio
import contextlib
import itertools
import shlex
from collections import Counter

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from bank import Pay, paying
from remit.delivery import Allow, Ask, Deny, NotApplied
from remit.engine import Failure, RemitError
from remit.host.testkit import Kit, KitClock

FATES = ["pay", "refuse", "busy", "accept", "lose answer", "lose request"]
POINTS = [
    f"{side}:effect.{kind}" for side in ("before", "after") for kind in ("asking", "dispatched", "applied", "unknown")
]
DENIED, NEEDS_APPROVAL = 9, 7


def test_effects_under_random_faults_and_commands(ledger, bank):
    keys = itertools.count()

    class Desk(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            bank.books.clear()
            bank.script, bank.lookups = [], "true"
            self.loop, self.kit = asyncio.Runner(loop_factory=asyncio.new_event_loop), Kit(ledger)
            self.clock, self.approved, self.fenced_at, self.troubles = KitClock(self.kit), set(), None, []
            pay, refund = (
                Pay(bank.url, name=name, settle=30, resources=lambda request: ["account"]) for name in ("pay", "refund")
            )
            self.versions = [
                paying(pay, refund=refund, then=self.then()),
                paying(pay, node="renamed", then=self.then()),
            ]
            self.host, self.ids = None, []
            self.start(5)

        def then(self):
            troubles = self.troubles

            def then():
                if troubles:
                    raise troubles.pop()

            return then

        def authorize(self, effect):
            return {DENIED: Deny(), NEEDS_APPROVAL: Ask()}.get(effect.request.cents, Allow())

        def do(self, act):
            async def main():
                with contextlib.suppress(RemitError):
                    await self.revive()
                    await act()
                    await self.clock.advance(0)

            self.loop.run(main())

        async def revive(self):
            while self.host not in self.kit.alive():
                self.host = self.kit.make_host(self.versions, authorize=self.authorize)
                with contextlib.suppress(RemitError):
                    await self.host

        @rule(cents=st.sampled_from([5, NEEDS_APPROVAL, DENIED]))
        def start(self, cents):
            async def act():
                self.ids.append((await self.host.start(self.versions[0], cents, key=str(next(keys)))).id)

            if len(self.ids) < 3:
                self.do(act)

        @rule(fates=st.lists(st.sampled_from(FATES), max_size=3), lookups=st.sampled_from(["true", "down"]))
        def weather(self, fates, lookups):
            bank.script, bank.lookups = fates, lookups

        @rule(error=st.sampled_from([Failure("NO"), KeyError()]))
        def trouble(self, error):
            self.troubles.append(error)

        @rule(point=st.sampled_from(POINTS))
        def crash(self, point):
            self.kit.crash_at(point)

        @rule(seconds=st.sampled_from([1, 61]))
        def wait(self, seconds):
            self.do(lambda: self.clock.advance(seconds))

        @rule(
            which=st.integers(0, 2),
            name=st.sampled_from(["pause", "resume", "cancel", "retry", "change_input", "upgrade"]),
            variant=st.integers(0, 1),
        )
        def command(self, which, name, variant):
            async def act():
                run = await self.host.run(self.ids[which % len(self.ids)])
                arguments = {"change_input": [(5, NEEDS_APPROVAL)[variant]], "upgrade": [self.versions[variant]]}
                await getattr(run, name)(*arguments.get(name, []))

            self.do(act)

        @rule(which=st.integers(0, 3), name=st.sampled_from(["approve", "approve", "deny", "revoke", "reconcile"]))
        def decide(self, which, name):
            async def act():
                for effect in (await self.host.effects.list(limit=4))[which : which + 1]:
                    await self.effect_command(name, effect)

            self.do(act)

        async def effect_command(self, name, effect):
            if name == "approve" and effect.state == "asking":
                self.approved.add(effect.key)
            await getattr(self.host.effects, name)(effect.id)

        @rule()
        def toggle_fence(self):
            async def act():
                if self.fenced_at is None:
                    await self.host.effects.fence()
                    self.fenced_at = bank.posts
                else:
                    self.fenced_at = None
                    await self.host.effects.lift()

            self.do(act)

        @invariant()
        def books_are_in_order(self):
            assert max(Counter(entry["key"] for entry in bank.books).values(), default=1) == 1
            assert DENIED not in bank.paid
            assert all(entry["key"] in self.approved for entry in bank.books if entry["cents"] == NEEDS_APPROVAL)
            assert self.fenced_at in (None, bank.posts)

        def teardown(self):
            try:
                self.loop.run(self.follow_every_next())
            finally:
                self.kit.close()
                self.loop.close()

        async def follow_every_next(self):
            await self.revive()
            self.kit.crashes = [crash for crash in self.kit.crashes if crash.happened]
            bank.script, bank.lookups, self.fenced_at = [], "true", None
            self.troubles.clear()
            for _ in range(30):
                await self.revive()
                await self.clock.advance(61)
                states = [await (await self.host.run(id)).state() for id in self.ids]
                if not (stopped := [state for state in states if not state.ended_at]):
                    break
                for state in stopped[:1] if stopped[0].reason != "resource" else stopped[1:2]:
                    await self.follow(state)
            assert not stopped
            for fence in await self.host.effects.fences():
                await self.host.effects.lift(fence.adapters)
            self.books_are_in_order()
            effects = [effect for id in self.ids for effect in await self.host.effects.list(run=id)]
            assert {each.key for each in effects if each.state == "applied"} == {entry["key"] for entry in bank.books}
            assert all(each.state in ("applied", "failed", "denied", "abandoned") for each in effects)
            for id in self.ids:
                payments = [
                    each for each in effects if (each.run_id, each.adapter, each.state) == (id, "pay", "applied")
                ]
                assert all(each.key in self.approved for each in payments[:-1])

        async def follow(self, state):
            _, name, subject, *_ = shlex.split(state.next or "remit wait -")
            if name in ("resume", "retry"):
                await getattr(await self.host.run(subject), name)()
            elif name == "fence":
                await self.host.effects.lift()
            elif name == "resolve":
                await self.host.effects.resolve(subject, NotApplied())
            elif name != "wait":
                await self.effect_command(name, await self.host.effects.get(subject))

    examples = settings(
        derandomize=True, max_examples=25, stateful_step_count=20, deadline=None, database=None,
        suppress_health_check=list(HealthCheck),
    )  # fmt: skip
    run_state_machine_as_test(Desk, settings=examples)
