"""Do the work on remit with each node an allowed effect, whose adapter does nothing."""

from functools import partial

import with_remit
import work

from remit.delivery import Adapter, allow
from remit.engine import Workflow


class Nothing(Adapter[dict, dict]):
    name = "nothing"

    def execute(self, request: dict, key: str) -> dict:
        return request


def chain() -> Workflow:
    workflow = Workflow("effects", input=dict, output=dict)
    for index in range(work.NODES):
        workflow.effect(Nothing(), id=f"node{index}")(with_remit.advance)
    return workflow


opened = partial(with_remit.opened, make=chain, authorize=allow("nothing"))
