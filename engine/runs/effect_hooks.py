"""What the engine asks of the effect ledger.

A run's row names its node's effect. While that is `unsettled`, the run obeys no command and starts no node: the effect
ledger ends the wait by concluding the node, with or without the workflow's code.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from ..ledger.records import RunRow, Step
from ..ledger.transaction import Transaction
from .draft import Draft


class EffectHooks(Protocol):
    """The run's row lock guards an effect's own rows."""

    def drop(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        """The run has left the node, and the effect is no longer wanted."""

    def lose(self, tx: Transaction, draft: Draft, effect_id: str) -> None:
        """No attempt is seeing the unsettled effect through any more. Make the run wait."""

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
