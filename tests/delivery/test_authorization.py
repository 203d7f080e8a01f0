"""Nothing is sent that has not been allowed or approved."""

import asyncio
from datetime import datetime, timedelta

import pytest

from bank import Pay, Payment, Slip, paying
from remit.delivery import Adapter, Allow, Ask, Deny, Effect, allow
from remit.engine import RunBlocked, RunFailed, Workflow
from support import kinds, refused, until, waiting_for


async def asking(host, wf, cents=5):
    run = await host.start(wf, cents)
    state = await run.settled()
    assert (state.status, state.reason) == ("waiting", "approval")
    return run, await host.effects.get(state.effect_id)


async def test_allowed_effect_is_sent_once_and_its_receipt_is_the_output(make_host, bank):
    seen = []
    host = await make_host(authorize=lambda effect: seen.append(effect) or Allow())
    run = await host.start(paying(Pay(bank.url)), 5)
    assert (await run.result(), bank.paid) == (Slip(number=1), [5])
    (effect,) = await host.effects.list(run=run)
    assert (effect.state, effect.receipt, effect.sends, effect.key) == (
        "applied",
        Slip(number=1),
        1,
        bank.books[0]["key"],
    )
    assert [(each.id, each.adapter, each.request, each.run_id) for each in seen] == [
        (effect.id, "bank.pay", Payment(cents=5), run.id)
    ]
    assert await kinds(run, "pay") == ["node.started", "effect.dispatched", "effect.applied", "node.succeeded"]


async def test_without_an_authorizer_it_asks_and_sends_exactly_what_was_shown(make_host, bank):
    wf, made = Workflow("w"), []

    @wf.effect(Pay(bank.url))
    def pay():
        made.append(1)
        return {"to": "  ANN ", "cents": str(len(made))}

    host = await make_host()
    run, effect = await asking(host, wf)
    assert (effect.request, effect.target, bank.posts) == (Payment(to="ann", cents=1), bank.url, 0)
    assert (await run.state()).next.startswith(f"remit approve {effect.id}")
    result = asyncio.ensure_future(run.result())
    approver = await make_host(worker=False)
    approved = await approver.effects.approve(effect.id[:8], by="maria")
    assert (approved.approved_by, approved.request) == ("maria", {"to": "ann", "cents": 1})
    await result
    assert (bank.books, made) == ([{"key": effect.key, "to": "ann", "cents": 1}], [1])
    assert (await run.state()).nodes[0].attempts == 1
    with refused("E_STATUS", "applied"):
        await approver.effects.approve(effect.id)


async def test_deciding_one_of_two_approvals_leaves_the_other_alone(make_host, bank):
    host, wf = await make_host(), paying(Pay(bank.url))
    (one, first), (two, second), (_, third) = [await asking(host, wf) for _ in range(3)]
    await host.effects.approve(first.id)
    await host.effects.deny(second.id, by="maria", reason="not ours")
    await one.result()
    with pytest.raises(RunFailed, match="denied by maria: not ours") as failed:
        await two.result()
    assert (failed.value.code, bank.paid) == ("E_DENIED", [5])
    assert await host.effects.list(state="asking") == [third]


async def test_denied_run_asks_anew_when_it_is_retried(make_host, bank):
    host = await make_host()
    run, effect = await asking(host, paying(Pay(bank.url)))
    await host.effects.deny(effect.id)
    await run.retry()
    assert (await waiting_for(run, "approval")).effect_id == effect.id
    assert bank.posts == 0


@pytest.mark.parametrize("answer", [True, None, "allow", Allow, KeyError("bug"), ConnectionError()])
async def test_authorizer_that_raises_or_answers_nonsense_sends_nothing(make_host, bank, answer):
    answers = [answer, Allow()]

    async def authorize(effect):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    run = await (await make_host(authorize=authorize)).start(paying(Pay(bank.url), optional=True), 5)
    with pytest.raises(RunBlocked) as blocked:
        await run.result()
    assert (blocked.value.code, blocked.value.state.reason, bank.posts) == ("E_AUTHORIZER", "recovery", 0)
    await run.retry()
    assert await run.result() == Slip(number=1)


async def test_authorizer_is_asked_again_and_its_deny_overrides_an_approval(make_host, bank):
    answers = [Ask("large"), Deny("account frozen")]
    host = await make_host(authorize=lambda _: answers.pop(0))
    run, effect = await asking(host, paying(Pay(bank.url)))
    assert effect.reason == "large"
    await host.effects.approve(effect.id)
    state = await run.settled()
    assert (state.error.code, (await host.effects.get(effect.id)).state, bank.posts) == ("E_DENIED", "denied", 0)


async def test_authorizer_cannot_change_what_is_sent(make_host, bank):
    def authorize(effect):
        effect.request.cents = 999
        return Allow()

    await (await (await make_host(authorize=authorize)).start(paying(Pay(bank.url)), 5)).result()
    assert bank.paid == [5]


async def test_allow_matches_names_and_the_rest_ask(make_host, bank):
    host = await make_host(authorize=allow("file.*", "bank.pay"))
    await (await host.start(paying(Pay(bank.url)), 5)).result()
    await asking(host, paying(Pay(bank.url, name="bank.payout")))
    assert bank.paid == [5]


@pytest.mark.parametrize("approved", [False, True])
async def test_approval_expires_unless_it_is_given_and_used_in_time(make_host, bank, clock, approved):
    host = await make_host(authorize=lambda _: Ask("large", expires=timedelta(hours=1)))
    run, effect = await asking(host, paying(Pay(bank.url)))
    await clock.advance(timedelta(minutes=59))
    if approved:
        await run.pause()
        await host.effects.approve(effect.id)
    await clock.advance(timedelta(minutes=2))
    if approved:
        await run.resume()
    with pytest.raises(RunFailed) as failed:
        await run.result()
    assert (failed.value.code, bank.posts) == ("E_APPROVAL_EXPIRED", 0)


async def test_late_approval_is_refused_though_no_worker_has_noticed_the_expiry(make_host, bank, clock):
    async with make_host(authorize=lambda _: Ask(expires=60)) as host:
        _, effect = await asking(host, paying(Pay(bank.url)))
    await clock.advance(61)
    with refused("E_APPROVAL_EXPIRED"):
        await (await make_host(worker=False)).effects.approve(effect.id)
    with refused("E_INPUT", "time zone"):
        Ask(expires=datetime(2030, 1, 1))  # noqa: DTZ001


async def test_revoke_stops_an_effect_that_is_already_prepared(make_host, bank):
    host = await make_host()
    run, effect = await asking(host, paying(Pay(bank.url)))
    await run.pause()
    assert (await host.effects.approve(effect.id)).state == "prepared"
    first = await host.effects.revoke(effect.id, by="maria", command_id="once")
    assert await host.effects.revoke(effect.id, command_id="once") == first
    await run.resume()
    assert ((await run.settled()).error.code, bank.posts) == ("E_DENIED", 0)


async def test_revoke_wins_against_an_attempt_that_is_about_to_send(make_host, bank):
    asked, go = [], asyncio.Event()

    async def authorize(effect):
        asked.append(effect)
        if len(asked) == 2:
            await asyncio.shield(go.wait())
        return Ask()

    host = await make_host(authorize=authorize)
    run, effect = await asking(host, paying(Pay(bank.url)))
    await host.effects.approve(effect.id)
    await until(lambda: len(asked) == 2)
    await (await make_host(worker=False)).effects.revoke(effect.id)
    go.set()
    await host.work(until_idle=True)
    assert ((await run.state()).status, bank.posts) == ("failed", 0)


async def test_fence_stops_prepared_and_new_effects_until_it_is_lifted(make_host, bank):
    host = await make_host(authorize=lambda effect: Ask() if effect.request.cents == 5 else Allow())
    wf = paying(Pay(bank.url))
    approved, effect = await asking(host, wf)
    await host.effects.fence("bank.*", reason="audit", by="maria")
    await host.effects.fence("mail.*")
    await host.effects.approve(effect.id)
    allowed, paused = await host.start(wf, 7), await host.start(wf, 9)
    for run in approved, allowed, paused:
        with pytest.raises(RunBlocked, match=r"maria raised: audit.*remit fence --lift 'bank\.\*'"):
            await run.result()
    await paused.pause()
    await (await host.start(paying(Pay(bank.url, name="other")), 1)).result()
    with refused("E_NOT_FOUND", "'mail.*'"):
        await host.effects.lift()
    assert bank.paid == [1]
    assert (await host.effects.lift("bank.*", by="omar")).lifted_by == "omar"
    await paused.resume()
    await asyncio.gather(*(run.result() for run in (approved, allowed, paused)))
    assert (sorted(bank.paid), [fence.adapters for fence in await host.effects.fences()]) == ([1, 5, 7, 9], ["mail.*"])


@pytest.mark.parametrize(
    "form", ["{}", "https://{}@bank.example", "https://bank.example/?key={}", "x" * 900 + "{}" + "x" * 900]
)
async def test_approval_of_another_target_does_not_apply(make_host, bank, form):
    async with make_host() as host:
        run, effect = await asking(host, paying(Pay(bank.url, target=form.format("sandbox"))))
    host = await make_host([paying(Pay(bank.url, target=form.format("live")))])
    await host.effects.approve(effect.id)
    run = await host.run(run.id)
    state = await run.settled()
    assert (state.reason, state.error.code) == ("recovery", "E_EFFECT_CONFLICT")
    await run.retry()
    await waiting_for(run, "approval")
    assert [each.state for each in await host.effects.list()] == ["asking", "abandoned"]
    assert bank.posts == 0


@pytest.mark.parametrize(("version", "asks_again"), [("1", False), ("2", True)])
async def test_approval_outlives_an_upgrade_but_not_a_new_adapter_version(make_host, bank, version, asks_again):
    host = await make_host()
    run, effect = await asking(host, paying(Pay(bank.url)))
    await run.pause()
    await host.effects.approve(effect.id)
    await run.upgrade(paying(Pay(bank.url, version=version), then=lambda: "new"))
    await run.resume()
    state = await run.settled()
    assert (state.reason, bank.paid) == (("approval", []) if asks_again else (None, [5]))


async def test_same_identity_with_another_request_is_refused(make_host, bank):
    wf, amounts = Workflow("w"), [5, 6, 7]
    wf.effect(Pay(bank.url), id="pay")(lambda: Payment(cents=amounts.pop(0)))
    bank.script = ["refuse"]
    host = await make_host(authorize=allow("*"))
    run = await host.start(wf)
    error = (await run.settled()).error
    assert (error.code, error.evidence) == ("DECLINED", [{"status": 402}])
    await run.retry()
    assert ((await run.settled()).error.code, bank.posts) == ("E_EFFECT_CONFLICT", 1)
    await run.retry()
    assert ((await run.settled()).generation, bank.paid) == (2, [7])
    assert len({effect.key for effect in await host.effects.list()}) == 2


async def test_on_ask_is_started_once_for_each_request_even_across_a_crash(make_host, bank, crash_at):
    told, tell = [], Workflow("tell", input=Effect)

    @tell.node
    def note(requirement: Effect):
        told.append((requirement.id, requirement.request["cents"], requirement.reason))

    tell.effect(Pay(bank.url, name="chat"), id="post")(lambda: Payment(cents=0))
    wf, crash = paying(Pay(bank.url)), crash_at("after:effect.asking")
    run = await (await make_host(on_ask=tell, authorize=lambda _: Ask("large"))).start(wf, 5)
    await crash
    host = await make_host([wf], on_ask=tell)
    await host.work(until_idle=True)
    assert told == [((await (await host.run(run.id)).state()).effect_id, 5, "large")]
    assert len(await host.runs(workflow="tell")) == 1


async def test_invalid_request_fails_its_node_and_makes_no_effect(make_host, bank):
    wf = Workflow("w")
    wf.effect(Pay(bank.url), id="pay")(lambda: {"cents": "lots"})
    host = await make_host(authorize=allow("*"))
    state = await (await host.start(wf)).settled()
    assert (state.error.code, await host.effects.list()) == ("E_INVALID_OUTPUT", [])
    assert "field `cents`" in state.error.message


def test_adapter_that_cannot_work_is_refused_at_definition():
    class Nameless(Adapter[int, int]):
        def execute(self, request, key): ...

    class Idle(Adapter[int, int]):
        name = "idle"

    class Keyless(Idle):
        def execute(self, request): ...

    def text() -> str: ...

    for adapter, words in (Nameless(), "`name`"), (Idle(), "`execute`"), (Keyless(), "request, key"), (Pay, "instance"):
        with refused("E_DEFINITION", words):
            Workflow("w").effect(adapter)
    with refused("E_DEFINITION", "returns str", "takes Payment"):
        Workflow("w").effect(Pay("url"))(text)


def test_digest_covers_an_adapters_name_version_and_types_but_not_its_code_or_settings():
    class Mended(Pay):
        def reconcile(self, request, key): ...

    class Retyped(Adapter[Payment, int]):
        name, execute = Pay.name, Pay.execute

    same = {paying(adapter).digest for adapter in (Pay("a"), Pay("b", settle=9, idempotent=True), Mended("a"))}
    others = {paying(adapter).digest for adapter in (Pay("a", name="x"), Pay("a", version="2"), Retyped())}
    assert (len(same), len(same | others)) == (1, 4)


async def test_any_reason_and_any_expiry_can_be_stored(make_host, bank):
    host = await make_host(authorize=lambda _: Ask("nul \0 \ud800", expires=timedelta.max))
    _, effect = await asking(host, paying(Pay(bank.url)))
    assert (effect.reason, effect.expires_at) == ("nul \\x00 \\ud800", None)
