"""An errand is something that a node has under way outside the engine, such as an effect.

A run's row names its errand. While that is `unsettled`, the run obeys no command and starts no node: its keeper ends
the wait by concluding the node, with or without the workflow's code.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ..ledger.records import RunRow, Step
from ..ledger.transaction import Transaction
from ..outcomes import Outcome
from .draft import Draft
from .transitions import conclude

if TYPE_CHECKING:
    from .definitions import Definitions


class Errands(Protocol):
    """The keeper of errands. The run's row lock guards an errand's own rows."""

    def drop(self, tx: Transaction, draft: Draft, errand: str) -> None:
        """The run has left the node, and the errand is no longer wanted."""

    def lose(self, tx: Transaction, draft: Draft, errand: str) -> None:
        """No attempt is seeing the unsettled errand through any more. Make the run wait."""

    def tend(self, tx: Transaction, draft: Draft) -> bool:
        """The run's wait is due. False leaves it to the engine, which queues the run."""
        ...

    def spare(self, tx: Transaction, family: int, runs: Sequence[int]) -> None:
        """These runs have been superseded. What they did is history for the rest of their family."""

    def earmark(self, tx: Transaction, family: int, heirs: Mapping[int, int]) -> None:
        """For each superseded run, the child that will do its work again."""

    def release(self, tx: Transaction, family: int, heirs: Sequence[int]) -> None:
        """These children have ended, or will not start."""

    def share(
        self, tx: Transaction, origin: RunRow, tree: Sequence[RunRow], fork: int, steps: Mapping[str, Step]
    ) -> None:
        """The root of this tree has been forked, and the fork has been given these steps."""


@dataclass(slots=True)
class Deferred:
    """An outcome that is worked out in the concluding commit. It is applied even if the lease has been lost."""

    decide: Callable[[Transaction, Draft], Outcome | None]
    """None if it does not move the run."""

    def apply(self, held: "Definitions", number: int, tx: Transaction) -> None:
        """For a run that the attempt no longer holds."""
        draft = held.draft(tx, tx.run(number))
        if outcome := self.decide(tx, draft):
            conclude(draft, outcome)
        held.save(tx, draft)
