"""Start the host's `on_ask` workflow, in the commit that asks for an approval."""

from collections.abc import Callable

from ..engine import RemitError, Workflow
from ..engine.ledger.transaction import Transaction
from ..engine.log import logger
from ..engine.runs.caller_input import JsonText
from ..engine.runs.starting import Start
from ..engine.runs.store import RunStore
from . import records
from .schema import EffectRow


class OnAsk:
    def __init__(self, store: RunStore, workflow: Workflow | None) -> None:
        self.on_start: Callable[[int], None] = lambda _: None
        """Told the number of each run."""
        self._store = store
        self._workflow = workflow

    def is_own(self, workflow: str) -> bool:
        return self._workflow is not None and self._workflow.id == workflow

    def start(self, tx: Transaction, effect: EffectRow) -> None:
        """Its own effects start no more of it."""
        if self._workflow is None or self.is_own(effect.workflow):
            return
        try:
            (view,) = records.views(tx, [effect], lambda _: None)
            start = Start.of(self._workflow, JsonText(view.model_dump_json().encode()), f"{effect.id}:{effect.asks}")
        except RemitError as error:
            log = logger(run=effect.run_id, effect=effect.id, error=error.message)
            tx.after.append(lambda: log.error("nobody was told of a request for approval"))
        else:
            run, _ = start.apply(self._store, tx)
            tx.after.append(lambda: self.on_start(run.number))
