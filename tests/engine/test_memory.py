"""What a finished run leaves in its host's memory."""

import gc

from remit.delivery import Adapter, allow
from remit.engine import Workflow


class Echo(Adapter[int, int]):
    name = "echo"

    def execute(self, request: int, key: str) -> int:
        return request


async def test_values_are_freed_without_waiting_for_a_garbage_collection(make_host):
    async def on_the_loop(previous):
        return previous

    child, wf = Workflow("child"), Workflow("parent")
    child.node(on_the_loop)
    child.effect(Echo(), id="send")(lambda previous: previous)
    wf.node(lambda requirement: requirement, id="plain")
    wf.map(child, id="each")(lambda previous: range(previous))
    host = await make_host(authorize=allow("echo"))
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        assert await (await host.start(wf, 20)).result() == list(range(20))
        gc.collect()
        kinds = {type(each).__name__ for each in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert not kinds & {"Artifact", "Attempt", "Transaction"}
