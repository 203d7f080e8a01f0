"""A batch says what became of each item, and repeats none."""

import pytest

from remit.delivery import Mismatch, NotApplied, Pending, allow
from remit.delivery.adapters import Batch, FileReceipt, FileText, FileWrite, from_functions
from remit.engine import Failure, Retry, Workflow
from remit.host.adapter_checks import FakeAdapter, check_adapter
from support import refused, until, waiting_for


@pytest.fixture
def start(make_host):
    async def start(inner):
        wf = Workflow("batch")
        wf.effect(Batch(inner), id="send", retry=Retry(delay=0))(lambda requirement: requirement)
        host = await make_host([wf], authorize=allow("*"))
        return host, await host.start(wf, ["a", "b", "c"])

    return start


async def result(run, clock):
    async def ended():
        await clock.advance(5)
        return (await run.state()).status == "succeeded"

    await until(ended)
    return await run.result()


async def test_batch_keeps_the_contract_and_the_types(tmp_path):
    batch = Batch(FileWrite(tmp_path))
    receipt = await check_adapter(batch, [FileText(path=name, text=name) for name in "ab"])
    assert (batch.name, batch.target) == ("file.write.batch", str(tmp_path.resolve()))
    assert receipt.complete
    assert [(type(item.receipt), item.receipt.path) for item in receipt.items] == [
        (FileReceipt, "a"),
        (FileReceipt, "b"),
    ]


@pytest.mark.parametrize(
    ("script", "idempotent", "states", "applied"),
    [
        (["apply", "refuse"], False, "applied failed applied", "ac"),
        (["transient"], False, "applied applied applied", "abc"),
        (["lose_request"], False, "applied applied applied", "abc"),
        (["apply", "transient"], False, "applied applied applied", "abc"),
        (["apply", "lose_request"], False, "applied applied applied", "abc"),
        (["apply", "lose_answer"], False, "applied applied applied", "abc"),
        (["apply", "lose_request", "lose_answer"], False, "applied applied applied", "abc"),
        (["refuse", "apply", "lose_request", "refuse"], False, "failed applied applied", "bc"),
        (["apply", "apply", "lose_answer"], False, "applied applied applied", "abc"),
        (["apply", "transient"], True, "applied applied applied", "abc"),
        (["apply", "lose_request", "refuse"], True, "applied applied applied", "abc"),
    ],
)
async def test_receipt_tells_what_became_of_each_item(start, clock, script, idempotent, states, applied):
    fake = FakeAdapter(str.upper).script(*script)
    fake.idempotent, fake.settle = idempotent, 1e6 if idempotent else 0
    _, run = await start(fake)
    receipt = await result(run, clock)
    assert [item.state for item in receipt.items] == states.split()
    assert [item.receipt for item in receipt.items if item.state == "applied"] == list(applied.upper())
    assert all(item.code and item.message for item in receipt.items if item.state == "failed")
    assert fake.applied == list(applied)
    if not idempotent:
        assert fake.sends <= 3 + len(script)


async def test_rest_is_sent_only_once_no_earlier_item_can_land(start, clock):
    fake = FakeAdapter(str.upper).script("apply", "lose_request")
    fake.settle = 60
    _, run = await start(fake)
    await waiting_for(run, "outcome")
    await clock.advance(50)
    assert fake.sends == 2
    assert ((await result(run, clock)).complete, fake.applied, fake.sends) == (True, ["a", "b", "c"], 4)


@pytest.mark.parametrize("can_look", [True, False])
async def test_run_does_not_go_on_by_itself_with_items_unsent(start, can_look):
    fake = FakeAdapter(str.upper).script("apply", *["transient"] * 4)
    fake.settle, fake.reconcile = 0, fake.reconcile if can_look else None
    _, run = await start(fake)
    state = await waiting_for(run, "recovery")
    assert (state.error.code, state.next.split()[1]) == ("E_APPLIED_IN_PART", "retry")
    await run.retry()
    assert [item.state for item in (await run.result()).items] == ["applied", "not_applied", "not_applied"]
    assert fake.applied == ["a"]


def cut_short(fake, then):
    wf = Workflow("batch")
    wf.effect(Batch(fake), id="send")(lambda: ["a", "b", "c"])
    wf.node(then, id="then")
    return wf


@pytest.mark.parametrize("command", ["upgrade", "change_input"])
@pytest.mark.parametrize("when", ["outcome", "recovery"])
async def test_only_a_retry_lets_a_run_go_on_with_items_unsent(make_host, clock, command, when):
    fake = FakeAdapter(str.upper).script("apply", "lose_request" if when == "outcome" else "transient")
    fake.settle, fake.reconcile = 60, fake.reconcile if when == "outcome" else None
    run = await (await make_host(authorize=allow("*"))).start(cut_short(fake, lambda: "old"))
    await waiting_for(run, when)
    await (run.upgrade(cut_short(fake, lambda: "new")) if command == "upgrade" else run.change_input(1))
    await clock.advance(90)
    assert (await run.settled()).error.code == "E_APPLIED_IN_PART"
    await run.retry()
    assert (await run.result(), fake.applied) == ("new" if command == "upgrade" else "old", ["a"])


async def test_word_that_nothing_was_applied_repeats_no_item(make_host):
    fake, host = FakeAdapter(str.upper).script("apply", "lose_request"), await make_host(authorize=allow("*"))
    fake.settle = 60
    run = await host.start(cut_short(fake, lambda: "done"))
    await host.effects.resolve((await waiting_for(run, "outcome")).effect_id, NotApplied())
    assert (await run.result(), fake.applied) == ("done", ["a", "b", "c"])


async def test_cancel_sends_no_more_items_and_cleans_up_after_those_that_landed(make_host, clock):
    fake, wf = FakeAdapter(str.upper).script("apply", "lose_request"), Workflow("batch")
    fake.settle = 60
    wf.effect(Batch(fake), id="send")(lambda: ["a", "b"])
    wf.node(lambda send: [item["state"] for item in send["items"]], id="undo", on="failure")
    run = await (await make_host([wf], authorize=allow("*"))).start(wf)
    await waiting_for(run, "outcome")
    await run.cancel()
    await clock.advance(90)
    assert (await run.settled()).status == "cancelled"
    assert (await run.output("undo"), fake.sends) == (["applied", "not_applied"], 2)


async def test_pending_item_holds_the_batch(start, clock):
    fake = FakeAdapter("done").script("apply", "pending")
    _, run = await start(fake)
    await until(lambda: fake.sends == 3)
    await clock.advance(5)
    assert (await run.state()).status != "succeeded"
    fake.finish()
    assert (await result(run, clock)).complete
    assert (fake.applied, fake.sends) == (["a", "c", "b"], 3)


@pytest.mark.parametrize("doubt", [Mismatch("other"), Failure("RAISED"), KeyError(), None, Pending()], ids=repr)
async def test_one_doubtful_item_settles_nothing(make_host, doubt):
    async def look(request, key):
        if request == "b" and isinstance(doubt, Exception):
            raise doubt
        return {"a": "A", "b": doubt, "c": NotApplied()}[request]

    batch, wf = Batch(from_functions("inner", look, look)), Workflow("lender")

    @wf.node
    async def looked(ctx) -> str:
        try:
            return type(await batch.reconcile(["a", "b", "c"], "k", ctx)).__name__
        except Exception as error:
            return type(error).__name__

    host = await make_host([wf])
    expected = "Unclear" if doubt is None or isinstance(doubt, Failure) else type(doubt).__name__
    assert await (await host.start(wf)).result(timeout=30) == expected


@pytest.mark.parametrize("inner", [FileWrite, None, Batch(FakeAdapter(1))])
def test_only_a_plain_adapter_can_be_batched(inner):
    with refused("E_DEFINITION"):
        Batch(inner)
