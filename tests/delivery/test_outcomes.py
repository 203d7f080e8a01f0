"""An outcome that is not known is looked up, and never guessed."""

import asyncio
from datetime import timedelta

import pytest

from bank import Pay, Payment, Slip, paying
from remit.delivery import Adapter, Mismatch, NotApplied, allow
from remit.engine import Failure, Retry, RunBlocked, Workflow
from remit.host import Host
from remit.host.testing import FakeAdapter
from support import kinds, refused, until, waiting_for


@pytest.fixture
async def host(make_host):
    return await make_host(authorize=allow("*"))


async def effect_of(host, run):
    return (await host.effects.list(run=run.id))[0]


async def test_lost_answer_is_reconciled_and_not_sent_again(host, bank):
    bank.script = ["lose answer"]
    run = await host.start(paying(Pay(bank.url)), 5)
    assert (await run.result(), bank.posts) == (Slip(number=1), 1)
    assert [kind for kind in await kinds(run) if "effect" in kind] == [
        "effect.dispatched",
        "effect.unknown",
        "effect.applied",
    ]


async def test_lost_request_is_sent_again_with_its_key_only_after_settle(host, bank, clock):
    bank.script = ["lose request"]
    run = await host.start(paying(Pay(bank.url, settle=600)), 5)
    await clock.advance(590)
    assert (bank.posts, (await effect_of(host, run)).state) == (1, "unknown")
    await clock.advance(11)
    await run.result()
    assert (bank.posts, bank.paid, bank.books[0]["key"]) == (2, [5], (await effect_of(host, run)).key)


async def test_lookup_that_lags_within_settle_causes_no_second_payment(host, bank, clock):
    bank.script, bank.lookups = ["lose answer"], "lagging"
    run = await host.start(paying(Pay(bank.url, settle=600)), 5)
    await clock.advance(500)
    bank.lookups = "true"
    await clock.advance(60)
    assert (await run.result(), bank.posts) == (Slip(number=1), 1)


async def test_sends_stop_at_the_retry_limit(host, bank):
    bank.script = ["lose request"] * 3
    run = await host.start(paying(Pay(bank.url), retry=Retry(attempts=1)), 5)
    state = await run.settled()
    assert (state.reason, state.error.code, bank.posts) == ("recovery", "E_NOT_APPLIED", 2)
    await run.retry()
    await run.result()
    assert bank.paid == [5]


async def test_transient_is_retried_with_the_same_key_and_needs_no_lookup(host, bank, clock):
    bank.script = ["busy"]
    run = await host.start(paying(Pay(bank.url)), 5)
    await waiting_for(run, "retry")
    effect = await effect_of(host, run)
    assert effect.state == "prepared"
    await clock.advance(61)
    await run.result()
    assert (bank.looks, [entry["key"] for entry in bank.books]) == (0, [effect.key])


async def test_failing_lookup_backs_off_tells_a_person_and_still_heals(host, bank, clock):
    bank.script, bank.lookups = ["lose answer"], "down"
    run = await host.start(paying(Pay(bank.url), optional=True, then=lambda: "went on"), 5)
    await clock.advance(timedelta(hours=1))
    with pytest.raises(RunBlocked, match=r"`reconcile` raised KeyError.*remit reconcile") as blocked:
        await run.result()
    assert (blocked.value.state.reason, bank.posts) == ("outcome", 1)
    assert 5 < bank.looks < 20
    with refused("E_STATUS"):
        await run.retry()
    bank.lookups = "true"
    await clock.advance(timedelta(minutes=16))
    assert (await run.result(), bank.posts) == ("went on", 1)


async def test_broken_reconcile_is_mended_without_the_runs_definition(make_host, bank, clock):
    bank.script = ["lose answer"]
    async with make_host(authorize=allow("*")) as host:
        run = await host.start(paying(Pay(bank.url, reconcile=lambda request, key: None)), 5)
        await clock.advance(60)
        state = await run.settled()
    assert [
        each.effect_id for each in (await (await make_host([paying(Pay(""))], worker=False)).check()).unsettled
    ] == [state.effect_id]
    stranger = await make_host([paying(Pay(bank.url, target="another account"), node="x")], worker=False)
    assert (await stranger.effects.reconcile(state.effect_id)).state == "unknown"
    mended = await make_host([paying(Pay(bank.url), node="renamed")], worker=False)
    assert (await mended.effects.reconcile(state.effect_id)).receipt == Slip(number=1)
    assert ((await (await mended.run(run.id)).state()).status, bank.posts) == ("succeeded", 1)


@pytest.mark.parametrize(
    ("verdict", "status", "posts"),
    [({"number": 77}, "succeeded", 1), (NotApplied(), "succeeded", 2), (Failure("LOST", "gone"), "failed", 1)],
)
async def test_person_resolves_what_an_adapter_cannot_look_up(host, make_host, bank, verdict, status, posts):
    bank.script = ["lose request"]
    run = await host.start(paying(Pay(bank.url, reconcile=None)), 5)
    state = await run.settled()
    assert state.next.startswith(f"remit resolve {state.effect_id}")
    effects = (await make_host(worker=False)).effects
    with refused("E_INPUT", "number"):
        await effects.resolve(state.effect_id, {"nummer": 77})
    await effects.resolve(state.effect_id, verdict, by="maria", reason="rang the bank")
    await until(lambda: bank.posts == posts)
    assert (await run.settled()).status == status
    assert [event.data["reason"] async for event in run.events() if event.data.get("by") == "maria"] == [
        "rang the bank"
    ]
    with refused("E_STATUS"):
        await effects.resolve(state.effect_id, NotApplied())


@pytest.mark.parametrize("has_lookup", [True, False])
async def test_send_that_hangs_past_its_timeout_and_lands_later_is_not_repeated(host, bank, clock, has_lookup):
    bank.script = ["hold"]
    adapter = Pay(bank.url, timeout=0.1, **{} if has_lookup else {"reconcile": None})
    run = await host.start(paying(adapter), 5)
    await waiting_for(run, "outcome")
    await clock.advance(timedelta(hours=2))
    assert ((await effect_of(host, run)).state, bank.posts) == ("unknown", 1)
    bank.gate.set()
    await until(lambda: _status(run, "succeeded"))
    assert (await run.result(), bank.posts) == (Slip(number=1), 1)


async def _status(run, status):
    return (await run.state()).status == status


async def test_hung_send_that_returns_empty_handed_lets_it_be_sent_again(host, bank):
    bank.script = ["hold, then lose request"]
    run = await host.start(paying(Pay(bank.url, timeout=0.1)), 5)
    await until(lambda: bank.looks)
    bank.gate.set()
    assert (await run.result(), bank.paid) == (Slip(number=1), [5])


async def test_run_goes_on_beside_a_send_that_never_returns_once_a_lookup_finds_it(host):
    class Hangs(Adapter[int, str]):
        name, timeout, ended = "hangs", 0.05, False

        async def execute(self, request, key, ctx):
            try:
                await release.wait()
            finally:
                self.ended = True
            return "late"

        async def reconcile(self, request, key, ctx):
            return f"found by {ctx.run_id}"

    release, adapter, wf = asyncio.Event(), Hangs(), Workflow("w")
    wf.effect(adapter, id="act")(lambda: 1)
    wf.node(lambda act: act, id="after")
    run = await host.start(wf)
    assert (await run.result(), adapter.ended) == (f"found by {run.id}", False)
    release.set()
    await until(lambda: adapter.ended)
    await host.work(until_idle=True)
    assert (await effect_of(host, run)).receipt == f"found by {run.id}"


async def test_late_receipt_overrules_a_person(host, bank):
    bank.script = ["hold"]
    run = await host.start(paying(Pay(bank.url, timeout=0.1, reconcile=None)), 5)
    id = (await run.settled()).effect_id
    await host.effects.resolve(id, Failure("GIVEN_UP"))
    bank.gate.set()

    async def applied():
        return (await host.effects.get(id)).state == "applied"

    await until(applied)
    await run.retry()
    assert (await run.result(), bank.posts) == (Slip(number=1), 1)


async def test_effect_cannot_be_resolved_or_revoked_while_it_is_being_sent(host, bank):
    bank.script = ["hold"]
    run = await host.start(paying(Pay(bank.url)), 5)
    await until(lambda: bank.posts)
    id = (await run.state()).effect_id
    for command in host.effects.resolve(id, NotApplied()), host.effects.revoke(id), host.effects.reconcile(id):
        with refused("E_STATUS"):
            await command
    bank.gate.set()
    assert await run.result() == Slip(number=1)


@pytest.mark.parametrize(("finally_", "status"), [("true", "succeeded"), ("refused", "failed")])
async def test_pending_stays_dispatched_and_is_polled(host, bank, clock, finally_, status):
    bank.script, bank.lookups = ["accept"], "pending"
    run = await host.start(paying(Pay(bank.url)), 5)
    await clock.advance(120)
    assert ((await effect_of(host, run)).state, (await run.state()).reason) == ("dispatched", "outcome")
    assert (await kinds(run)).count("run.waiting") == 1
    bank.lookups = finally_
    await clock.advance(31)
    assert ((await run.settled()).status, bank.posts) == (status, 1)


async def test_idempotent_adapter_is_sent_again_without_a_lookup(host, bank, clock):
    bank.script = ["lose request", "lose request"]
    run = await host.start(paying(Pay(bank.url, idempotent=True, reconcile=None, settle=600)), 5)
    await clock.advance(10)
    assert (await run.result(), bank.posts) == (Slip(number=1), 3)


@pytest.mark.parametrize("second", ["refuse", "busy"])
async def test_refusal_of_a_second_send_does_not_settle_the_first(host, bank, clock, second):
    bank.script = ["lose answer", second]
    run = await host.start(paying(Pay(bank.url, idempotent=True, reconcile=None), retry=Retry(attempts=1)), 5)
    await clock.advance(10)
    assert ((await run.settled()).reason, (await effect_of(host, run)).state) == ("outcome", "unknown")


async def test_fence_bars_even_an_idempotent_second_send(host, bank, clock):
    bank.script = ["hold, then lose request"]
    run = await host.start(paying(Pay(bank.url, idempotent=True, reconcile=None)), 5)
    await until(lambda: bank.posts)
    await host.effects.fence()
    bank.gate.set()
    await clock.advance(60)
    assert ((await run.settled()).reason, bank.posts) == ("outcome", 1)
    assert (await run.state()).next.startswith("remit fence --lift")
    await host.effects.lift()
    assert await run.result() == Slip(number=1)


async def test_second_send_that_a_deploy_strands_is_moved_by_its_next_command(make_host, bank):
    bank.script, keyed = ["hold, then lose request"], Pay(bank.url, idempotent=True, reconcile=None)
    async with make_host(authorize=allow("*")) as old:
        run = await old.start(paying(keyed), 5)
        await until(lambda: bank.posts)
        await old.effects.fence()
        bank.gate.set()
        await run.settled()
    host = await make_host([new := paying(keyed, then=lambda: "new")], authorize=allow("*"))
    await host.effects.lift()
    run = await host.run(run.id)
    assert (await waiting_for(run, "version")).next.startswith("remit upgrade")
    await run.upgrade(new)
    assert (await run.settled()).next.startswith("remit resolve")
    await host.effects.resolve((await effect_of(host, run)).id, NotApplied())
    assert (await run.result(), bank.paid) == ("new", [5])


@pytest.mark.parametrize("answer", [{"number": "many"}, NotApplied(), None])
async def test_answer_that_is_no_receipt_makes_the_outcome_unknown(host, bank, answer):
    run = await host.start(paying(Pay(bank.url, execute=lambda request, key: answer, reconcile=None)), 5)
    await run.settled()
    effect = await effect_of(host, run)
    assert (effect.state, effect.sends) == ("unknown", 1)
    assert "`execute` returned" in effect.error.message


async def test_read_back_that_differs_stops_every_later_delivery(host, bank, clock):
    def differs(request, key):
        raise Mismatch("the bank paid 50")

    bank.script = ["lose answer"]
    wf = paying(Pay(bank.url, reconcile=differs, idempotent=True), optional=True)
    wf.effect(Pay(bank.url), id="later")(lambda: Payment(cents=1))
    wf.effect(Pay(bank.url), id="tidy", on="always")(lambda: Payment(cents=2))
    run = await host.start(wf, 5)
    await clock.advance(timedelta(hours=1))
    state = await run.settled()
    assert (state.reason, state.error.code, bank.paid) == ("outcome", "E_MISMATCH", [5])


async def test_effects_are_listed_newest_first_in_pages(host, bank):
    wf = Workflow("w")
    for cents in range(5):
        wf.effect(Pay(bank.url), id=f"pay{cents}")(lambda ctx: Payment(cents=len(bank.books)))
    run = await host.start(wf)
    await run.result()
    first = await host.effects.list(run=run.id[:8], state="applied", limit=3)
    rest = await host.effects.list(cursor=first.cursor)
    assert ([each.request.cents for each in first + rest], rest.cursor) == ([4, 3, 2, 1, 0], None)
    with refused("E_INPUT", "asking"):
        await host.effects.list(state="open")
    with refused("E_NOT_FOUND"):
        await host.effects.get(run.id)


async def test_allowed_effect_costs_one_commit_more_than_a_code_node(make_host, bank):
    commits = []
    host = make_host(authorize=allow("*"))
    host.settings.probe = lambda side, tx: side == "after" and tx.events and commits.append(1)
    await (await (await host).start(paying(Pay(bank.url)), 5)).result()
    assert len(commits) == 3


async def test_mismatch_is_not_washed_out_by_a_later_lookup_that_finds_nothing(host, bank, clock):
    def differs(request, key):
        raise Mismatch("the bank paid 50")

    run = await host.start(paying(Pay(bank.url, execute=differs)), 5)
    await clock.advance(timedelta(hours=1))
    assert ((await run.settled()).error.code, (await effect_of(host, run)).sends) == ("E_MISMATCH", 1)


async def test_accepted_request_that_no_lookup_finds_is_left_to_a_person(host, bank, clock):
    bank.script, bank.lookups = ["accept"], "lagging"
    run = await host.start(paying(Pay(bank.url)), 5)
    await clock.advance(timedelta(hours=1))
    assert ((await run.settled()).reason, bank.posts) == ("outcome", 1)


async def test_fake_for_a_misspelt_adapter_is_refused(make_host):
    with refused("E_INPUT", "bank.pay"):
        make_host([paying(Pay("url"))], adapters={"bank.pya": FakeAdapter({"number": 1})})


async def test_mismatch_is_not_washed_out_by_a_lookup_that_finds_the_key(host, bank, clock):
    def differs(request, key):
        raise Mismatch("the bank paid 50")

    run = await host.start(paying(Pay(bank.url, execute=differs, reconcile=lambda request, key: Slip(number=1))), 5)
    await clock.advance(timedelta(hours=1))
    state = await run.settled()
    assert state.error.code == "E_MISMATCH"
    await host.effects.resolve(state.effect_id, NotApplied(rest={"number": 9}))
    assert await run.result() == Slip(number=9)


async def test_error_before_a_second_send_settles_nothing_even_in_an_optional_node(host, bank, clock):
    def resources(request):
        if bank.posts:
            raise Failure("NO_LOCKS", "the lock table is gone")
        return []

    bank.script = ["lose answer"]
    run = await host.start(
        paying(Pay(bank.url, idempotent=True, reconcile=None, resources=resources), optional=True), 5
    )
    await clock.advance(60)
    effect = await effect_of(host, run)
    assert ((await run.settled()).reason, effect.state, bank.posts) == ("outcome", "unknown", 1)
    assert "the lock table is gone" in effect.error.message


def test_sending_thread_that_outlives_its_loop_is_not_taken_for_gone(ledger, bank):
    bank.script, wf = ["hold"], Workflow("w")

    @wf.effect(Pay(bank.url))
    async def pay():
        return Payment(cents=5)

    async def first():
        async with Host(ledger, authorize=allow("*"), grace=0) as host:
            await host.start(wf, key="k")
            await until(lambda: bank.posts)

    async def second():
        async with Host(ledger, workflows=[wf], authorize=allow("*")) as host:
            await until(lambda: bank.looks > 1 or bank.posts > 1)
            bank.gate.set()
            await until(lambda: bank.paid)
            await host.work(until_idle=True)

    for story in first, second:
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            runner.run(story())
    assert bank.posts == 1
