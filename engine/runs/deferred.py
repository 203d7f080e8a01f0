"""An outcome that depends on the ledger, and so is worked out in the commit that concludes its attempt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..ledger.transaction import Transaction
from ..outcomes import Outcome
from .draft import Draft
from .transitions import conclude

if TYPE_CHECKING:
    from .store import RunStore


@dataclass(slots=True)
class Deferred:
    """It is applied even if the lease has been lost."""

    decide: Callable[[Transaction, Draft], Outcome | None]
    """None if it does not move the run."""

    def apply(self, store: "RunStore", number: int, tx: Transaction) -> None:
        """For a run that the attempt no longer holds."""
        draft = store.draft(tx, tx.run(number))
        if outcome := self.decide(tx, draft):
            conclude(draft, outcome)
        store.save(tx, draft)
