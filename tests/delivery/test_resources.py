"""Effects that name the same resource never overlap."""

import asyncio
import time

from bank import Pay, paying
from remit.delivery import Adapter, allow
from remit.engine import Workflow
from support import until, waiting_for


class Deploy(Adapter[list[str], None]):
    name = "deploy"

    def __init__(self):
        self.inside, self.overlaps, self.together = [], [], 0

    def resources(self, request):
        return request

    def execute(self, request, key):
        self.overlaps += [name for name in request if name in self.inside]
        self.inside += request
        time.sleep(0.002)
        for name in request:
            self.inside.remove(name)


async def test_runs_that_want_resources_in_opposite_orders_neither_deadlock_nor_overlap(make_host):
    adapter, wf = Deploy(), Workflow("deploy")
    wf.effect(adapter, id="deploy")(lambda requirement: requirement)
    hosts = [await make_host([wf], authorize=allow("*")) for _ in range(2)]
    wants = [["a", "b"], ["b", "a"], ["a"], ["b", "c"], ["c"]] * 6
    runs = await asyncio.gather(*(hosts[n % 2].start(wf, names) for n, names in enumerate(wants)))
    await asyncio.gather(*(run.result() for run in runs))
    assert adapter.overlaps == []
    assert {(effect.state, effect.sends) for effect in await hosts[0].effects.list()} == {("applied", 1)}


def environment(bank, name, **settings):
    return paying(Pay(bank.url, target=name, resources=lambda request: ["db:uat"], **settings), node=name)


async def test_environments_that_share_a_database_contend_and_an_unknown_outcome_keeps_its_hold(make_host, bank):
    bank.script = ["lose answer"]
    host = await make_host(authorize=allow("*"))
    first = await host.start(environment(bank, "uat1", reconcile=None), 1)
    holder = (await first.settled()).effect_id
    second = await host.start(environment(bank, "uat2"), 2)
    state = await second.settled()
    assert (state.reason, bank.paid) == ("resource", [1])
    assert state.next.startswith(f"remit resolve {holder}")
    await host.effects.resolve(holder, {"number": 1})
    await second.result()
    assert bank.paid == [1, 2]


async def test_waiter_that_is_cancelled_revoked_or_paused_holds_up_nobody(make_host, bank):
    bank.script = ["hold"]
    host, wf = await make_host(authorize=allow("*")), environment(bank, "uat1")
    await host.start(wf, 1)
    await until(lambda: bank.posts)
    cancelled, revoked, paused, last = runs = [await host.start(wf, cents) for cents in (2, 3, 4, 5)]
    ids = [(await waiting_for(run, "resource")).effect_id for run in runs]
    await cancelled.cancel()
    await host.effects.revoke(ids[1])
    await paused.pause()
    bank.gate.set()
    await last.result()
    assert (bank.paid, (await revoked.state()).error.code) == ([1, 5], "E_DENIED")
    await paused.resume()
    await paused.result()
