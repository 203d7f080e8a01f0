"""What an agent node may still spend: of its own budget, and of those that it shares with its ancestors."""

from typing import NamedTuple

from ..budget import Budget
from ..ledger.transaction import Transaction
from ..runs.agents.spending import WHOLE, Account, Spent, accounts_of, charge
from ..runs.children import relatives
from ..runs.draft import Draft
from ..runs.store import RunStore


class Balance(NamedTuple):
    """One account, with its bounds."""

    run: int
    node: str
    spent: Spent
    allowance: Budget
    """As it was given."""
    budget: Budget
    """As it has been topped up."""

    @classmethod
    def of(cls, run: int, node: str, account: Account, allowance: Budget) -> "Balance":
        return cls(run, node, account.spent, allowance, allowance.at_least(account.ceiling))

    @property
    def used_up(self) -> list[str]:
        return self.spent.used_up(self.budget)


class Budgets:
    def __init__(self, tx: Transaction, store: RunStore, draft: Draft, allowance: Budget) -> None:
        run, node = draft.run, draft.run.node or ""
        line = relatives.lineage(tx, run)
        accounts = accounts_of(tx, [each.number for each in line])
        self.own = Balance.of(run.number, node, accounts.get((run.number, node), Account()), allowance)
        self.budgeted = [each.number for each in line if accounts.get((each.number, WHOLE), Account()).budget]
        # A run with children has an account even with no budget, so that its usage includes theirs.
        parents = {each.number for each in line if store.plan(tx, each.digest).has_children}
        self._wholes = sorted({*self.budgeted, *parents})

    def charge(self, tx: Transaction, cost: Spent, reserved: bool) -> None:
        """`reserved` says that a step was taken from the shared budgets beforehand."""
        for number in self._wholes:
            prepaid = reserved and number in self.budgeted
            charge(tx, number, WHOLE, cost._replace(steps=cost.steps - prepaid))
        charge(tx, self.own.run, self.own.node, cost)

    def shared(self, tx: Transaction) -> list[Balance]:
        """Locked until the commit."""
        for number in sorted(self.budgeted):
            charge(tx, number, WHOLE, Spent())
        found = accounts_of(tx, self.budgeted).items()
        return [Balance.of(run, node, each, each.budget) for (run, node), each in found if each.budget]

    def reserve_step(self, tx: Transaction) -> None:
        """Before the request, or agents that ask at once could together pass a budget."""
        for number in self.budgeted:
            charge(tx, number, WHOLE, Spent(steps=1))
