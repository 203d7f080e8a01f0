"""The effect ledger of one open host, as the engine calls it between attempts."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ..engine import Workflow
from ..engine.ledger.transaction import Transaction
from ..engine.runs.draft import Draft
from ..engine.runs.leases import Workers
from ..engine.runs.transitions import conclude
from ..engine.worker.site import Site
from . import records, resources
from .adapter import Adapter
from .adapter_calls import doubt
from .authorization import Authorizer
from .held_adapters import HeldAdapters
from .history import pool
from .on_ask import OnAsk
from .reconciler import Reconciler
from .transitions import Course

_LOOK_AGAIN_MS = 2000
"""If the host that began a look dies, another begins one after this long."""


class Keeper:
    def __init__(
        self, site: Site, authorize: Authorizer, on_ask: Workflow | None, fakes: Mapping[str, Adapter[Any, Any]]
    ) -> None:
        self.site = site
        self.authorize = authorize
        self.adapters = HeldAdapters(site.store.definitions, fakes)
        self.reconciler = Reconciler(site, self.adapters)
        self.on_ask = OnAsk(site.store, on_ask)

    def drop(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        course = self.course(tx, draft, effect_id)
        if course.effect.state in ("asking", "prepared"):
            course.become("abandoned")
            records.put(tx, course.effect)

    def lose(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        course = self.course(tx, draft, effect_id)
        wait = course.unknown(doubt(f"its attempt was cut short ({draft.cut_short_by})"))
        draft.wait(wait.reason, wait.problem, wait.delay_ms)
        records.put(tx, course.effect)

    def tend(self, tx: Transaction, draft: Draft) -> bool:
        run = draft.run
        course = self.course(tx, draft, run.effect or "")
        if run.reason == "approval":
            course.move(course.expire())
        elif run.reason == "outcome":
            run.due_ms = tx.now_ms + _LOOK_AGAIN_MS
            if course.effect.id not in self.reconciler.looking:
                tx.after.append(partial(self.reconciler.launch, self.reconciler.begin_look(course)))
        elif run.reason == "resource" and (wait := resources.obstacle(tx, course.effect, Workers(tx))):
            conclude(draft, wait)
        else:
            return False
        return True

    def spare(self, tx: Transaction, family: int, runs: Sequence[int]) -> None:
        pool.put_in(tx, family, dict.fromkeys(runs, pool.SPARE))

    def earmark(self, tx: Transaction, family: int, heirs: Mapping[int, int]) -> None:
        pool.put_in(tx, family, {run: -heir for run, heir in heirs.items()})

    release = staticmethod(pool.release)
    share = staticmethod(pool.share)

    def course(self, tx: Transaction, draft: Draft, id: str) -> Course:
        return Course.load(tx, self.site.store, draft, id)
