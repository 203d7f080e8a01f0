"""`check_adapter` finds adapters that break the contract; fakes and adapters made of functions keep it."""

import asyncio
import functools
from typing import Any

import pytest
from pydantic import BaseModel

from remit.delivery import NotApplied, Pending
from remit.delivery.adapters import from_functions
from remit.engine import Context, Failure, Transient
from remit.host.adapter_checks import FakeAdapter, check_adapter
from support import refused


class Order(BaseModel):
    cents: int


def pay(request: "Order", key: str, ctx: Context) -> int | Pending:
    ctx.deps[key] = request.cents
    return request.cents


async def find(request, key, ctx):
    return ctx.deps.get(key, NotApplied())


async def test_functions_make_an_adapter_with_their_types_and_settings():
    adapter, books = from_functions("pay", pay, find, target="bank", settle=0), {}
    assert (adapter.name, adapter.target, adapter.types()) == ("pay", "bank", (Order, int))
    assert await check_adapter(adapter, Order(cents=5), deps=books) == 5
    assert list(books.values()) == [5]


def test_types_come_from_either_function():
    def look(bank: str, order: Order, reference: str) -> str | NotApplied | Failure: ...

    assert from_functions("a", lambda request, key: 1).types() == (Any, Any)
    assert from_functions("a", lambda request, key: 1, functools.partial(look, "bank")).types() == (Order, str)


def test_bad_functions_and_settings_are_refused():
    def lost(request: "Nowhere", key): ...  # noqa: F821

    for arguments in (("a b", pay), ("a", None), ("a", lambda request: 1), ("a", pay, "find"), ("a", lost)):
        with refused("E_DEFINITION"):
            from_functions(*arguments)
    with refused("E_DEFINITION", "setle", "settle"):
        from_functions("a", pay, setle=1)


def answering(*answers):
    left = list(answers)

    def answer(request, key):
        value = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(value, Exception):
            raise value
        return value

    return answer


NO = NotApplied()


@pytest.mark.parametrize(
    ("sends", "looks", "settings", "words"),
    [
        ([1], None, {}, "no `reconcile`"),
        ([1], [1], {}, "before anything was sent"),
        ([1], [NO], {}, "could repeat the action"),
        ([1], [NO, 2], {}, "`execute` gave 1, but `reconcile` gave 2"),
        ([1], [NO, 1], {}, "applied under another"),
        ([1], [NO, None], {}, "gave None where a receipt was due"),
        ([1], [KeyError("x")], {}, "`reconcile` raised KeyError"),
        ([Failure("NO")], [NO], {}, "`execute` raised"),
        ([object()], [NO], {}, "cannot be stored"),
        ([1, 2], None, {"idempotent": True}, "gave 1 and then 2"),
        ([Pending()], [NO, Pending()], {"timeout": 0.3}, "still gave Pending"),
    ],
)
async def test_broken_adapter_is_explained(sends, looks, settings, words):
    adapter = from_functions("broken", answering(*sends), looks and answering(*looks), settle=0, **settings)
    with pytest.raises(AssertionError, match=words):
        await check_adapter(adapter, "request")


async def test_hanging_adapter_is_explained():
    adapter = from_functions("hangs", lambda request, key: asyncio.Event().wait(), answering(NO), timeout=0.3)
    with pytest.raises(AssertionError, match="took longer"):
        await check_adapter(adapter, "request")


async def test_pending_and_lag_are_allowed_for():
    adapter = from_functions("slow", answering(Pending()), answering(NO, NO, Pending(), 1, NO))
    assert await check_adapter(adapter, "request") == 1


async def test_fake_keeps_the_contract():
    fake = FakeAdapter(str.upper)
    assert await check_adapter(fake, "a") == "A"
    assert (fake.applied, fake.sends) == (["a"], 1)


async def test_fake_follows_its_script_and_tells_the_truth():
    fake = FakeAdapter("done").script("refuse", Failure("MINE"), "transient", "lose_request", "lose_answer", "pending")
    for error in (Failure, Failure, Transient, ConnectionError):
        with pytest.raises(error):
            await fake.execute("a", "k1")
        assert await fake.reconcile("a", "k1") == NO
    with pytest.raises(ConnectionError):
        await fake.execute("a", "k1")
    assert await fake.reconcile("a", "k1") == "done"
    assert await fake.execute("b", "k2") == await fake.reconcile("b", "k2") == Pending()
    fake.finish()
    assert await fake.reconcile("b", "k2") == await fake.execute("b", "k2") == "done"
    assert (fake.applied, fake.sends) == (["a", "b"], 7)
    with refused("E_INPUT", "lose_answer"):
        fake.script("explode")
